"""Tables as users save them, large and small: the clean file's result, or a message that names the cause."""

import datetime
import gzip
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsv_stream
from rsv_stream import RsvError

TEXTS = ["the lake froze in one night", "skaters came , and went", "a stall sold hot chestnuts"]
QUICK = {"preset": "paper", "dim": 2, "workers": 1, "quiet": True}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rsv_stream.train(TEXTS * 3, folder := tmp_path_factory.mktemp("tables") / "run", min_count=1, **QUICK)
    return folder


@pytest.fixture
def fields(run, tmp_path):
    """The columns that `encode` carries over from a file."""

    def read(path, names=None):
        rsv_stream.encode(run, path, tmp_path / "out.parquet", fields=names, workers=1, quiet=True)
        return pq.read_table(tmp_path / "out.parquet").to_pydict()

    return read


def lines(result):
    assert result.status == 0, result.err
    return [line for line in result.out.splitlines() if line]


def parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def arrow(columns, new=pa.ipc.new_stream, **options):
    table = pa.table(columns)
    with new(buffer := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write(table)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("r.csv", '"","text"\n"1","{}"\n"2",NA\n"3","{}"\n"4","{}"\n'),
        ("readr.tsv", "id\ttext\n1\t{}\n2\tNA\n3\t{}\n4\t{}\n"),
        ("excel.csv", 'id,text\n1,"{}_x000D_\n{}"\n2,{}_x000d_\n'),
        ("all trail.tsv", "id\ttext\n1\t{}\t\n2\t{}\t\n3\t{}\t\n"),
        ("some trail.tsv", "id\ttext\n1\t{}\n2\t{}\t\t\n3\t{}\n"),
        ("header trails.tsv", "id\ttext\t\n1\t{}\n2\t{}\n3\t{}\n"),
        ("all trail.csv", 'id,answer\n1,{},\n2,"{}",\n3,{},\n'),
        ("excel.txt", 'id\ttext\r\n1\t{}\r\n2\t"{}"\r\n3\t{}\r\n'),
        ("sep.csv", "sep=;\n1;{}\n2;{}\n3;{}\n"),
        ("labels.csv", 'comment,{}\ntweet,"{}"\ncomment,{}\n'),
    ],
    ids=lambda value: value[:14],
)
def test_only_the_texts_of_a_table_are_read(rsv, saved, name, layout):
    assert lines(rsv("tokenize", saved(layout.format(*TEXTS), name))) == TEXTS


@pytest.mark.parametrize("flags", [[], ["--text-field", 2]])
def test_a_first_row_that_may_be_a_header_is_kept_and_named(rsv, saved, flags):
    result = rsv("tokenize", saved(f"ann,lovely soup\nbo,{TEXTS[0]}\ncy,{TEXTS[2]}\n", "a.csv"), *flags)
    assert lines(result) == ["lovely soup", TEXTS[0], TEXTS[2]]
    assert "--header yes" in result.err


def test_a_comma_in_a_text_is_not_taken_for_a_trailing_one(rsv, saved):
    result = rsv("tokenize", saved("id,text,note\n1,the lake,\n2,froze, and thawed,\n3,the ice,\n", "a.csv"))
    assert "line 3: this row has 4 cells" in result.err


def test_cells_are_kept_as_written(fields, saved):
    found = fields(
        saved('"item","land","text"\n1.10,"NA","the lake"\n0731,NA,"a stall"\n', "r.csv"), "item,land"
    )
    assert (found["item"], found["land"]) == (["1.10", "0731"], ["NA", None])


def test_namibia_stays_among_other_codes(fields, saved):
    found = fields(saved("land,party,text\nNA,NA,the lake\nZA,Whig,a stall\n", "a.csv"), "land,party")
    assert (found["land"], found["party"]) == (["NA", "ZA"], [None, "Whig"])


@pytest.mark.parametrize("layout", ["{}\n{}\n", "[{},\n{}]"])
def test_long_ids_stay_apart(fields, saved, layout):
    ids = [2**70, 2**70 + 1]
    path = saved(layout.format(*(json.dumps({"id": each, "text": "the lake"}) for each in ids)))
    assert fields(path)["id"] == list(map(str, ids))


def test_parquet_dates_and_binary_ids(fields, saved):
    times = pa.array([pd.Timestamp("2019-03-15"), pd.Timestamp("2019-03-15 08:30")], pa.timestamp("ns"))
    columns = {
        "id": [b"\1", b"\xff"],
        "text": TEXTS[:2],
        "day": [datetime.date(2019, 3, 15), None],
        "at": times,
    }
    found = fields(saved(parquet(columns)), "day,at")
    assert (found["id"], found["day"]) == (["0x01", "0xff"], ["2019-03-15", None])
    assert found["at"] == ["2019-03-15", "2019-03-15T08:30:00"]


def test_a_list_may_call_its_element_anything(rsv, saved):
    kind = pa.list_(pa.field("array_element", pa.struct({"role": pa.string(), "content": pa.string()})))
    chats = pa.array([[{"role": "asker", "content": text} for text in TEXTS]], kind)
    before = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))
    path = saved(parquet({"tags": before, "messages": chats}, use_compliant_nested_type=False))
    assert lines(rsv("tokenize", path, "--text-field", "messages.content")) == TEXTS


