"""A source's bytes as they are stored, whether on a disk, behind a URL or in a pipe."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from typing import Any

from rsv_stream.corpus.faults import BadInput
from rsv_stream.corpus.hosts.download import Download
from rsv_stream.corpus.sources import STANDARD_INPUT, Source
from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.remote import is_url

CHUNK = Limits.read_bytes
_OPENING_CHUNK = 1 << 16
_LONGEST_OPENING = 1 << 24  # of stored bytes that may unpack to next to nothing
_BUFFER = 1 << 13  # with the default, `open` makes one more system call for each file


class Stored:
    """An open source. One that is not `seekable` can be read just once, apart from its `opening`.

    `whole` says that all of it will be read, so that a host gets one request for the whole file.
    """

    def __init__(
        self, source: Source, progress: Callable[[int], None] | None = None, *, whole: bool = False
    ) -> None:
        self.source = source
        self.progress = progress or (lambda count: None)
        self._remote = is_url(source.url)
        self._opening = b""
        self._file: Any
        if self._remote:
            self._file = Download(source, whole)
            self.source = dataclasses.replace(source, size=self._file.size)
            self.seekable = self._file.seekable
            return
        self.seekable = not source.once
        if source.url == STANDARD_INPUT:
            if sys.stdin is None:
                raise RsvError("standard input is closed: pipe text in, or name a file")
            self._file = sys.stdin.buffer
            return
        try:
            self._file = open(source.url, "rb", buffering=_BUFFER)  # noqa: SIM115, PTH123
        except (FileNotFoundError, PermissionError) as error:
            # A worker that cannot see the corpus must not skip it as a bad file.
            kind = BadInput if isinstance(error, PermissionError) else RsvError
            raise kind(f"cannot read {source.name}: {error.strerror}") from None

    def close(self) -> None:
        if self.source.url != STANDARD_INPUT:
            self._file.close()

    def read_at(self, offset: int, count: int) -> bytes:
        """So many bytes, or fewer where the file ends. They are not reported as progress."""
        return self._read(offset, count, None)

    def _read(self, offset: int, count: int, until: int | None) -> bytes:
        size = self.source.size if self.seekable else None
        if size is not None:
            count = min(count, size - offset)
        if count <= 0:
            return b""
        if self._remote:
            return bytes(self._file.read(offset, count, until))
        if self.seekable:
            self._file.seek(offset)
        data = bytes(self._file.read(count))
        if size is not None and len(data) != count:
            raise RsvError(f"{self.source.name} changed while it was read: run again once it is complete")
        return data

    def opening(self) -> Iterator[bytes]:
        """The first bytes, which are kept so that looking at a pipe takes nothing from it."""
        if self._opening:
            yield self._opening
        while data := self._read(len(self._opening), _OPENING_CHUNK, None):
            if len(self._opening) > _LONGEST_OPENING:
                raise BadInput(
                    f"{self.source.name} opens with more than the limit of {_LONGEST_OPENING // 10**6} MB of "
                    "padding or empty parts: if that is right, unpack it first"
                )
            self._opening += data
            yield data

    def chunks(self, start: int = 0, stop: int | None = None, size: int = CHUNK) -> Iterator[bytes]:
        """The bytes from `start` to `stop`, at most `size` at a time, reported as progress."""
        data, until = self._opening[start:stop], self.source.size if stop is None else stop
        while data := data or self._read(start, size if stop is None else min(size, stop - start), until):
            for offset in range(0, len(data), size):
                chunk = data[offset : offset + size]
                self.progress(len(chunk))
                yield chunk
            start += len(data)
            data = b""
