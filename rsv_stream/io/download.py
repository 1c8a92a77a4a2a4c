"""A source's bytes as they are stored, whether on a disk, behind a URL or in a pipe."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from rsv_stream.errors import RsvError
from rsv_stream.io import hosts, urls
from rsv_stream.io.faults import BadInput
from rsv_stream.io.hosts import Changed, Reply, host_of
from rsv_stream.io.remote import is_s3, is_url, is_web
from rsv_stream.io.sources import STANDARD_INPUT, Source
from rsv_stream.io.urls import guarded, is_by_address
from rsv_stream.limits import Limits

_SMALL = 4 << 20  # a file that is kept whole
_NEAR = 1 << 20  # a seek of up to this distance, either way, needs no new request
_LEAST_RANGE, _MOST_RANGE = 1 << 19, 64 << 20

CHUNK = Limits.read_bytes
_OPENING_CHUNK = 1 << 16
_LONGEST_OPENING = 1 << 24  # stored bytes before the first content, which padding can make endless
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


class Replaced(RsvError):
    """The host now has another version of the file than the one that was listed or begun."""


class Download:
    """Reads a remote file in few requests, resumes where a connection broke, and never mixes two versions.

    It uses one connection at most. `whole` says that the file will be read from its start to its end.
    """

    def __init__(self, source: Source, whole: bool) -> None:
        self._source, self._host = source, host_of(source.url, source.access)
        self._connection = ExitStack()
        self._position = 0  # the offset of the open reply's next byte
        self._reply: Reply | None = None
        self._buffer, self._start = bytearray(), 0  # bytes in hand, and their offset
        # A single request cannot mix versions, so it accepts any. The Hub is asked for the listed commit.
        self._version = source.version if not whole or urls.is_hub(source.url) else None
        self._first_of_whole, self._range = whole, _LEAST_RANGE
        self.size, self._ranges = source.size, False
        if self.size != 0:
            self._guarded(
                lambda: self._connect(None if whole else min(_LEAST_RANGE, self.size or _LEAST_RANGE))
            )
        self._is_small = whole and self.size is not None and self.size <= _SMALL
        self.seekable = self.size is not None and (self._ranges or self._is_small)

    def close(self) -> None:
        self._reply = None
        self._connection.close()

    @property
    def _end(self) -> int:
        return self._start + len(self._buffer)

    def read(self, offset: int, count: int, until: int | None = None) -> bytes:
        """So many bytes, or fewer at the end. `until` is how far the caller will go on, if it knows."""
        if not self._is_small and not self._start <= offset <= self._end + _NEAR:
            self.close()
            self._buffer, self._start, self._range = bytearray(), offset, _LEAST_RANGE
        stop = offset + count
        while self._end < (stop if self.size is None else min(stop, self.size)):
            self._guarded(lambda: self._extend(until or max(stop, self._end + self._range)))
        with memoryview(self._buffer) as view:
            data = bytes(view[offset - self._start : stop - self._start])
        if not self._is_small and (used := min(stop, self._end) - _NEAR - self._start) > 0:
            del self._buffer[:used]
            self._start += used
        return data

    def _guarded(self, action: Callable[[], object]) -> None:
        """A missing file may be skipped only if it comes from a long list and has never been seen."""
        source = self._source
        guarded(
            source.url, source.access, action, skippable=is_by_address(source.stamp) and self._first_of_whole
        )

    def _extend(self, stop: int) -> None:
        """Add to the buffer. Each call is retried by itself, so any progress restarts the patience."""
        try:
            reply = self._reply or self._connect(None if self.size is None else min(stop, self.size))
            data = b""
            while self._position <= self._end:  # a host without ranges starts again from 0
                if not (data := reply.read()):
                    return self._ended(reply)
                self._position += len(data)
            self._buffer += memoryview(data)[self._end - self._position :]
        except BaseException:
            self.close()
            raise
        if self._position == reply.stop:
            self.close()

    def _ended(self, reply: Reply) -> None:
        if reply.stop is not None or self.size is not None or self._position < self._end:
            raise ConnectionError("the connection closed before the end of the file")
        self.size = self._end
        self.close()

    def _connect(self, stop: int | None) -> Reply:
        try:
            reply = self._connection.enter_context(self._request(self._end, stop))
            if self._first_of_whole or self.size is None:
                self.size = reply.size
            is_other = _differ(self.size, reply.size) or _differ(
                _plain_etag(self._version), _plain_etag(reply.version)
            )
            if is_other and not self._first_of_whole:
                raise Changed
        except Changed:
            self.close()
            raise Replaced(
                f"{self._source.name} was replaced while it was read, and its versions are not mixed: "
                "give the same command again to read the new one"
            ) from None
        self._version, self._first_of_whole = self._version or reply.version, False
        self._reply, self._position, self._ranges = reply, reply.start, reply.ranges
        self._range = min(2 * self._range, _MOST_RANGE)
        return reply

    def _request(self, start: int, stop: int | None) -> AbstractContextManager[Reply]:
        url = self._source.url
        if is_web(url):
            return hosts.fetch(self._host, url, start, stop, self._version)
        if urls.is_hub(url):
            return urls.fetch_from_hub(self._host, url, start, stop, self._version)
        if is_s3(url):
            return hosts.fetch_object(url, start, stop, self._version)
        return hosts.fetch_file(url, start, stop, self.size)


def _differ(ours: object, theirs: object) -> bool:
    return ours is not None and theirs is not None and ours != theirs


def _plain_etag(version: str | None) -> str | None:
    """Caches mark an ETag as weak, and stores differ in whether a listing quotes it."""
    return version and version.removeprefix("W/").strip('"')
