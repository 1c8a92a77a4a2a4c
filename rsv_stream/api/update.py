"""Adds text to a run. The old text is taken as it is stored, and everything after the reading is redone."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, Unpack

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY
from rsv_stream.corpus.inputs import Inputs, gather, names_corpus, no_text
from rsv_stream.errors import RsvError
from rsv_stream.io.sources import Source, under_former_names
from rsv_stream.messages import listing, warn
from rsv_stream.method.hashing import Digest, digest, joined
from rsv_stream.method.strings import Strings
from rsv_stream.model.model import Model
from rsv_stream.run import state
from rsv_stream.run.alignment import aligned_model, refuse_unalignable, unsound_target
from rsv_stream.run.inherited import inherited_settings
from rsv_stream.run.jobs import finish, open_job
from rsv_stream.run.repair import find_damage
from rsv_stream.run.state import refuse_to_drop
from rsv_stream.runtime import memory
from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.settings.keywords import PUBLIC_GROUPS, Keywords, lists_settings
from rsv_stream.sparse import Array
from rsv_stream.stages.count import refuse_unparsed
from rsv_stream.stages.read import bundle, read_bundles, read_inputs, with_metadata
from rsv_stream.stages.segments import is_joined, join_texts, with_small_joined
from rsv_stream.store.corpus import StoredCorpus, StoredSource, StoredText, read_documents
from rsv_stream.store.run import Run

# Which of the given text is new to a run, which repeats its text, and which continues it.

CHANGED = (
    "The new content does not continue the old. To count both, add it under another name with `rsv update`"
)

_LEAST_TOKENS = 200  # a file of another name may begin with a shorter text by chance
_SAME_TOKENS = ("on_error", "shard_size")  # the input options that do not change what a file gives


@dataclass(frozen=True)
class Additions:
    kept: list[StoredText]  # of the held texts
    texts: list[StoredText]
    repeated: list[str]  # the sources that were left out, since their text counts already
    replaces: bool = False  # some held texts are not kept

    @property
    def sources(self) -> list[StoredSource]:
        return _sources(self.texts)


def as_the_run_names_them(inputs: Inputs, held: StoredCorpus | None, changed_too: bool = False) -> Inputs:
    """Older releases gave URLs other names, under which their runs still know them."""
    former = {source.name: source.stamp for source in (held.sources if held else ()) if source.naming == 1}
    if not former:
        return inputs
    sources = under_former_names(inputs.sources, former, changed_too=changed_too)
    return dataclasses.replace(inputs, sources=sources)


def read_additions(job: Job, inputs: Inputs, held: list[StoredText]) -> Additions:
    """A source is known by its name and stamp without being read, or else by the digest of its tokens.

    Which texts stay is settled before anything is left out as a repeat, since a pipe can be read only once.
    """
    known = _known(job.settings, inputs.sources, held)
    texts = _read(job, inputs, [source for source in inputs.sources if source.name not in known])
    kept = _without_outdated(job, held, texts, inputs)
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
    job: Job, held: list[StoredText], read: Sequence[StoredText], inputs: Inputs
) -> list[StoredText]:
    """The held texts, less those of files that have grown or changed. Only --overwrite may lose any text."""
    old = [source for source in _sources(held) if source.tokens]
    counted, digests = {source.digest for source in old}, {source.digest for source in _sources(read)}
    named = {source.name for source in inputs.sources if not source.once}
    named &= {source.name for source in _sources(read) if source.digest not in counted}
    grown = continued_sources(job, old, read)
    gone = [
        each.name for each in old if each.name in named and each not in grown and each.digest not in digests
    ]
    refuse_to_drop(job, gone, CHANGED)
    given = {source.name for source in inputs.sources}
    changed = {source.name for source in old if source.name in named}
    for source, name in grown.items():
        if source.name in given - changed:
            warn(f"{name} begins with all of {source.name}, and both are named, so that text counts twice")
        else:
            changed.add(source.name)
            job.say(f"{name} continues the run's text of {source.name}, and takes its place")
    outdated = {text.part for text in held if not changed.isdisjoint(source.name for source in text.sources)}
    dropped = _sources([text for text in held if text.part in outdated and not is_joined(text)])
    stay = given | changed
    if lost := [source.name for source in dropped if source.tokens and source.name not in stay]:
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


def continued_sources(
    job: Job, held: Sequence[StoredSource], texts: Sequence[StoredText]
) -> dict[StoredSource, str]:
    """The held sources with whose tokens a longer source of these texts begins, and the name of that."""
    names = {source.name for source in _sources(texts)}
    wanted = {each.digest: each for each in held if each.name in names or each.tokens >= _LEAST_TOKENS}
    if not (wanted and texts):
        return {}
    task = partial(_beginnings, job.run, frozenset(wanted))
    found = job.tasks.map(task, texts, Step("comparing the text", memory.reading(job.settings.limits)))
    tokens = {source.name: source.tokens for source in _sources(texts)}
    pairs = [(wanted[known], name) for own in found for known, name in own]
    return {
        old: name
        for old, name in pairs
        if tokens[name] > old.tokens and (name == old.name or old.tokens >= _LEAST_TOKENS)
    }


def _beginnings(run: Run, digests: frozenset[str], text: StoredText) -> list[tuple[str, str]]:
    """Each of the digests that a source of the text begins with, and that source's name."""
    lengths = np.unique([int(known.rpartition("-")[2]) for known in digests])
    cuts, found = np.union1d(lengths - 1, lengths), []
    for name, stretches in groupby(_stretches(run, text), key=lambda stretch: stretch[0]):
        head, is_open = Digest(0, 0), False
        for _, tokens, hashes in stretches:
            hashes = hashes[1:] if len(tokens) and tokens[0] == BOUNDARY and not is_open else hashes
            first, last = np.searchsorted(cuts, [head.length, head.length + len(hashes)], "right")
            for piece in np.split(hashes, cuts[first:last] - head.length):
                head = joined([head, digest(np.arange(len(piece), dtype=np.uint32), piece)])
                for each in (head, joined([head, Digest(1, 1)])):  # the old text's last sentence may go on
                    if (known := f"{each.value:016x}-{each.length}") in digests:
                        found.append((known, name))
            is_open = tokens[-1] != BOUNDARY if len(tokens) else is_open
    return found


