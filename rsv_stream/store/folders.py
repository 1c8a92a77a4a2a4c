"""Whole files in a local or remote folder. A file appears complete or not at all."""

import errno
import glob
import os
import re
import secrets
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

from rsv_stream.errors import RsvError
from rsv_stream.io import remote
from rsv_stream.limits import Limits

_REMOVERS, _SYNCERS = 4, 8  # threads
_BINARY = getattr(os, "O_BINARY", 0)
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY

Result = TypeVar("Result")

UNFINISHED = ".partial"

_DRAFT = re.compile(r"\.[0-9a-f]{32}" + re.escape(UNFINISHED))
# Keys come from a run's records too. With no `..`, drive or wildcard, none leads out of the run.
_KEY = re.compile(r"(?:(?!\.\.?(?:/|$))[\w.-]+(?:/|$))*")


def read_file(path: str) -> bytes:
    """Makes half the system calls that `open` does. After each, a thread may have to wait for the GIL."""
    descriptor = os.open(path, os.O_RDONLY | _BINARY)
    try:
        size = os.fstat(descriptor).st_size
        content = os.read(descriptor, size + 1)
        if len(content) == size:
            return content
        with open(descriptor, "rb", closefd=False) as file:  # a short read, or a size that was out of date
            return content + file.read()
    finally:
        os.close(descriptor)


def write_file(path: str, content: bytes | memoryview) -> None:
    try:
        descriptor = os.open(path, _WRITING, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, _WRITING, 0o666)
    try:
        rest = memoryview(content).cast("B")
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    finally:
        os.close(descriptor)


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
        sync_open(descriptor)
    finally:
        os.close(descriptor)


def sync_open(descriptor: int) -> None:
    """Some file systems cannot sync, or not a folder: VirtualBox's shared folders and some SMB shares."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS):
            raise


def sync_tree(folder: Path) -> None:
    """Several files at a time, so that they share the waits for the disk to empty its cache."""
    paths = [f"{parent}/{name}" for parent, _, files in os.walk(folder) for name in (*files, "")]
    failures: list[Exception] = []

    def sync_share(first: int) -> None:
        try:
            for path in paths[first::_SYNCERS]:
                with suppress(FileNotFoundError):  # a repair may remove it meanwhile
                    sync(path)
        except Exception as error:
            failures.append(error)

    # Not a pool, whose threads would hold up the exit of a program that was interrupted.
    threads = []
    for first in range(_SYNCERS):
        thread = threading.Thread(target=sync_share, args=[first], daemon=True)
        try:
            thread.start()
            threads.append(thread)
        except RuntimeError:  # the program is ending, or has all the threads it may
            sync_share(first)
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]


def _inside(folder: "Folder", key: str) -> str:
    if not _KEY.fullmatch(key):
        raise RsvError(f"{folder.name} refers to {key!r}, which is no place in a run: restore it from a copy")
    return key


class LocalFolder:
    """Paths are plain strings here, since pathlib would hold the GIL for longer on every chunk."""

    def __init__(self, location: str) -> None:
        self.path = remote.local_path(location).absolute()
        self.name = location

    @property
    def location(self) -> str:
        """What opens this folder from any working directory."""
        return str(self.path)

    def _changeable(self, key: str) -> str:
        """The key's path, for writing. Raises if a link leads to it. Reads follow links, as DVC needs."""
        above = str(self.path)
        for name in _inside(self, key).split("/")[:-1]:
            if os.path.islink(above := f"{above}/{name}"):
                raise RsvError(f"{above} is a link, and nothing outside a run is changed: copy it in instead")
        return f"{self.path}/{key}"

    def read(self, key: str) -> bytes | None:
        try:
            return read_file(f"{self.path}/{_inside(self, key)}")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise RsvError(f"cannot read {key} in {self.name}: {error.strerror}") from None

    def write(self, key: str, content: bytes | memoryview, durable: bool = False) -> None:
        target = self._changeable(key)
        parent = os.path.dirname(target)
        draft = f"{parent}/.{secrets.token_hex(16)}{UNFINISHED}"
        try:
            write_file(draft, content)
            if durable:
                sync(draft)
            os.replace(draft, target)
            if durable:
                sync(parent)
        except OSError as error:
            with suppress(OSError):
                os.unlink(draft)
            raise self.unwritable(error) from None

    def unwritable(self, error: OSError) -> RsvError:
        return RsvError(
            f"cannot write to {self.name}: {error.strerror}. Finished work is kept: "
            "mend that and give the same command again"
        )

    def flush(self, key: str) -> None:
        """Make everything below the key survive a power cut."""
        try:
            sync_tree(self.path / _inside(self, key))
        except OSError as error:
            raise self.unwritable(error) from None

    def children(self, key: str = "") -> list[str]:
        try:
            return sorted(child.name for child in (self.path / _inside(self, key)).iterdir())
        except FileNotFoundError:
            return []
        except NotADirectoryError:
            raise RsvError(f"{self.name} is a file, and a run is a folder") from None

    def remove(self, key: str) -> None:
        target = Path(self._changeable(key))
        if target.is_dir() and not target.is_symlink():
            remove_tree(target)
        else:
            self.remove_file(key)

    def remove_file(self, key: str) -> None:
        try:
            os.unlink(self._changeable(key))
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            raise self.unwritable(error) from None

    def remove_drafts(self) -> None:
        """Clear away the files that a killed writer had begun."""
        for parent, _, files in os.walk(self.path):
            for name in filter(_DRAFT.fullmatch, files):
                Path(parent, name).unlink(missing_ok=True)

    def size(self) -> int:
        total = 0
        for parent, _, files in os.walk(self.path):
            for name in files:
                with suppress(FileNotFoundError):  # a writer may be at work
                    total += Path(parent, name).stat().st_size
        return total


