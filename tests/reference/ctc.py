"""CTC by brute force, and the scoring of a text as the manual states it."""

import collections
import itertools
import math


def text_scores(log_probabilities, pieces):
    """The log-probability of each text, summed over every alignment. The blank's piece is None."""
    totals = collections.defaultdict(float)
    for path in itertools.product(range(len(pieces)), repeat=len(log_probabilities)):
        spelled = "".join(pieces[label] or "" for label, _ in itertools.groupby(path))
        logp = sum(row[label] for row, label in zip(log_probabilities, path, strict=True))
        totals[" ".join(spelled.split())] += math.exp(logp)
    return {text: math.log(total) for text, total in totals.items()}


def language_score(model, text, alpha, beta, offset=-10.0, boundary=True, tokens=None):
    scores = model.token_scores([text if tokens is None else tokens], boundary, boundary)
    log10 = scores.log10.sum() + offset * scores.oov.sum()
    return alpha * math.log(10) * log10 + beta * len(text.split())


def hotword_count(text, phrases):
    words = text.split()
    return sum(
        tuple(words[start : start + len(phrase)]) == phrase
        for phrase in {tuple(phrase.split()) for phrase in phrases}
        for start in range(len(words))
    )


def edit_distance(reference, hypothesis):
    row = list(range(len(hypothesis) + 1))
    for word in reference:
        above, row = row, [row[0] + 1]
        for j, other in enumerate(hypothesis):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def word_scores(log_probabilities, labels, lexicon):
    """As `text_scores`, for each text of listed words, and summed over its words' spellings too.

    `labels` has "" for the blank. If it has " ", that must stand between words.
    """

    def texts(names, after_word=False):
        if not names:
            yield ()
        elif names[0] == " ":
            yield from texts(names[1:])
        elif not (after_word and " " in labels):
            for word, spellings in lexicon.items():
                for spelling in {tuple(spelling) for spelling in spellings}:
                    if names[: len(spelling)] == spelling:
                        yield from ((word, *rest) for rest in texts(names[len(spelling) :], True))

    totals = collections.defaultdict(float)
    for path in itertools.product(range(len(labels)), repeat=len(log_probabilities)):
        names = tuple(filter(None, (labels[label] for label, _ in itertools.groupby(path))))
        logp = sum(row[label] for row, label in zip(log_probabilities, path, strict=True))
        for words in texts(names):
            totals[" ".join(words)] += math.exp(logp)
    return {text: math.log(total) for text, total in totals.items()}


def confidence(doubt, margin):
    """From -ln of a word's acoustic probability, and its lead over its closest rival."""
    return 1 / (1 + math.exp(0.85 * math.log(doubt) - 1.1)) / (1 + math.exp(-margin))
