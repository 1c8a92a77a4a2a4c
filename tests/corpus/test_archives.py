import bz2
import gzip
import io
import lzma
import tarfile
import tracemalloc
import zipfile
import zlib

import pytest

from rsv_stream import RsvError
from rsv_stream.limits import Limits
from rsv_stream.model.model import open_vectors
from tests.corpus.reading import PACKERS as COMPRESSORS
from tests.corpus.reading import batches_of, fields_in, lines_in, lines_of, shards_of, skipping, written, zstd


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, layout=tarfile.PAX_FORMAT, **header):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=layout) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            for field, value in header.items():
                setattr(entry, field, value)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


PACKERS = [
    zipped,
    tarred,
    lambda files: lzma.compress(tarred(files)),
    lambda files: gzip.compress(zipped(files)),
]
TREE = b"1\tParsed\t_\t_\t_\t_\t0\troot\t_\t_\n"


@pytest.mark.parametrize("pack", PACKERS)
def test_members_are_read_like_a_folder(tmp_path, pack):
    files = {
        "./a.txt": b"No line end",
        "b.csv.bz2": bz2.compress(b"year,text\n1990,A row\n"),
        "inner.zip": zipped({"c.txt.gz.gz": gzip.compress(gzip.compress(b"Deep")), "empty": b""}),
        "README": b"About",
        "__MACOSX/._a.txt": b"\0\0",
        "UD_X/x-ud-test.txt": b"Parsed",
        "UD_X/x-ud-test.conllu": TREE,
    }
    path = written(tmp_path, pack(files))
    batches = batches_of(path, fields="year")
    assert lines_in(batches) == ["No line end", "A row", "Deep", "Parsed"]
    assert fields_in(batches) == [
        {"file": f"{path}/a.txt"},
        {"file": f"{path}/b.csv.bz2", "year": "1990"},
        {"file": f"{path}/inner.zip/c.txt.gz.gz"},
        {"file": f"{path}/UD_X/x-ud-test.conllu"},
    ]


def test_a_zip_archive_is_cut_between_members_and_takes_the_format_of_its_content(tmp_path):
    path = written(tmp_path, zipped({f"{n}.txt": f"text {n}" for n in range(20)}))
    assert len(shards_of(path, shard_size=30)) == 4
    batches = batches_of(path, shard_size=30, format="tokens")
    assert lines_in(batches) == [f"text {n}" for n in range(20)]
    assert all(batch.tokenised for batch in batches)


@pytest.mark.parametrize(("pattern", "lines"), [("b.txt", ["B"]), ("*.txt", ["A", "B"])])
def test_a_chain_names_members(tmp_path, pattern, lines):
    path = written(tmp_path, zipped({"a.txt": "A", "b.txt": "B", "c.md": "C"}), "texts.zip")
    assert lines_of(f"zip://{pattern}::{path}") == lines


@pytest.mark.parametrize("pack", PACKERS)
def test_a_bad_member_is_named_and_leaves_the_others(tmp_path, pack):
    path = written(
        tmp_path,
        pack({"a": b"A", "b.pdf": b"%PDF-1.7", "c.docx": zipped({"[Content_Types].xml": ""}), "d": b"D"}),
    )
    with pytest.raises(RsvError, match=r"corpus/b\.pdf is a PDF"):
        lines_of(path)
    assert skipping(path) == (["A", "D"], 2)


@pytest.mark.parametrize(
    "damage",
    [
        lambda tar: tar[:1024],
        lambda tar: tar[:1100],
        lambda tar: tar[:1540],
        lambda tar: tar[:1024] + b"?" + tar[1025:],
    ],
)
def test_a_damaged_tar_archive_does_not_just_end(tmp_path, damage):
    path = written(tmp_path, damage(tarred({"a": b"A", "b": b"B" * 100})))
    with pytest.raises(RsvError, match="truncated or corrupt"):
        lines_of(path)
    assert skipping(path) == (["A"], 1)