def _stretches(run: Run, text: StoredText) -> Iterator[tuple[str, Array, Array]]:
    """What each source has of each segment: its name, its ids, and their hashes as in its digest."""
    name = text.sources[0].name
    for segment in text.segments:
        tokens, types = (run.read(f"{segment.key}/{array}") for array in ("tokens", "types"))
        hashes = Strings.of(types).hashes
        hashes[BOUNDARY] = 1
        hashes, start = hashes[tokens], 0
        if run.need(segment.key)["names"]:  # a treebank, whose heads count too
            hashes += run.read(f"{segment.key}/heads").astype(np.uint64) + np.uint64(1 << 40)
        if len(text.sources) > 1:
            documents = read_documents(run, text, segment)
            for stop, following in zip(documents.starts.tolist(), documents.sources, strict=True):
                if following != name:
                    yield name, tokens[start:stop], hashes[start:stop]
                    name, start = following, stop
        yield name, tokens[start:], hashes[start:]


def _without_superseded(kept: Sequence[StoredText], new: Sequence[StoredText]) -> list[StoredText]:
    """Once a file that was passed over whole has been read, it is no longer reported as skipped."""
    read = {source.name for source in _sources(new) if source.tokens}
    return [text for text in kept if any(each.tokens or each.name not in read for each in text.sources)]


def _sources(texts: Sequence[StoredText]) -> list[StoredSource]:
    return [source for text in texts for source in text.sources]


