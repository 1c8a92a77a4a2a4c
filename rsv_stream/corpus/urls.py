"""Listing and opening files through fsspec. No message from here holds a credential."""

import glob
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from rsv_stream.errors import RsvError, require
from rsv_stream.remote import explained, filesystem, redact, retry

Result = TypeVar("Result")

_VERSION_KEYS = ("ETag", "etag", "Content-MD5", "Digest", "Last-Modified", "LastModified", "mtime", "created")
_PATIENCE = 120  # seconds of silence from a web server


class RemoteFile(NamedTuple):
    url: str
    size: int | None
    stamp: str | None
    below: list[str]  # the parts of its path that the user did not spell out


def _is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def guarded(url: str, action: Callable[[], Result], *, repeat: bool = True) -> Result:
    """Do something to a remote file, again after a passing error if that is safe."""
    try:
        return retry(action) if repeat else action()
    except RsvError:
        raise
    except Exception as error:  # every file system has errors of its own
        cause = error.__cause__ or error  # to fsspec, any failure of a web server is a missing file
        if isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) == 404:
            raise RsvError(f"{redact(url)} does not exist: check the address") from None
        raise RsvError(
            f"cannot read {redact(url)}: {explained(cause, url)}; check the address and your access"
        ) from None


def _file_system(url: str) -> tuple[Any, str]:
    import fsspec

    if _is_web(url):
        # aiohttp would otherwise end every download after five minutes.
        timeout = require("aiohttp", "remote").ClientTimeout(sock_connect=_PATIENCE, sock_read=_PATIENCE)
        client = {"timeout": timeout, "trust_env": True}
        return fsspec.filesystem("http", client_kwargs=client, headers={"Accept-Encoding": "identity"}), url
    if re.match(r"s3a?://[^/:]*:\S*@", url):
        raise RsvError(
            f"{redact(url)}: give S3 keys as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL"
        )
    return filesystem(url)


def _described(url: str, info: dict[str, Any], below: list[str]) -> RemoteFile:
    versions = [str(info[key]) for key in _VERSION_KEYS if info.get(key)]
    size = info.get("size")
    return RemoteFile(url, size, "-".join([str(size), *versions]) if versions else None, below)


def _list(url: str) -> list[RemoteFile]:
    system, path = _file_system(url)
    if _is_web(url):  # the web has no folders, and `?` opens a query
        return [_described(url, _web_info(system, url), [])]
    system.invalidate_cache()
    if glob.has_magic(path) and not system.exists(path):
        root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        found = system.glob(path, detail=True)
        if not found:
            raise RsvError(f"{redact(url)} matches no file: check the address")
    else:
        root, found = path, {path: system.info(path)}
    files: dict[str, Any] = {}
    for name, info in found.items():
        files |= system.find(name, detail=True) if info["type"] == "directory" else {name: info}
    first, chained, rest = url.partition("::")  # as in zip://*.txt::s3://bucket/texts.zip
    if "://" not in first:
        first, chained, rest = url, "", ""
    before = first[: first.rfind(path.strip("/"))] if path.strip("/") else first[: first.index("://") + 3]
    return [
        _described(before + name.lstrip("/") + chained + rest, info, name[len(root) :].split("/"))
        for name, info in sorted(files.items())
        if not name.endswith("/")  # the empty object that stands for a folder
    ]


def _web_info(system: Any, url: str) -> dict[str, Any]:
    try:
        return dict(system.info(url))
    except FileNotFoundError as error:
        raise (error.__cause__ or error) from None  # so that a passing error is seen as one


def list_files(url: str) -> list[RemoteFile]:
    """The file at this address, or the files in this folder or glob."""
    return guarded(url, lambda: _list(url))


def _open(url: str, size: int | None) -> tuple[Any, bool]:
    system, path = _file_system(url)
    if not _is_web(url):
        file = system.open(path, "rb", cache_type="none")  # the default reads 50 MB ahead
        return file, size is not None and file.seekable()
    if size and size > 1:
        file = system.open(path, "rb", size=size, cache_type="none")
        try:
            file.seek(size - 1)
            file.read(1)
            return file, True
        except ValueError:  # the server ignores Range
            file.close()
    return system.open(path, "rb", block_size=0, size=size), False


def open_url(url: str, size: int | None) -> tuple[Any, bool]:
    """The open file, and whether it can be read from any place."""
    return guarded(url, lambda: _open(url, size))
