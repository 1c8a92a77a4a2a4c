"""What all remote access shares: opening a file system, trying again, and keeping secrets out of messages."""

import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from rsv_stream.errors import RsvError, require
from rsv_stream.limits import Limits
from rsv_stream.version import VERSION

Result = TypeVar("Result")

# The schemes that name a place by themselves. Any other may wrap the URL after `::`, as zip:// does.
PUBLIC_SCHEMES = ("http", "https", "ftp", "hf", "s3", "s3a", "gs", "gcs", "az", "abfs", "abfss")
_PLACES = (*PUBLIC_SCHEMES, "sftp", "ssh", "memory", "file", "local")

_LEAST_TRIES = 3  # even if each takes longer to fail than the patience lasts
_PASSING_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_LONGEST_PAUSE = 6 * 3600  # a longer wait is the user's to decide on

# A login ends before the first slash, unless its password holds one, as S3 keys do. A port is no password.
# Before the `@` of abfs:// stands a container, and of zip:// part of a file's name.
_LOGIN = re.compile(
    r"(?<=://)(?<!abfs://)(?<!abfss://)(?<!zip://)(?<!tar://)"
    r"([^/?#\s]*|[^/\s@:\[]*:(?!:|\d+[/?#])\S*?)@"
)
_SESSION = re.compile(r";jsessionid=[\w.!~-]*", re.IGNORECASE)  # Java's servers put it into the path
# Outside the web, `?` may be part of a glob.
_QUERY = re.compile(r"""(https?://[^?\n]*|://[^\s?]*(?=\?[^\s=/]+=))\?\S*[^\s'":,;)]""")
_LASTING = (FileNotFoundError, FileExistsError, PermissionError, IsADirectoryError, NotADirectoryError)
_NETWORK_PACKAGES = ("aio", "azure", "botocore", "fsspec", "gcsfs", "http", "paramiko", "urllib3")
_MISCONFIGURED = re.compile("Credential|Validation|Profile|InvalidURL|Cert|Authentication")
_SHORTEST_TOKEN = 16  # a name of this length without a password is taken for a secret

# A context variable, so that it reaches the threads that move an array's chunks.
_unwanted: ContextVar[threading.Event] = ContextVar("unwanted")


class StatusError(OSError):
    """The server has answered with something else than the file."""

    def __init__(self, response: Any) -> None:
        super().__init__(f"HTTP status {response.status}")
        self.status, self.headers = response.status, response.headers


def is_url(location: str) -> bool:
    return re.match(r"([a-z][a-z0-9+]+::)*[a-z][a-z0-9+]+://", location) is not None


def is_s3(url: str) -> bool:
    return url.startswith(("s3://", "s3a://"))


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def chain(url: str) -> list[str]:
    """The parts of a URL such as zip://a.txt::s3://bucket/a.zip. In a key or a path, `::` is just text."""
    outer, chained, inner = url.partition("::")
    is_place = "://" in outer and outer.partition("://")[0] in _PLACES
    return [outer, *chain(inner)] if chained and not is_place else [url]


def local_path(location: str) -> Path:
    """With `~` expanded. As in a shell, `~name` stays if there is no such user, where pathlib would raise."""
    return Path(os.path.expanduser(location))  # noqa: PTH111


