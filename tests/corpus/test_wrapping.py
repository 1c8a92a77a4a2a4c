"""A line break inside a word does not split it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream.limits import Limits
from tests.corpus.reading import sentences, written


@pytest.mark.parametrize(
    ("wrapped", "joined"),
    [
        ("the har-\nvest", "the harvest"),
        ("the har- \r\n\f  vest", "the harvest"),
        ("HAR-\nVEST уро-\nжай", "HARVEST урожай"),
        ("har\u00ad\nvest har\u2010\nvest har¬\nvest", "harvest harvest harvest"),
        ("Anglo-\nSaxon X-\nray 1990-\n95", "Anglo-Saxon X-ray 1990-95"),
        ("mother-in-\nlaw state-\nof-the-art", "mother-in-law state-of-the-art"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("so -\nthen so--\nthen", "so - then so-- then"),
        ("har-\n\nvest", "har-|vest"),
        ("中国经\n济 ภาษา\nไทย コン \n ピ", "中国经济 ภาษาไทย コンピ"),
        ("한국\n사람 中\na", "한국 사람 中 a"),
    ],
)
def test_unwrapping(tmp_path, wrapped, joined):
    assert sentences(written(tmp_path, wrapped), unwrap=True, split="spaces") == joined.split("|")


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "<DOC>\n<TEXT>\n{}\n</TEXT>\n</DOC>",
        "<!doctype html><p>{}",
        "<TEI><text><p>{}</p></text></TEI>",
    ],
)
def test_chinese_in_every_format_and_in_runs_of_earlier_rules(tmp_path, form):
    path = written(tmp_path, form.format("中国经\r\n济发展"))
    assert sentences(path, unwrap=True, language="zh") == ["中国 经济 发展"]
    assert sentences(path, unwrap=True, token_rules=2) == ["中国经 济发展"]


PIECES = ["har", "-", "Vest", "经", "。", ".", " ", " ", "\n", "\n", "\r\n"]


@given(st.lists(st.sampled_from(PIECES), min_size=9, max_size=60).map("".join), st.integers(3, 30))
def test_cuts_change_nothing(scratch, text, size):
    path, options = written(scratch, f"A {text}"), {"unwrap": True, "format": "text"}
    whole = sentences(path, **options)
    assert sentences(path, shard_size=size, **options) == whole
    assert sentences(path, shard_size=2 * size, limits=Limits(read_bytes=size), **options) == whole
