"""Decides which text a job counts, so that none is lost unasked and none counts twice.

`train` replaces the run's text (`job_with_text`), `update` adds to it (`grown_text`), and `merge` joins the
texts of several runs (`merged_text`).
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from rsv_stream.corpus.batches import BOUNDARY
from rsv_stream.corpus.inputs import Inputs, gather, names_corpus, no_text
from rsv_stream.errors import RsvError
from rsv_stream.io.sources import Source, under_former_names
from rsv_stream.messages import last_part, listing, warn
from rsv_stream.method.hashing import Digest, digest, joined
from rsv_stream.method.strings import Strings
from rsv_stream.run import state
from rsv_stream.run.inherited import inherited_settings, named_settings
from rsv_stream.run.jobs import open_job
from rsv_stream.runtime import memory
from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Step, advance
from rsv_stream.settings import Settings, flag, names_in
from rsv_stream.sparse import Array
from rsv_stream.stages.count import refuse_unparsed
from rsv_stream.stages.read import bundle, files_in, read_bundles, read_inputs, with_metadata
from rsv_stream.stages.segments import is_joined, join_texts, with_small_joined
from rsv_stream.store.corpus import StoredCorpus, StoredSegment, StoredSource, StoredText, read_documents
from rsv_stream.store.run import Run

_TO_KEEP = "Use `rsv update` to add to it, or give --overwrite to replace it"

_CHANGED = (
    "The new content does not continue the old: give --overwrite to replace it. "
    "If it is different text, and both should count, add it under another name with `rsv update`"
)

_ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)
_LEAST_TOKENS = 200  # a file of another name may begin with a shorter text by chance
_SAME_TOKENS = ("on_error", "shard_size")  # the input options that do not change what a file gives

Held = tuple[Run, StoredCorpus]


def brings_corpus(corpus: Any, given: Mapping[str, Any]) -> bool:
    return names_corpus(corpus, Settings.of({name: given.get(name) for name in ("files_from", "base_url")}))


@contextmanager
def job_with_text(
    corpus: Any, run: str | os.PathLike[str], given: Mapping[str, Any], remember: bool = True
) -> Iterator[tuple[Job, StoredCorpus, str | None]]:
    """An open job, its encoded text, and the part of its fixed vocabulary if it has one."""
    if given.get("verify"):
        state.restore_root(Run(run), bool(given.get("force")))
    if brings_corpus(corpus, given):
        method = inherited_settings(Run(run), given)
        listed = state.listed_corpus(Run(run))
        inputs = as_the_run_names_them(gather(corpus, method.settings, run), listed)
        method = method.for_reading(inputs, listed)
    else:
        held, inputs = state.stored_text(Run.open(run)), None
        method = inherited_settings(Run(run), _without_reading(held, given), held)
    with open_job(run, method.settings, inputs.sources if inputs else ()) as job:
        state.refuse_to_replace_only_copy(job)
        if remember and state.awaits_alignment(job.run):
            warn("this takes the place of an unfinished `rsv update --align`, so the vectors get other axes")
        counting, wordlist = method.start(job, remember=remember)
        yield counting, _replacing_text(job, inputs) if inputs else _stored(job), wordlist


def _without_reading(held: StoredCorpus, given: Mapping[str, Any]) -> dict[str, Any]:
    """Where nothing is read, the settings for reading are ignored."""
    names = set(names_in("input")) - {"on_error"}
    asked = Settings.of(named_settings({name: given[name] for name in given if name in names}))
    idle = [
        flag(name)
        for name in given
        if name in names and any(text.settings[name] != getattr(asked, name) for text in held.texts)
    ]
    if idle:
        warn(f"ignoring {listing(idle)}: the run's text is already read. Name the corpus to read it again")
    return {name: value for name, value in given.items() if name not in names}


def _stored(job: Job) -> StoredCorpus:
    corpus = state.stored_text(job.run)
    if job.settings.metadata:
        (corpus := with_metadata(job, corpus, corpus)).write(job.run)
        state.publish_text(job, corpus)
    return corpus


def _replacing_text(job: Job, inputs: Inputs) -> StoredCorpus:
    try:
        held, lost = state.held_corpus(job.run), None
    except state.LostListError as error:
        held, lost = None, error
    # With a model, all of the run's text needs --overwrite to go. Without one, only text from a pipe does.
    trained = job.run.root().get("model")
    protected = [
        each for each in (held.sources if held else []) if each.tokens and (trained or not each.stamp)
    ]
    state.refuse_to_drop(job, _plainly_absent(protected, inputs.sources), _TO_KEEP)
    with job.timed("read"):
        corpus = StoredCorpus(
            job.settings.group("tokens"), read_inputs(job, inputs, held.texts if held else [])
        )
    corpus = with_metadata(job, corpus, held)
    if held and held.part == corpus.part:
        del job.seconds["read"]
    if lost and corpus.part != job.run.root()["corpus"] and not job.settings.overwrite:
        raise lost
    if not corpus.tokens:
        raise no_text([source.name for source in corpus.sources])
    dropped = _dropped(job, protected, corpus)
    changed = not {source.name for source in corpus.sources}.isdisjoint(dropped)
    state.refuse_to_drop(job, dropped, _CHANGED if changed else _TO_KEEP)
    _warn_of_odd_sources(corpus, job.settings.dedupe)
    _warn_of_unpacked(job, corpus)
    corpus.write(job.run)
    if not (dropped or state.is_slimmed(job.run)):  # replaced text stays until there is a new model
        state.publish_text(job, corpus)
    return corpus


def _plainly_absent(held: Sequence[StoredSource], new: Sequence[Source]) -> list[str]:
    """The held sources that no new one matches by name or size. This refuses most mistakes before reading."""
    names, sizes = {source.name for source in new}, {source.size for source in new}
    if None in sizes:
        return []
    return [
        each.name
        for each in held
        if each.name not in names and each.size is not None and each.size not in sizes
    ]


def _dropped(job: Job, held: Sequence[StoredSource], corpus: StoredCorpus) -> list[str]:
    """The held sources that the new corpus lacks: as the same file, the same tokens, or a text that grew."""
    files = {(source.name, source.stamp) for source in corpus.sources if source.stamp}
    digests = {source.digest for source in corpus.sources}
    rest = [each for each in held if (each.name, each.stamp) not in files and each.digest not in digests]
    continued = _continued_sources(job, rest, corpus.texts)
    return [source.name for source in rest if source not in continued]


def _warn_of_odd_sources(corpus: StoredCorpus, dedupe: bool) -> None:
    copies = Counter(source.digest for source in corpus.sources if source.tokens)
    repeated = [source.name for source in corpus.sources if copies[source.digest] > 1]
    if repeated and not dedupe:
        warn(f"some files hold the same text, and each copy counts: {listing(repeated)}")
    _warn_of_empty(corpus.sources)


def _warn_of_unpacked(job: Job, corpus: StoredCorpus) -> None:
    """A download is often left beside its unpacked files. The first files of each archive tell."""
    loose = {last_part(source.name) for source in corpus.sources if not _ARCHIVE.search(source.name)}
    archives = {source.name for source in corpus.sources if _ARCHIVE.search(source.name)}
    if job.settings.dedupe or not (loose and archives):
        return
    texts = [text for text in corpus.texts if any(source.name in archives for source in text.sources)]
    firsts = [replace(text, segments=text.segments[:1]) for text in texts]
    step = Step("listing the files", memory.reading(job.settings.limits))
    for text, files in zip(texts, job.tasks.map(partial(files_in, job.run), firsts, step), strict=True):
        members = sorted(set(files).difference(source.name for source in text.sources))
        if twice := [member for member in members if last_part(member) in loose]:
            warn(f"an archive seems to lie beside its unpacked files, and both count: {listing(twice)}")


def _warn_of_empty(sources: Sequence[StoredSource]) -> None:
    if empty := [source.name for source in sources if not source.tokens]:
        warn(f"there is no text in {listing(empty)}")


# `update`


@dataclass(frozen=True)
class _Additions:
    kept: list[StoredText]  # of the held texts
    texts: list[StoredText]
    repeated: list[str]  # the sources that were left out, since their text counts already
    replaces: bool = False  # some held texts are not kept

    @property
    def sources(self) -> list[StoredSource]:
        return _sources(self.texts)

    def warn_of_repeats(self) -> None:
        if self.repeated:
            warn(f"already in the run, and not counted again: {listing(self.repeated)}")


def as_the_run_names_them(inputs: Inputs, held: StoredCorpus | None, changed_too: bool = False) -> Inputs:
    """Renames URLs to match a run of version 0.3.0 or earlier, which recorded them without their query."""
    former = {source.name: source.stamp for source in (held.sources if held else ()) if source.naming == 1}
    if not former:
        return inputs
    sources = under_former_names(inputs.sources, former, changed_too=changed_too)
    return replace(inputs, sources=sources)


def grown_text(job: Job, held: StoredCorpus, inputs: Inputs | None) -> StoredCorpus:
    """The run's text with what is new in the inputs. Raises if there is nothing to do."""
    additions = _Additions(held.texts, [], [])
    if inputs:
        with job.timed("read"):
            additions = _read_additions(job, inputs, held.texts)
    if additions.replaces or any(source.tokens for source in additions.sources):
        corpus = StoredCorpus(held.settings, with_small_joined(job, [*additions.kept, *additions.texts]))
        corpus = with_metadata(job, corpus, held, adding=True)
        if not corpus.tokens:
            raise no_text([source.name for source in corpus.sources])
        refuse_unparsed(corpus, job.settings)
        additions.warn_of_repeats()
        _warn_of_empty(additions.sources)
        _warn_of_unpacked(job, corpus)
    else:
        corpus = with_metadata(job, held, held, adding=True) if job.settings.metadata else held
        if corpus.part == held.part:
            _refuse_unless_unfinished(job, held, additions)
    corpus.write(job.run)
    if not (additions.replaces and job.settings.overwrite):  # replaced text stays until there is a new model
        state.publish_text(job, corpus)
    return corpus


