"""Whole files in a local or remote folder. A file appears complete or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from rsv_stream import remote
from rsv_stream.errors import RsvError

Result = TypeVar("Result")

UNFINISHED = ".partial"


class LocalFolder:
    def __init__(self, location: str) -> None:
        self.path = Path(location).expanduser().absolute()
        self.name = location

    def read(self, key: str) -> bytes | None:
        try:
            return (self.path / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise RsvError(f"cannot read {key} in {self.name}: {error.strerror}") from None

    def write(self, key: str, content: bytes | memoryview, durable: bool = False) -> None:
        target = self.path / key
        draft = target.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            if durable:
                _sync(draft)
            draft.replace(target)
            if durable:
                _sync(target.parent)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise self.unwritable(error) from None

    def unwritable(self, error: OSError) -> RsvError:
        return RsvError(
            f"cannot write to {self.name}: {error.strerror}. Finished work is kept: "
            "mend that and give the same command again"
        )

    def flush(self, key: str) -> None:
        """Make everything below the key survive a power cut."""
        try:
            for parent, _, files in os.walk(self.path / key):
                for name in (*files, ""):
                    _sync(Path(parent, name))
        except OSError as error:
            raise self.unwritable(error) from None

    def children(self, key: str = "") -> list[str]:
        try:
            return sorted(child.name for child in (self.path / key).iterdir())
        except FileNotFoundError:
            return []
        except NotADirectoryError:
            raise RsvError(f"{self.name} is a file, and a run is a folder") from None

    def remove(self, key: str) -> None:
        if (self.path / key).is_dir():
            shutil.rmtree(self.path / key, ignore_errors=True)
        else:
            (self.path / key).unlink(missing_ok=True)

    def size(self) -> int:
        total = 0
        for parent, _, files in os.walk(self.path):
            for name in files:
                with suppress(FileNotFoundError):  # a writer may be at work
                    total += Path(parent, name).stat().st_size
        return total


def _sync(path: Path) -> None:
    if os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class RemoteFolder:
    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/")
        self.name = remote.redact(self._url)

    def __reduce__(self) -> tuple[Any, ...]:
        # Each worker opens the file system with its own configuration, so no key travels.
        return RemoteFolder, (self._url,)

    @cached_property
    def _filesystem(self) -> tuple[Any, str]:
        return remote.filesystem(self._url)

    def _do(self, key: str, action: Callable[[Any, str], Result]) -> Result:
        filesystem, root = self._filesystem
        try:
            return remote.retry(lambda: action(filesystem, f"{root}/{key}".rstrip("/")))
        except (FileNotFoundError, FileExistsError):
            raise
        except Exception as error:
            if not remote.from_network(error):
                raise
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> RsvError:
        return RsvError(
            f"cannot use {self.name}: {remote.redact(str(error)) or type(error).__name__}. "
            "Finished work is kept: mend that and give the same command again"
        )

    def read(self, key: str) -> bytes | None:
        try:
            return bytes(self._do(key, lambda filesystem, path: filesystem.cat_file(path)))
        except FileNotFoundError:
            return None

    def write(self, key: str, content: bytes | memoryview, durable: bool = False) -> None:
        self._put(key, bytes(content), "overwrite")

    def write_new(self, key: str, content: bytes) -> None:
        """Write unless the file exists; stores with conditional writes decide that atomically."""
        with suppress(FileExistsError):
            self._put(key, content, "create")

    def _put(self, key: str, content: bytes, mode: str) -> None:
        def put(filesystem: Any, path: str) -> None:
            if not filesystem.async_impl:  # object stores are asynchronous, and have no folders to make
                filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
            filesystem.pipe_file(path, content, mode=mode)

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
        return sorted({path.rstrip("/").rpartition("/")[2] for path in paths})

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._do(key, lambda filesystem, path: filesystem.rm(path, recursive=True))

    def size(self) -> int:
        return int(self._do("", lambda filesystem, path: filesystem.du(path)))


Folder = LocalFolder | RemoteFolder


def open_folder(location: str | os.PathLike[str]) -> Folder:
    text = os.fspath(location).removeprefix("file://")
    return RemoteFolder(text) if remote.is_url(text) else LocalFolder(text)
