"""Reads a remote file in few requests, resumes where a connection broke, and never mixes two versions."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from rsv_stream.corpus.hosts import hub, stores, web
from rsv_stream.corpus.hosts.host import host_of
from rsv_stream.corpus.hosts.reply import Changed, Reply
from rsv_stream.corpus.sources import Source
from rsv_stream.corpus.urls import guarded, is_by_address
from rsv_stream.errors import RsvError
from rsv_stream.remote import is_s3, is_web

_SMALL = 4 << 20  # a file that is kept whole
_NEAR = 1 << 20  # a seek of up to this distance, either way, needs no new request
_LEAST_RANGE, _MOST_RANGE = 1 << 19, 64 << 20


class Replaced(RsvError):
    """The host now has another version of the file than the one that was listed or begun."""


class Download:
    """Uses at most one connection. `whole` says that the file will be read from its start to its end."""

    def __init__(self, source: Source, whole: bool) -> None:
        self._source, self._host = source, host_of(source.url, source.access)
        self._connection = ExitStack()
        self._position = 0  # the offset of the open reply's next byte
        self._reply: Reply | None = None
        self._buffer, self._start = bytearray(), 0  # bytes in hand, and their offset
        # A single request cannot mix versions, so it accepts any. The Hub is asked for the listed commit.
        self._version = source.version if not whole or hub.is_hub(source.url) else None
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
            is_other = _differ(self.size, reply.size) or _differ(_bare(self._version), _bare(reply.version))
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
            return web.fetch(self._host, url, start, stop, self._version)
        if hub.is_hub(url):
            return hub.fetch(self._host, url, start, stop, self._version)
        if is_s3(url):
            return stores.fetch_object(url, start, stop, self._version)
        return stores.fetch_file(url, start, stop, self.size)


def _differ(ours: object, theirs: object) -> bool:
    return ours is not None and theirs is not None and ours != theirs


def _bare(version: str | None) -> str | None:
    """Caches mark an ETag as weak, and stores differ in whether a listing quotes it."""
    return version and version.removeprefix("W/").strip('"')