def _refuse_unless_unfinished(job: Job, held: StoredCorpus, additions: _Additions) -> None:
    """With nothing to add, the only work there can be is a model of text that was added earlier."""
    if state.awaits_model(job.run):
        additions.warn_of_repeats()
        job.say("finishing the model of the text that the run holds")
        return
    if not (additions.repeated or additions.sources):  # not swept: a stopped reading's shards stay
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


def _read_additions(job: Job, inputs: Inputs, held: list[StoredText]) -> _Additions:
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
    return _Additions(_without_superseded(kept, texts), texts, [*known.values(), *copies], replaces)


def _read(job: Job, inputs: Inputs, sources: list[Source]) -> list[StoredText]:
    return read_inputs(job, replace(inputs, sources=sources), []) if sources else []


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
    grown = _continued_sources(job, old, read)
    gone = [
        each.name for each in old if each.name in named and each not in grown and each.digest not in digests
    ]
    state.refuse_to_drop(job, gone, _CHANGED)
    given = {source.name for source in inputs.sources}
    changed = {source.name for source in old if source.name in named}
    for source, name in grown.items():
        if source.name in given - changed:
            warn(f"{name} begins with all of {source.name}, and both are named, so that text counts twice")
        elif name != source.name and _ARCHIVE.search(name) and not _ARCHIVE.search(source.name):
            raise RsvError(
                f"the archive {name} begins with the text of {source.name}, which the run holds: "
                "unpack it and name its files, so that none counts twice"
            )
        else:
            changed.add(source.name)
            tell = job.say if name == source.name else warn
            tell(f"{name} continues the run's text of {source.name}, and takes its place")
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


