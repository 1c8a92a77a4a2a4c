"""Requests to hosts: by HTTP, from S3, and through fsspec.

`Host` limits how much we ask of each: the connections that are open at once, and the pauses after failures.
"""

import base64
import functools
import hashlib
import netrc
import os
import re
import ssl
import string
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit
from urllib.request import Request, getproxies, proxy_bypass

import urllib3
from filelock import FileLock, Timeout
from urllib3.connection import HTTPConnection, HTTPSConnection

from rsv_stream.io import remote
from rsv_stream.io.remote import StatusError, is_web, user_agent
from rsv_stream.limits import Limits
from rsv_stream.messages import warn_from_task
from rsv_stream.settings import Settings

Result = TypeVar("Result")

_CONNECTIONS = 3  # Wikimedia's limit for one address
_HUB_CONNECTIONS = 16  # the Hub limits requests, not connections
_THROTTLES_WITH_403 = ("data.commoncrawl.org",)
_POLL_SECONDS, _WARN_EVERY_SECONDS = 0.02, 5

_finding = threading.Lock()

_PIECE = 1 << 16  # what a broken connection can lose
_REDIRECTS = 10
_VERSION_HEADERS = ("ETag", "Content-MD5", "Digest", "Last-Modified")
_REFUSALS_OF_HEAD = (400, 403, 405, 501)  # a signed URL is good for GET alone

_tls = functools.cache(ssl.create_default_context)  # loading the authorities takes longer than a request

_S3_PIECE = 1 << 20
_FILE_PIECE = 8 << 20  # each may be a request


@dataclass(frozen=True)
class Access:
    """The settings that a download needs. They travel with each remote source."""

    connections: int | None = None
    contact: str | None = None
    limits: Limits = Limits()

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.connections, settings.contact, settings.limits)


class Host:
    """One host, as this process knows it.

    Hosts limit each client machine, so a user's processes share connections and pauses through files.
    """

    def __init__(self, scheme: str, name: str, access: Access) -> None:
        self.name, self.access = name, access
        self._is_web = scheme in ("http", "https")
        self._is_distant = self._is_web or scheme in ("hf", "s3", "s3a")  # others may be a local disk
        self._connections = access.connections or (_HUB_CONNECTIONS if scheme == "hf" else _CONNECTIONS)
        self._queue = threading.Semaphore(self._connections)  # so that only a few threads poll the files
        self._key = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
        self._has_served, self._warned_until = False, 0.0

    def retry(self, action: Callable[[], Result], signed: bool = False) -> Result:
        """`signed` says that the address holds credentials, so that a 403 means they are refused."""
        limits = self.access.limits

        def may_throttle(error: Exception) -> bool:
            """Some web hosts throttle with 403. The Hub does not, and names its reason for a refusal."""
            is_unexplained = not signed and "X-Error-Code" not in remote.http_headers(error)
            return remote.http_status(error) == 403 and self._is_web and is_unexplained

        def is_busy(error: Exception) -> bool:
            status = remote.http_status(error)
            if status == 403 and remote.asked_pause(error) is not None:
                return True
            is_open_to_us = self._has_served or self.name in _THROTTLES_WITH_403
            return status in (429, 503) or (may_throttle(error) and is_open_to_us)

        def patience(error: Exception) -> float | None:
            if is_busy(error) or (remote.may_pass(error) and self._has_served and self._is_distant):
                return limits.host_patience_seconds
            if remote.may_pass(error):
                return min(limits.patience_seconds, limits.host_patience_seconds)
            return 0 if may_throttle(error) else None

        def on_pause(error: Exception, seconds: float) -> None:
            status = remote.http_status(error)
            cause = f"HTTP status {status}" if status else type(error).__name__
            self._warn(f"{self.name} {'asks for a pause' if is_busy(error) else 'fails'} ({cause})", seconds)
            if is_busy(error):
                self._hold_others(time.time() + seconds)

        result = remote.retry(action, patience, limits.host_pause_seconds, on_pause)
        self._has_served = True
        return result

    @contextmanager
    def connection(self) -> Iterator[None]:
        """Wait for a free connection, and for the end of any pause that the host has asked for."""
        with ExitStack() as held:
            while not self._queue.acquire(timeout=0.2):
                _sleep(0)
            held.callback(self._queue.release)
            with suppress(OSError):  # without a temporary folder, each process keeps the limit by itself
                while not any(self._take(number, held) for number in range(self._connections)):
                    _sleep(_POLL_SECONDS)
                while (left := self._shared("pause").stat().st_mtime - time.time()) > 0:
                    self._warn(f"{self.name} has asked for a pause", left)
                    _sleep(left)
            yield

    def _shared(self, name: str) -> Path:
        folder = Path(tempfile.gettempdir(), f"rsv-hosts-{os.getuid() if hasattr(os, 'getuid') else ''}")
        folder.mkdir(0o700, exist_ok=True)
        return folder / f"{self._key}.{name}"

    def _take(self, number: int, held: ExitStack) -> bool:
        try:
            held.enter_context(FileLock(self._shared(str(number)), blocking=False, thread_local=False))
        except Timeout:
            return False
        return True

    def _hold_others(self, until: float) -> None:
        with suppress(OSError):
            mark = self._shared("pause")
            if not mark.exists():
                mark.touch()
            os.utime(mark, (until, max(until, mark.stat().st_mtime)))

    def _warn(self, message: str, pause: float) -> None:
        """Warn once for each wait, however many tasks share it, and at most every few seconds."""
        now = time.monotonic()
        if now + pause > self._warned_until:
            self._warned_until = now + pause + _WARN_EVERY_SECONDS
            warn_from_task(f"{message}: waiting {max(pause, 1):,.0f} s, then trying again")


