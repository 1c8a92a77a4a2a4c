"""One bzip2 stream is read in parts, and other streams beside their use."""

import bz2
import json
import random
import threading
from functools import cache

import pytest

from rsv_stream import RsvError
from rsv_stream.corpus.reading import read_shard
from rsv_stream.io.compression import beside
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings
from tests.corpus.readers.dumps import dump, page
from tests.corpus.reading import (
    PACKERS,
    batches_of,
    lines_in,
    lines_of,
    shards_of,
    skipping,
    unpacked,
    written,
)

DRAW = random.Random(0)
LINES = [" ".join(DRAW.randbytes(3).hex() for _ in range(DRAW.randint(1, 30))) for _ in range(7000)]
PROSE = "".join(line + DRAW.choice(["\n", "\n", "\n\n"]) for line in LINES).encode()
TEXTS = {
    "text": PROSE,
    "crlf": PROSE.replace(b"\n", b"\r\n"),
    "jsonl": "".join(json.dumps({"text": line}) + "\n" for line in LINES).encode(),
    "dump": dump(*map(page, LINES)),
}


@cache
def packed(kind):
    """At level 1 a block holds 100 kB."""
    return bz2.compress(TEXTS[kind], 1)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_any_streams_in_any_chunks_give_what_bz2_gives(tmp_path, seed):
    draw = random.Random(seed)
    parts = [
        draw.choice([b"", b"a", PROSE[: draw.randrange(400_000)], b" " * 6_000_000 + b"b"]) for _ in range(5)
    ]
    data = b"".join(
        bz2.compress(part, draw.randint(1, 9)) + bytes(draw.choice([0, 3, 9000])) for part in parts
    )
    step = draw.choice([101, 4096, len(data)])
    assert unpacked(tmp_path, data, step) == b"".join(parts).decode().split()


@pytest.mark.parametrize("shard_size", [70_000, 400_000])
@pytest.mark.parametrize("kind", TEXTS)
def test_one_stream_is_read_in_parts(tmp_path, kind, shard_size):
    shards = shards_of(written(tmp_path, packed(kind)), shard_size=shard_size)
    parts = [lines_in(read_shard(shard, Settings(), ReadReport())) for shard in shards]
    assert [line for part in parts for line in part] == LINES
    assert max(map(len, parts)) < len(LINES) / 2


@pytest.mark.parametrize("options", [{"unwrap": True}, {"document": "paragraph"}, {"document": "line"}])
@pytest.mark.parametrize("kind", ["text", "crlf"])
def test_paragraphs_stay_whole(tmp_path, kind, options):
    plain = batches_of(written(tmp_path, TEXTS[kind]), **options)
    cut = batches_of(written(tmp_path, packed(kind)), **options, shard_size=200_000)
    assert lines_in(cut) == lines_in(plain)
    assert sum(len(each.documents.starts) for each in cut) == sum(
        len(each.documents.starts) for each in plain
    )


def test_one_line_is_left_to_one_shard(tmp_path):
    line = " ".join(LINES)
    assert lines_of(written(tmp_path, bz2.compress(line.encode(), 1)), shard_size=200_000) == [line]


@pytest.mark.parametrize("kind", ["jsonl", "dump"])
@pytest.mark.slow
def test_damage_costs_one_block_however_the_file_is_cut(tmp_path, kind):
    data = bytearray(packed(kind))
    data[len(data) // 2] ^= 1
    path = written(tmp_path, bytes(data))
    with pytest.raises(RsvError, match=r"corpus, byte [\d,]+: the bzip2 data is corrupt"):
        lines_of(path, shard_size=200_000)
    lines, skipped = skipping(path)
    assert skipped == 1 and set(lines) < set(LINES) and len(LINES) - len(lines) < 1000
    assert all(skipping(path, shard_size=size) == (lines, 1) for size in (70_000, 400_000))


@pytest.mark.parametrize("compression", ["gzip", "xz", "zstd"])
@pytest.mark.slow
def test_a_long_stream_gives_the_same_beside_its_use_even_if_it_is_cut(tmp_path, compression):
    member = PACKERS[compression](PROSE)
    path = written(tmp_path, member * 4 + member[:1000])
    lines, skipped = skipping(path)
    assert (lines, skipped) == skipping(path, workers=1) and skipped == 1
    assert lines[: 4 * len(LINES) - 1] == (LINES * 4)[:-1]


def test_the_second_thread_stays_close_and_ends_with_its_reader():
    threads, read = [], []

    def unpack(chunks):
        threads.append(threading.current_thread())
        yield from chunks

    pieces = beside(unpack, (read.append(threading.current_thread()) or bytes(1 << 20) for _ in range(100)))
    assert next(pieces) and next(pieces)
    pieces.close()
    threads[0].join(60)
    assert not threads[0].is_alive() and set(read) == {threading.current_thread()} and len(read) < 10
