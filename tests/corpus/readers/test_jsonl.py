import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from tests.corpus.reading import lines_of, plain_lines, skipping, written


def test_dolma(data):
    path = data / "formats/jsonl/dolma-000.json.gz"
    texts = [json.loads(line)["text"] for line in gzip.decompress(path.read_bytes()).splitlines()]
    assert lines_of(path) == plain_lines(texts)


def test_an_absent_field_lists_the_fields(data):
    path = data / "formats/jsonl/dolma-test.jsonl.zst"
    with pytest.raises(RsvError, match=r"line 1: .*--text-field.*message"):
        lines_of(path)
    assert len(lines_of(path, text_field="message")) == 1


def test_what_python_writes(tmp_path):
    values = ["cut \ud83d", None, ["One thing.", "Two."]]
    path = written(tmp_path, "\n".join(json.dumps({"a": {"b": v}, "n": float("nan")}) for v in values))
    assert lines_of(path, text_field="a.b") == ["cut \ufffd", "One thing.", "Two."]


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "malformed JSON"),
        (b"{text: 1}", "malformed JSON"),
        (b'{"text": 5}', "does not hold text"),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        pytest.param(b'{"text": ' + b"[" * 50_000, "nested too deeply|malformed", id="deep"),
    ],
)
def test_a_bad_line(tmp_path, line, cause, first):
    good = [b'{"text": "good"}'] * 3
    path = written(tmp_path, b"\n".join([line, *good] if first else [*good, line]))
    with pytest.raises(RsvError, match=f"line {1 if first else 4}: .*({cause})"):
        lines_of(path, shard_size=len(line) + 5)
    assert skipping(path) == (["good"] * 3, 1)


@given(st.lists(st.text('a é"\\\n\u2028{'), min_size=1), st.booleans(), st.integers(5, 99))
def test_any_texts_come_back(scratch, texts, escaped, shard_size):
    path = written(scratch, "\n".join(json.dumps({"text": text}, ensure_ascii=escaped) for text in texts))
    assert lines_of(path, shard_size=shard_size) == plain_lines(texts)


@pytest.mark.parametrize("written_as", [int, float, str])
def test_a_cirrus_dump_gives_its_articles_however_namespaces_are_written(tmp_path, written_as):
    pages = [{"namespace": written_as(number), "text": f"Page {number}."} for number in (0, 4)]
    dump = "".join(f'{{"index": {{"_id": "1"}}}}\n{json.dumps(page)}\n' for page in pages)
    assert lines_of(written(tmp_path, dump)) == ["Page 0."]