_host = functools.cache(Host)


def host_of(url: str, access: Access) -> Host:
    """Of a chain such as zip://a.txt::https://host/a.zip, the last URL counts."""
    scheme, _, rest = remote.chain(remote.split_query(url)[0])[-1].partition("://")
    with _finding:
        return _host(
            scheme, "the Hugging Face Hub" if scheme == "hf" else rest.partition("/")[0].lower(), access
        )


def _sleep(seconds: float) -> None:
    if not remote.wait(seconds):
        raise CancelledError


class Reply(NamedTuple):
    """A host's answer to a request for some of a file's bytes, whatever its protocol."""

    read: Callable[[], bytes]  # the next bytes, or none at the end
    start: int  # 0 if the host sends the whole file instead of the range
    stop: int | None
    size: int | None  # of the whole file
    version: str | None  # an ETag, or else the time of the last change
    ranges: bool  # whether the host serves ranges


class Changed(Exception):
    """The file is no longer the version whose other parts have been read."""


def _login(url: SplitResult) -> str | None:
    return f"{unquote(url.username)}:{unquote(url.password or '')}" if url.username else None


def _netrc_login(url: SplitResult) -> str | None:
    """Only an entry that names the host counts, since `default` would go to every server."""
    with suppress(OSError, UnicodeError, netrc.NetrcParseError):
        for name, (user, _, password) in netrc.netrc(os.environ.get("NETRC")).hosts.items():
            if name.lower() == url.hostname and name != "default":
                return f"{user}:{password}"
    return None


def _basic(header: str, login: str | None) -> dict[str, str]:
    return {header: f"Basic {base64.b64encode(login.encode()).decode()}"} if login else {}