def redact(text: str) -> str:
    """The text without the user names, passwords and query strings of its URLs."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", _SESSION.sub("", text)))


def split_query(url: str) -> tuple[str, str]:
    """One URL without its login and query, and that query. Unlike in `redact`, either may hold blanks."""
    *outer, place = chain(_LOGIN.sub("", url.replace(" ", "\0")).replace("\0", " "))
    query = ""
    if is_web(place) or re.search(r"\?[^=/]+=", place):
        place, _, query = place.partition("?")
    return "::".join([*outer, _SESSION.sub("", place)]), query


def explained(error: BaseException, url: str) -> str:
    """What went wrong at a URL. A library may quote pieces of its secrets, so those are taken out too."""
    status = getattr(error, "status", None)
    detail = f"HTTP status {status}" if status else redact(str(error)) or type(error).__name__
    secrets = [split_query(url)[1]]
    for login in _LOGIN.findall(url):
        user, _, password = login.partition(":")
        is_key = len(user) >= _SHORTEST_TOKEN or (bool(password) and is_s3(url))
        secrets += [*re.split("[:/]", password), user * is_key]
    for secret in filter(None, secrets):
        detail = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "…", detail)
    return " ".join(detail.split())


def user_agent(contact: str | None = None) -> str:
    """Wikimedia refuses those of libraries."""
    return f"rsv-stream/{VERSION} ({contact or 'reads a corpus to train word vectors'})"


def filesystem(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, and the path in it. Listings are not cached: others write there."""
    import fsspec

    *outer, place = chain(url)
    scheme = place.partition("://")[0]
    options: dict[str, Any] = {}
    if scheme in ("sftp", "ssh"):
        options = _ssh_options(place)
    elif is_web(place):
        options = {
            "headers": {"User-Agent": user_agent()},
            "client_kwargs": {"raise_for_status": _only_files},
        }
    elif scheme == "hf":
        require("huggingface_hub", "remote")
    elif is_s3(place):
        require("s3fs", "remote")
        # Only `retry` tries again: the pauses of botocore and s3fs would add up, and cannot be cut short.
        configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
        options["config_kwargs"] = {"retries": {"total_max_attempts": 1}, **configured}
        options["max_concurrency"] = 1  # or s3fs asks for the size of each object before it reads it
        place, anonymous = re.subn("^(s3a?://)anonymous@", r"\1", place)
        options |= {"anon": True} if anonymous else {}
    if outer:
        options = {scheme: options} if options else {}
    else:
        place = re.sub(r"::(?![^/]*\])", ":\0:", place)  # fsspec would take it for a chain
    if outer or scheme not in ("sftp", "ssh"):  # which has no cache, and would pass this on to paramiko
        options["use_listings_cache"] = False
    try:
        system, path = fsspec.core.url_to_fs("::".join([*outer, place]), **options)
    except Exception as error:  # some file systems connect at once, and each has errors of its own
        raise RsvError(f"cannot open {split_query(url)[0]} ({explained(error, url)})") from None
    if is_s3(url):
        system.retries = 1
    return system, path.replace(":\0:", "::")


async def _only_files(response: Any) -> None:
    """fsspec fetches the end of a chain itself, and takes any status under 400 for the file."""
    if response.status < 400 and response.status not in (200, 206):
        raise StatusError(response)


def _ssh_options(url: str) -> dict[str, Any]:
    """Options under which a server must show the key that known_hosts has for it, before any login.

    A server that is not listed there gets no password. Logging in with a key gives nothing away.
    """
    paramiko, address = require("paramiko", "remote"), urlsplit(url)
    known = paramiko.HostKeys()
    for path in ("/etc/ssh/ssh_known_hosts", "~/.ssh/known_hosts"):
        with suppress(OSError):
            for line in local_path(path).read_text(errors="replace").splitlines():
                with suppress(Exception):  # `HostKeys.load` gives up at a line such as @cert-authority
                    entry = paramiko.hostkeys.HostKeyEntry.from_line(line.strip())
                    for name in entry.hostnames:
                        known.add(name, entry.key.get_name(), entry.key)
    try:
        host, port = address.hostname, address.port or 22
    except ValueError:
        raise RsvError(f"{split_query(url)[0]}: write / in a password as %2F, and a port in digits") from None
    keys = known.lookup(host if port == 22 else f"[{host}]:{port}") or {}

    class KnownHosts(paramiko.MissingHostKeyPolicy):  # type: ignore[name-defined, misc]
        def missing_host_key(self, client: Any, name: str, key: Any) -> None:
            if keys and keys.get(key.get_name()) != key:
                raise PermissionError(f"the key of {name} is not the one in known_hosts")
            if not keys and address.password:
                raise PermissionError(f"{name} is not in ~/.ssh/known_hosts: connect once with ssh")

    preferred = ["ssh-ed25519", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521))]  # to RSA
    unlisted = [kind for kind in preferred if keys and kind not in keys]
    return {"host_key_policy": KnownHosts, "disabled_algorithms": {"keys": unlisted}}