class RemoteFolder:
    def __init__(self, url: str, patience: float = Limits.patience_seconds) -> None:
        self._url, self._patience = url.rstrip("/"), patience
        self.name = remote.redact(self._url)

    @property
    def location(self) -> str:
        return self._url

    def __reduce__(self) -> tuple[Any, ...]:
        # Each worker opens the file system with its own configuration, so no key travels.
        return RemoteFolder, (self._url, self._patience)

    @cached_property
    def _filesystem(self) -> tuple[Any, str]:
        return remote.filesystem(self._url)

    def _do(self, key: str, action: Callable[[Any, str], Result]) -> Result:
        filesystem, root = self._filesystem
        path = f"{root}/{_inside(self, key)}".rstrip("/")
        try:
            return remote.retry(lambda: action(filesystem, path), self._patience)
        except FileNotFoundError:
            raise
        except Exception as error:  # every file system has errors of its own
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> RsvError:
        return RsvError(
            f"cannot use {self.name}: {remote.explained(error, self._url)}. "
            "Finished work is kept: mend that and give the same command again"
        )

    def read(self, key: str) -> bytes | None:
        try:
            return bytes(self._do(key, lambda filesystem, path: filesystem.cat_file(path)))
        except FileNotFoundError:
            return None

    def write(self, key: str, content: bytes | memoryview, durable: bool = False) -> None:
        self._put(key, lambda filesystem, path: filesystem.pipe_file(path, bytes(content)))

    def write_new(self, key: str, content: bytes) -> None:
        """Write unless the file exists; stores with conditional writes decide that atomically."""

        def create(filesystem: Any, path: str) -> None:
            if filesystem.exists(path):
                return
            try:
                filesystem.pipe_file(path, content, mode="create")
            except (OSError, NotImplementedError) as error:
                status = remote.http_status(error)
                if isinstance(error, NotImplementedError) or status == HTTPStatus.NOT_IMPLEMENTED:
                    filesystem.pipe_file(path, content)
                elif not isinstance(error, FileExistsError) and status != HTTPStatus.PRECONDITION_FAILED:
                    raise

        self._put(key, create)

    def _put(self, key: str, write: Callable[[Any, str], None]) -> None:
        if glob.has_magic(self._filesystem[1]):  # fsspec would remove whatever else the pattern matches
            raise RsvError(f"the address of a run cannot hold *, ? or [: name another than {self.name}")

        def put(filesystem: Any, path: str) -> None:
            if not filesystem.async_impl:  # object stores are asynchronous, and have no folders to make
                filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
            write(filesystem, path)

        try:
            self._do(key, put)
        except FileNotFoundError as error:
            raise self._failure(error) from None

    def flush(self, key: str) -> None:
        """A remote write is durable once it has returned."""

    def children(self, key: str = "") -> list[str]:
        try:
            paths = self._do(key, lambda filesystem, path: filesystem.ls(path, detail=False))
        except FileNotFoundError:
            return []
        own = f"{self._filesystem[1]}/{key}".strip("/")  # consoles make an empty object for a folder
        return sorted({path.strip("/").rpartition("/")[2] for path in paths if path.strip("/") != own})

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._do(key, lambda filesystem, path: filesystem.rm(path, recursive=True))

    def remove_file(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._do(key, lambda filesystem, path: filesystem.rm_file(path))

    def remove_drafts(self) -> None:
        """A remote write makes none."""

    def size(self) -> int:
        return int(self._do("", lambda filesystem, path: filesystem.du(path)))


Folder = LocalFolder | RemoteFolder


def open_folder(location: str | os.PathLike[str], patience: float) -> Folder:
    text = os.fspath(location).removeprefix("file://")
    return RemoteFolder(text, patience) if remote.is_url(text) else LocalFolder(text)