def _port(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _keeps_login(first: SplitResult, url: SplitResult) -> bool:
    """Whether a redirect stays on the same server, or moves from HTTP to HTTPS on the same host."""
    is_same = (first.scheme, _port(first)) == (url.scheme, _port(url))
    return first.hostname == url.hostname and (is_same or (first.scheme, url.scheme) == ("http", "https"))


@contextmanager
def _exchange(
    method: str, url: SplitResult, headers: dict[str, str], cookies: CookieJar, timeout: float
) -> Iterator[Any]:
    """One request on its own connection. urllib3's pools would respell signed URLs, and hold connections."""
    site = url.netloc.rpartition("@")[2].encode("idna").decode()
    target = quote((url.path or "/") + f"?{url.query}" * bool(url.query), safe=string.punctuation)
    request = Request(f"{url.scheme}://{site}{target}", headers=headers)
    cookies.add_cookie_header(request)
    headers = {name.title(): value for name, value in request.header_items()}
    proxy = None if proxy_bypass(site) else getproxies().get(url.scheme)
    peer = urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else url
    to_proxy = _basic("Proxy-Authorization", _login(peer))
    connection: HTTPConnection
    if url.scheme == "https":
        connection = HTTPSConnection(peer.hostname or "", _port(peer), timeout=timeout, ssl_context=_tls())
        if proxy:
            connection.proxy = urllib3.util.parse_url(peer.geturl())
            connection.set_tunnel((url.hostname or "").encode("idna").decode(), _port(url), to_proxy)
    else:
        connection = HTTPConnection(peer.hostname or "", _port(peer), timeout=timeout)
        if proxy:
            target, headers = request.full_url, headers | to_proxy
    with closing(connection):
        connection.request(method, target, headers=headers, preload_content=False, decode_content=False)
        response: Any = connection.getresponse()
        with closing(response):
            cookies.extract_cookies(response, request)
            yield response


@contextmanager
def _request(host: Host, method: str, address: str, headers: Mapping[str, str]) -> Iterator[Any]:
    """The response that holds the file, after any redirects."""
    first, cookies, timeout = urlsplit(address), CookieJar(), host.access.limits.host_silence_seconds
    sent = {
        "User-Agent": user_agent(host.access.contact),
        "Accept": "*/*",
        "Accept-Encoding": "identity",
        "Connection": "close",
        **_basic("Authorization", _login(first) or _netrc_login(first)),
        **headers,
    }
    without_login = {name: value for name, value in sent.items() if name != "Authorization"}
    with host.connection():
        for _ in range(_REDIRECTS + 1):
            url = urlsplit(address)
            allowed = sent if _keeps_login(first, url) else without_login
            with _exchange(method, url, allowed, cookies, timeout) as response:
                if response.status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                    yield response
                    return
            location = response.get_redirect_location() or ""
            address = urljoin(address, quote(location, string.punctuation, "latin-1"))
            if not (location and is_web(address)):
                break
    raise StatusError(response)


def _length(headers: Any) -> int | None:
    length = headers.get("Content-Length", "").strip()
    return int(length) if length.isdecimal() and "Transfer-Encoding" not in headers else None


def _version(headers: Any) -> str | None:
    version: str | None = headers.get("ETag") or headers.get("Last-Modified")
    return version


def describing(host: Host, url: str) -> Callable[[], dict[str, Any]]:
    """A repeatable request for a file's size and versions, under the names that fsspec uses."""
    method = "HEAD"

    def describe() -> dict[str, Any]:
        nonlocal method
        try:
            with _request(host, method, url, {}) as response:
                headers = response.headers
            if method == "GET" or _length(headers):
                versions = {name: headers.get(name) for name in _VERSION_HEADERS}
                return {"size": _length(headers), "version": _version(headers), **versions}
        except StatusError as error:
            if method == "GET" or error.status not in _REFUSALS_OF_HEAD or "Retry-After" in error.headers:
                raise
        method = "GET"
        return describe()

    return describe


@contextmanager
def fetch(
    host: Host, url: str, start: int, stop: int | None, version: str | None, headers: Mapping[str, str] = {}
) -> Iterator[Reply]:
    """From 0 to None asks for the whole file without a range, which is what Common Crawl wants."""
    if start or stop is not None:
        headers = {**headers, "Range": f"bytes={start}-{'' if stop is None else stop - 1}"}
        if version and not version.startswith("W/"):  # a weak ETag cannot be a condition, only be compared
            headers["If-Range"] = version
    try:
        with _request(host, "GET", url, headers) as response:
            yield _reply(response, start, "Range" in headers)
    except StatusError as error:
        if error.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            raise Changed from None
        raise


def _reply(response: Any, wanted: int, ranged: bool) -> Reply:
    headers, read = response.headers, functools.partial(response.read, _PIECE)
    if response.status != HTTPStatus.PARTIAL_CONTENT:
        size = _length(headers)
        return Reply(
            read, 0, size, size, _version(headers), headers.get("Accept-Ranges") == "bytes" and not ranged
        )
    span = re.fullmatch(r"bytes (\d+)-(\d+)/(?:(\d+)|\*)", headers.get("Content-Range", "").strip())
    if not span or not int(span[1]) <= wanted <= int(span[2]):
        raise ValueError("the server sent another range than was asked for")
    return Reply(
        read, int(span[1]), int(span[2]) + 1, int(span[3]) if span[3] else None, _version(headers), True
    )


@contextmanager
def fetch_object(url: str, start: int, stop: int | None, version: str | None) -> Iterator[Reply]:
    """One GET from S3. A file of s3fs would first send a HEAD, and take whatever version that finds."""
    from fsspec.asyn import sync

    system, path = remote.filesystem(url)
    bucket, key, version_id = system.split_path(path)
    request = {"Bucket": bucket, "Key": key, "IfMatch": version, "VersionId": version_id, **system.req_kw}
    if start or stop is not None:
        request["Range"] = f"bytes={start}-{'' if stop is None else stop - 1}"
    try:
        answer = system.call_s3("get_object", **{name: value for name, value in request.items() if value})
    except OSError as error:
        if remote.http_status(error) == HTTPStatus.PRECONDITION_FAILED:
            raise Changed from None
        raise
    body, stop = answer["Body"], start + answer["ContentLength"]
    size = int(answer["ContentRange"].rpartition("/")[2]) if "Range" in request else stop
    try:
        yield Reply(
            lambda: sync(system.loop, body.read, _S3_PIECE), start, stop, size, answer.get("ETag"), True
        )
    finally:
        system.loop.call_soon_threadsafe(body.close)


@contextmanager
def fetch_file(url: str, start: int, stop: int | None, size: int | None) -> Iterator[Reply]:
    """From any other file system of fsspec."""
    system, path = remote.filesystem(url)
    with _reconnecting(system):
        size = system.size(path) if size is None else size
        file: Any = system.open(path, "rb", cache_type="none")  # the default reads 50 MB ahead
    with file:
        if ranges := size is not None and file.seekable():
            file.seek(start)
        at, stop = (start, min(stop or size, size)) if ranges else (0, size)

        def read() -> bytes:
            nonlocal at
            data = bytes(file.read(_FILE_PIECE if stop is None else min(_FILE_PIECE, stop - at)))
            at += len(data)
            return data

        yield Reply(read, at, stop, size, None, ranges)


@contextmanager
def _reconnecting(system: Any) -> Iterator[None]:
    """fsspec keeps a file system even when its one connection is dead, so the next try needs a new one."""
    try:
        yield
    except Exception:
        system.clear_instance_cache()
        raise
