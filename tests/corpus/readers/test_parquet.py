import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rsv_stream import RsvError
from tests.corpus.reading import lines_of, plain_lines, shards_of, skipping, written

TEXTS = [f"document {number}" for number in range(1000)]


def saved(folder, columns, **options):
    pq.write_table(pa.table(columns), folder / "table", **options)
    return folder / "table"


def test_fineweb(data, tmp_path):
    path = data / "formats/parquet/fineweb-15.snappy.parquet"
    expected = plain_lines(pq.read_table(path)["text"].to_pylist())
    assert lines_of(path) == lines_of(written(tmp_path, gzip.compress(path.read_bytes()))) == expected
    with pytest.raises(RsvError, match=r"no field 'body'.*text, id, dump"):
        lines_of(path, text_field="body")
    with pytest.raises(RsvError, match="does not hold text"):
        lines_of(path, text_field="token_count")


@pytest.mark.parametrize(("shard_size", "count"), [(1, 10), (15_000, 2), (10**6, 1)])
def test_shards_are_runs_of_row_groups(tmp_path, shard_size, count):
    path = saved(tmp_path, {"id": range(1000), "text": TEXTS}, row_group_size=100)
    shards = shards_of(path, shard_size=shard_size)
    assert (len(shards), sum(shard.size for shard in shards)) == (count, path.stat().st_size)
    assert lines_of(path, shard_size=shard_size) == TEXTS


@pytest.mark.parametrize(
    ("column", "field"),
    [
        (["a", None, "b"], "text"),
        (pa.array(["a", "b"], pa.large_string()), "text"),
        (pa.array(["a", None, "b"]).dictionary_encode(), "text"),
        ([b"a", b"b"], "text"),
        ([["a", None], None, ["b"]], "text"),
        ([{"en": "x", "fr": "a"}, None, {"en": "y", "fr": "b"}], "text.fr"),
    ],
)
def test_kinds_of_column(tmp_path, column, field):
    assert lines_of(saved(tmp_path, {"text": column}), text_field=field) == ["a", "b"]


@pytest.mark.parametrize("column", [pa.array([], pa.string()), [None, None]])
def test_a_table_without_text(tmp_path, column):
    assert lines_of(saved(tmp_path, {"text": column})) == []


def test_damage_is_named(tmp_path):
    whole = saved(tmp_path, {"text": TEXTS}, row_group_size=500, write_page_checksum=True).read_bytes()
    with pytest.raises(RsvError, match="truncated"):
        lines_of(written(tmp_path, whole[:-20]))
    path = written(tmp_path, whole[:200] + b"?" + whole[201:])
    with pytest.raises(RsvError, match=r"row group 0: .*corrupt"):
        lines_of(path)
    assert skipping(path) == (TEXTS[500:], 1)
    assert skipping(saved(tmp_path, {"text": [b"caf\xe9", b"good"]})) == (["good"], 1)


def test_no_damage_to_the_footer_ends_the_process(tmp_path):
    whole = saved(tmp_path, {"text": ["a", "b"]}, store_schema=False).read_bytes()
    footer = range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"), len(whole))
    damaged = (whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :] for at in footer)
    results = [skipping(written(tmp_path, content)) for content in damaged]
    assert all(lines == ["a", "b"] or skipped for lines, skipped in results)
