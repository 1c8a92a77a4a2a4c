"""Open vectors wherever they are: in a run, or in a file of word2vec, GloVe or fastText."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from rsv_stream import remote
from rsv_stream.corpus.normalise import NUMBER
from rsv_stream.errors import RsvError
from rsv_stream.model.vectors import Floats, WordVectors

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Piece = tuple[list[bytes], Floats]

_PIECE_BYTES = 1 << 22
_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


def open_vectors(path: str | os.PathLike[str]) -> WordVectors:
    name = os.fspath(path)
    if remote.is_url(name) or Path(name).is_dir():
        from rsv_stream.model.model import load

        return load(name)
    try:
        with Path(name).open("rb") as raw:
            opener = next(
                (opener for magic, opener in _OPENERS.items() if raw.peek(8).startswith(magic)), None
            )
            pieces = list(_pieces(opener(raw) if opener else raw))
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise RsvError(
            f"cannot read vectors from {name}: {getattr(error, 'strerror', None) or error}"
        ) from None
    words = [word.decode(errors="replace") for words, _ in pieces for word in words]
    lowercase = sum(word != word.lower() for word in words) <= len(words) // 100
    return WordVectors(words, np.concatenate([rows for _, rows in pieces]), lowercase, NUMBER in words)


def _pieces(stream: IO[bytes]) -> Iterator[Piece]:
    first = stream.readline()
    header = re.fullmatch(rb"\s*(\d+)\s+(\d+)\s*", first)
    if not header:
        return _text(chain([first], stream), len(first.split()) - 1)
    dim, second = int(header[2]), stream.readline()
    if re.fullmatch(rb"\S+(\s+[-+.\deE]+){%d}\s*" % dim, second):
        return _text(chain([second], stream), dim)
    return _binary(io.BytesIO(second + stream.read()), dim)


def _text(lines: Iterator[bytes], dim: int) -> Iterator[Piece]:
    while batch := list(islice(lines, 4096)):
        fields = [line.split(None, 1) for line in batch if line.strip()]
        yield [word for word, _ in fields], np.loadtxt([rest for _, rest in fields], np.float32, ndmin=2)


def _binary(stream: IO[bytes], dim: int) -> Iterator[Piece]:
    records = re.findall(rb"(?s)\n?([^ ]*) (.{%d})" % (4 * dim), stream.read())
    yield (
        [word for word, _ in records],
        np.frombuffer(b"".join(row for _, row in records), "<f4").reshape(-1, dim),
    )
