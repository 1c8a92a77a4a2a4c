"""The one writer of every output. A file appears whole or not at all, and replaces nothing of the user's.

Each local file that we write is marked with its size and time: in an extended attribute, or where there are
none in the user's cache folder. While the mark still fits, the file is our own unedited output, and may be
replaced unless it is an input. Anything else needs `overwrite`, and so does every existing file at a URL.
"""

import errno
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from rsv_stream.errors import RsvError
from rsv_stream.io import remote

Location = str | os.PathLike[str]

STANDARD_OUTPUT = "-"
_MARK = "user.rsv-stream.output"
_FORMULA = re.compile(r"""['"]*[=+\-@].""")  # a spreadsheet drops opening quotes
_RUN_RECORD, _RUN_FORMAT = "zarr.json", b'"format": "rsv-stream"'


def is_own_output(path: Location) -> bool:
    """Whether we wrote this local file, and nobody has changed it since."""
    try:
        if sys.platform == "linux":
            return os.getxattr(path, _MARK) == _stamp(path)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            return False
    with suppress(OSError):
        return _mark_in_cache(path).exists()
    return False


def check_output(target: Location, *, inputs: Iterable[Location] = (), overwrite: bool = False) -> None:
    """Raise if `output_file` would refuse this target, so that a long job can ask before it starts."""
    target = _name(target)
    if _is_stream(target):
        return
    with _explained(target):
        if remote.is_url(target):
            _check_url(target, overwrite)
            return
        path = _outside_runs(target)
        if path.is_dir() or target.endswith(("/", os.sep)):
            raise RsvError(f"{target} is a folder: name a file")
        if path.exists() and not overwrite:
            _check_replaceable(path, target, inputs)


@contextmanager
def output_file(
    target: Location, *, inputs: Iterable[Location] = (), overwrite: bool = False
) -> Iterator[IO[bytes]]:
    """A stream whose bytes become the target once the block ends without an error.

    The target is a local name, a URL, or ``-``. `inputs` are the files that the command or its run reads.
    """
    target, inputs = _name(target), list(inputs)
    check_output(target, inputs=inputs, overwrite=overwrite)
    if target == STANDARD_OUTPUT:
        yield _forward_only(sys.stdout.buffer)
        sys.stdout.buffer.flush()
    elif _is_stream(target):
        with _explained(target), remote.local_path(target).open("ab") as stream:
            yield _forward_only(stream)
    else:
        # An upload is drafted locally, so that it can be tried again.
        path = None if remote.is_url(target) else _outside_runs(target)
        with _explained(target), _draft(path) as draft:
            with draft.open("wb") as stream:
                yield stream
            check_output(target, inputs=inputs, overwrite=overwrite)  # a file may have appeared meanwhile
            if path is None:
                filesystem, key = remote.filesystem(target)
                remote.retry(lambda: filesystem.put_file(str(draft), key))
            else:
                _seal(draft)
                with suppress(OSError):  # there is no earlier file, or the file system has no modes
                    shutil.copymode(path, draft)
                draft.replace(path)


@contextmanager
def output_folder(
    target: Location, *, inputs: Iterable[Location] = (), overwrite: bool = False
) -> Iterator[Path]:
    """An empty folder whose files move to the local target once the block ends without an error.

    Even with `overwrite`, only the files of the same names are replaced.
    """
    target, inputs = _name(target), list(inputs)
    with _explained(target):
        path = _outside_runs(target)
        if path.exists() and not path.is_dir():
            raise RsvError(f"{target} is a file and is left as it is: name a folder")
        with _draft(path) as draft:
            draft.mkdir()
            yield draft
            new = set(_files_in(draft))
            for name in () if overwrite else _files_in(path):
                if name not in new:
                    raise _refusal(target, "holds something else")
                _check_replaceable(path / name, str(Path(target, name)), inputs)
            for name in new:
                _seal(draft / name)
            if not path.exists():
                draft.rename(path)
                return
            for name in new:
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(path / name)


def _check_replaceable(path: Path, shown: str, inputs: Iterable[Location]) -> None:
    if any(_may_name(_name(each), path) for each in inputs):
        raise _refusal(shown, "is an input of this command or its run")
    if path.stat().st_size and not is_own_output(path):  # an empty file, as mktemp makes, has nothing to lose
        raise _refusal(shown, "already exists")


