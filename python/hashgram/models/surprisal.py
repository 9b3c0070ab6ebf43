"""`surprisal`: the scores of tokens, added up for each word of the user's own text."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hashgram import _core
from hashgram._core import Batch
from hashgram.corpus.reading import in_blocks
from hashgram.files.paths import Write
from hashgram.models.interface import ModelInterface, SplitText, State
from hashgram.models.results import Surprisal
from hashgram.models.scoring import reads_documents_on, running_state, share_threads
from hashgram.models.word_ends import score_with_word_ends
from hashgram.records.rows import Rows
from hashgram.runtime.lazy import Array
from hashgram.runtime.tables import csv_cell
from hashgram.runtime.threads import in_order, thread_count
from hashgram.text.blanks import blank_signs
from hashgram.text.lines import BLOCK_BYTES
from hashgram.text.tokenizers import Tokenizer

COLUMNS = ("sentence", "word", "start", "end", "bits", "oov")


class WordRows(NamedTuple):
    """The rows for some texts. The "word" column has indices into `words`."""

    columns: dict[str, Array]  # "sentence" counts within each text
    texts: Array  # which text each row is from
    words: list[str]


def word_rows(
    model: ModelInterface,
    texts: Batch,
    bos: bool,
    eos: bool,
    threads: int,
    state: State | None,
    *,
    by_line: bool = False,
    running: bool = False,
) -> WordRows:
    """With `by_line`, each non-blank line of a text is a sentence. Otherwise the whole text is.

    With `running`, each text starts afresh, and its sentences run on.
    """
    tokenizer = model.tokenizer
    given, texts = texts, tokenizer.spell_ids(_core.lists_as_texts(texts))
    sentences, offsets = texts.lines(keep_empty=not by_line, whole=not by_line)
    tokens = tokenizer.split_batch(sentences, threads)
    written = _core.WrittenWords(texts, given, by_line, tokenizer.whole_documents)
    # The end is always scored, since running text goes on from it.
    text = SplitText(tokens, bos, True, threads, offsets if running else None)
    scores = score_with_word_ends(model, text, state, written.came_as_tokens())

    trials, blanks = None, tuple[str, ...]()
    if not texts.is_indexed and (tokenizer.kind != "whitespace" or tokenizer.whole_documents):
        if tokenizer.data and not tokenizer.has_ids:  # its tokens are digits, which spell nothing
            tokenizer = Tokenizer(tokenizer)
            tokens = tokenizer.splitter.split(sentences, threads)
        trials = tokenizer.split_batch(written.trials(), threads)
        blanks = blank_signs(tokenizer)
    found = written.surprisal(
        trials,
        blanks,
        tokens,
        scores.log10,
        scores.ids,
        scores.offsets,
        model._words.closes_sentences,
        eos,
    )
    columns: dict[str, Array] = dict(zip(COLUMNS, found, strict=True))
    owners = np.repeat(np.arange(len(texts)), np.diff(offsets))[columns["sentence"]]
    columns["sentence"] -= offsets[owners]
    return WordRows(columns, owners, written.distinct())


def surprisal(
    model: ModelInterface,
    batch: Batch,
    bos: bool,
    eos: bool,
    carry_state: bool,
    threads: int | None,
) -> Surprisal:
    state = running_state(model, carry_state)
    workers, each = share_threads(model, threads, state)
    blocks: Iterable[Batch] = (rows.documents for rows in in_blocks(batch))
    if batch.nbytes <= BLOCK_BYTES:
        blocks, workers, each = [batch], 0, thread_count(threads)
    parts: list[dict[str, Array]] = []
    done = 0

    def work(block: Batch) -> tuple[WordRows, int]:
        return word_rows(model, block, bos, eos, each, state), len(block)

    def add(result: tuple[WordRows, int]) -> None:
        nonlocal done
        (columns, texts, words), count = result
        spelled = np.array(words, object)[columns["word"]]
        parts.append(columns | {"sentence": texts + done, "word": spelled})
        done += count

    in_order(blocks, work, add, workers)
    return Surprisal({name: np.concatenate([part.pop(name) for part in parts]) for name in COLUMNS})


def write_surprisal(
    model: ModelInterface,
    blocks: Iterable[Rows],
    write: Write,
    are_records: bool,
    eos: bool,
    carry_state: bool,
    threads: int | None,
) -> None:
    """Write CSV for lines, or for records. Each record starts afresh, and has its own sentences."""
    state = running_state(model, carry_state and not are_records)
    workers, each = share_threads(model, threads, state)
    by_line = are_records and not model.tokenizer.whole_documents
    running = are_records and reads_documents_on(model, carry_state)

    def as_csv(item: tuple[Rows, int]) -> bytes:
        rows, first = item
        columns, owners, words = word_rows(
            model, rows.documents, True, eos, each, state, by_line=by_line, running=running
        )
        labels = {
            "word": tuple([word if word.isalnum() else csv_cell(word) for word in words]),
            "oov": ("False", "True"),
        }
        numbers = {"record" if are_records else "sentence": owners + first}
        columns = numbers | columns if are_records else columns | numbers
        return _core.format_csv([(values, labels.get(k, ())) for k, values in columns.items()])

    def numbered() -> Iterable[tuple[Rows, int]]:
        first = 0
        for rows in blocks:
            yield rows, first
            first += rows.count

    write(f"{'record,' * are_records}{','.join(COLUMNS)}\n".encode())
    in_order(numbered(), as_csv, write, workers)
