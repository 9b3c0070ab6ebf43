"""The caches as docs/file-format.md describes them, by adding up the whole text for each token."""

import math

import numpy as np

# For each cache, how far before a word the words of its context are.
CONTEXTS = [()] * 8 + [(1,)] * 4 + [(1, 2)] * 2 + [(2,)] * 2
LAST_SCORE, REPEAT, SCORE, GAP, WORD = 0, 96, 352, 448, 529


def cached_log10(lifetimes, rows, word_kinds, ids, log10, ngram_length):
    """The mixed log10 probability of each token of one short document."""
    rows, ids = np.reshape(rows, (-1, 16)).astype(float), list(map(int, ids))

    def word(t):
        return ids[t] if t >= 0 else 0

    def matches(t, places):
        """The earlier tokens that have the same known words at these places before them."""
        return [s for s in range(t) if all(word(s - n) == word(t - n) != 0 for n in places)]

    def gap(t, places):
        return t - max(matches(t, places), default=-math.inf)

    def gap_size(t, places):
        return 0 if (size := gap(t, places)) == math.inf else 1 + (size.bit_length() - 1) // 2

    def score(t):
        return 6 * int(min(max(-2 * log10[t], 0), 15)) + min(int(ngram_length[t]), 5)

    def word_row(t, role):
        return rows[WORD + 4 * int(word_kinds[word(t)]) + role]

    result, increments, repeat = [], [], 0
    for t in range(len(ids)):
        uses = matches(t, (1, 2))
        followers = sum(gap(s, (0, 1, 2)) == math.inf for s in uses)
        trust = rows[LAST_SCORE + (score(t - 1) if t else 0)] * word_row(t - 1, 0)
        trust *= rows[REPEAT + 32 * repeat + 4 * min(len(uses), 7) + min(followers, 3)]
        trust *= word_row(t - 2, 1)
        above, below = 10 ** log10[t], 1
        for cache, places in enumerate(CONTEXTS):
            for s in matches(t, places):
                count = trust[cache] * increments[s][cache] * math.exp((s - t) / lifetimes[cache])
                below += count
                above += count * (ids[s] == ids[t] != 0)
        result.append(math.log10(above / below) if above else -math.inf)

        gaps = GAP + 9 * gap_size(t, (0,)) + gap_size(t, (0, 1))
        increments.append(rows[SCORE + score(t)] * rows[gaps] * word_row(t, 2) * word_row(t - 1, 3))
        recent = [gap(t, places) < 2048 for places in [(0,), (0, 1), (0, 1, 2)]]
        repeat = min(max(repeat + 1, 3), 7) if recent[2] else sum(recent)
    return result