def test_a_damaged_zip_archive(tmp_path):
    whole = zipped({"a": "Some text"})
    for content in (whole[:-30], whole[:33] + b"?" + whole[34:]):
        with pytest.raises(RsvError, match="truncated or corrupt"):
            lines_of(written(tmp_path, content))


@pytest.mark.parametrize("pack", PACKERS)
def test_unpacking_meets_its_limits(tmp_path, pack):
    limits = Limits(archive_bytes=2_000_000, archive_ratio=20)
    path = written(tmp_path, pack({f"{n}.gz": gzip.compress(b"a\n" * 500_000) for n in range(9)}))
    with pytest.raises(RsvError, match="limit of 2 MB and 20 times"):
        lines_of(path, limits=limits)
    content = b"text"
    for _ in range(5):
        content = pack({"a": content})
    with pytest.raises(RsvError, match="limit of 4 levels"):
        lines_of(written(tmp_path, content))


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("header", [{"uid": 1_428_800_513}, {"gid": 2**40}, {"mtime": -1}])
def test_a_tar_archive_with_large_numbers_and_long_names(tmp_path, rsv, layout, header):
    files = {"a": b"one", "large": b" " * 3_000_000, "README": bytes(3_000_000), "b" * 5000: b"two"}
    assert rsv("tokenize", written(tmp_path, tarred(files, layout, **header))).out == "one\ntwo\n"


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_zip_members_of_other_methods_are_read_and_checked(tmp_path, rsv, method):
    packed = bytearray(zipped({"a": "one " * 400_000, "empty": "", "b": "two"}, method))
    assert rsv("tokenize", written(tmp_path, bytes(packed))).out.split() == ["one"] * 400_000 + ["two"]
    packed[packed.rindex(b"PK\1\2") + 16] ^= 1  # the checksum
    assert "corpus/b: the archive is truncated or corrupt" in rsv("tokenize", written(tmp_path, packed)).err


def tar_header(kind, size):
    entry = tarfile.TarInfo("header")
    entry.type, entry.size = kind, size
    return entry.tobuf(tarfile.GNU_FORMAT)


