"""File objects for the libraries that want one, over a corpus file's checked and retried reads."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from rsv_stream.corpus.file import CorpusFile
from rsv_stream.corpus.stored import Stored


class ChunkStream(io.RawIOBase):
    """Reads the chunks once, from first to last."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(filter(None, self._chunks), b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class RandomAccess(io.RawIOBase):
    def __init__(self, stored: Stored) -> None:
        self._stored, self._at = stored, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        at = offset + (0, self._at, self._stored.source.size or 0)[whence]
        if at < 0:
            raise OSError("a position before the start of the file")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read(self, size: int = -1) -> bytes:
        data = self._stored.read_at(self._at, size if size >= 0 else self._stored.source.size or 0)
        self._at += len(data)
        return data


def is_direct(file: CorpusFile) -> bool:
    """Whether any part of the content can be read where it is stored."""
    return file.stored.seekable and not file.compression


@contextmanager
def random_access(file: CorpusFile) -> Iterator[IO[bytes]]:
    """The content, for a format whose index is at the end. It is copied to a temporary file if need be."""
    if is_direct(file):
        yield cast(IO[bytes], RandomAccess(file.stored))
        return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(file.content())
        yield copy
