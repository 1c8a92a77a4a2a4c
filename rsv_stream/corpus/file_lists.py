"""`--files-from`: a list of a corpus's files, such as Common Crawl's `wet.paths.gz`."""

import os
import re
from collections.abc import Generator
from contextlib import closing
from urllib.parse import urlsplit, urlunsplit

from rsv_stream.corpus.batches import ReadReport
from rsv_stream.corpus.file import CorpusFile
from rsv_stream.corpus.sources import find_sources
from rsv_stream.corpus.stored import Stored
from rsv_stream.errors import RsvError
from rsv_stream.remote import PUBLIC_SCHEMES, chain, is_url, is_web, local_path, split_query
from rsv_stream.settings import Settings

_CHECKSUM = re.compile(r"^[0-9a-f]{32,128} [ *]")  # as md5sum and sha256sum write it before a name
_LONGEST_LINE = 8192
_MOST_LINES = 2_000_000
_WRAPPERS = ("zip", "tar", "simplecache", "filecache", "blockcache")


def listed_files(settings: Settings) -> list[str]:
    """The paths and URLs in `settings.files_from`, joined to `settings.base_url`."""
    name, base = settings.files_from, settings.base_url
    if name is None:
        if base:
            raise RsvError("--base-url says where the paths in a list start from: give --files-from too")
        return []
    entries, shown = [], split_query(name)[0] if is_url(name) else name
    is_remote = _origin(name)[0] not in ("", "file", "local")
    with closing(_lines(name, shown, settings)) as lines:
        for number, line in enumerate(lines, 1):
            if not (entry := _CHECKSUM.sub("", line.strip())) or entry.startswith("#"):
                continue
            if entry[0] == entry[-1] == '"':  # as spreadsheets and Windows copy a path
                entry = entry[1:-1]
            if problem := _problem(entry, name if is_remote else None, base):
                raise RsvError(f"{shown}, line {number}: {problem}")
            entries.append(entry if is_url(entry) or not base else _joined(base, entry))
    if not entries:
        raise RsvError(f"{shown} lists no files: --files-from takes a path or URL on each line")
    return entries


def _lines(name: str, shown: str, settings: Settings) -> Generator[str, None, None]:
    fetching = Settings(
        connections=settings.connections,
        contact=settings.contact,
        memory=settings.memory,
        limits=settings.limits,
    )
    sources, _ = find_sources([name], fetching)
    if len(sources) > 1 or local_path(name).is_dir():
        raise RsvError(f"--files-from takes one list, and {shown} is a folder or a glob")
    rest, count = b"", 0
    with closing(Stored(sources[0], whole=True)) as stored:
        for chunk in CorpusFile(stored, fetching, ReadReport()).text():
            *lines, rest = (rest + chunk).split(b"\n")
            if (count := count + len(lines)) > _MOST_LINES:
                raise RsvError(f"{shown} has more than the limit of {_MOST_LINES:,} lines for a list")
            yield from (line.decode("utf-8-sig", "surrogateescape") for line in lines)
            if len(rest) > _LONGEST_LINE:
                raise RsvError(
                    f"{shown}, line {count + 1}: this is no path or URL, "
                    f"as it is longer than the limit of {_LONGEST_LINE:,} bytes"
                )
    yield rest.decode("utf-8-sig", "surrogateescape")


def _problem(entry: str, remote_list: str | None, base: str | None) -> str | None:
    if len(entry) > _LONGEST_LINE or re.search(r"[\0-\x1f]|^<", entry) or entry in ("", "-"):
        return "this is no path or URL, and --files-from takes one on each line"
    if remote_list:
        return _out_of_reach(entry, remote_list, base)
    if is_url(entry) or base or os.path.lexists(local_path(entry)) or re.search(r"[*?\[]", entry):
        return None
    return f"{entry} does not exist: if the paths start from a host or another folder, give it as --base-url"


def _out_of_reach(entry: str, remote_list: str, base: str | None) -> str | None:
    """A list from elsewhere may name public hosts, its own host, and what lies under --base-url."""
    if is_url(entry):
        wrappers, origin = [link.partition("://")[0] for link in chain(entry)[:-1]], _origin(entry)
        is_far = origin[0] in PUBLIC_SCHEMES or origin == _origin(remote_list)
        is_far |= bool(base and origin[1] and origin == _origin(base))
        if is_far and set(wrappers) <= set(_WRAPPERS):
            return None
        return f"a remote list cannot name {split_query(entry)[0]}, which may be on this machine"
    if not base:
        return f"{entry} is no URL: give the address that it starts from as --base-url"
    climbs = not is_web(base) and ".." in re.split(r"[/\\]", entry)
    if climbs or ("::" in entry and _origin(_joined(base, entry)) != _origin(base)):
        return f"a remote list cannot name {entry}, which leaves --base-url"
    return None


def _origin(location: str) -> tuple[str, str]:
    """The scheme and host at the end of a chain. A local path has neither."""
    found = re.match(r"(\w+)://([^/]*)", chain(split_query(location)[0])[-1]) if is_url(location) else None
    return (found[1], found[2]) if found else ("", "")


def _joined(base: str, path: str) -> str:
    path = path.removeprefix("./").lstrip("/")
    if not is_web(base):
        return f"{base.rstrip('/')}/{path}"
    parts = urlsplit(base)  # a token in the query is for every file
    return urlunsplit(parts._replace(path=f"{parts.path.rstrip('/')}/{path}"))
