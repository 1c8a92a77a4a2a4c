"""Damage is mended by marking what held it as unfinished, and going through the stages again."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from rsv_stream.corpus.sources import find_sources
from rsv_stream.errors import RsvError
from rsv_stream.stages import memory
from rsv_stream.stages.encode import encode_bundles
from rsv_stream.stages.inputs import bundle, listing
from rsv_stream.stages.job import Job, warn
from rsv_stream.stages.tasks import Step
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Run

Result = TypeVar("Result")

_CHUNKS_AT_ONCE = 8


def mending(job: Job, corpus: StoredCorpus, work: Callable[[], Result]) -> Result:
    """Do the work, again after each damaged part has been cleared away."""
    met: set[str] = set()
    while True:
        try:
            return work()
        except DamageError as damage:
            if damage.key in met:
                raise
            met.add(damage.key)
            _clear(job, corpus, damage)


def verify(job: Job, corpus: StoredCorpus, parts: list[str]) -> None:
    """Read every chunk of these parts, and clear away what is damaged."""
    run = job.run
    groups = [part for part in parts if run.record(part) is not None]
    keys = [
        f"{part}/{child}" for part in groups for child in run.folder.children(part) if child != "zarr.json"
    ]
    for damage in job.tasks.map(partial(_damage_in, run), keys, Step("verify", memory.tallying())):
        if damage:
            _clear(job, corpus, damage)


def _damage_in(run: Run, key: str) -> DamageError | None:
    try:
        for path in run.arrays_below(key):
            array = run.array(path)
            for start in range(0, array.shape[0], rows := array.chunk_rows * _CHUNKS_AT_ONCE):
                array.read(start, start + rows)
    except DamageError as damage:
        return damage
    return None


def _clear(job: Job, corpus: StoredCorpus, damage: DamageError) -> None:
    part, task = [*damage.key.split("/"), ""][:2]
    if part.startswith("text-"):
        _read_again(job, corpus, damage, part, task)
        return
    warn(f"{damage.run}/{damage.key} {damage.fault}; computing it again")
    job.run.unfinish(part)
    job.run.remove(f"{part}/{task}")


def _read_again(job: Job, corpus: StoredCorpus, damage: DamageError, part: str, task: str) -> None:
    text = next(text for text in corpus.texts if text.part == part)
    names = [source.name for source in text.sources]
    # The user names a tokeniser or reader of their own on each run: a run never imports one by itself.
    own = {"tokenizer": job.named_tokenizer, "format": text.settings["format"]}
    if ":" in own["format"]:
        own["format"] = job.settings.format
    settings = dataclasses.replace(job.settings, **{**text.settings, **own})
    try:
        wanted = bundle(find_sources(names, settings)[0], settings)
    except RsvError:
        wanted = None
    if wanted is None or wanted.part != part:
        raise RsvError(
            f"{damage.run}/{damage.key} {damage.fault}. It held text of {listing(names)}, which cannot be "
            "read again as it was: restore the run from a copy, or train it with its corpus"
        )
    warn(f"{damage.run}/{damage.key} {damage.fault}; reading that text again")
    job.run.remove(f"{part}/{task}")
    encode_bundles(dataclasses.replace(job, settings=settings), [wanted])