def test_arrow_streams_may_follow_one_another(rsv, saved):
    streams = arrow({"text": TEXTS[:1]}) + arrow({"id": [1, 2], "text": TEXTS[1:]}, compression="zstd")
    assert lines(rsv("tokenize", saved(streams))) == TEXTS
    assert "several Arrow files" in rsv("tokenize", saved(2 * arrow({"text": TEXTS}, pa.ipc.new_file))).err


def shared(rows):
    """So many rows of one value of 4 MB."""
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["word " * 800_000])


@pytest.mark.parametrize(
    "make",
    [
        lambda: parquet({"text": shared(1024)}, compression="zstd", store_schema=False),
        lambda: parquet({"text": pa.ListArray.from_arrays([0, 1024], shared(1024))}, store_schema=False),
        lambda: arrow({"text": shared(1024)}, compression="zstd"),
        lambda: arrow({"text": pa.ListArray.from_arrays([0, 3_000_000], np.zeros(3_000_000, np.int8))}),
        lambda: '{"text": "a"}\n{"text": "a", "more": [' + "{}," * 2_100_000 + "{}]}\n",
        lambda: '[{"text": "a", "more": [' + "1," * 6_000_000 + "1]}]",
    ],
)
@pytest.mark.slow
def test_a_small_file_that_would_fill_the_memory_is_refused(rsv, saved, make):
    result = rsv("tokenize", saved(make()))
    assert (result.status, "the limit of" in result.err) == (2, True)


def test_marks_inside_a_text_are_no_values(rsv, saved):
    path = saved(json.dumps({"text": "the lake", "more": '[{",' * 800_000}) + "\n", "a.jsonl")
    assert lines(rsv("tokenize", path)) == ["the lake"]


@pytest.mark.slow
def test_a_damaged_footer_above_lists_does_not_end_the_process(saved):
    whole = parquet({"text": [["a", "b"], ["c"]]}, store_schema=False)
    refused = 0
    for at in range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"), len(whole)):
        try:
            list(rsv_stream.tokenize(saved(whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :])))
        except RsvError:
            refused += 1
    assert refused > 10


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.csv", "word,count\nlake,3\nstall,1\nnight,1\n"),
        (
            "excel.csv",
            "sep=;\r\nRank;Token;Share\r\n1;lake;0,5\r\n;;\r\n2;stall;0,2\r\n3;night;0,1\r\n".encode(
                "utf-16"
            ),
        ),
        ("pandas.csv", pd.Series(["lake", "stall", "night"]).to_csv()),
        ("gaps.csv", "entry,n\nlake,NA\nstall,1\nnight,1\n"),
        ("bare.csv", "lake,NA\nstall,1\nnight,1\n"),
        ("r.txt", '"word" "n"\n"1" "lake" 3\n"2" "stall" 1\n"3" "night" 1\n'),
        ("uniq.txt", "      3 lake\n      1 stall\n      1 night\n"),
        ("words.txt.gz", gzip.compress(b"lake\nstall\nnight\n")),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_the_ways_a_vocabulary_is_saved(saved, tmp_path, name, content):
    trained = rsv_stream.train(
        ["lake stall night lake night stall lake"] * 3,
        tmp_path / "run",
        vocabulary=saved(content, name),
        **QUICK,
    )
    assert sorted(trained.words) == ["lake", "night", "stall"]


VECTORS = pd.DataFrame([[1, 0.5], [0.25, -1], [0, 2]], ["river", "new york", "NA"])


@pytest.mark.parametrize(
    "content",
    [
        VECTORS.to_csv(),
        VECTORS.to_csv(header=False),
        VECTORS.to_csv(sep="\t", index_label="word"),
        VECTORS.to_csv(sep=";", decimal=",", header=["d1", "d2"], index_label="word"),
        '"V1" "V2"\n"river" 1 0.5\n"new york" 0.25 -1\n"NA" 0 2\n',
        '"river" 1 0.5\n"new york" 0.25 -1\n"NA" 0 2\n',
    ],
    ids=range(6),
)
def test_vectors_may_be_a_table(rsv, saved, tmp_path, content):
    assert rsv("export", saved(content), tmp_path / "out.parquet", "--to", "parquet").status == 0
    words, vectors = pq.read_table(tmp_path / "out.parquet", columns=["word", "vector"]).to_pydict().values()
    assert (words, vectors) == (list(VECTORS.index), VECTORS.to_numpy().tolist())


@pytest.mark.parametrize("mark", ["NULL", "nan", "NaN", "<NA>", "#N/A", "N/A", "\\N"])
def test_missing_values_of_other_programs(rsv, saved, fields, mark):
    path = saved(f'text,party,land\n{mark},"{mark}",NA\nthe lake,{mark},{mark}\na stall,Whig,DE\n', "a.csv")
    assert lines(rsv("tokenize", path)) == ["the lake", "a stall"]
    found = fields(path, "party,land")
    assert (found["party"], found["land"]) == ([mark, None, "Whig"], ["NA", None, "DE"])


@pytest.mark.parametrize(
    "content", ["lake, stall, night", "lake stall night\n", '["lake", "stall", "night"]']
)
def test_a_vocabulary_on_one_line_is_refused(saved, tmp_path, content):
    with pytest.raises(RsvError, match="one on each line"):
        rsv_stream.train(TEXTS, tmp_path / "run", vocabulary=saved(content), **QUICK)
