import gzip
import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.io.faults import ReadReport
from tests.corpus.reading import PACKERS, batches_of, lines_in, lines_of, skipping, written

LINES = [f"line {number}" for number in range(20_000)]
TEXT = "".join(f"{line}\n" for line in LINES).encode()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


@pytest.mark.parametrize("compression", PACKERS)
@pytest.mark.parametrize(
    "damage",
    [
        lambda member: member[: len(member) // 2],
        lambda member: member[:-1],
        lambda member: member[:3],
        lambda member: flipped(member, 0),
        lambda member: flipped(member, len(member) // 2),
        lambda member: b"trailing rubbish after the archive",
    ],
)
def test_a_damaged_later_member(tmp_path, compression, damage):
    member = PACKERS[compression](TEXT)
    path = written(tmp_path, member + damage(member), "bad.bin")
    with pytest.raises(RsvError, match=r"bad\.bin, .*(byte|line).*(truncated|corrupt|damaged)"):
        lines_of(path)
    lines, skipped = skipping(path)
    assert lines[: len(LINES) - 1] == LINES[:-1]
    assert skipped >= 1


@pytest.mark.parametrize("compression", PACKERS)
def test_an_archive_cut_in_its_head(tmp_path, compression):
    path = written(tmp_path, PACKERS[compression](TEXT)[:12])
    with pytest.raises(RsvError, match="truncated"):
        lines_of(path)
    assert skipping(path) == ([], 1)


@pytest.mark.parametrize("shard_size", [10**6, 5000])
@pytest.mark.parametrize(
    ("word", "cause"),
    [(b"caf\xe9", "not UTF-8 .*0xe9.*--encoding"), (b"a\0b", "NUL"), (b"\xed\xa0\x80", "UTF-8")],
)
def test_a_bad_byte_is_named_with_its_line(tmp_path, word, cause, shard_size):
    path = written(tmp_path, TEXT + b"some " + word + b" here\nend")
    with pytest.raises(RsvError, match=f"corpus, line 20001: .*{cause}"):
        lines_of(path, shard_size=shard_size)
    assert skipping(path, shard_size=shard_size) == ([*LINES, "some here", "end"], 1)


def test_all_problems_are_counted_and_few_kept(tmp_path):
    batches_of(written(tmp_path, b"caf\xe9\n" * 100), notes := ReadReport(), on_error="skip")
    assert notes.skipped == 100
    assert [problem.split(", ")[1].split(":")[0] for problem in notes.problems] == [
        f"line {n}" for n in range(1, 6)
    ]


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        ("one\ntwo".encode("utf-16")[:-1], None, "line 2: .*not utf-16"),
        (b"one\n\x81", "cp1252", "line 2: .*not cp1252"),
        ("one".encode("utf-16-le"), "utf-16", "not utf-16"),
        ("one two".encode("utf-16-le"), None, "--encoding utf-16-le"),
    ],
)
def test_a_wrong_encoding(tmp_path, content, encoding, cause):
    with pytest.raises(RsvError, match=cause):
        lines_of(written(tmp_path, content), encoding=encoding)


NOT_TEXT = {
    "PDF": b"%PDF-1.7\n1 0 obj",
    "binary file": random.Random(0).randbytes(2000),
}


@pytest.mark.parametrize("name", ["auto", "tokens", "jsonl"])
@pytest.mark.parametrize("cause", NOT_TEXT)
def test_binary_content_is_never_read_as_text(tmp_path, cause, name):
    path = written(tmp_path, NOT_TEXT[cause])
    with pytest.raises(RsvError, match=cause):
        lines_of(path, format=name, encoding="latin-1")
    assert skipping(path, format=name) == ([], 1)


@pytest.mark.slow
def test_an_endless_word_is_refused_or_passed_over_in_bounded_memory(tmp_path):
    parts = [gzip.compress(part) for part in (b"one\ntwo ", b"x" * 5_000_000, b"\nthree\n\xff")]
    path = written(tmp_path, parts[0] + parts[1] * 20 + parts[2])
    with pytest.raises(RsvError, match=r"line 2: .*longer than the limit of 8 MB"):
        lines_of(path)
    tracemalloc.start()
    lines = lines_in(batches_of(path, notes := ReadReport(), on_error="skip"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert " ".join(lines) == "one two three"
    assert "line 4:" in notes.problems[1]
    assert peak < 20_000_000


def test_a_message_holds_no_terminal_escapes(tmp_path):
    with pytest.raises(RsvError, match=r"fields are: \\x1b\[2J"):
        lines_of(written(tmp_path, '{"\\u001b[2J": "x"}'))


EDGES = [bytes([byte]) for byte in b"\n\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5"]


@given(
    st.lists(st.sampled_from([b"plain\n" * 13, *EDGES]) | st.text("aé€😀\n").map(str.encode)).map(b"".join)
)
def test_the_utf8_check_agrees_with_python(scratch, data):
    path = written(scratch, b"first\n" + data)
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = 2 + data.count(b"\n", 0, error.start)
        with pytest.raises(RsvError, match=f"line {line}: .*byte 0x{data[error.start]:02x}"):
            lines_of(path, format="text")
    else:
        assert lines_of(path, format="text")[0] == "first"
