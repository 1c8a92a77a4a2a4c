"""Decompresses on a second thread, so that a stream that cannot be split still keeps two cores busy."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

_AHEAD = 3  # pieces that wait to be used
_PIECE = 1 << 19  # small pieces are joined, since each hand-over between threads waits for the GIL
_NEEDS_INPUT, _DONE = object(), object()


def beside(
    decompress: Callable[[Iterator[bytes]], Iterator[bytes]], chunks: Iterator[bytes]
) -> Iterator[bytes]:
    """`decompress(chunks)`. Only the caller's thread reads, since it reports progress and may be stopped."""
    inbox, outbox = queue.SimpleQueue[bytes | None](), queue.SimpleQueue[Any]()
    room, stopped = threading.Semaphore(_AHEAD), threading.Event()

    def fed() -> Iterator[bytes]:
        for chunk in iter(inbox.get, None):
            outbox.put(_NEEDS_INPUT)
            yield chunk

    def work() -> None:
        try:
            for piece in _joined(decompress(fed())):
                room.acquire()
                if stopped.is_set():
                    return
                outbox.put(piece)
            outbox.put(_DONE)
        except BaseException as error:
            outbox.put(error)

    outbox.put(_NEEDS_INPUT)
    threading.Thread(target=work, daemon=True).start()
    try:
        while (message := outbox.get()) is not _DONE:
            if message is _NEEDS_INPUT:
                inbox.put(next(chunks, None))
            elif isinstance(message, BaseException):
                raise message
            else:
                room.release()
                yield message
    finally:
        stopped.set()
        inbox.put(None)
        room.release()


def _joined(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Joins small pieces. Those before an error are yielded before it is raised."""
    held, size = list[bytes](), 0
    try:
        for piece in pieces:
            if size + len(piece) > 2 * _PIECE and held:
                yield b"".join(held)
                held, size = [], 0
            held.append(piece)
            if (size := size + len(piece)) >= _PIECE:
                yield b"".join(held)
                held, size = [], 0
    except Exception:
        yield from filter(None, [b"".join(held)])
        raise
    yield from filter(None, [b"".join(held)])
