"""Finds damage in a run, and mends it by marking the damaged parts unfinished and redoing them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from rsv_stream.errors import RsvError
from rsv_stream.io.sources import Source
from rsv_stream.messages import listing, warn
from rsv_stream.run import state
from rsv_stream.run.alignment import aligned_model, aligned_part
from rsv_stream.run.build import names_kept
from rsv_stream.runtime import memory
from rsv_stream.runtime.stage import Job, Keep
from rsv_stream.runtime.tasks import Step, advance
from rsv_stream.settings import Settings
from rsv_stream.stages.read import bundle, read_bundles
from rsv_stream.stages.segments import is_joined, join_texts
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredCorpus, StoredText
from rsv_stream.store.run import Run

Result = TypeVar("Result")
Output = tuple[str, list[str]]  # of one task: its key, and the groups or arrays that hold its data

_CHUNKS_AT_ONCE = 8
_GIVEN = ("wordlist-", "given-", "corpus-")  # no stage makes these; each job writes them anew


def mending(job: Job, corpus: StoredCorpus, work: Callable[[], Result]) -> Result:
    """Do the work, again after each damaged part has been cleared away."""
    met: set[str] = set()
    while True:
        try:
            return work()
        except DamageError as damage:
            if damage.key in met or damage.run != job.run.name or damage.key.startswith(_GIVEN):
                raise
            met.add(damage.key)
            # Check the whole part now, so that its stage is redone once and not for each fault.
            _clear(job, corpus, [damage, *find_damage(job, corpus, [_place(damage)[0]])])


def sound_model(job: Job, corpus: StoredCorpus, build: Callable[[], str]) -> str:
    """Builds a model. If it is reused from an earlier job, it is checked, and rebuilt where damaged."""
    earlier = [part for part in job.run.parts() if part.startswith("model-") and job.run.record(part)]
    part = mending(job, corpus, build)
    if part in earlier and (found := find_damage(job, corpus, [part])):
        _clear(job, corpus, found)
        part = mending(job, corpus, build)
    return _keeping_alignment(job, corpus, part, build) if job.settings.verify else part


def _keeping_alignment(job: Job, corpus: StoredCorpus, built: str, build: Callable[[], str]) -> str:
    """If the run's model is `built` rotated by `--align`, checks and returns that one instead."""
    run, record = job.run, state.model_record(job.run)
    published, old = run.root().get("model", ""), run.root().get("previous", "")
    aligned = record.get("aligned") and all(
        record[name] == run.need(built)[name] for name in ("tuning", "settings")
    )
    found = find_damage(job, corpus, [published]) if aligned else []
    if aligned and not found:  # the same text may have been read again, under other names
        run.write(published, run.need(built) | {name: record[name] for name in ("aligned", "stage_seconds")})
        return str(published)
    # The part's name shows an alignment even if its record is lost. Redoing it needs the old model.
    if published == aligned_part(old, built):
        aligned = True
        if run.record(old) and not find_damage(job, corpus, [old]):
            _clear(job, corpus, found)
            return mending(job, corpus, lambda: aligned_model(job, old, build()))
    if aligned:
        warn(
            f"the aligned model of {run.name} is damaged, and the model that it was aligned to is lost: "
            "the mended vectors have other axes, so rebuild what depends on them or restore a copy of the run"
        )
    return built


def verify(job: Job, corpus: StoredCorpus, parts: Iterable[str]) -> None:
    """Read every chunk of the text and of these parts, and clear away what is damaged.

    Models are left to `sound_model`: one that is about to be replaced must stay as readable as it is.
    """
    wanted = dict.fromkeys([*(text.part for text in corpus.texts), *parts])
    _clear(job, corpus, find_damage(job, corpus, [part for part in wanted if not part.startswith("model-")]))
    for text in corpus.texts:
        job.run.once(text.part, dict)  # an empty group, which other Zarr readers need


def _place(damage: DamageError) -> tuple[str, str]:
    """The part, and the name in it of the task's output."""
    part, task, *_ = [*damage.key.split("/"), ""]
    return part, task