def endless(opening, filling):
    """A gigabyte after the opening, packed into a small file."""
    return gzip.compress(opening) + gzip.compress(filling * (1_000_000 // len(filling))) * 1000


def understated(method):
    """A zip archive whose index hides the size of its member."""
    packed = bytearray(zipped({"a": b"\n" * 30_000_000}, method))
    at = packed.rindex(b"PK\1\2") + 24
    packed[at : at + 4] = (1000).to_bytes(4, "little")
    return bytes(packed)


def long_index():
    size = 40_000_000
    end = b"PK\5\6" + bytes(8) + size.to_bytes(4, "little") + (4).to_bytes(4, "little") + bytes(2)
    return gzip.compress(b"PK\3\4") + gzip.compress(bytes(size // 40)) * 40 + gzip.compress(end)


SMALL = Limits(archive_bytes=2_000_000, archive_ratio=20)
BOMBS = {
    "long name": (lambda: endless(tar_header(b"L", 10**9), b"a"), "tar header longer than the limit"),
    "pax": (lambda: endless(tarred({"a": b"A"})[:1024] + tar_header(b"x", 10**9), b"a"), "tar header longer"),
    "chained names": (lambda: endless(b"", tar_header(b"L", 0)), "corrupt|tar header longer"),
    "index": (long_index, "zip index longer than the limit"),
    "padding": (lambda: zipped({"a.gz": gzip.compress(b"a") + bytes(20_000_000)}), "16 MB of padding"),
}
FLOODS = {
    "skipped member": lambda: endless(tarred({"a": b"A"})[:1024] + tar_header(b"V", 10**9), b"a"),
    "zip": lambda: zipped({"a": b"\n" * 3_000_000}),
    "bzip2 in zip": lambda: understated(zipfile.ZIP_BZIP2),
    "lzma in zip": lambda: understated(zipfile.ZIP_LZMA),
    "one byte in bzip2": lambda: bz2.compress(b"\n" * 3_000_000),
    "one byte in zstd": lambda: COMPRESSORS["zstd"](b"\n" * 3_000_000),
}


@pytest.mark.parametrize("kind", [*BOMBS, *FLOODS])
def test_a_small_file_that_unpacks_past_a_limit_is_refused_in_little_memory(tmp_path, kind):
    make, message = BOMBS.get(kind) or (FLOODS[kind], "limit of 2 MB and (20|2,000) times")
    path, limits = written(tmp_path, make()), Limits() if kind in BOMBS else SMALL
    tracemalloc.start()
    try:
        with pytest.raises(RsvError, match=message):
            batches_of(path, limits=limits)
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_repetitive_text_is_no_bomb(tmp_path, compression):
    line = "the river runs past the old mill"
    path = written(tmp_path, COMPRESSORS[compression](f"{line}\n".encode() * 70_000))
    assert path.stat().st_size * 200 < len(line) * 70_000
    assert lines_of(path, limits=Limits(archive_bytes=2_000_000)) == [line] * 70_000


def wide_xz(data):
    packed = bytearray(lzma.compress(data, preset=0))
    packed[16] = 36  # a dictionary of 1 GB
    packed[20:24] = zlib.crc32(packed[12:20]).to_bytes(4, "little")
    return bytes(packed)


def wide_zstd(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 30})
    return packer.compress(data) + packer.flush()


@pytest.mark.parametrize("pack", [wide_xz, wide_zstd])
def test_a_wide_window_is_read_if_little_of_it_fills(tmp_path, pack):
    assert lines_of(written(tmp_path, pack(b"text")), memory="1GB") == ["text"]


@pytest.mark.slow
@pytest.mark.parametrize("pack", [wide_xz, wide_zstd])
def test_a_wide_window_does_not_fill_past_the_memory(tmp_path, pack):
    path = written(tmp_path, pack(tarred({"README": bytes(140_000_000), "a": b"text"})))
    assert lines_of(path) == ["text"]
    with pytest.raises(RsvError, match="window over the limit of 134 MB"):
        lines_of(path, memory="1GB", workers=4)


@pytest.mark.parametrize(("line", "message"), [(b"a", "8,192 bytes"), (b"\n", "2,000,000 lines")])
def test_an_endless_list_of_files_is_refused(tmp_path, rsv, line, message):
    assert f"limit of {message}" in rsv("tokenize", "--files-from", written(tmp_path, endless(b"", line))).err


@pytest.mark.parametrize("pack", PACKERS)
def test_vectors_in_an_archive(tmp_path, pack):
    files = {"meta.json": b"{}", "model.txt": b"2 2\nking 1 0\nqueen 0 1\n"}
    assert list(open_vectors(written(tmp_path, pack(files))).words) == ["king", "queen"]
    with pytest.raises(RsvError, match=r"several files of vectors \(model.txt, other.txt\)"):
        open_vectors(written(tmp_path, pack(files | {"other.txt": b"king 1 0 0\n"})))


def test_an_archive_beside_its_unpacked_files_is_named(tmp_path, rsv):
    texts = {"a.txt": "the cat sat on the mat .\n" * 5, "b.txt": "a dog ran to the cat .\n" * 5}
    (tmp_path / "co").mkdir()
    with zipfile.ZipFile(tmp_path / "co" / "all.zip", "w") as archive:
        for name, text in texts.items():
            archive.writestr(f"texts/{name}", text)
    flags = "--preset", "paper", "--dim", 2, "--min-count", 1
    (tmp_path / "co" / "other.txt").write_text(texts["b.txt"] * 2)
    assert "unpacked" not in rsv("train", tmp_path / "co", "-o", tmp_path / "one", *flags).err
    (tmp_path / "co" / "a.txt").write_text(texts["a.txt"])
    assert "all.zip/texts/a.txt" in rsv("train", tmp_path / "co", "-o", tmp_path / "two", *flags).err
