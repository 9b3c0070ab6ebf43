"""Writing n-grams one to a line: a count file, or a listing of a model."""

from hashgram import _core
from hashgram.files.paths import PathLike, writing
from hashgram.files.reading import blaming
from hashgram.formats.ngrams import Ngrams
from hashgram.runtime.progress import progress_bar
from hashgram.runtime.threads import in_order

GOOGLE_SPECIALS = {"<S>": "<s>", "</S>": "</s>", "<UNK>": "<unk>"}


def check_count_words(words: _core.Scorer) -> None:
    """Refuse to write a count file that would be read back as other counts."""
    for alias, special in GOOGLE_SPECIALS.items():
        if words.find_word(alias):
            raise ValueError(
                f"cannot write a count file: the counts have the word {alias}, which there stands "
                f"for {special}; save them as .hgm, or change that word in the corpus"
            )


def write(ngrams: Ngrams, orders: range, path: PathLike, threads: int, progress: bool) -> None:
    table = ngrams.table("list the n-grams", threads, read_once=True)
    lines = _core.NgramLines(table, orders[0], orders[-1])
    with (
        writing(path) as put,
        progress_bar(progress, "writing", len(lines)) as report,
        blaming(ngrams.name),
    ):

        def finish(done: tuple[int, memoryview]) -> None:
            put(done[1])
            report(done[0] + 1)

        in_order(range(len(lines)), lambda part: (part, lines.format(part)), finish, threads)
