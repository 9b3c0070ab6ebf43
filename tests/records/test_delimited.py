"""CSV and TSV are cut into the cells that Python's csv module gives, or else into their lines."""

import csv
import io
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hashgram
from hashgram.records.reading import open_rows
from hashgram.records.source import CorpusFormat


def blocks(name, content, step=1 << 20, **given):
    content = content.encode()
    chunks = iter([content[at : at + step] for at in range(0, len(content), step)])
    return list(open_rows(name, CorpusFormat(**given), chunks=chunks)[1])


def texts(name, content, **options):
    return [text for rows in blocks(name, content, **options) for text in rows.documents.strings()]


@given(
    cells=st.lists(st.text('ab ",;\t\r\n', max_size=7), min_size=1, max_size=6),
    header=st.sampled_from([["text"], ["id", "text"], ["text", "a, b"]]),
    delimiter=st.sampled_from(",;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    step=st.sampled_from([1, 5, 1000]),
)
def test_csv_is_read_back_however_it_arrives(cells, header, delimiter, quoting, step):
    cells = [f"{cell}x" if len(header) == 1 and cell.isspace() else cell for cell in cells]
    writer = csv.writer(out := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerows([header, *([cell if n == "text" else 1 for n in header] for cell in cells)])
    assert texts("a.csv", out.getvalue(), step=step) == cells


def test_one_column_of_quoted_cells():
    content = 'text\n"the cat"\n"a, b"\n"line one\nline two"\n"Yes," he said\n'
    assert texts("a.csv", content) == ["the cat", "a, b", "line one\nline two", '"Yes," he said']


def test_a_header_may_be_in_capitals():
    assert texts("a.csv", "ID,TEXT\n1,a\n") == texts("a.csv", "Text,text\n1,a\n") == ["a"]


def test_spaces_are_data_unless_one_follows_every_delimiter():
    assert texts("a.csv", '"a, b", x\n1,  y\n2,z\n', field="2") == [" x", "  y", "z"]
    assert texts("a.csv", '1,"a, b"\n2, c\n', field="2") == ["a, b", " c"]
    assert texts("a.csv", 'id, text\n1, "a, b"\n2, c\n') == ["a, b", "c"]


@pytest.mark.parametrize(("before", "after"), [("1\t", ""), ("", "\t1"), ("1\t", "\t1")])
def test_tsv_without_a_header_has_a_row_for_each_line(before, after):
    lines = ['"an open quote', "no quote", 'it closes"', "last"]
    for first in range(2):
        rows = ["first"] * first + lines
        content = "".join(f"{before}{line}{after}\n" for line in rows)
        assert texts("a.tsv", content, field="2" if before else "1") == rows


@pytest.mark.parametrize(("header", "field"), [("", "1"), ("text\n", "text")])
def test_tsv_of_one_column_names_its_doubt(header, field):
    with pytest.raises(hashgram.FormatError, match=r"a quote opens here.*--input-format text"):
        texts("a.tsv", f'{header}"an open quote\nno quote\nit closes"\n', field=field)
    assert texts("a.tsv", f'{header}"a\nb"\n"""c"""\n', field=field) == ["a\nb", '"c"']


def test_quoted_tsv_may_hold_indented_code():
    assert texts("a.tsv", 'id\ttext\n1\t"f() {\n\treturn\n}"\n') == ["f() {\n\treturn\n}"]


def test_bad_rows_are_found_by_their_lines_in_any_block():
    content = 'id,text\n1,"a\nb"\n2,b,c\n3,"c" d\n4,e\n'
    for step in (3, 100):
        found = blocks("a.csv", content, step, lenient=True)
        lines = [[rows.lines.first + rows.line_index(row) for row in rows.faults] for rows in found]
        assert list(itertools.chain(*lines)) == [4, 5]
        assert sum(rows.count for rows in found) == 4
    with pytest.raises(hashgram.FormatError, match="line 2: not valid CSV"):
        blocks("a.csv", 'id,text\n1,"a\n2,"b"\n', lenient=True)


def test_an_open_quote_is_refused_at_the_limit():
    endless = itertools.chain([b'id,text\n1,"a\n'], itertools.repeat(b"2,b\n" * 100_000))
    with pytest.raises(hashgram.FormatError, match=r"line 2: a quote is still open.* 4 MiB"):
        list(open_rows("a.csv", CorpusFormat(line_limit=4 << 20), chunks=endless)[1])
