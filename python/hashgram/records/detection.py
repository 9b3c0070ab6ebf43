"""Telling records, counts and models from prose, by a file's first lines."""

import json
import re

from hashgram._core import FormatError
from hashgram.files.registry import COUNTS, CSV, JSONL, TEXT, TSV, Format, format_named_by
from hashgram.records.rows import DEFAULT_FIELD

SAMPLED_LINES = 20
LEAST_COUNT_LINES = 3
INSIST = "; if it really is plain text, say so (--input-format text, input_format='text')"


def _json_object(line: str) -> dict[str, object] | None:
    try:
        return json.loads(line) if line.lstrip().startswith("{") else None
    except (ValueError, RecursionError):
        return None


def are_json_records(lines: list[str], field: str | None) -> bool:
    """Whether the first line is a record with the field, or most lines are JSON objects."""
    objects = list(map(_json_object, lines))
    found = sum(each is not None for each in objects)
    names = {field or DEFAULT_FIELD, (field or DEFAULT_FIELD).partition(".")[0]}
    return bool(lines) and (not names.isdisjoint(objects[0] or ()) or 2 * found > len(lines))


def refuse_whole_json(lines: list[str], source: str, advice: str = "") -> None:
    """Refuse JSON that is one array, or whose objects are spread over many lines."""
    start = "\n".join(line[:200] for line in lines[:3])
    if re.match(r'\s*\[\s*(\{\s*"[^"\n]*"\s*:|"[^"\n]*",\s*")', start):
        cause, command = "this is one JSON array", "jq -c '.[]'"
    elif re.match(r'\s*\{\s*\n\s*"[^"\n]*"\s*:', start):
        cause, command = "this JSON spreads an object over several lines", "jq -c ."
    else:
        return
    raise FormatError(
        f"{source}, line 1: {cause}, but JSON Lines has one object on each line; "
        f"convert it, as with {command}{advice}"
    )


def _delimited_format(first_line: str, field: str | None) -> Format | None:
    if re.fullmatch(r'"?sep=."?\s*', first_line):
        return CSV
    for delimiter in "\t,;":
        cells = [cell.strip('"\r') for cell in first_line.split(delimiter)]
        # Unless a field was named, the line must also look like a header and not like a sentence.
        is_header = field is not None or all(len(cell.split()) <= 3 for cell in cells)
        is_number = field is not None and field.isdigit()
        if len(cells) > 1 and (is_number or ((field or DEFAULT_FIELD) in cells and is_header)):
            return TSV if delimiter == "\t" else CSV
    return CSV if field is not None and first_line.strip('"\r') == field else None


def _are_counts(lines: list[str], source: str) -> bool:
    """Sentences may end in numbers too, so there must be one more sign of counts."""
    if not all(re.fullmatch(r"\s*\S[^\t]*[\t ]\d+(\.\d+)?\s*", line) for line in lines):
        return False
    if format_named_by(source) is COUNTS:
        return True
    ngrams = {tuple(line.split()[:-1]) for line in lines}
    # Token ids that are written as text are all numbers, and one line may well extend another.
    extends = any(ngram[:-1] in ngrams and not ngram[0].isdigit() for ngram in ngrams)
    return len(lines) >= LEAST_COUNT_LINES and (
        extends or all("\t" in line.strip() for line in lines)
    )


def guess_format(lines: list[str], field: str | None, source: str) -> Format:
    """The format of a file whose name does not tell it, from its first non-blank lines."""
    if are_json_records(lines, field):
        return JSONL
    refuse_whole_json(lines, source, INSIST)
    if lines and (delimited := _delimited_format(lines[0], field)):
        return delimited
    if field is not None:
        return JSONL  # whose reader then says what is wrong
    if _are_counts(lines, source):
        raise FormatError(
            f"{source}: each line ends in a number, as in a file of n-gram counts; to train on "
            f"those, say so (--input-format counts, input_format='counts'){INSIST}"
        )
    return TEXT
