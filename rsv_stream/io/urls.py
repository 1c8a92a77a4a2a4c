"""Names and lists remote files, and explains their errors. No name or message holds a credential."""

import glob
import hashlib
import re
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

from rsv_stream.errors import RsvError, require
from rsv_stream.io import hosts
from rsv_stream.io.faults import BadInput
from rsv_stream.io.hosts import Access, Host, Reply, host_of
from rsv_stream.io.remote import (
    StatusError,
    asked_pause,
    chain,
    explained,
    filesystem,
    http_status,
    is_s3,
    is_web,
    split_query,
)

_HUB_ADDRESS = re.compile(
    r"hf://(?!buckets/)(?P<kind>datasets/|spaces/|models/|)(?P<repository>[^/@]+/[^/@]+)"
    r"(?:@(?P<revision>refs/(?:convert|pr)/[^/]+|[^/]+))?(?:/(?P<path>.*))?"
)


Result = TypeVar("Result")

_VERSION_KEYS = (
    "ETag",
    "etag",
    "Content-MD5",
    "Digest",
    "Last-Modified",
    "LastModified",
    "mtime",
    "created",
    "blob_id",
)
_BY_ADDRESS = "address-"  # opens the stamp of a file that was listed without a request

# The parts of a query that grant access, as S3, Google, CloudFront and Azure write them.
_SIGNATURE = re.compile(
    r"(x-(amz|goog)-[\w-]+|awsaccesskeyid|googleaccessid|signature|sig|expires|policy|key-pair-id"
    r"|access_token|api[-_]?key)=",
    re.IGNORECASE,
)
_AZURE_SIGNATURE = re.compile(r"s(v|s|rt?|pr?|t|e|ip?|dd|k\w+)=")
_TOKEN = re.compile(r"((auth[-_]?|private_)?token|auth|jwt|hmac|secret|password)=|[^=]*$", re.IGNORECASE)
_FILE_NAME = re.compile(r"[^/]/[^/]+\.(?!(php|aspx?|ashx|jsp|cgi|pl|py|do)$)[a-z]\w*$", re.IGNORECASE)


class RemoteFile(NamedTuple):
    url: str
    size: int | None
    stamp: str | None
    below: list[str]  # the parts of its path that the user did not spell out
    version: str | None = None  # what the host's answers must match


def _shown(url: str) -> str:
    return split_query(url)[0]


def name_of(url: str) -> str:
    """What a run calls the file at a URL. It holds no secret, and stays the same when the URL is signed anew.

    A query may choose the file, or be a secret, or both. The name has a digest of the part that may choose.
    """
    address, query = split_query(url)
    choosing = [part for part in query.partition("#")[0].split("&") if part and not _SIGNATURE.match(part)]
    if re.search("(^|&)sig=", query):
        choosing = [part for part in choosing if not _AZURE_SIGNATURE.match(part)]
    if _FILE_NAME.search(address):  # elsewhere, as in /download?token=…, the token may be all that chooses
        choosing = [part for part in choosing if not _TOKEN.match(part)]
    if not choosing:
        return address
    digest = hashlib.sha256("&".join(choosing).encode(errors="replace")).hexdigest()
    return f"{address} (query {digest[:12]})"


def former_name(url: str) -> str:
    """The name that releases up to 0.3.0 stored. Several URLs may share it."""
    url = re.sub(r"(?<=://)(?:[^/\s@:]*:\S*|[^/\s]*)@(?=[^/\s@]+(?:[/\s]|$))", "", url)
    return re.sub(r"(://[^\s?]*)\?[^\s=/]+=[^\s'\"]*", r"\1", url)


def guarded(url: str, access: Access, action: Callable[[], Result], *, skippable: bool = False) -> Result:
    """Do something to a remote file, again after a passing error. A missing one may be `skippable`."""
    try:
        return host_of(url, access).retry(action, signed=_shown(url) != url)
    except (RsvError, CancelledError):
        raise
    except Exception as failure:  # every file system has errors of its own
        error = failure.__cause__ if isinstance(failure.__cause__, StatusError) else failure  # in a chain
        if isinstance(error, FileNotFoundError) or http_status(error) in (404, 410):
            private = ", or log in with HF_TOKEN" if is_hub(url) else ""
            kind = BadInput if skippable else RsvError
            raise kind(f"{_shown(url)} does not exist: check the address{private}") from None
        raise RsvError(
            f"cannot read {_shown(url)}: {explained(error, url)}; {_way_out(url, error)}"
        ) from None


