"""Which of the given text is new to a run. Only that is kept, and only what may be new is read."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from rsv_stream.corpus.inputs import Inputs, listing
from rsv_stream.corpus.sources import Source
from rsv_stream.errors import RsvError
from rsv_stream.runtime.job import Job
from rsv_stream.settings import Settings
from rsv_stream.stages.read.bundling import bundle
from rsv_stream.stages.read.joining import is_joined, join_texts
from rsv_stream.stages.read.stage import read_bundles, read_inputs
from rsv_stream.store.corpus import StoredSource, StoredText

_SAME_TOKENS = ("on_error", "shard_size")  # the input options that do not change what a file gives


@dataclass(frozen=True)
class Additions:
    kept: list[StoredText]  # of the held texts
    texts: list[StoredText]
    repeated: list[str]  # the sources that were left out, since their text counts already
    replaces: bool = False  # some held tokens are not kept

    @property
    def sources(self) -> list[StoredSource]:
        return _sources(self.texts)


def read_additions(job: Job, inputs: Inputs, held: list[StoredText]) -> Additions:
    """A source is known by its name and stamp without being read, or else by the digest of its tokens.

    Which texts stay is settled before anything is left out as a repeat, since a pipe can be read only once.
    """
    known = _known(job.settings, inputs.sources, held)
    texts = _read(job, inputs, [source for source in inputs.sources if source.name not in known])
    kept = _without_outdated(job, held, _sources(texts), inputs)
    if replaces := kept != held:  # files that were stored with a changed one are new again
        before, known = known, _known(job.settings, inputs.sources, kept)
        again = before.keys() - known.keys()
        texts += _read(job, inputs, [source for source in inputs.sources if source.name in again])
    texts, copies = _without_copies(job, texts, kept, inputs)
    return Additions(_without_superseded(kept, texts), texts, [*known.values(), *copies], replaces)


def _read(job: Job, inputs: Inputs, sources: list[Source]) -> list[StoredText]:
    return read_inputs(job, dataclasses.replace(inputs, sources=sources), []) if sources else []


def _known(settings: Settings, given: Sequence[Source], held: Sequence[StoredText]) -> dict[str, str]:
    """The names of the files that need no reading, and how to list each.

    Other input options may get text out of a file that gave none, or more out of one that had faults.
    """
    options = {name: value for name, value in settings.group("input").items() if name not in _SAME_TOKENS}
    notes: dict[tuple[str, str | None], str] = {}
    for text in held:
        alike = options.items() <= text.settings.items()
        for source in (source for source in text.sources if source.stamp):
            key = source.name, source.stamp
            if source.tokens and (alike or not text.skipped):
                notes[key] = ""
            elif source.tokens and not settings.overwrite:
                notes[key] = " (--overwrite reads it again with these input options)"
            elif alike:
                notes.setdefault(key, " (it gave no text with these input options)")
    return {each.name: each.name + notes[key] for each in given if (key := (each.name, each.stamp)) in notes}


def _without_outdated(
    job: Job, held: list[StoredText], read: Sequence[StoredSource], inputs: Inputs
) -> list[StoredText]:
    """The held texts, less those of files that have changed since. Only --overwrite may drop any."""
    counted = {source.digest for source in _sources(held) if source.tokens}
    names = {source.name for source in read if source.stamp and source.digest not in counted}
    changed = {source.name for source in _sources(held) if source.name in names and source.tokens}
    if changed and not job.settings.overwrite:
        raise RsvError(
            f"{job.run.name} holds an earlier version of {listing(sorted(changed))}. "
            "--overwrite replaces it; to count both versions, give the new one under another name"
        )
    outdated = {text.part for text in held if not changed.isdisjoint(source.name for source in text.sources)}
    given = {source.name for source in inputs.sources}
    dropped = _sources([text for text in held if text.part in outdated and not is_joined(text)])
    if lost := [source.name for source in dropped if source.tokens and source.name not in given]:
        raise RsvError(
            f"the earlier version of {listing(sorted(changed))} is stored together with {listing(lost)}: "
            "give those files too, so that they can be read again"
        )
    return [
        join_texts(job.run, [text], changed) if text.part in outdated else text
        for text in held
        if text.part not in outdated or is_joined(text)
    ]


def _without_copies(
    job: Job, read: Sequence[StoredText], kept: Sequence[StoredText], inputs: Inputs
) -> tuple[list[StoredText], list[str]]:
    """The texts less the sources whose tokens count already, and the names of those."""
    given = {source.name: source for source in inputs.sources}
    counted = {source.digest: source.name for source in _sources(kept)}
    texts, copies = list[StoredText](), list[str]()
    for text in read:
        new: list[Source] = []
        for source in text.sources:
            if source.tokens and (original := counted.get(source.digest)):
                copies.append(source.name + f" (as {original})" * (original != source.name))
            else:
                counted[source.digest] = source.name
                new.append(given[source.name])
        if len(new) == len(text.sources):
            texts.append(text)
            continue
        job.run.remove(text.part)
        if new:  # small files share their segments, so the new ones among them are read again
            texts += read_bundles(job, [bundle(new, job.settings)])
    return texts, copies


def _without_superseded(kept: Sequence[StoredText], new: Sequence[StoredText]) -> list[StoredText]:
    """Once a file that was passed over whole has been read, it is no longer reported as skipped."""
    read = {source.name for source in _sources(new) if source.tokens}
    return [text for text in kept if any(each.tokens or each.name not in read for each in text.sources)]


def _sources(texts: Sequence[StoredText]) -> list[StoredSource]:
    return [source for text in texts for source in text.sources]
