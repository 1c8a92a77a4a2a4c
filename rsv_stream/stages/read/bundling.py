"""Groups the files of a corpus into stored texts, and names those."""

import os
import uuid
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rsv_stream.corpus.inputs import Inputs
from rsv_stream.corpus.sources import Source
from rsv_stream.method.contexts import SYNTACTIC_KINDS
from rsv_stream.settings import Settings
from rsv_stream.settings.recorded import fingerprinted
from rsv_stream.store.run import part_name

_FEW_FILES = 64
_LEAST_FILE_WEIGHT = 16_000  # opening a file costs about as much as reading this many bytes


@dataclass(frozen=True)
class Bundle:
    """The sources of one stored text."""

    part: str
    sources: list[Source]
    items: Any = None  # text from Python, as in `Inputs`


def bundles(sources: Sequence[Source], settings: Settings, items: Any = None) -> list[Bundle]:
    """A source each, but where small files abound they share, so that stored objects stay few and large."""
    if items is not None:
        return [replace(bundle(list(sources), settings), items=items)]
    small = [
        source
        for source in sources
        if source.stamp and source.size is not None and source.size < settings.shard_size / 8
    ]
    shared = set(small if len(small) > _FEW_FILES else ())
    groups = [[source] for source in sources if source not in shared]
    groups += _grouped([source for source in small if source in shared], settings.shard_size / 2)
    return [bundle(group, settings) for group in groups]


def bundle(sources: list[Source], settings: Settings) -> Bundle:
    identities = [(source.name, source.stamp or uuid.uuid4().hex) for source in sources]
    # Shards that were read without fault are the same under either --on-error, but only tree contexts
    # take a sentence without a tree for a fault.
    reading = settings.group("input", "tokens") | {"on_error": skips_trees(settings)}
    return Bundle(part_name("text", identities, fingerprinted(reading)), sources)


def bundles_in_order(inputs: Inputs, settings: Settings) -> list[Bundle]:
    """For a job that keeps no text: small files share a task only where they follow one another."""
    groups: list[list[Source]] = []
    total, most = 0, max(settings.shard_size // 4, 1)
    for source in inputs.sources:
        size = most if source.once or source.size is None else max(source.size, _LEAST_FILE_WEIGHT)
        if not groups or total + size > most:
            groups.append([])
            total = 0
        groups[-1].append(source)
        total += size
    return [Bundle(f"task-{number:06}", group, inputs.items) for number, group in enumerate(groups)]


def skips_trees(settings: Settings) -> bool:
    return settings.on_error == "skip" and settings.context in SYNTACTIC_KINDS


def _grouped(sources: Sequence[Source], typical: float) -> Iterator[list[Source]]:
    """Names decide where most groups end, so that one changed file leaves the other groups as they were."""
    group: list[Source] = []
    total = 0
    for source in sources:
        weight = max(source.size or 0, _LEAST_FILE_WEIGHT)
        group.append(source)
        total += weight
        if total >= 2 * typical or zlib.crc32(os.fsencode(source.name)) < 2**32 * weight / typical:
            yield group
            group, total = [], 0
    if group:
        yield group
