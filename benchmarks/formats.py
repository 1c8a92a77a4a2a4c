"""Megabytes a second for each format, on one core: reading alone, and reading with encoding.

    python benchmarks/formats.py DATA_FOLDER

Each input is a sample repeated to about `--size` bytes. Rates count those bytes (before compression) and
the CPU time of this process, and are the best of `--repeats` runs with the kernels compiled. Repeated text
has few distinct words, which flatters the encoder, most of all on the small samples.
"""

import argparse
import bz2
import csv
import gzip
import html
import io
import json
import lzma
import sys
import tarfile
import tempfile
import textwrap
import time
import zipfile
from collections import deque
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rsv_stream.corpus.reading import plan_shards, read_shard
from rsv_stream.corpus.tokens.tokeniser import tokenise
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.sources import find_sources
from rsv_stream.settings import Settings

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def grown(sample, size):
    return sample * max(round(size / len(sample)), 1)


def gigaword(paragraphs):
    """The SGML samples are a few lines long, so real prose is set in their layout."""
    marked = [f"<P>\n{textwrap.fill(html.escape(text, quote=False))}\n</P>\n" for text in paragraphs]
    bodies = ("".join(marked[at : at + 8]) for at in range(0, len(marked), 8))
    return "".join(f'<DOC id="x" type="story" >\n<TEXT>\n{body}</TEXT>\n</DOC>\n' for body in bodies).encode()


def wikipedia(dump, size):
    start, stop = dump.index(b"<page>"), dump.rindex(b"</mediawiki>")
    return dump[:start] + grown(dump[start:stop], size) + dump[stop:]


def parquet(path, size):
    """The file, and the size of its text."""
    table, sink = pq.read_table(path), pa.BufferOutputStream()
    table = pa.concat_tables([table] * max(size // table["text"].nbytes, 1))
    pq.write_table(table, sink, row_group_size=1000, use_dictionary=False)
    return sink.getvalue().to_pybytes(), table["text"].nbytes


def table(texts, **dialect):
    csv.writer(rows := io.StringIO(), **dialect).writerows(
        [("id", "year", "text"), *((number, 1900 + number % 99, text) for number, text in enumerate(texts))]
    )
    return rows.getvalue().encode()


def arrow(texts):
    rows, sink = pa.table({"text": texts}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as stream:
        stream.write_table(rows, max_chunksize=1000)
    return sink.getvalue().to_pybytes()


def archives(text):
    """A zip and a gzipped tar archive, with members of 100 kB."""
    lines = io.BytesIO(text)
    with (
        zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as first,
        tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w:gz", compresslevel=1) as second,
    ):
        while member := b"".join(lines.readlines(100_000)):
            entry = tarfile.TarInfo(f"{lines.tell()}.txt")
            entry.size = len(member)
            first.writestr(entry.name, member)
            second.addfile(entry, io.BytesIO(member))
    return {"zip": zipped.getvalue(), "tar.gz": tarred.getvalue()}


def set_as(name, paragraphs):
    """Real prose in a layout of which there is no large sample."""
    if name in ("html", "tei"):
        body = "".join(f"<p>{html.escape(text, quote=False)}</p>\n" for text in paragraphs)
        return (
            f"<html><body>{body}</body></html>" if name == "html" else f"<TEI><text>{body}</text></TEI>"
        ).encode()
    if name == "json":
        return json.dumps([{"id": number, "text": text} for number, text in enumerate(paragraphs)]).encode()
    if name == "cirrus":
        pages = (
            {"namespace": 0, "title": "A", "text": " ".join(paragraphs[at : at + 8])}
            for at in range(0, len(paragraphs), 8)
        )
        return "".join(f'{{"index": {{"_id": "1"}}}}\n{json.dumps(page)}\n' for page in pages).encode()
    if name == "tsv":  # a sentence a row, as in Leipzig's corpora
        sentences = (part for text in paragraphs for part in text.replace("\t", " ").split(". "))
        return table(sentences, delimiter="\t", quoting=csv.QUOTE_NONE, quotechar=None, lineterminator="\n")
    return arrow(paragraphs) if name == "arrow" else table(paragraphs, lineterminator="\n")


def inputs(data, size, wanted):
    """Each row's name, its `--format`, its file, and the bytes that its rates count."""
    formats = data / "formats"
    prose = lzma.decompress((data / "corpus/enwiki-00.txt.xz").read_bytes())
    prose = prose[: prose.rindex(b"\n", 0, size) + 1]
    text = grown(prose, size)
    yield "tokens", "tokens", text, len(text)
    yield "text", "text", text, len(text)
    for name, module in {"gzip": gzip, "zstd": zstd, "xz": lzma, "bzip2": bz2}.items():
        if wanted(f"text, {name}"):
            yield f"text, {name}", "text", module.compress(prose) * (len(text) // len(prose)), len(text)
    for name, content in archives(text).items() if wanted("text, zip") or wanted("text, tar.gz") else ():
        yield f"text, {name}", "text", content, len(text)
    for name in filter(wanted, ("csv", "tsv", "json", "cirrus", "arrow", "html", "tei")):
        content = set_as(name, text.decode().splitlines())
        yield name, name, content, len(content)
    samples = {
        "jsonl": gzip.decompress((formats / "jsonl/dolma-000.json.gz").read_bytes()),
        "wet": gzip.decompress((formats / "wet/whirlwind.warc.wet.gz").read_bytes()),
        "wikiextractor": (formats / "wikiextractor/enwiki-doc.wiki_32").read_bytes(),
        "sgml": gigaword(prose.decode().splitlines()[:10_000]),
        "conllu": lzma.decompress((data / "eval/ud/en_ewt-ud-train.conllu.xz").read_bytes()),
        "conll": (data / "eval/ner/wikigold.conll.txt").read_bytes(),
        "trees": b"".join(path.read_bytes() + b"\n\n" for path in sorted(formats.glob("trees/*.ptb"))),
    }
    for name, sample in samples.items():
        content = grown(sample, size)
        yield name, name, content, len(content)
    yield "parquet", "parquet", *parquet(formats / "parquet/fineweb-15.snappy.parquet", size)
    dump = wikipedia(bz2.decompress(next(formats.glob("mediawiki/enwiki-latest-*")).read_bytes()), size)
    yield "wikipedia", "wikipedia", dump, len(dump)


def cpu_seconds(path, settings, *, encoding):
    began = time.process_time()
    (source,), _ = find_sources([path], settings)
    for shard in plan_shards(source, settings):
        batches = read_shard(shard, settings, ReadReport())
        deque(tokenise(batches, settings, ReadReport()) if encoding else batches, maxlen=0)
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of test data")
    parser.add_argument("--size", type=int, default=50_000_000, help="bytes in each input")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="INPUT", help="rows to measure, such as csv 'text, zip'")
    args = parser.parse_args()

    def wanted(name):
        return not args.only or name in args.only

    print("| input | MB | reading, MB/s | reading and encoding, MB/s |\n| --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        for name, format_name, content, size in inputs(args.data, args.size, wanted):
            if not wanted(name):
                continue
            path.write_bytes(content)
            settings, megabytes = Settings(format=format_name), size / 1e6
            read, both = (
                min(cpu_seconds(path, settings, encoding=encoding) for _ in range(args.repeats))
                for encoding in (False, True)
            )
            print(
                f"| {name} | {megabytes:.0f} | {megabytes / read:.0f} | {megabytes / both:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
