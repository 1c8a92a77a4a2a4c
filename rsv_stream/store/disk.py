"""Writing, syncing and removing local files, at the pace of thousands a second."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

_REMOVERS = 4
_WHOLE_FILE, _SYNC_FILE_RANGE_WRITE = ctypes.c_int64(0), 2


def write_file(path: str, content: bytes | memoryview) -> None:
    try:
        file = open(path, "wb", buffering=0)  # noqa: SIM115
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        file = open(path, "wb", buffering=0)  # noqa: SIM115
    with file:
        rest = memoryview(content).cast("B")
        while rest:
            rest = rest[file.write(rest) :]


def remove_tree(folder: Path) -> None:
    """With several threads, since freeing a gigabyte of cached files keeps one busy for a second."""
    remove = partial(shutil.rmtree, ignore_errors=True)
    with suppress(OSError), ThreadPoolExecutor(_REMOVERS) as pool:
        pool.map(remove, list(folder.iterdir()))
    remove(folder)


def start_writing(path: str) -> None:
    """Only a hint: `sync` waits, and reports any failure."""
    if sys.platform == "linux":
        with _descriptor(path) as descriptor, suppress(AttributeError):  # a C library without it
            _libc().sync_file_range(descriptor, _WHOLE_FILE, _WHOLE_FILE, _SYNC_FILE_RANGE_WRITE)


def sync(path: str) -> None:
    if os.name == "posix":
        with _descriptor(path) as descriptor:
            os.fsync(descriptor)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


@contextmanager
def _descriptor(path: str) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