def from_network(error: BaseException) -> bool:
    return isinstance(error, OSError) or type(error).__module__.startswith(_NETWORK_PACKAGES)


def http_status(error: BaseException) -> int | None:
    """The server's answer, wherever its library keeps it."""
    response = getattr(error.__cause__, "response", None)  # s3fs wraps botocore's errors
    if isinstance(response, dict):
        slow = response.get("Error", {}).get("Code") == "RequestTimeout"  # which S3 sends as a 400
        return 408 if slow else response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    holders = error, getattr(error, "response", None)
    found = (getattr(each, name, None) for each in holders for name in ("status", "status_code", "code"))
    return next((status for status in found if isinstance(status, int)), None)


def http_headers(error: BaseException) -> Any:
    return getattr(error, "headers", None) or getattr(getattr(error, "response", None), "headers", None) or {}


def asked_pause(error: BaseException) -> float | None:
    """The seconds in `Retry-After`, or in the Hugging Face Hub's `RateLimit`."""
    from urllib3 import Retry, exceptions

    headers = http_headers(error)
    if after := headers.get("Retry-After"):
        with suppress(exceptions.InvalidHeader):
            is_fraction = re.fullmatch(r"[0-9]+\.[0-9]+", after)  # which the standard does not allow
            return float(after if is_fraction else Retry(retry_after_max=10**9).parse_retry_after(after))
    window = re.search(r"\br=0\s*;\s*t=([0-9]+)", headers.get("RateLimit") or "")
    return float(window[1]) + 1 if window else None  # it is rounded to seconds


def may_pass(error: Exception) -> bool:
    status = http_status(error)
    if status is not None and status not in (200, 206) and status not in _PASSING_STATUSES:
        return False
    lasting = isinstance(error, _LASTING) or _MISCONFIGURED.search(type(error).__name__)
    return from_network(error) and not lasting


@contextmanager
def retrying_until(unwanted: threading.Event) -> Iterator[None]:
    """Within this, `retry` gives up as soon as the event is set."""
    token = _unwanted.set(unwanted)
    try:
        yield
    finally:
        _unwanted.reset(token)


def wait(seconds: float) -> bool:
    """Sleep, unless the work is given up meanwhile. Returns whether it is still wanted."""
    return not _unwanted.get(threading.Event()).wait(seconds)


def retry(
    action: Callable[[], Result],
    patience: float | Callable[[Exception], float | None] = Limits.patience_seconds,
    first_pause: float = 0.1,
    on_pause: Callable[[Exception, float], None] = lambda error, seconds: None,
) -> Result:
    """Do a repeatable action, and try again for so many seconds while it fails in a way that may pass.

    This is the one policy for every host and store. Pauses double up to 64 times the first, unless the server
    names its own. `patience` may be a function of the error, which returns None for one that will not pass.
    """
    policy, first_failure = None, 0.0
    while True:
        try:
            return action()
        except Exception as error:
            from urllib3 import Retry

            if policy is None:
                first_failure = time.monotonic()
                policy = Retry(
                    None, backoff_factor=first_pause, backoff_max=64 * first_pause, backoff_jitter=first_pause
                )
            policy, asked = policy.increment("GET", error=error), asked_pause(error)
            seconds = patience(error) if callable(patience) else patience if may_pass(error) else None
            if seconds is None or (asked or 0) > _LONGEST_PAUSE:
                raise
            if time.monotonic() - first_failure >= seconds and len(policy.history) >= _LEAST_TRIES:
                raise
            pause = max(asked or policy.get_backoff_time(), first_pause)
            on_pause(error, pause)
            if not wait(pause):
                raise
            logging.getLogger("rsv_stream").debug("trying again after %s", type(error).__name__)
