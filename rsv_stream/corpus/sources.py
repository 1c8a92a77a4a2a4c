"""From what the user named to a list of files. Nothing is opened here."""

import glob
import os
import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rsv_stream.corpus import urls
from rsv_stream.corpus.formats import check_format
from rsv_stream.errors import RsvError
from rsv_stream.remote import is_url, redact
from rsv_stream.settings import Settings

STANDARD_INPUT = "-"

_COMPANION = re.compile(
    r"""(0?0?readme([-_.].*)?
      | (licen[cs]e|copying|copyright|notice|changelog|citation)([-_.](txt|md|rst|html?|cff|mit|apache))*
      | (.*[-_.])?((md5|sha\d+)sums?|checksums?)(\.txt|\.json)?
      | .*\.(dtd|md5|sha\d+|crc|asc|sig)
      | .*-multistream-index\d*\.txt.*
      | (wet|warc|wat)\.paths
      | _success | _metadata | _common_metadata | dataset_infos?\.json | dumpstatus\.json
      | __macosx | thumbs\.db | desktop\.ini
    )(\.(gz|bz2|xz|zst))?""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Source:
    """One file of a corpus."""

    name: str  # an absolute path, or a URL without its credentials
    url: str = field(repr=False)  # what is opened
    size: int | None = None
    stamp: str | None = None  # changes whenever the file may have
    once: bool = False  # a pipe: only the calling process can read it, and just once


def find_sources(
    corpus: Sequence[str | os.PathLike[str]], settings: Settings
) -> tuple[list[Source], list[str]]:
    """The files named, each once and in a stable order, and the names of hidden files and companions."""
    check_format(settings.format)
    sources: dict[str, Source] = {}
    skipped: list[str] = []
    for given in corpus:
        entry = os.fspath(given).removeprefix("file://")
        found = _remote(entry, skipped) if is_url(entry) else _local(entry, skipped)
        if not found:
            raise RsvError(
                f"{redact(entry)} holds no files to read (hidden files and companions do not count)"
            )
        for source in found:
            identity = source.url if is_url(source.url) else os.path.realpath(source.url)
            sources.setdefault(identity, source)
    read: Counter[str] = Counter()
    distinct = []
    for source in sources.values():
        read[source.name] += 1  # URLs that differ only in their queries would share a name
        count = read[source.name]
        distinct.append(source if count == 1 else replace(source, name=f"{source.name} ({count})"))
    return distinct, [name for name in dict.fromkeys(skipped) if name not in read]


def _is_aside(name: str) -> bool:
    return name.startswith(".") or _COMPANION.fullmatch(name) is not None


def _is_zarr_store(path: Path) -> bool:
    """Such as a run that was written beside its text."""
    return (path / "zarr.json").is_file()


def _local(entry: str, skipped: list[str]) -> list[Source]:
    if entry == STANDARD_INPUT:
        return [Source("standard input", STANDARD_INPUT, once=True)]
    if not entry:
        raise RsvError("the name of a corpus is empty: give a file, a folder, a glob or a URL")
    path = entry if os.path.lexists(entry) else os.path.expanduser(entry)  # noqa: PTH111 (never raises)
    try:
        if os.path.lexists(path):
            return list(_walk(_absolute(path), skipped, set()))
        matches = [_absolute(match) for match in sorted(glob.glob(path, recursive=True))]  # noqa: PTH207
        if not matches:
            cause = "matches no file" if glob.has_magic(path) else "does not exist"
            raise RsvError(f"{entry} {cause}: check the path")
        return list(_walk_all(matches, skipped, set()))
    except OSError as error:
        raise RsvError(f"cannot read {error.filename or entry}: {error.strerror}") from None


def _absolute(path: str) -> Path:
    """Links keep their names, except before `..`, where only the disk knows what is meant."""
    given = Path(path)
    return given.resolve() if ".." in given.parts else given.absolute()


def _walk(path: Path, skipped: list[str], visited: set[Path]) -> Iterator[Source]:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        if (real := path.resolve()) not in visited:  # links may form a loop
            visited.add(real)
            yield from _walk_all(sorted(path.iterdir()), skipped, visited)
    elif stat.S_ISREG(status.st_mode) and not re.match(r"/dev/(fd/|stdin$)|/proc/self/", str(path)):
        stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
        yield Source(str(path), str(path), status.st_size, stamp)
    else:
        yield Source(str(path), str(path), once=True)


def _walk_all(paths: list[Path], skipped: list[str], visited: set[Path]) -> Iterator[Source]:
    for path in paths:
        # A pipe that merely lies in a folder would be waited on for ever.
        if _is_aside(path.name) or path.is_fifo() or path.is_socket() or _is_zarr_store(path):
            skipped.append(str(path))
        else:
            yield from _walk(path, skipped, visited)


def _remote(url: str, skipped: list[str]) -> list[Source]:
    sources = []
    for file in urls.list_files(url):
        if any(map(_is_aside, file.below)):
            skipped.append(redact(file.url))
        else:
            sources.append(Source(redact(file.url), file.url, file.size, file.stamp))
    return sources
