"""What a build needs of its budget, and the refusals that say how much would be enough."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hashgram import _core
from hashgram.corpus.reading import Corpus, longest_block
from hashgram.files.paths import can_be_reread
from hashgram.files.registry import PARQUET, format_named_by
from hashgram.records.formats import row_format
from hashgram.records.reading import read_rows
from hashgram.runtime.lazy import np
from hashgram.runtime.memory import MIB, Budget
from hashgram.text.lines import MAX_LINE_BYTES, LongLineError
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.options import TUNING_TOKENS, ReadingOptions, TrainingOptions
from hashgram.training.readers import line_memory

# For each sampled token and each order: its counts, its context's, and their ratios.
TUNING_BYTES = 80


def load_libraries(options: ReadingOptions, corpus: Corpus) -> None:
    """Load what reading will need, so that its memory is counted before the budget is divided."""
    _ = np.ndarray, options.tokenizer.splitter
    if PARQUET in map(format_named_by, [*corpus.files, *options.files]):
        row_format(PARQUET)


def tuning_memory(options: TrainingOptions, tokens: int = TUNING_TOKENS) -> int:
    tunes = options.tunes_on_corpus or options.tune_on is not None
    return tunes * min(tokens, TUNING_TOKENS) * (options.order + 2) * TUNING_BYTES


def check_plan(
    needs: _core.MemoryNeeds, options: TrainingOptions, budget: Budget, tuning_tokens: int
) -> None:
    """Refuse a build that would outgrow its budget.

    Another budget would give another plan, so the advice allows for the worst of all plans.
    """
    tuning = tuning_memory(options, tuning_tokens)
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
    corpora: Iterable[Corpus],
    tokenizer: Tokenizer,
    budget: Budget,
    on_cluster: bool,
    also_needed: int = 0,
) -> Iterator[None]:
    """Add to the refusal of a line a budget that is enough for all the lines."""
    try:
        yield
    except LongLineError as error:
        longest = error.size
        for path, given in ((path, c.given) for c in corpora if c.is_files for path in c.files):
            # A token file's refusal has measured it already, without holding its sentences.
            if longest <= MAX_LINE_BYTES and can_be_reread(path) and not given.are_tokens:
                longest = max(longest, longest_block(read_rows(path, given)))
        if longest > MAX_LINE_BYTES:
            advice = f"no budget allows a line of over {MAX_LINE_BYTES >> 30} GiB"
        else:
            need = max(line_memory(tokenizer, longest), also_needed)
            workers = f"give the workers {2 * budget.room_for(need) // MIB}M for each thread and "
            advice = f"break up the long lines, or {workers * on_cluster}{budget.enough_for(need)}"
        raise LongLineError(f"{error}; {advice}", longest) from None
