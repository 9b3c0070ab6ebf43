"""Every smoothing method, written as its formula in docs/smoothing.md."""

import math
from collections import Counter, defaultdict


class Reference:
    def __init__(
        self, sentences, order, method="kneser-ney", parameter=None, *, boundaries=True, prune=None
    ):
        self.order, self.parameter, self.boundaries = order, parameter, boundaries
        self.method = getattr(self, method.replace("-", "_"))
        self.counts = Counter()
        for sentence in sentences:
            tokens = self.frame(sentence.split())
            for end in range(1 + boundaries, len(tokens) + 1):
                for start in range(max(0, end - order), end):
                    self.counts[tuple(tokens[start:end])] += 1
        self.pruned = {
            g for g, c in self.counts.items() if prune and len(g) > 1 and c <= prune[len(g) - 1]
        }
        self.words = {g[0] for g in self.counts if len(g) == 1} | {"<unk>"}

        counts = self.adjusted_counts() if method == "kneser-ney" else self.counts
        self.followers = defaultdict(Counter)
        self.counts_of_counts = defaultdict(Counter)
        for ngram, count in counts.items():
            self.followers[ngram[:-1]][ngram[-1]] = count
            self.counts_of_counts[len(ngram)][count] += 1
        self.totals = {h: followers.total() for h, followers in self.followers.items()}
        self.freed = {}

    def frame(self, words):
        return ["<s>", *words, "</s>"] if self.boundaries else words

    def adjusted_counts(self):
        left_words = Counter(ngram[1:] for ngram in self.counts if len(ngram) > 1)
        whole = {g: c for g, c in self.counts.items() if len(g) == self.order or g[0] == "<s>"}
        return {**left_words, **whole}

    def token_scores(self, sentence):
        tokens = self.frame([word if word in self.words else "<unk>" for word in sentence.split()])
        scores = [self.prob(tokens[i], tokens[:i]) for i in range(self.boundaries, len(tokens))]
        return [math.log10(p) if p > 0 else -math.inf for p in scores]

    def score(self, sentence):
        return sum(self.token_scores(sentence))

    def prob(self, w, context):
        return self.method(w, tuple(context[max(0, len(context) - self.order + 1) :]))

    def lower(self, w, h):
        return self.method(w, h[1:]) if h else 1 / len(self.words)

    def c(self, h, w):
        return self.followers[h][w] if h in self.totals else 0

    def mle(self, w, h):
        return self.c(h, w) / self.totals[h] if h in self.totals else 0

    def add_k(self, w, h):
        k = 1 if self.parameter is None else self.parameter
        return (self.c(h, w) + k) / (self.totals.get(h, 0) + k * len(self.words))

    laplace = add_k

    def stupid_backoff(self, w, h):
        alpha = self.parameter or 0.4
        if self.c(h, w) > 0 and (*h, w) not in self.pruned:
            return self.mle(w, h)
        return alpha * self.lower(w, h) if h else alpha / self.totals[()]

    def interpolation(self, w, h):
        uniform, *weights = self.parameter
        terms = [(uniform, 1 / len(self.words))]
        suffixes = [h[len(h) - n :] for n in range(len(h) + 1)]
        terms += [(weights[len(s)], self.mle(w, s)) for s in suffixes if s in self.totals]
        total = sum(weight for weight, _ in terms)
        return sum(weight * p for weight, p in terms) / total if total else 0

    def interpolated(self, w, h, own):
        """own(count) for the word, and all that the followers leave times the lower order."""
        if h not in self.totals:
            return self.lower(w, h)

        def mass(word):
            return own(self.c(h, word)) if self.c(h, word) and (*h, word) not in self.pruned else 0

        if h not in self.freed:
            self.freed[h] = 1 - math.fsum(map(mass, self.followers[h]))
        return mass(w) + self.freed[h] * self.lower(w, h)

    def witten_bell(self, w, h):
        return self.interpolated(w, h, lambda c: c / (self.totals[h] + len(self.followers[h])))

    def absolute_discounting(self, w, h):
        return self.interpolated(w, h, lambda c: (c - (self.parameter or 0.75)) / self.totals[h])

    def kneser_ney(self, w, h):
        t = self.counts_of_counts[len(h) + 1]
        discounts = [0.5, 1, 1.5]
        if t[1] and t[2] and t[3]:
            y = t[1] / (t[1] + 2 * t[2])
            estimates = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
            if all(0 < d <= k for k, d in enumerate(estimates, 1)):
                discounts = estimates
        discounts = self.parameter or discounts
        return self.interpolated(w, h, lambda c: (c - discounts[min(c, 3) - 1]) / self.totals[h])

    def good_turing(self, count, order):
        n = self.counts_of_counts[order]
        if all(n[r] for r in range(1, 7)) and (common := 6 * n[6] / n[1]) < 1:
            ratios = [
                ((r + 1) * n[r + 1] / (r * n[r]) - common) / (1 - common) for r in range(1, 6)
            ]
            if all(0 < ratio < 1 for ratio in ratios):
                return count * ratios[count - 1] if count <= 5 else count
        return count - 0.5

    def katz(self, w, h):
        if h not in self.totals:
            return self.lower(w, h)
        if h not in self.freed:
            followers = [(x, c) for x, c in self.followers[h].items() if (*h, x) not in self.pruned]
            kept = {x: self.good_turing(c, len(h) + 1) for x, c in followers}
            total = self.totals[h] + (sum(kept.values()) == self.totals[h])
            own = {x: count / total for x, count in kept.items()}
            everything = len(own) == len(self.words)
            unseen = 1 if everything else 1 - math.fsum(self.lower(x, h) for x in own)
            self.freed[h] = own, everything, (1 - math.fsum(own.values())) / unseen
        own, everything, backoff = self.freed[h]
        return own.get(w, 0) + (backoff * self.lower(w, h) if everything or w not in own else 0)
