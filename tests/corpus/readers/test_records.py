"""The shapes that records take in JSON, Parquet and Arrow, and in tables from Python."""

import datetime
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rsv_stream import RsvError
from rsv_stream.corpus.in_memory import read_items
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings
from tests.corpus.reading import batches_of, fields_in, hints_of, lines_in, lines_of, written


def arrow(writer):
    def save(path, records):
        table = pa.Table.from_pylist(records)
        with writer(path, table.schema) as file:
            file.write_table(table)

    return save


SAVERS = {
    "lines": lambda path, records: path.write_text("\n".join(map(json.dumps, records))),
    "array": lambda path, records: path.write_text(json.dumps(records)),
    "indented": lambda path, records: path.write_text(json.dumps(records, indent=2)),
    "objects": lambda path, records: path.write_text(
        "\n".join(json.dumps(each, indent=2) for each in records)
    ),
    "parquet": lambda path, records: pq.write_table(pa.Table.from_pylist(records), path),
    "stream": arrow(pa.ipc.new_stream),
    "file": arrow(pa.ipc.new_file),
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize(
    ("value", "field", "lines"),
    [
        ("One. Two.", "a", ["One. Two."]),
        (["We", "love", "New York", "."], "a", ["We love New_York ."]),
        (["Hello.", "Goodbye."], "a", ["Hello.", "Goodbye."]),
        (["今天下雨。", "明天晴。"], "a", ["今天下雨。", "明天晴。"]),
        ([["We", "left"], ["It", "rained"]], "a", ["We left", "It rained"]),
        ([7, 42, 7], "a", ["7 42 7"]),
        (
            [{"by": "x", "said": "Good day"}, {"by": "y", "said": "So it is"}],
            "a.said",
            ["Good day", "So it is"],
        ),
    ],
)
def test_shapes_of_text(tmp_path, saver, value, field, lines):
    path = tmp_path / "corpus"
    SAVERS[saver](path, [{"a": value, "meta": {"year": year}, "other": 1} for year in (1990, 1991)])
    assert lines_of(path, text_field=field) == lines * 2
    batches = batches_of(path, text_field=field, fields=["meta.year"])
    assert (lines_in(batches), fields_in(batches)) == (lines * 2, [{"meta.year": 1990}, {"meta.year": 1991}])


def test_lines_that_are_lists(tmp_path):
    assert lines_of(written(tmp_path, '["We", "left"]\n["It", "rained"]\n')) == ["We left", "It rained"]
    assert "--no-fold-numbers" in hints_of(written(tmp_path, "[1, 2]\n[3, 4]\n"), fold_numbers=True)
    rows = written(tmp_path, '[1, "We left."]\n[2, "It rained."]\n')
    assert lines_of(rows, text_field=2) == ["We left.", "It rained."]
    with pytest.raises(RsvError, match="--text-field"):
        lines_of(rows)


@pytest.mark.parametrize("indent", [None, 1])
def test_an_object_that_wraps_the_records(tmp_path, indent):
    whole = {"version": 2, "data": [{"text": "é" * 700_000, "n": n} for n in (1, 2)]}
    path = written(tmp_path, json.dumps(whole, indent=indent, ensure_ascii=False), "a.json")
    batches = batches_of(path, text_field="data.text", fields="data.n")
    assert (lines_in(batches), fields_in(batches)) == (["é" * 700_000] * 2, [{"data.n": 1}, {"data.n": 2}])
    with pytest.raises(RsvError, match=r"data\.text"):
        lines_of(path)


@pytest.mark.parametrize("end", ["", ",", ',\n{"text": "cu', ",]"])
def test_a_broken_array(tmp_path, end):
    with pytest.raises(RsvError, match=r"line [23]: malformed or truncated JSON"):
        lines_of(written(tmp_path, '[\n{"text": "a"}' + end))


def test_a_field_that_no_record_has_is_named(tmp_path):
    assert "no field 'yaer'" in hints_of(written(tmp_path, '{"text": "a", "year": 1}'), fields="yaer")
    pq.write_table(pa.table({"text": ["a"], "day": [datetime.date(1990, 5, 1)]}), tmp_path / "table")
    assert fields_in(batches_of(tmp_path / "table", fields="day")) == [{"day": "1990-05-01"}]
    with pytest.raises(RsvError, match=r"--fields .*text, day"):
        lines_of(tmp_path / "table", fields="year")


def test_a_saved_dataset_is_read_without_its_records_and_caches(tmp_path):
    for name in ("data-00000-of-00001.arrow", "cache-0123456789abcdef.arrow"):
        SAVERS["stream"](tmp_path / name, [{"text": "Once."}])
    for name in ("state.json", "dataset_info.json"):
        written(tmp_path, '{\n "a": 1\n}', name)
    assert lines_of(tmp_path) == ["Once."]


COLUMNS = {"body": ["We left.", None, "It rained."], "year": [1990, 1991, None]}


@pytest.mark.parametrize(
    "table", [pd.DataFrame(COLUMNS), pa.table(COLUMNS), COLUMNS, pa.table(COLUMNS).to_pylist()], ids=type
)
def test_tables_from_python(table):
    batches = list(read_items(table, Settings(text_field="body", fields="year"), ReadReport()))
    assert lines_in(batches) == ["We left.", "It rained."]
    assert fields_in(batches) == [{"year": 1990}, {"year": 1991}, {"year": None}]
    with pytest.raises(RsvError, match="body, year"):
        list(read_items(table, Settings(), ReadReport()))


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        (
            '<DOC id="AFP_ENG_19940512.0003" type="story" >\n<TEXT>\na\n</TEXT>\n</DOC>',
            [{"id": "AFP_ENG_19940512.0003", "type": "story", "source": "AFP_ENG", "date": "1994-05-12"}],
        ),
        (
            "WARC/1.0\r\nWARC-Type: conversion\r\nWARC-Target-URI: http://a.example/\r\n"
            "WARC-Identified-Content-Language: fra,eng\r\nContent-Length: 1\r\n\r\na\r\n\r\n",
            [{"url": "http://a.example/", "language": "fra"}],
        ),
        (
            "".join(
                f"{comment}1\ta\u00a0b\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
                for comment in ("", "# newdoc id = x\n", "", "# sent_id = 4\n# newdoc\n")
            ),
            [{}, {"id": "x"}, {}],
        ),
    ],
)
def test_fields_that_a_format_has_by_itself(tmp_path, content, fields):
    (batch,) = batches_of(written(tmp_path, content))
    assert fields_in([batch]) == fields
    assert list(batch.documents.starts) == [0, 4, 12][: len(fields)]
