"""The backoff rule, on a dictionary of n-grams."""


class ArpaModel:
    def __init__(self, entries, order):
        """`entries` maps a tuple of words to its log10 probability and backoff."""
        self.entries, self.order = entries, order

    @classmethod
    def parse(cls, text):
        """A tidy file, with tabs between its fields."""
        entries = {}
        for fields in (line.split("\t") for line in text.split("\n") if "\t" in line):
            entries[tuple(fields[1].split(" "))] = float(fields[0]), float((*fields, 0)[2])
        return cls(entries, text.count("\nngram "))

    def text(self):
        sections = [[g for g in self.entries if len(g) == n + 1] for n in range(self.order)]
        lines = ["\\data\\", *(f"ngram {n}={len(s)}" for n, s in enumerate(sections, 1))]
        for n, section in enumerate(sections, 1):
            lines += ["", f"\\{n}-grams:"]
            for ngram in section:
                log10, backoff = self.entries[ngram]
                lines.append(
                    f"{log10}\t{' '.join(ngram)}" + (f"\t{backoff}" if n < self.order else "")
                )
        return "\n".join([*lines, "", "\\end\\", ""])

    def log10(self, word, context):
        if (*context, word) in self.entries:
            return self.entries[(*context, word)][0]
        if not context:
            return -100
        return self.entries.get(context, (0, 0))[1] + self.log10(word, context[1:])

    def score(self, sentence):
        tokens = [
            "<s>",
            *(w if (w,) in self.entries else "<unk>" for w in [*sentence.split(), "</s>"]),
        ]
        return sum(
            self.log10(tokens[i], tuple(tokens[max(0, i - self.order + 1) : i]))
            for i in range(1, len(tokens))
        )
