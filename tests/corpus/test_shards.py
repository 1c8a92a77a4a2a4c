import gzip
import io
import os
import re
import sys
import threading
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.corpus.readers.base import Reader
from rsv_stream.corpus.reading import read_shard
from rsv_stream.corpus.tokens import tokeniser
from rsv_stream.io.faults import ReadReport
from rsv_stream.limits import Limits
from rsv_stream.settings import Settings
from tests.corpus.reading import batches_of, lines_in, lines_of, shards_of, written

WORDS = ["the", "Dog", "ran.", "Mr.", "é", "한국어", '"So', "x" * 300, "#"]
BLANKS = [" ", " ", " ", "\t", "\n", "\r\n", "\r", " \n ", "\n\n", "\r\n \r\n", " " * 600]
PROSE = st.lists(st.sampled_from(WORDS + BLANKS), max_size=40).map("".join)


def expected_lines(text, unwrap):
    text = re.sub(r"\r\n?", "\n", text)
    return [
        " ".join(part.split()) for part in re.split(r"\n\s*\n" if unwrap else r"\n", text) if part.strip()
    ]


def tokens_of(batches):
    return b"".join(tokeniser.render(tokeniser.tokenise(batches, Settings(), ReadReport())))


@given(PROSE, st.integers(5, 200), st.integers(1, 700), st.booleans())
def test_any_cut_gives_the_sentences_of_the_whole(scratch, text, shard_size, chunk, unwrap):
    path = written(scratch, text)
    whole = batches_of(path, format="text", unwrap=unwrap)
    limits = Limits(read_bytes=chunk, cut_reach=260)  # so that chunks this small may be cut on their own
    cut = batches_of(path, format="text", unwrap=unwrap, shard_size=shard_size, limits=limits)
    assert lines_in(cut) == expected_lines(text, unwrap)
    assert tokens_of(cut) == tokens_of(whole)
    for index, batch in enumerate(cut):
        rest = b"".join(later.data for later in cut[index + 1 :])
        assert not batch.following or batch.following[:64] == rest[:64]


def test_a_corpus_on_one_line_comes_in_even_shards_and_small_batches(tmp_path):
    text = " ".join(f"w{number}" for number in range(1_000_000))
    path = written(tmp_path, text)
    sizes = [shard.size for shard in shards_of(path, shard_size=3_000_000)]
    assert (len(sizes), sum(sizes)) == (3, len(text))
    assert max(sizes) - min(sizes) <= 1
    batches = batches_of(path, shard_size=3_000_000)
    assert max(len(batch.data) for batch in batches) < 1_200_000
    assert lines_in(batches) == [text]


def test_shards_end_with_a_line_where_one_is_near(tmp_path):
    path = written(tmp_path, "some words on a line\n" * 1000)
    assert not any(batch.following for batch in batches_of(path, shard_size=997))


def test_planning_reads_only_the_head(tmp_path):
    path = written(tmp_path, "some words\n" * 10_000)
    os.truncate(path, 10**11)  # sparse
    assert len(shards_of(path, shard_size="1GB")) == 100


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_progress_adds_up_to_the_file(tmp_path, pack):
    path = written(tmp_path, pack(os.urandom(1_500_000).hex(" ", 4).encode()))
    steps = []
    for shard in shards_of(path, shard_size="2MB"):
        list(read_shard(shard, Settings(shard_size="2MB"), ReadReport(), steps.append))
    assert sum(steps) == path.stat().st_size
    assert len(steps) > 2


def test_a_large_archive_streams_in_little_memory(tmp_path):
    path = written(tmp_path, gzip.compress(b"word " * 2_000_000) * 10)
    lines_of(written(tmp_path, "loads the kernel", "small"))
    tracemalloc.start()
    size = sum(len(batch.data) for batch in read_shard(shards_of(path)[0], Settings(), ReadReport()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 100_000_000
    assert peak < 12_000_000


def test_pipes_are_recognised_as_they_are_read(tmp_path, monkeypatch):
    content = gzip.compress(b'{"text": "from a pipe"}\n' * 9000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert lines_of("-", shard_size=10) == ["from a pipe"] * 9000
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[b"plain words\n" * 9000], daemon=True).start()
    assert lines_of(pipe, shard_size=10) == ["plain words"] * 9000


@pytest.mark.parametrize("content", [b"", gzip.compress(b"")])
@pytest.mark.parametrize("name", ["auto", "parquet"])
def test_an_empty_file_gives_nothing(tmp_path, content, name):
    assert batches_of(written(tmp_path, content), format=name) == []


def test_a_file_that_shrinks_or_goes_is_never_skipped(tmp_path):
    path = written(tmp_path, "some words\n" * 100)
    (shard,) = shards_of(path)
    for change, cause in [(lambda: path.write_text("less"), "changed"), (path.unlink, "No such file")]:
        change()
        with pytest.raises(RsvError, match=cause):
            list(read_shard(shard, Settings(on_error="skip"), ReadReport()))


class SecondColumn(Reader):
    def read(self, file, start, stop):
        for row in b"".join(file.text(start, stop)).decode().splitlines():
            yield row.split(";")[1]


def test_a_reader_of_ones_own(tmp_path):
    path = written(tmp_path, gzip.compress(b"1;first text\n2;second text\n"))
    assert lines_of(path, format=f"{__name__}:SecondColumn") == ["first text", "second text"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("no_such_module:X", "PYTHONPATH"), ("os:Absent", "no attribute"), ("os:getcwd", "must be a subclass")],
)
def test_a_reader_that_is_none(tmp_path, name, cause):
    with pytest.raises(RsvError, match=cause):
        lines_of(written(tmp_path, "x"), format=name, on_error="skip")
