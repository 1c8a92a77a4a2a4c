"""What the tests of sources and readers share.

Most need only `lines_of`, `sentences`, `skipping` and `hints_of`, which go through `rsv_stream.tokenize`.
`shards_of` and `batches_of` are for what tokens do not show: where a file is cut, and its documents.
"""

import bz2
import gzip
import json
import logging
import lzma
import re
import sys
import tempfile
import unicodedata
from logging.handlers import BufferingHandler
from pathlib import Path

import rsv_stream
from rsv_stream.corpus.batches import Parsed
from rsv_stream.corpus.reading import plan_shards, read_shard
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.sources import find_sources
from rsv_stream.limits import Limits
from rsv_stream.settings import Settings

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def _zstd(data):
    return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})


PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": _zstd}


def shards_of(path, **options):
    settings = Settings(**options)
    return [shard for source in find_sources([path], settings)[0] for shard in plan_shards(source, settings)]


def batches_of(path, notes=None, **options):
    notes = ReadReport() if notes is None else notes
    shards = shards_of(path, **options)
    return [batch for shard in shards for batch in read_shard(shard, Settings(**options), notes)]


def lines_in(batches):
    """The sentences as `Text` defines them, with single spaces."""
    joined = b"".join(
        batch.words if isinstance(batch, Parsed) else batch.data + (b"" if batch.following else b"\n")
        for batch in batches
    )
    return [b" ".join(line.split()).decode() for line in re.split(rb"[\r\n]", joined) if line.strip()]


def written(folder, content, name="corpus"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def fields_in(batches):
    return [json.loads(line) for batch in batches for line in batch.documents.filled()]


def sentences(path, **options):
    """What `rsv_stream.tokenize` gives, as lines in their own case."""
    options = {"lowercase": False, "fold_numbers": False} | options
    return [" ".join(tokens) for tokens in rsv_stream.tokenize(path, **options)]


def split(text, **options):
    """The sentences of a text, as `rsv_stream.tokenize` gives them."""
    with tempfile.TemporaryDirectory() as folder:
        return sentences(written(Path(folder), text), **{"format": "text"} | options)


def lines_of(path, **options):
    """The text as a reader gives it: split only at white space and line ends."""
    return sentences(path, split="spaces", **options)


def lines_and_warnings(path, **options):
    handler, logger = BufferingHandler(10**6), logging.getLogger("rsv_stream")
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        return lines_of(path, **options), "\n".join(record.getMessage() for record in handler.buffer)
    finally:
        logger.removeHandler(handler)


def hints_of(path, **options):
    return lines_and_warnings(path, **options)[1]


def skipping(path, **options):
    """The lines that are left under --on-error skip, and the number of things skipped."""
    lines, warnings = lines_and_warnings(path, on_error="skip", **options)
    return lines, sum(int(count.replace(",", "")) for count in re.findall(r"skipped (\S+) bad", warnings))


def plain_lines(texts):
    """What `lines_of` should give for these texts."""
    lines = (line for text in texts for line in re.split(r"[\r\n]", unicodedata.normalize("NFC", text)))
    return [b" ".join(words).decode() for line in lines if (words := line.encode().split())]


def unpacked(folder, content, chunk):
    """The words of a file that is read so many bytes at a time."""
    path = written(folder, content)
    return " ".join(lines_of(path, format="text", limits=Limits(read_bytes=chunk))).split()