def find_damage(job: Job, corpus: StoredCorpus, parts: Sequence[str]) -> list[DamageError]:
    run, texts, outputs = job.run, {text.part: text for text in corpus.texts}, list[Output]()
    # Scratch parts are checked as they are read, or else never used.
    kept = tuple(f"{name}-" for name in names_kept(Keep.WITH_TEXT, Keep.WITH_MODEL))
    for part in parts:
        if part in texts:
            outputs += [(key, [each.key for each in shard]) for key, shard in texts[part].shards.items()]
        elif part.startswith(kept) and run.record(part) is not None:
            outputs += [(part, [f"{part}/{name}"]) for name in run.members(part)]
    step = Step(
        "checking the run",
        memory.verifying(_CHUNKS_AT_ONCE * run.limits.chunk_bytes),
        [1] * len(outputs) if job.settings.verify else None,
        "pieces",
    )
    return [damage for damage in job.tasks.map(partial(damage_in, run), outputs, step) if damage]


def damage_in(run: Run, output: Output) -> DamageError | None:
    group, keys = output
    try:
        run.need(group)
        for path in (path for key in keys for path in run.arrays_below(key)):
            array = run.array(path)
            for start in range(0, array.shape[0], rows := array.chunk_rows * _CHUNKS_AT_ONCE):
                advance(0)  # a chance to stop
                array.read(start, start + rows)
    except DamageError as damage:
        return damage
    return None


def _clear(job: Job, corpus: StoredCorpus, found: Sequence[DamageError]) -> None:
    texts, by_task = {text.part: text for text in corpus.texts}, {_place(damage): damage for damage in found}
    for (part, task), damage in by_task.items():
        if part not in texts:
            warn(f"{damage.run}/{damage.key} {damage.fault}; computing it again")
            job.run.unfinish(part)
            if task != "zarr.json":
                job.run.remove(f"{part}/{task}".rstrip("/"))
    for part in dict.fromkeys(part for part, _ in by_task if part in texts):
        own = [damage for place, damage in by_task.items() if place[0] == part]
        _read_again(job, corpus, texts[part], own)


def _read_again(job: Job, corpus: StoredCorpus, text: StoredText, found: Sequence[DamageError]) -> None:
    """Reads damaged text again, but only from files that this command names: the run may be untrusted."""
    names = [source.name for source in text.sources]
    given = {source.name: source for source in job.sources}
    sources = [given[name] for name in names if name in given]
    # The part's name tells whether sentences without a tree were left out, whatever the contexts are now.
    ways = (
        replace(job.settings, context="left", on_error=text.settings["on_error"]),
        replace(job.settings, context="tree", on_error="skip"),
    )
    if is_joined(text) and len(sources) == len(names) and _join_again(job, text, sources, ways):
        warn(f"{found[0].run}/{found[0].key} {found[0].fault}; that text has been read again")
        return
    settings = next((way for way in ways if bundle(sources, way).part == text.part), None)
    held = f"{found[0].run}/{found[0].key} {found[0].fault}. It held text of {listing(names)}"
    if settings is None:
        raise RsvError(
            f"{held}: to read that again, give `rsv train` the run's corpus and all its options as before. "
            "If the text is gone, restore the run from a copy"
        )
    for damage in found:
        warn(f"{damage.run}/{damage.key} {damage.fault}; reading that text again")
        job.run.remove("/".join(_place(damage)))
    (again,) = read_bundles(replace(job, settings=settings), [bundle(sources, settings)])
    if _digests(again) != _digests(text):
        raise RsvError(f"{held}, which no longer gives the same tokens: train into another folder")
    if again.segments != text.segments:  # another release cut the same tokens otherwise
        corpus.texts[corpus.texts.index(text)] = replace(text, sources=again.sources, segments=again.segments)
        job.run.folder.flush(text.part)
        corpus.write(job.run)
        for shard in text.shards.keys() - again.shards.keys():
            job.run.remove(shard)


def _digests(text: StoredText) -> list[str]:
    return [source.digest for source in text.sources]


def _join_again(job: Job, text: StoredText, sources: list[Source], ways: Sequence[Settings]) -> bool:
    """Rebuilds a text that was joined from small files, if they still give the same tokens."""
    for way in ways:
        (again,) = read_bundles(replace(job, settings=way), [bundle(sources, way)])
        if _digests(again) == _digests(text):
            job.run.remove(text.part)
            return join_texts(job.run, [again], part=text.part).segments == text.segments
    return False
