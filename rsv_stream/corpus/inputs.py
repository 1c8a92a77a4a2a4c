"""What a caller may pass as a corpus."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsv_stream.corpus.file_lists import listed_files
from rsv_stream.corpus.in_memory import is_table
from rsv_stream.corpus.metadata import NONE, without_tables
from rsv_stream.corpus.naming import names_files
from rsv_stream.corpus.sources import Source, find_sources
from rsv_stream.errors import RsvError
from rsv_stream.messages import inform, listing
from rsv_stream.remote import is_url, redact
from rsv_stream.settings import Settings


class Paths(list[str]):
    """Names of files, as a command line gives them. They are never taken for text."""


@dataclass(frozen=True)
class Inputs:
    sources: list[Source]
    items: Any = None  # text from Python, an iterable or a Dask bag; its one source only names it

    @classmethod
    def of_items(cls, items: Any) -> "Inputs":
        return cls([Source("text from Python", "", once=True)], items)


def names_corpus(corpus: Any, settings: Settings) -> bool:
    """If not, the job is about the text that its run holds."""
    return corpus is not None or bool(settings.files_from or settings.base_url)


def gather(corpus: Any, settings: Settings, run: str | os.PathLike[str] | None = None) -> Inputs:
    """The files of `run` are no part of the corpus, even if it lies in a corpus folder."""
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


def _is_paths(corpus: Any) -> bool:
    return isinstance(corpus, Paths) or (isinstance(corpus, list | tuple) and all(map(names_files, corpus)))


def _files(corpus: Sequence[Any], settings: Settings, run: str | os.PathLike[str] | None) -> list[Source]:
    if not corpus:
        raise RsvError("the corpus is an empty list: give paths or texts")
    sources, passed_over = find_sources(corpus, settings)
    place = os.fspath(run or "")
    place = redact(place).rstrip("/") if is_url(place) else str(Path(place).absolute())
    if run and {place, f"{place}/zarr.json"} & {*passed_over, *(source.name for source in sources)}:
        sources = [source for source in sources if not source.name.startswith(place + "/")]
        passed_over = [name for name in passed_over if not f"{name}/".startswith(place + "/")]
        if not sources:
            raise RsvError(f"{place} is the run, not a corpus: leave the corpus out to use the text it holds")
    if passed_over and not settings.quiet:
        inform(f"skipped as hidden or companion files: {listing(passed_over)}")
    sources = without_tables(sources, settings)
    if all(source.size == 0 for source in sources):
        raise no_text([source.name for source in sources])
    return sources


def no_text(names: Sequence[str]) -> RsvError:
    return RsvError(f"the corpus is empty: there is no text in {listing(names)}. Check the path and --format")
