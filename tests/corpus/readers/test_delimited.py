import csv
import gzip
import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.corpus.reading import read_shard
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings
from tests.corpus.reading import (
    batches_of,
    fields_in,
    hints_of,
    lines_in,
    lines_of,
    plain_lines,
    shards_of,
    skipping,
    written,
)

TEXTS = ['The soup was hot, and "very" fresh.', "It rained all day; we left.", "Good coffee is served here."]


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(("name", "delimiter"), [*(("corpus", mark) for mark in ",;\t|"), ("a.csv", ";")])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "above",
    [
        [],
        [["id", "label", "text"]],
        [["", "Label", "Opinion"]],
        [["Reviews of 2021"], [], ["id", "label", "Text"]],
        [["Reviews of 2021", "", ""], ["", "", ""], ["id", "label", "opinion"]],
    ],
)
def test_as_spreadsheets_save(tmp_path, name, delimiter, quoting, above):
    rows = [[number, "good", text] for number, text in enumerate(TEXTS)]
    path = written(tmp_path, table(above + rows, delimiter=delimiter, quoting=quoting), name)
    assert lines_of(path) == lines_of(path, text_field=3) == TEXTS


@given(st.lists(st.text('ab é",;\n', min_size=1), min_size=1), st.sampled_from(",;"))
def test_any_cells_come_back(scratch, texts, delimiter):
    rows = [["id", "text", "year"], *([number, text, 1990] for number, text in enumerate(texts))]
    path = written(scratch, table(rows, delimiter=delimiter), "table.csv")
    assert lines_of(path) == plain_lines(texts)


def test_a_quote_in_unquoted_tsv_is_text(tmp_path):
    texts = [
        '"Come in, he said.',
        "Nobody came in at all.",
        '"No," she said to him.',
        'Then they said goodbye."',
    ] * 9
    path = written(tmp_path, "".join(f"{number}\teng\t{text}\n" for number, text in enumerate(texts)))
    assert len(shards_of(path, shard_size=100)) > 5
    assert lines_of(path) == lines_of(path, shard_size=100) == texts


def test_backslashes_and_one_column_and_joined_files(tmp_path):
    assert lines_of(written(tmp_path, 'id,text\n1,"Say \\"no\\", twice."\n')) == ['Say "no", twice.']
    assert lines_of(written(tmp_path, 'text\n"One, two."\nThree, four.\n', "a.csv")) == [
        "One, two.",
        "Three, four.",
    ]
    assert lines_of(written(tmp_path, "id,text\n1,one\n,\nid,text\n2,two")) == ["one", "two"]


def test_a_row_is_a_document_with_its_fields(tmp_path):
    long = "word\n" * 500_000
    path = written(tmp_path, table([["year", "party", "text"], [1790, "", long], [1791, "Whig", ""]]))
    batches = batches_of(path, fields="year,2,file")
    assert fields_in(batches) == [{"year": "1790", "2": ""}, {"year": "1791", "2": "Whig"}]
    assert lines_in(batches) == long.split()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "is a table: .*--text-field .*1 id, 2 question, 3 answer"),
        ({"text_field": "text"}, "no column 'text'.*2 question"),
        ({"text_field": "4"}, "no column '4'"),
        ({"text_field": "answer", "fields": "year"}, "no column 'year' for --fields"),
    ],
)
def test_the_message_lists_the_columns(tmp_path, options, cause):
    path = written(tmp_path, table([["id", "question", "answer"], *([1, text, text] for text in TEXTS)]))
    with pytest.raises(RsvError, match=cause):
        lines_of(path, **options)


def test_the_user_has_the_last_word_on_the_header(tmp_path):
    path = written(tmp_path, "a,text\nb,more\n", "a.csv")
    assert lines_of(path, header="no", text_field=2) == ["text", "more"]
    assert lines_of(written(tmp_path, "1,2\n3,more\n", "b.csv"), header="yes", text_field=2) == ["more"]


@pytest.mark.parametrize(
    ("row", "cause"), [("2,one, two", "3 cells"), ("2", "1 cell "), ('2,"never closed', "nothing closes it")]
)
@pytest.mark.parametrize("last", ['3,"good"', "3,good"])
def test_a_bad_row_swallows_no_other(tmp_path, row, cause, last):
    path = written(tmp_path, f'id,text\n1,"two\nlines"\n{row}\n{last}\n', "a.csv")
    with pytest.raises(RsvError, match=f"line 4: .*{cause}"):
        lines_of(path)
    assert skipping(path) == (["two", "lines", "good"], 1)


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"text_field": "text"}, "--text-field does not apply"),
        ({"fields": "year"}, "--fields year does not apply"),
        ({"stories_only": True}, "--stories-only does not apply"),
    ],
)
def test_a_flag_that_does_not_apply_is_named(tmp_path, options, hint):
    assert hint in hints_of(written(tmp_path, "Plain prose."), **options)
    assert not hints_of(written(tmp_path, "Plain prose."), fields="file", unwrap=True)


@pytest.mark.parametrize(
    ("opening", "record", "end"),
    [
        ("id,text\n", '1,"{}"\n', ""),
        ("[", '{{"text": "{}"}},', '{"text": ""}]'),
        ("<html><body>", "<p>{}</p>", "</body></html>"),
        ("<TEI><text>", "<p>{}</p>", "</text></TEI>"),
    ],
)
@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tmp_path, opening, record, end):
    def peak(megabytes):
        parts = [opening, record.format("abcdefghi" * 110 + " word ends") * 1000, end]
        first, middle, last = (gzip.compress(part.encode()) for part in parts)
        (shard,) = shards_of(written(tmp_path, first + middle * megabytes + last))
        tracemalloc.start()
        size = sum(len(batch.data) for batch in read_shard(shard, Settings(workers=1), ReadReport()))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert size >= megabytes * 10**6
        return most

    peak(1)  # loads the kernels
    assert peak(40) < 20_000_000
