import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from rsv_stream import RsvError
from tests.corpus.reading import lines_and_warnings, lines_of, plain_lines, skipping, written


def record(body, kind="conversion", length=None):
    length = len(body) if length is None else length
    return f"WARC/1.0\r\nWARC-Type: {kind}\r\nContent-Length: {length}\r\n\r\n".encode() + body + b"\r\n\r\n"


def test_a_real_crawl_agrees_with_warcio(data):
    path = data / "formats/wet/whirlwind.warc.wet.gz"
    with path.open("rb") as file:
        pages = [
            r.content_stream().read().decode() for r in ArchiveIterator(file) if r.rec_type == "conversion"
        ]
    assert lines_and_warnings(path) == (plain_lines(pages), "")


def test_wrong_lengths_lose_nothing_and_are_mentioned(data):
    path = data / "formats/wet/cc_net-sample.warc.txt"
    bodies = [part.split(b"\n\n", 1)[1] for part in path.read_bytes().split(b"WARC/1.0\n")[2:]]
    lines, warnings = lines_and_warnings(path)
    assert lines == plain_lines(map(bytes.decode, bodies))
    assert "Content-Length" in warnings


PIECES = [b"word", b" ", b"\n", b"\r\n\r\n", "é".encode(), b"\x01", record(b"quoted")]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map(b"".join)), st.integers(20, 500))
def test_pages_may_hold_anything(scratch, bodies, member):
    content = record(b"about", "warcinfo") + b"".join(map(record, bodies))
    packed = b"".join(gzip.compress(content[at : at + member]) for at in range(0, len(content), member))
    assert lines_of(written(scratch, packed)) == plain_lines(map(bytes.decode, bodies))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (record(b"caf\xe9"), "not UTF-8"),
        (record(b"x", length="many"), "Content-Length"),
        (record(b"x", length=10**12), "longer than the limit"),
    ],
)
def test_a_bad_record(tmp_path, bad, cause):
    path = written(tmp_path, record(b"one") + bad + record(b"two"))
    with pytest.raises(RsvError, match=f"record 2: .*{cause}"):
        lines_of(path)
    assert skipping(path) == (["one", "two"], 1)


@pytest.mark.parametrize("cut", [3, 20, 60])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_truncated_record(tmp_path, cut, pack):
    path = written(tmp_path, pack(record(b"one")) + pack(record(b"a page\n" * 50))[:cut])
    with pytest.raises(RsvError, match="truncated"):
        lines_of(path)
    assert skipping(path) == (["one"], 1)


def test_raw_pages_are_not_taken_for_an_empty_file(tmp_path):
    with pytest.raises(RsvError, match="WET files"):
        lines_of(written(tmp_path, record(b"HTTP/1.1 200 OK\r\n\r\n<html>", "response")))


def segments(origin, kind, *bodies):
    for number, body in enumerate(bodies, 1):
        lines = f"WARC-Segment-Number: {number}\r\n"
        lines += f"WARC-{'Segment-Origin' if number > 1 else 'Record'}-ID: <{origin}>\r\n"
        lines += f"WARC-Segment-Total-Length: {sum(map(len, bodies))}\r\n" * (number == len(bodies))
        whole = record(body, "continuation" if number > 1 else kind)
        yield whole.replace(b"Content-Length", lines.encode() + b"Content-Length")


def test_the_segments_of_a_record_are_joined(rsv, tmp_path):
    first, second, third = segments("a", "conversion", b"the caf\xc3", b"\xa9 is op", b"en")
    other = b"".join(segments("b", "metadata", b"no", b"text"))
    result = rsv("tokenize", written(tmp_path, first + other + second + third + record(b"next")))
    assert (result.out, result.err) == ("the café is open\nnext\n", "")


def test_segments_in_other_files_are_read_with_a_warning(rsv, tmp_path):
    for number, part in enumerate(segments("a", "conversion", b"one ", b"two")):
        written(tmp_path, part, f"{number}.wet")
    result = rsv("tokenize", tmp_path)
    assert result.out == "one\ntwo\n"
    assert "only some segments" in result.err
