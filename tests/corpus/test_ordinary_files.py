"""However a sample of any format is saved, and wherever it is cut, its text is the same."""

import codecs
import gzip
import lzma
import textwrap

import pytest

from tests.corpus.reading import PACKERS, hints_of, lines_and_warnings, lines_of, shards_of, unpacked, written

SAMPLES = {
    "corpus/enwiki-00.txt.xz": ("text", b"\n"),
    "eval/ud/fr_sequoia-ud-dev.conllu.xz": ("conllu", b"\n\n"),
    "formats/jsonl/dolma-000.json.gz": ("jsonl", b"\n"),
    "formats/sgml/anserini-trec-segment1.txt": ("sgml", b"</DOC>\n"),
    "formats/trees/GUM_bio_galois.ptb": ("trees", b"\n\n"),
    "formats/wikiextractor/enwiki-doc.wiki_32": ("wikiextractor", b"</doc>\n"),
    "formats/wikiextractor/enwiki-json.wiki_00": ("wikiextractor", b"\n"),
}


def in_members(pack):
    return lambda data: b"".join(pack(data[at : at + 9001]) for at in range(0, len(data), 9001))


SAVINGS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "mark": lambda data: codecs.BOM_UTF8 + data,
    "utf-16le": lambda data: codecs.BOM_UTF16_LE + data.decode().replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16be": lambda data: codecs.BOM_UTF16_BE + data.decode().encode("utf-16-be"),
    "utf-32": lambda data: data.decode().encode("utf-32"),
    "no final newline": bytes.rstrip,
    "blank lines": lambda data: b"\n\n" + data + b"\n\n",
    "trailing blanks": lambda data: data.replace(b"\n", b" \t\n"),
    "padded gzip": lambda data: PACKERS["gzip"](data) + bytes(512),
    "pzstd": lambda data: b"\x50\x2a\x4d\x18\x04\0\0\0abcd" + PACKERS["zstd"](data),
} | {name: in_members(pack) for name, pack in PACKERS.items()}


@pytest.fixture(scope="module", params=SAMPLES)
def sample(request, data):
    """A format, and whole records from the start of its sample."""
    name, end = SAMPLES[request.param]
    path = data / request.param
    with {".xz": lzma.open, ".gz": gzip.open}.get(path.suffix, open)(path, "rb") as file:
        content = file.read(150_000)
    return name, content[: content.rindex(end) + len(end)]


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.slow
def test_saved_otherwise_and_cut(tmp_path, sample, saving):
    name, content = sample
    clean = lines_of(written(tmp_path, content, "clean"))
    path = written(tmp_path, SAVINGS[saving](content), "misleading name.xml.zip")
    assert {shard.format for shard in shards_of(path)} == {name}
    assert lines_of(path) == lines_of(path, shard_size=len(content) // 9) == clean != []


def test_plain_files_split(tmp_path, sample):
    assert len(shards_of(written(tmp_path, sample[1]), shard_size=len(sample[1]) // 3 + 1)) == 3


def test_files_joined_with_their_marks(tmp_path, sample):
    once = lines_of(written(tmp_path, sample[1]))
    assert lines_of(written(tmp_path, (codecs.BOM_UTF8 + sample[1]) * 2)) == once * 2


@pytest.mark.parametrize("compression", PACKERS)
def test_members_that_arrive_byte_by_byte(tmp_path, compression):
    packed = PACKERS[compression](b"one ") + PACKERS[compression](b"") + PACKERS[compression](b"two")
    assert unpacked(tmp_path, packed, 1) == ["one", "two"]


def test_a_gzip_header_with_a_name_may_be_cut_anywhere(tmp_path):
    plain = PACKERS["gzip"](b"text ")
    packed = (plain[:3] + b"\x0c" + plain[4:10] + b"\x06\0BC\x02\0ab" + b"corpus.txt\0" + plain[10:]) * 2
    for cut in range(1, len(packed)):
        assert unpacked(tmp_path, packed, cut) == ["text", "text"]


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1252", "“café” au lait"), ("shift_jis", "日本 の ソース")]
)
def test_another_encoding(tmp_path, encoding, text):
    path = written(tmp_path, f"{text}\n".encode(encoding) * 3)
    assert lines_of(path, encoding=encoding, shard_size=7) == [text] * 3
    assert lines_of(written(tmp_path, text.encode("utf-8-sig")), encoding=encoding) == [text]


def test_wrapped_prose_gets_a_hint_and_is_rejoined(tmp_path, data):
    with lzma.open(data / "corpus/enwiki-00.txt.xz", "rt", encoding="utf-8") as corpus:
        paragraphs, warnings = lines_and_warnings(written(tmp_path, corpus.read(30_000)))
    wrapped = (textwrap.fill(text, 72, break_on_hyphens=False) for text in paragraphs)
    path = written(tmp_path, "\n\n".join(wrapped))
    assert lines_of(path) != paragraphs
    assert "--unwrap" in hints_of(path) and not warnings
    assert lines_and_warnings(path, unwrap=True) == (paragraphs, "")