def _continued_sources(
    job: Job, held: Sequence[StoredSource], texts: Sequence[StoredText]
) -> dict[StoredSource, str]:
    """Maps each held source to the name of a longer source, among these texts, that begins with it."""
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
    """Finds the digests that match the beginning of a source in the text. Returns (digest, name) pairs."""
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
    """Splits the segments by source. Yields its name, its token ids, and the hashes that its digest uses."""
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


# `merge`


def merged_text(held: Sequence[Held]) -> StoredCorpus:
    """The text of all these runs. Raises if they were tokenised differently, or share any text."""
    _refuse_mixed_tokens(held)
    _refuse_shared_text(held)
    texts = {text.part: text for _, own in held for text in own.texts}  # an empty part may be in two runs
    return StoredCorpus(held[0][1].settings, list(texts.values()))


def _refuse_mixed_tokens(held: Sequence[Held]) -> None:
    first, tokens = held[0][0], held[0][1].settings
    for run, corpus in held[1:]:
        for name, value in tokens.items():
            if corpus.settings[name] != value:
                raise RsvError(
                    f"{first.name} was tokenised with {flag(name)} set to {value}, and {run.name} with "
                    f"{corpus.settings[name]}: train one of them again from its corpus, as the other was"
                )


def _refuse_shared_text(held: Sequence[Held]) -> None:
    holders: dict[str, Run] = {}
    for run, corpus in held:
        texts = {source.digest: source.name for source in corpus.sources if source.tokens}
        texts |= {text.part: text.sources[0].name for text in corpus.texts if text.segments}
        if shared := [identity for identity in texts if identity in holders]:
            names = list(dict.fromkeys(texts[identity] for identity in shared))
            raise RsvError(
                f"{run.name} holds text that is already in {holders[shared[0]].name}, and would count twice: "
                f"{listing(names)}. Leave one run out, and add its other files with `rsv update`"
            )
        holders |= dict.fromkeys(texts, run)