@lists_settings(*PUBLIC_GROUPS)
def update(
    run: str | os.PathLike[str], corpus: Any = None, *, align: bool = False, **settings: Unpack[Keywords]
) -> Model:
    """Add text to a run, without reading the old text's files again.

    A setting that is left out stays as the run has it, but for `encoding` and `on_error`.

    Parameters
    ----------
    run : path or URL
        A run that still holds its text.
    corpus : path, list of paths, iterable, Dask bag or None
        The new text, in any form that `train` takes. None finishes an update that was interrupted.
    align : bool
        Rotate the new vectors onto the old ones, so that what was built on those keeps working.

    Returns
    -------
    Model
        The model that training on all of the run's text at once would give.

    Examples
    --------
    >>> import rsv_stream
    >>> model = rsv_stream.update("wiki.zarr", "more", align=True)
    """
    opened = Run.open(run)
    held = state.stored_text(opened)
    method = inherited_settings(opened, settings, held)
    if "encoding" not in settings:  # it belongs to a file, and the wrong one misreads text without an error
        method = replace(method, settings=replace(method.settings, encoding=None))
    if align := align or state.awaits_alignment(opened):
        refuse_unalignable(opened, method.settings)
    inputs = gather(corpus, method.settings, run) if names_corpus(corpus, method.settings) else None
    if inputs:
        inputs = as_the_run_names_them(inputs, held, changed_too=True)
        method = method.for_reading(inputs, held)
    with open_job(run, method.settings, inputs.sources if inputs else ()) as job:
        held = state.stored_text(job.run)  # again, now that no other job can change it
        onto = partial(aligned_model, job, _sound_target(job, held)) if align else None
        counting, wordlist = method.start(job, align)
        return finish(counting, _grown(job, held, inputs), wordlist, onto)


def _sound_target(job: Job, held: StoredCorpus) -> str:
    """The model to align to. It is checked now, since with more text in the run it cannot be mended."""
    old = str(job.run.root()["model"])
    for damage in find_damage(job, held, [old]):
        raise unsound_target(job.run, damage)
    return old


def _grown(job: Job, held: StoredCorpus, inputs: Inputs | None) -> StoredCorpus:
    additions = Additions(held.texts, [], [])
    if inputs:
        with job.timed("read"):
            additions = read_additions(job, inputs, held.texts)
    if additions.replaces or any(source.tokens for source in additions.sources):
        corpus = StoredCorpus(held.settings, with_small_joined(job, [*additions.kept, *additions.texts]))
        corpus = with_metadata(job, corpus, held, adding=True)
        _accept(job, corpus, additions)
    else:
        corpus = with_metadata(job, held, held, adding=True) if job.settings.metadata else held
        if corpus.part == held.part:
            _refuse_unless_unfinished(job, held, additions)
        corpus.write(job.run)
    if not (additions.replaces and job.settings.overwrite):  # else the old stays until there is a new model
        state.publish_text(job, corpus)
    return corpus


def _accept(job: Job, corpus: StoredCorpus, additions: Additions) -> None:
    if not corpus.tokens:
        raise no_text([source.name for source in corpus.sources])
    refuse_unparsed(corpus, job.settings)
    if additions.repeated:
        warn(f"already in the run, and not counted again: {listing(additions.repeated)}")
    if empty := [source.name for source in additions.sources if not source.tokens]:
        warn(f"there is no text in {listing(empty)}")
    corpus.write(job.run)


def _refuse_unless_unfinished(job: Job, held: StoredCorpus, additions: Additions) -> None:
    """With nothing to add, the only work there can be is a model of text that was added earlier."""
    if state.awaits_model(job.run):
        if additions.repeated:
            warn(f"already in the run, and not counted again: {listing(additions.repeated)}")
        job.say("finishing the model of the text that the run holds")
        return
    if not (additions.repeated or additions.sources):  # no sweep: it would take the shards of such a reading
        raise RsvError(
            f"{job.run.name} has no interrupted update to finish from stored text: name the text to add. "
            "If an update stopped while reading, or was to replace text, repeat that command"
        )
    state.sweep(job.run, held)  # in case the last job died between publishing and tidying
    if additions.repeated:
        raise RsvError(
            f"nothing to add, since all of this is already in the run: {listing(additions.repeated)}"
        )
    raise no_text([source.name for source in additions.sources])
