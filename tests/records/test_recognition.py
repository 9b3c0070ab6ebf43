"""Text that only looks like sentences is refused with advice, and prose never is."""

import pytest

import hashgram
from support import write_lines

WORDS = ["the", "of", "and", "to", "a", "in", "is", "it", "you", "that", "he", "was"]
FALLING = [f"{word} {90 - 7 * rank}" for rank, word in enumerate(WORDS)]
CONLLU = [
    "# sent_id = 1",
    "# text = Don't go",
    "1-2\tDon't" + "\t_" * 8,
    "1\tDo\tdo\tAUX\tVBP\t_\t3\taux\t_\t_",
    "2\tn't\tnot\tPART\tRB\t_\t3\tadvmod\t_\t_",
    "3\tgo\tgo\tVERB\tVB\t_\t0\troot\t_\t_",
]
COUNTS = "--input-format counts"


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        (["the 50", "of 30", "and 20"], COUNTS),
        (["word count", "the 50", "of 30", "and 20"], COUNTS),
        (["100", "of\t30", "the\t50", "and\t20"], COUNTS),
        (["a 3", "a b 2", "b 2"], COUNTS),
        ([f"{a} {b} {len(a + b)}" for a in WORDS for b in WORDS], COUNTS),
        ([f"{line.split()[1]:>7} {line.split()[0]}" for line in FALLING], "uniq -c"),
        (CONLLU, "CoNLL-U.*sed"),
        (["-DOCSTART- -X- -X- O", "", "EU NNP B-NP B-ORG", "rejects VBZ B-VP O"], "CoNLL.*awk"),
        ([f"1272-128104-000{n} SOME WORDS" for n in range(3)], "Kaldi.*cut"),
        (["utt1 yes", "utt2", "utt3 no"], "Kaldi.*cut"),
        ([f"BAC009S0002W012{n} 而 对" for n in range(3)], "Kaldi.*cut"),
        ([f"sw02001-A_0000{n}-001156 hi there" for n in range(3)], "Kaldi.*cut"),
        ([f"anna_{n} {word}" for n, word in enumerate(WORDS)], "Kaldi.*cut"),
        ([f"{n}\tA sentence of {word}." for n, word in enumerate(WORDS)], "--field 2"),
    ],
)
@pytest.mark.parametrize("last_end", ["\n", ""])
def test_lookalikes_are_refused_unless_they_are_called_text(lines, advice, last_end, tmp_path):
    (path := tmp_path / "text").write_text("\n".join(lines) + last_end, "utf-8")
    with pytest.raises(hashgram.FormatError, match=f"{advice}.*--input-format text"):
        hashgram.train(path)
    assert lines[-1].split()[0] in hashgram.train(path, input_format="text")


@pytest.mark.parametrize(
    "lines",
    [
        ["{braces} start this line", "and prose follows"],
        ['{"a": 1}', "is how one writes", "an object"],
        ["{", '"a": 1', "}", "is how one indents it"],
        ["PAR1 is a receptor", "[1] and this a citation"],
        ["WARC/1.0", "is how each record starts"],
        ["images, text, and video are media", "so is sound"],
        ["text, images and video", "are media, as is sound"],
        ["text,", "and more"],
        ["chapter\t1", "was short"],
        ["the 50", "of 30"],
        ["Introduction 1", "Methods 5", "Results 9"],
        ["It ended in 1945", "The war before in 1918", "And one in 1871"],
        [f"Chapter {n}" for n in range(40, 0, -1)],
        [f"{n} bottles of beer" for n in range(40, 0, -1)],
        [f"{n} And {word} said" for n, word in enumerate(WORDS)],
        [f"2024-01-{n + 10} we saw {word}" for n, word in enumerate(WORDS)],
        [f"v1.2.{n} mends {word}" for n, word in enumerate(WORDS)],
        [f"E{n + 1000} : {word} is missing" for n, word in enumerate(WORDS)],
        ["1990s music", "2000s films", "2010s games"],
        ["Step1 wash", "Step2 dry", "Step3 fold"],
        [f"{n} {n + 1} {50 - n}" for n in range(40)],
    ],
)
def test_prose_that_resembles_something_else_is_still_prose(lines, tmp_path):
    model = hashgram.train(write_lines(tmp_path / "a", lines))
    assert model.content_id == hashgram.train([line.split() for line in lines]).content_id
