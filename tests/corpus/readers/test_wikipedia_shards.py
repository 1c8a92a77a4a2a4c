import bz2
import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.corpus.reading import plan_shards
from rsv_stream.io.download import Stored
from rsv_stream.io.sources import find_sources
from rsv_stream.settings import Settings
from tests.corpus.readers.dumps import dump, numbered_pages, read_dump, read_lines, streams

PAGES, LINES = numbered_pages(12)
XML = dump(*PAGES)
MAGIC = b"BZh91AY&SY"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dumps")


@pytest.mark.parametrize("shard_size", [5, 13, 64, 151, 400])
def test_plain_xml_can_be_cut_anywhere(folder, shard_size):
    assert read_lines(folder, XML, shard_size=shard_size)[0] == LINES


@given(cuts=st.lists(st.integers(1, len(XML)), max_size=20), shard_size=st.integers(200, 4000))
@pytest.mark.slow
def test_streams_need_not_be_aligned_with_pages(folder, cuts, shard_size):
    content = b"".join(bz2.compress(XML[a:b]) for a, b in pairwise([0, *sorted(cuts), len(XML)]))
    assert read_lines(folder, content, shard_size=shard_size)[0] == LINES


def test_a_real_multistream_dump_is_read_in_parts(data, tmp_path):
    (path,) = (data / "formats" / "mediawiki").glob("*-multistream.xml.bz2")
    shards, _ = read_dump(path, shard_size=200_000)
    assert sum(map(bool, shards)) >= 3
    assert [line for shard in shards for line in shard] == read_lines(
        tmp_path, bz2.decompress(path.read_bytes())
    )[0]


def test_planning_reads_only_the_start(tmp_path, monkeypatch):
    path = tmp_path / "dump"
    with path.open("wb") as file:
        file.writelines(streams(numbered_pages(1000)[0], 100))
        file.truncate(1_000_000_000)
    reached, read = [], Stored._read
    monkeypatch.setattr(Stored, "_read", lambda self, at, *rest: reached.append(at) or read(self, at, *rest))
    (source,), _ = find_sources([path], Settings())
    assert len(plan_shards(source, Settings())) > 100
    assert max(reached) < 1_000_000


def _stream_holding_magic(xml):
    """A valid stream with the magic inside it, as surplus table selectors, which decoders ignore."""
    bits = "".join(f"{byte:08b}" for byte in bz2.compress(xml))
    ranges = 32 + 48 + 32 + 1 + 24
    count_at = ranges + 16 + 16 * bits[ranges : ranges + 16].count("1") + 3
    count = int(bits[count_at : count_at + 15], 2)
    end = count_at + 15
    for _ in range(count):
        end = bits.index("0", end) + 1
    surplus = "0" * (-end % 8) + "".join(f"{byte:08b}" for byte in MAGIC) + "0"
    bits = (
        f"{bits[:count_at]}{count + surplus.count('0'):015b}{bits[count_at + 15 : end]}{surplus}{bits[end:]}"
    )
    bits = bits[: bits.rindex(f"{0x177245385090:048b}") + 80]
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


@pytest.mark.slow
def test_false_magic_inside_a_stream_starts_no_shard(tmp_path):
    noise = f"<!-- {random.Random(0).randbytes(3000).hex()} -->".encode()  # enough for six tables
    inner = noise + b"".join(PAGES[4:8])
    parts = streams(PAGES, 4)
    parts[2] = _stream_holding_magic(inner)
    assert MAGIC in parts[2][1:]
    assert bz2.decompress(parts[2]) == inner
    assert read_lines(tmp_path, b"".join(parts), shard_size=60)[0] == LINES


@pytest.mark.parametrize("shard_size", [100, 1000, 10**6])
class TestDamage:
    def check(self, folder, content, shard_size, cause, kept):
        with pytest.raises(RsvError, match=f"dump, .*{cause}"):
            read_lines(folder, content, shard_size=shard_size)
        lines, notes = read_lines(folder, content, shard_size=shard_size, on_error="skip")
        assert (lines, notes.skipped) == (kept, 1)

    def test_a_corrupt_header_costs_no_page(self, folder, shard_size):
        parts = streams(PAGES, 4)
        self.check(
            folder, b"".join([*parts[:2], b"X", parts[2][1:], *parts[3:]]), shard_size, "corrupt", LINES
        )

    @pytest.mark.parametrize("byte", [5, 11, 40])
    def test_a_corrupt_stream_costs_only_its_pages(self, folder, shard_size, byte):
        parts = list(map(bytearray, streams(PAGES, 4)))
        parts[2][byte] ^= 0xFF
        self.check(folder, b"".join(parts), shard_size, "corrupt", LINES[:4] + LINES[8:])

    def test_a_cut_inside_a_stream(self, folder, shard_size):
        self.check(folder, b"".join(streams(PAGES, 4)[:4])[:-50], shard_size, "truncated", LINES[:8])

    def test_a_cut_at_the_end_of_a_stream(self, folder, shard_size):
        self.check(folder, b"".join(streams(PAGES, 4)[:3]), shard_size, '"P7".*truncated', LINES[:8])
