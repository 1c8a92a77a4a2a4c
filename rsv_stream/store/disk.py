"""Writing, syncing and removing local files, at the pace of thousands a second."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

_REMOVERS = 4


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


def sync(path: str) -> None:
    if os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
