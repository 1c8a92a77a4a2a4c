"""What a run holds, the rule that no text is dropped unasked, and the publishing of a finished model."""

import time
from collections.abc import Sequence

from rsv_stream.corpus.inputs import listing
from rsv_stream.corpus.sources import Source
from rsv_stream.errors import RsvError
from rsv_stream.pipeline.stages import parts_kept
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.stage import Keep
from rsv_stream.store.corpus import StoredCorpus, StoredSource
from rsv_stream.store.run import Record, Run


class LostListError(RsvError):
    """What text the run holds is unknown, until the same corpus gives the same list again."""


def model_record(run: Run) -> Record:
    """Empty if there is no model, or its record is damaged."""
    part = run.root().get("model")
    return (part and run.record(part)) or {}


def method_record(run: Run) -> Record:
    """How the model was made. The root repeats that, so that it outlives damage to the model."""
    return model_record(run) or run.root().get("method", {})


def awaits_model(run: Run) -> bool:
    """Whether the run's text is not that of its model, as when a job has stopped after reading."""
    return run.root().get("corpus") not in (None, model_record(run).get("corpus"))


def awaits_alignment(run: Run) -> bool:
    """Whether that job was an `update --align`."""
    return bool((run.root().get("pending") or {}).get("align"))


def held_corpus(run: Run) -> StoredCorpus | None:
    part = run.root().get("corpus")
    if part and run.record(part) is None:
        raise LostListError(
            f"{run.name}/{part}, the list of the run's text, is missing or damaged: "
            "train it with the same corpus, or with another and --overwrite"
        )
    return StoredCorpus.read(run, part) if part else None


def stored_text(run: Run) -> StoredCorpus:
    corpus = held_corpus(run)
    if corpus is None:
        why = "`rsv slim` removed it" if run.root().get("model") else "no corpus has been read to its end"
        raise RsvError(f"{run.name} holds no text, since {why}: train it with its corpus")
    return corpus


def protected_sources(run: Run, held: StoredCorpus | None) -> list[StoredSource]:
    """All text once there is a model; before that, what cannot be read again."""
    sources, trained = held.sources if held else [], run.root().get("model")
    return [source for source in sources if source.tokens and (trained or not source.stamp)]


def unaccounted(held: Sequence[StoredSource], new: Sequence[Source] | Sequence[StoredSource]) -> list[str]:
    """The held sources that the new ones neither replace by name nor hold under another name.

    Of sources not yet read only the size is known, which is enough to refuse most mistakes at once.
    """
    names = {source.name for source in new if source.stamp or source.size is not None}
    digests = {source.digest for source in new if isinstance(source, StoredSource)}
    sizes = {source.size for source in new if isinstance(source, Source)}
    unknown = bool(sizes) and None in sizes
    return [
        source.name
        for source in held
        if source.name not in names
        and source.digest not in digests
        and not (unknown or source.size in sizes or (sizes and source.size is None))
    ]


def refuse_to_drop(job: Job, names: Sequence[str]) -> None:
    if names and not job.settings.overwrite:
        raise RsvError(
            f"{job.run.name} holds text that this command would drop: {listing(names)}. "
            "Use `rsv update` to add to it, or --overwrite to replace it"
        )


def publish_text(job: Job, corpus: StoredCorpus, aligning: bool = False) -> None:
    """Let later jobs start from this text even if this one fails, and know if it was to keep the axes."""
    job.run.folder.flush(corpus.part)
    job.check_lock()
    job.run.publish(corpus=corpus.part, pending={"align": True} if aligning else None)


def publish_model(job: Job, corpus: StoredCorpus, model: str) -> None:
    """Replace the model in one step. The one before stays until the next time, for those who have it open."""
    run = job.run
    root, record = run.root(), run.need(model)
    run.write(model, record | {"published": time.time()})  # which model is current, should the root be lost
    for part in (model, *corpus.parts):
        run.folder.flush(part)
    previous = root.get("previous") if root.get("model") == model else root.get("model")
    method = {name: record.get(name) for name in ("settings", "wordlist", "given", "phrases", "skips_trees")}
    job.check_lock()
    run.publish(corpus=corpus.part, model=model, previous=previous, method=method, pending=None)
    sweep(run, corpus)


def sweep(run: Run, corpus: StoredCorpus) -> None:
    """Remove the parts that neither the published model nor the one before it needs."""
    model, previous = run.root()["model"], run.root().get("previous")
    record, earlier = run.need(model), (previous and run.record(previous)) or {}
    kept = [*parts_kept(record, Keep.WITH_TEXT, Keep.WITH_MODEL), *parts_kept(earlier, Keep.WITH_MODEL)]
    run.sweep([model, previous, *corpus.parts, record["wordlist"], record.get("given"), *kept])
