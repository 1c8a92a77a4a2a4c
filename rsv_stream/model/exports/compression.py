"""Compresses an export as its name asks."""

import bz2
import lzma
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any

from isal import igzip

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def compressing(stream: IO[bytes], suffix: str | None) -> AbstractContextManager[Any]:
    """Leaving the block ends the compressed data, and keeps the stream open."""
    if suffix is None:
        return nullcontext(stream)
    if suffix == ".gz":  # without name or time, so that equal models give equal files
        return igzip.IGzipFile("", "wb", fileobj=stream, mtime=0)  # type: ignore[no-untyped-call]
    files: dict[str, Any] = {".bz2": bz2.BZ2File, ".xz": lzma.LZMAFile, ".zst": zstd.ZstdFile}
    return files[suffix](stream, "wb")  # type: ignore[no-any-return]