def _may_name(name: str, path: Path) -> bool:
    """A run may hold a name that was relative to another working folder, so then the last part decides."""
    if remote.is_url(name):
        return False
    named = remote.local_path(name)
    try:
        return named.samefile(path)
    except OSError:
        return not named.is_absolute() and named.name == path.name


def _check_url(url: str, overwrite: bool) -> None:
    filesystem, key = remote.filesystem(url)
    parts = key.rstrip("/").split("/")
    for folder in ("/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)):
        with suppress(FileNotFoundError, PermissionError, NotADirectoryError):
            if _RUN_FORMAT in remote.retry(partial(filesystem.cat_file, f"{folder}/{_RUN_RECORD}")):
                raise _inside_run(url, folder)
    if not overwrite:
        with suppress(FileNotFoundError):
            remote.retry(lambda: filesystem.info(key))
            raise _refusal(url, "already exists")


def _outside_runs(target: str) -> Path:
    path = Path(os.path.realpath(remote.local_path(target)))
    for folder in (path, *path.parents):
        with suppress(OSError):
            if _RUN_FORMAT in (folder / _RUN_RECORD).read_bytes():
                raise _inside_run(target, str(folder))
    return path


def _refusal(target: str, cause: str) -> RsvError:
    return RsvError(
        f"{remote.redact(target)} {cause} and is left as it is: choose another name, or give --overwrite"
    )


def _inside_run(target: str, run: str) -> RsvError:
    return RsvError(f"{remote.redact(target)} would be written into {run}: choose a place outside it")


def _name(location: Location) -> str:
    return os.fspath(location).removeprefix("file://").removeprefix("local://")


def _is_stream(target: str) -> bool:
    """A pipe or a device is written to, never replaced."""
    if target == STANDARD_OUTPUT or target.startswith(("/dev/stdout", "/dev/fd/")):
        return True
    path = remote.local_path(target)
    with suppress(OSError):
        return path.is_char_device() or path.is_fifo()
    return False


def _files_in(folder: Path) -> Iterator[Path]:
    return (path.relative_to(folder) for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())


def _stamp(path: Location) -> bytes:
    status = Path(path).stat()
    return b"%d %d" % (status.st_size, status.st_mtime_ns)


def _seal(draft: Path) -> None:
    """Bring a finished file to the disk, and mark it as ours."""
    with draft.open("ab") as stream:
        try:
            os.fsync(stream.fileno())
        except OSError as error:  # some shared folders cannot sync
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
                raise
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(draft, _MARK, _stamp(draft))
            return
    with suppress(OSError):
        mark = _mark_in_cache(draft)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def _mark_in_cache(path: Location) -> Path:
    """An empty file whose name says which file is ours. Renaming a draft changes none of these numbers."""
    status, cache = Path(path).stat(), remote.local_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return cache / "rsv-stream" / "outputs" / f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}"


@contextmanager
def _draft(path: Path | None) -> Iterator[Path]:
    """A free name on the same file system as the path. Whatever is left of the draft is removed."""
    if path:
        with suppress(FileExistsError):  # if that is a file, the next step says so more clearly
            path.parent.mkdir(parents=True)
    with tempfile.TemporaryDirectory(".partial", ".rsv-", path and path.parent) as folder:
        yield Path(folder, "draft")


def _forward_only(stream: IO[bytes]) -> IO[bytes]:
    """Hides `seek`. A file in append mode claims to seek, which would corrupt a zip."""

    class Forward(io.RawIOBase):
        def writable(self) -> bool:
            return True

        def write(self, data: Any) -> int:
            return stream.write(data)

    return cast(IO[bytes], Forward())


@contextmanager
def _explained(target: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, BrokenPipeError) or not remote.from_network(error):
            raise
        cause = getattr(error, "strerror", None) or remote.explained(error, target)
        raise RsvError(f"cannot write {remote.redact(target)} ({cause}), so it is left as it was") from None


def as_cell(word: str) -> str:
    """A word for a table, with an apostrophe in front if a spreadsheet would take it for a formula."""
    return f"'{word}" if _FORMULA.match(word) else word


def from_cell(cell: str) -> str:
    """The word that `as_cell` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