def _way_out(url: str, error: Exception) -> str:
    status = http_status(error)
    if (asked := asked_pause(error)) or status in (429, 503):
        when = f"in {asked / 60:,.0f} minutes, as the host asks" if asked and asked > 60 else "later"
        return (
            f"finished work is kept, so give the same command again {when}, perhaps with fewer --connections"
        )
    if status == 202:
        return "the host is still preparing the file, so give the same command again later"
    if "NoCredentials" in type(error).__name__:
        return "set AWS keys, or for a public bucket write s3://anonymous@BUCKET/…"
    if status in (401, 403) and is_hub(url):
        return "accept the dataset's terms on its page, and log in with HF_TOKEN"
    if status == 403 and is_web(url):
        return "check your access; some hosts want a --contact, or fewer --connections"
    return "check the address and your access"


def _described(url: str, info: dict[str, Any], below: list[str]) -> RemoteFile:
    versions = [str(info[key]) for key in _VERSION_KEYS if info.get(key)]
    size, version = info.get("size"), None
    if is_web(url) or is_hub(url) or is_s3(url):  # their answers name the version, so each is checked
        version = info.get("version") or info.get("ETag")
    return RemoteFile(url, size, "-".join([str(size), *versions]) if versions else None, below, version)


def _list(url: str) -> list[RemoteFile]:
    system, path = filesystem(url)
    system.invalidate_cache()
    if glob.has_magic(path) and not system.exists(path):
        root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
        found = system.glob(path, detail=True)
        if not found:
            raise RsvError(f"{_shown(url)} matches no file: check the address")
    else:
        root, found = path, {path: system.info(path)}
    files: dict[str, Any] = {}
    for name, info in found.items():
        files |= system.find(name, detail=True) if info["type"] == "directory" else {name: info}
    pinned = {"version": _current_commit(url)} if is_hub(url) else {}
    links = chain(url)  # as in zip://*.txt::s3://bucket/texts.zip
    first, *rest = links if "://" in links[0] else [url]
    before = first[: first.rfind(path.strip("/"))] if path.strip("/") else first[: first.index("://") + 3]
    return [
        _described("::".join([before + name.lstrip("/"), *rest]), info | pinned, name[len(root) :].split("/"))
        for name, info in sorted(files.items())
        if not name.endswith("/")  # the empty object that stands for a folder
    ]


def list_files(url: str, access: Access) -> list[RemoteFile]:
    """The file at this address, or the files in this folder or glob."""
    _refuse_keys(url)
    if is_web(url):  # the web has no folders, and `?` opens a query
        return [_described(url, guarded(url, access, hosts.describing(host_of(url, access), url)), [])]
    return guarded(url, access, lambda: _list(url))


def by_address(url: str) -> RemoteFile | None:
    """The file without a request, unless the address is that of a folder or a glob."""
    if not is_web(url) and (glob.has_magic(url) or url.endswith("/")):
        return None
    _refuse_keys(url)
    query = url.partition("?")[2].encode(errors="replace")  # it may choose the file, but is in no name
    return RemoteFile(url, None, _BY_ADDRESS + hashlib.sha256(query).hexdigest()[:16], [])


def is_by_address(stamp: str | None) -> bool:
    return stamp is not None and stamp.startswith(_BY_ADDRESS)


def _refuse_keys(url: str) -> None:
    if re.match(r"s3a?://[^/:]*:\S*@", url):
        raise RsvError(
            f"{_shown(url)}: give S3 keys as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL"
        )


def is_hub(url: str) -> bool:
    """Whether it is on the Hugging Face Hub, whose library lists files and finds the token."""
    return _HUB_ADDRESS.fullmatch(url) is not None


def _hub_parts(url: str) -> tuple[str, str, str | None, str]:
    address = _HUB_ADDRESS.fullmatch(url)
    assert address
    revision = address["revision"] and unquote(address["revision"])
    return address["kind"][:-2] or "model", address["repository"], revision, address["path"] or ""


def _current_commit(url: str) -> str | None:
    """The commit that the address means now."""
    kind, repository, revision, _ = _hub_parts(url)
    api = require("huggingface_hub", "remote").HfApi()
    commit: str | None = api.repo_info(repository, repo_type=kind, revision=revision, expand=["sha"]).sha
    return commit


@contextmanager
def fetch_from_hub(
    host: Host, url: str, start: int, stop: int | None, version: str | None
) -> Iterator[Reply]:
    """Files are read at the commit that was listed, so a push during the job changes nothing."""
    library = require("huggingface_hub", "remote")
    kind, repository, revision, path = _hub_parts(url)
    commit = version if version and re.fullmatch("[0-9a-f]{40}", version) else None  # else it is an ETag
    address = library.hf_hub_url(repository, path, repo_type=kind, revision=commit or revision)
    token = library.get_token()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with hosts.fetch(host, address, start, stop, None, headers) as reply:
        yield reply._replace(version=commit) if commit else reply
