"""What a build needs of its budget, and the refusals that say how much would be enough."""

from collections.abc import Iterator
from contextlib import contextmanager

from hashgram import _core
from hashgram.corpus.reading import Corpus, files_of, longest_block
from hashgram.files.paths import can_be_reread
from hashgram.files.registry import PARQUET, format_named_by
from hashgram.records.formats import row_format
from hashgram.records.reading import read_rows
from hashgram.runtime.lazy import np
from hashgram.runtime.memory import MIB
from hashgram.text.lines import MAX_LINE_BYTES, LongLineError
from hashgram.training.budget import Budget, line_memory
from hashgram.training.options import TUNING_TOKENS, TrainingOptions

# For each sampled token and each order: its counts, its context's, and their ratios.
TUNING_BYTES = 80


def load_libraries(options: TrainingOptions, corpus: Corpus | None) -> None:
    """Load what reading will need, so that its memory is counted before the budget is divided."""
    _ = np.ndarray, options.tokenizer.splitter
    if PARQUET in map(format_named_by, options.input_files(corpus)):
        row_format(PARQUET)


def _tuning_memory(options: TrainingOptions, tokens: int = TUNING_TOKENS) -> int:
    tunes = options.tunes_on_corpus or options.tune_on is not None
    return tunes * min(tokens, TUNING_TOKENS) * (options.order + 2) * TUNING_BYTES


def check_plan(
    needs: _core.MemoryNeeds, options: TrainingOptions, budget: Budget, tuning_tokens: int
) -> None:
    """Refuse a build that would outgrow its budget.

    Another budget would give another plan, so the advice allows for the worst of all plans.
    """
    tuning = _tuning_memory(options, tuning_tokens)
    shard = min(max(needs.shards, default=0), needs.widest_shard)
    if needs.shards and needs.spellings + max(shard, tuning) <= budget.spare:
        return
    words = max(needs.numbering, needs.spellings + needs.widest_shard)
    enough = budget.enough_for(max(words, needs.spellings + tuning))
    if tuning > words:
        raise ValueError(f"there is too little memory to tune at order {options.order}; {enough}")
    raise ValueError(
        f"there is too little memory for a vocabulary of {needs.words:,} words; "
        f"make it smaller with --max-vocabulary (vocabulary=), or {enough}"
    )


@contextmanager
def advising_on_long_lines(
    options: TrainingOptions, budget: Budget, corpus: Corpus | None, on_cluster: bool
) -> Iterator[None]:
    """Add to the refusal of a line a budget that is enough for all the lines."""
    try:
        yield
    except LongLineError as error:
        longest = error.size
        for path in (*(files_of(corpus) or ()), *(files_of(options.tune_on) or ())):
            if longest <= MAX_LINE_BYTES and can_be_reread(path):
                longest = max(longest, longest_block(read_rows(path, options.corpus_format)))
        if longest > MAX_LINE_BYTES:
            advice = f"no budget allows a line of over {MAX_LINE_BYTES >> 30} GiB"
        else:
            need = max(line_memory(options.tokenizer, longest), _tuning_memory(options))
            workers = f"give the workers {2 * budget.room_for(need) // MIB}M for each thread and "
            advice = f"break up the long lines, or {workers * on_cluster}{budget.enough_for(need)}"
        raise LongLineError(f"{error}; {advice}", longest) from None
