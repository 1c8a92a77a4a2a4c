"""HTTP and HTTPS. Each request has its own connection, so no idle one counts against a host's limit."""

import base64
import functools
import netrc
import os
import re
import ssl
import string
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.cookiejar import CookieJar
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit
from urllib.request import Request, getproxies, proxy_bypass

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from rsv_stream.corpus.hosts.host import Host
from rsv_stream.corpus.hosts.reply import Changed, Reply
from rsv_stream.remote import StatusError, is_web, user_agent

_PIECE = 1 << 16  # what a broken connection can lose
_REDIRECTS = 10
_VERSION_HEADERS = ("ETag", "Content-MD5", "Digest", "Last-Modified")
_REFUSALS_OF_HEAD = (400, 403, 405, 501)  # a signed URL is good for GET alone

_tls = functools.cache(ssl.create_default_context)  # loading the authorities takes longer than a request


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
    """One request on a bare connection, since urllib3's pools would respell a signed address."""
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
