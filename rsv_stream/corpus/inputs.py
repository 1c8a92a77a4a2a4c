"""From whatever a caller passes as a corpus (paths, a list of files, or text from Python) to its sources."""

import os
import re
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from rsv_stream.corpus.formats import check_format
from rsv_stream.corpus.in_memory import is_table
from rsv_stream.corpus.metadata import NONE, without_tables
from rsv_stream.errors import RsvError
from rsv_stream.io.download import Stored
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.file import CorpusFile
from rsv_stream.io.remote import PUBLIC_SCHEMES, chain, is_url, is_web, local_path, redact, split_query
from rsv_stream.io.sources import Source, find_sources
from rsv_stream.messages import inform, listing
from rsv_stream.settings import Settings

_CHECKSUM = re.compile(r"^[0-9a-f]{32,128} [ *]")  # as md5sum and sha256sum write it before a name
_LONGEST_LINE = 8192
_MOST_LINES = 2_000_000
_WRAPPERS = ("zip", "tar", "simplecache", "filecache", "blockcache")

_LONGEST_PATH = 4096
_UNSPACED = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff]")
_FILE_ENDING = re.compile(r"(\.[A-Za-z]\w*|\*)$")


class Paths(list[str]):
    """Names of files, as a command line gives them. They are never taken for text."""


@dataclass(frozen=True)
class Inputs:
    sources: list[Source]
    items: Any = None  # text from Python, an iterable or a Dask bag; then the one source is just a name

    @classmethod
    def of_items(cls, items: Any) -> "Inputs":
        return cls([Source("text from Python", "", once=True)], items)


def names_corpus(corpus: Any, settings: Settings) -> bool:
    """Whether the user named a corpus. If not, the job is about the text that its run holds."""
    return corpus is not None or bool(settings.files_from or settings.base_url)


def gather(corpus: Any, settings: Settings, run: str | os.PathLike[str] | None = None) -> Inputs:
    """The corpus as sources. The files of `run` are left out, even if it lies in a folder of the corpus."""
    if isinstance(corpus, str | os.PathLike):
        corpus = [corpus]
    if not names_corpus(corpus, settings):
        raise RsvError("name a corpus, or a list of its files with --files-from")
    if listed := listed_files(settings):
        if corpus is not None and not _is_paths(corpus):
            raise RsvError("files_from goes with paths or with None as the corpus, not with text from Python")
        corpus = Paths([*(corpus or ()), *listed])
    if _is_paths(corpus):
        return Inputs(_files(corpus, settings, run))
    if isinstance(corpus, bytes) or not (isinstance(corpus, Iterable) or is_table(corpus)):
        raise RsvError(
            "a corpus is a path, a list of paths, a table, a Dask bag, or an iterable of strings or tokens"
        )
    if settings.metadata not in (None, NONE):
        raise RsvError("metadata is a table about files: give text from Python its columns with fields=")
    return Inputs.of_items(corpus)


def names_files(entry: object) -> bool:
    """Whether an argument that may be text is the name of files instead.

    It is if it exists, or is one word in a script with blanks, or has a folder and ends in a suffix or `*`.
    """
    if not isinstance(entry, str):
        return isinstance(entry, os.PathLike)
    if "\n" in entry or len(entry) > _LONGEST_PATH:
        return False
    if os.path.lexists(entry):
        return True
    if not re.search(r"\s", entry):
        return not _UNSPACED.search(entry) or "/" in entry or bool(_FILE_ENDING.search(entry))
    first, slash, _ = entry.partition("/")
    has_folder = bool(slash) and (" " not in first or os.path.lexists(first))
    return has_folder and bool(_FILE_ENDING.search(entry) or (is_url(entry) and entry.endswith("/")))


def _is_paths(corpus: Any) -> bool:
    return isinstance(corpus, Paths) or (isinstance(corpus, list | tuple) and all(map(names_files, corpus)))


def _files(corpus: Sequence[Any], settings: Settings, run: str | os.PathLike[str] | None) -> list[Source]:
    if not corpus:
        raise RsvError("the corpus is an empty list: give paths or texts")
    check_format(settings.format)
    sources, passed_over = find_sources(corpus, settings)
    place = os.fspath(run or "")
    place = redact(place).rstrip("/") if is_url(place) else str(Path(place).absolute())
    if run and {place, f"{place}/zarr.json"} & {*passed_over, *(source.name for source in sources)}:
        sources = [source for source in sources if not source.name.startswith(place + "/")]
        passed_over = [name for name in passed_over if not f"{name}/".startswith(place + "/")]
        if not sources:
            raise RsvError(f"{place} is the run, not a corpus: leave the corpus out to use the text it holds")
    if lists := _own_lists(sources, settings):
        lists -= {str(Path(each).absolute()) for each in corpus}  # what is named as text is read
        sources, passed_over = (
            [each for each in sources if each.name not in lists],
            [*passed_over, *sorted(lists)],
        )
    if passed_over and not settings.quiet:
        inform(f"skipped as hidden or companion files: {listing(passed_over)}")
    sources = without_tables(sources, settings)
    if all(source.size == 0 for source in sources):
        raise no_text([source.name for source in sources])
    return sources


def _own_lists(sources: Sequence[Source], settings: Settings) -> set[str]:
    """The sources that a setting names, such as the list of `--vocabulary` in the corpus's folder."""
    named = (settings.vocabulary, settings.phrases, settings.start_from, settings.files_from)
    paths = {local_path(name).resolve() for name in named if isinstance(name, str)}
    endings = tuple(path.name for path in paths)
    return {
        each.name for each in sources if each.name.endswith(endings) and Path(each.name).resolve() in paths
    }


def no_text(names: Sequence[str]) -> RsvError:
    return RsvError(f"the corpus is empty: there is no text in {listing(names)}. Check the path and --format")


def listed_files(settings: Settings) -> list[str]:
    """The paths and URLs in `--files-from`, such as Common Crawl's `wet.paths.gz`, joined to `--base-url`."""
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
