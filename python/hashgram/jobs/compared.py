"""The text that the inputs of `select` and `overlap` are compared with."""

import os
from typing import Any

from hashgram.corpus.reading import Corpus
from hashgram.files.paths import PathLike
from hashgram.files.registry import TEXT, format_named_by
from hashgram.files.urls import split_query
from hashgram.jobs.request import Request
from hashgram.records.source import CorpusFormat


def _extension(path: PathLike) -> str:
    return os.path.splitext(split_query(os.fspath(path))[0])[1]


def corpus_beside(source: Any, field: str | int | None, request: Request) -> Corpus:
    """Records have the inputs' field unless one is named, and token files the inputs' type."""
    given = request.given
    corpus = Corpus.of(source, CorpusFormat.checked(given.encoding, field, None))
    if field is not None or not corpus.is_files or corpus.given.are_tokens:
        return corpus
    if given.are_tokens and _extension(request.listing.paths[0]) in map(_extension, corpus.files):
        return Corpus.of(source, given._replace(lenient=False))
    if {*map(format_named_by, corpus.files)}.isdisjoint([None, TEXT]):
        return Corpus(corpus.given._replace(field=given.field), corpus.files)
    return corpus