def refuse_to_drop_own_text(job: Job, corpus: StoredCorpus) -> None:
    if job.settings.overwrite:
        return
    state.refuse_to_replace_only_copy(job)
    held, digests = state.held_corpus(job.run), {source.digest for source in corpus.sources}
    lost = [
        each.name for each in (held.sources if held else []) if each.tokens and each.digest not in digests
    ]
    state.refuse_to_drop(
        job, lost, "Name it among the runs to keep that text, or give --overwrite to replace it"
    )


def copy_texts(job: Job, held: Sequence[Held]) -> None:
    work = [(run, *shard) for run, corpus in held for text in corpus.texts for shard in text.shards.items()]
    sizes = [sum(segment.length for segment in segments) for _, _, segments in work]
    job.tasks.map(
        partial(_copy_shard, job.run),
        work,
        Step("copying the text", memory.reading(job.settings.limits), sizes, "tokens"),
    )
    for _, corpus in held:
        for text in corpus.texts:
            job.run.once(text.part, dict)


def _copy_shard(target: Run, work: tuple[Run, str, list[StoredSegment]]) -> None:
    """Copies arrays rather than files, so that every checksum is tested on the way."""
    source, key, segments = work
    if not source.root():
        raise RsvError(
            f"a worker cannot see {source.name}: put the runs on a disk that all workers share, "
            "or merge them without a cluster"
        )
    for segment in segments:
        if target.record(segment.key) is None:
            record = source.need(segment.key)
            arrays = {path.rpartition("/")[2]: source.read(path) for path in source.arrays_below(segment.key)}
            target.write(segment.key, record, arrays)
        advance(segment.length)
    target.once(key, lambda: source.need(key))
