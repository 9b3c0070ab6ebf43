from hashgram import ctc as ctc
from hashgram import kenlm
from hashgram import neural as neural
from hashgram._core import FormatError
from hashgram.comparison import Comparison, compare, estimate_all
from hashgram.formats.arpa import RepairWarning
from hashgram.index.building import build_index
from hashgram.index.corpus_index import CorpusIndex
from hashgram.index.model import IndexedModel, with_index
from hashgram.index.results import Hit, Matches, Overlap
from hashgram.jobs.api import filter_files, overlap_files, score_files, select_files
from hashgram.jobs.overlap import OverlapReport
from hashgram.jobs.report import FilterReport, Report, ShardError
from hashgram.loading import load, verify
from hashgram.models.base import LanguageModel
from hashgram.models.cache import CachedModel, with_cache
from hashgram.models.mixture import Mixture, mix
from hashgram.models.ngram import Model
from hashgram.models.reader import Reader
from hashgram.models.results import DocumentScores, Evaluation, Explanation, Surprisal, TokenScores
from hashgram.smoothing.methods import (
    MLE,
    AbsoluteDiscounting,
    AddK,
    Interpolation,
    Katz,
    KneserNey,
    Laplace,
    Smoothing,
    StupidBackoff,
    WittenBell,
)
from hashgram.text.token_ids import Tokens
from hashgram.text.tokenizers import Tokenizer
from hashgram.training.api import Counts, count, train
from hashgram.training.vocabulary import Vocabulary

__version__: str

__all__ = [
    "MLE",
    "AbsoluteDiscounting",
    "AddK",
    "CachedModel",
    "Comparison",
    "CorpusIndex",
    "Counts",
    "DocumentScores",
    "Evaluation",
    "Explanation",
    "FilterReport",
    "FormatError",
    "Hit",
    "IndexedModel",
    "Interpolation",
    "Katz",
    "KneserNey",
    "LanguageModel",
    "Laplace",
    "Matches",
    "Mixture",
    "Model",
    "Overlap",
    "OverlapReport",
    "Reader",
    "RepairWarning",
    "Report",
    "ShardError",
    "Smoothing",
    "StupidBackoff",
    "Surprisal",
    "TokenScores",
    "Tokenizer",
    "Tokens",
    "Vocabulary",
    "WittenBell",
    "build_index",
    "compare",
    "count",
    "estimate_all",
    "filter_files",
    "kenlm",
    "load",
    "mix",
    "overlap_files",
    "score_files",
    "select_files",
    "train",
    "verify",
    "with_cache",
    "with_index",
]
