"""What a run holds and remembers, the rule that nothing is dropped unasked, and each change to its root.

A job records its settings in the root as `pending`, then points the root at its text, and at last at its
model. A job that is killed leaves these for the next to finish, and one that fails takes them back.
"""

import time
from collections.abc import Sequence

from rsv_stream.errors import RsvError
from rsv_stream.messages import listing, warn, without_folders
from rsv_stream.run.build import parts_kept
from rsv_stream.runtime.stage import Job, Keep
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.locks import locked
from rsv_stream.store.run import Record, Run


class LostListError(RsvError):
    """The list of the run's text is damaged. Training on the same corpus writes it again."""


def model_record(run: Run) -> Record:
    """Empty if there is no model, or its record is damaged."""
    part = run.root().get("model")
    return (part and run.record(part)) or {}


def remembered(run: Run, mending: bool = False, reads_anew: bool = False) -> Record:
    """The settings and lists of the run's unfinished job, or else of its model.

    The root has a copy of the model's, in case that is damaged. With `mending`, the model's win while the
    text is its own. With `reads_anew`, those of a first job that failed are ignored.
    """
    root = run.root()
    pending = root.get("pending") or {}
    if "settings" in pending and not (mending and root.get("model") and not awaits_model(run)):
        return {} if pending.get("failed") and reads_anew else pending
    if not root.get("model"):
        return {}
    record: Record = model_record(run) or root.get("method") or run.need(root["model"])
    reading = (root.get("method") or {}).get("reading") or {}
    return record | {"settings": record["settings"] | reading}


def awaits_model(run: Run) -> bool:
    """Whether the run's text is not that of its model, as when a job has stopped after reading."""
    return run.root().get("corpus") not in (None, model_record(run).get("corpus"))


def awaits_alignment(run: Run) -> bool:
    """Whether an `update --align` is unfinished."""
    return bool((run.root().get("pending") or {}).get("align"))


def listed_corpus(run: Run) -> StoredCorpus | None:
    """None if the run holds no text, or if the list of it is damaged."""
    part = run.root().get("corpus")
    record = part and run.record(part)
    return StoredCorpus.of(record) if record else None


def held_corpus(run: Run) -> StoredCorpus | None:
    corpus, part = listed_corpus(run), run.root().get("corpus")
    if part and corpus is None:
        raise LostListError(
            f"{run.name}/{part}, the list of the run's text, is missing or damaged: "
            "train it with the same corpus, or with another and --overwrite"
        )
    return corpus


def stored_text(run: Run) -> StoredCorpus:
    corpus = held_corpus(run)
    if corpus is None:
        why = "`rsv slim` removed it" if run.root().get("model") else "no corpus has been read to its end"
        raise RsvError(f"{run.name} holds no text, since {why}: train it with its corpus")
    return corpus


def is_slimmed(run: Run) -> bool:
    root = run.root()
    return bool(root.get("model") and not root.get("corpus"))


def refuse_to_replace_only_copy(job: Job) -> None:
    if is_slimmed(job.run) and not job.settings.overwrite:
        raise RsvError(
            f"{job.run.name} is slimmed, so its model could not be made again: "
            "name another run, or give --overwrite to replace it"
        )


def refuse_to_drop(job: Job, names: Sequence[str], way_out: str) -> None:
    if names and not job.settings.overwrite:
        raise RsvError(f"{job.run.name} holds text that this command would drop: {listing(names)}. {way_out}")


def publish_text(job: Job, corpus: StoredCorpus) -> None:
    """Let later jobs go on from this text, should this one be killed."""
    job.run.folder.flush(corpus.part)
    job.check_lock()
    job.run.publish(corpus=corpus.part)


def take_back(job: Job, before: Record) -> None:
    """Put the root back as it was before a job that failed. Its finished parts stay, for the next to use."""
    run, root = job.run, job.run.root()
    if root == before or not (root.get("pending") or awaits_model(run)):  # it got to publish its model
        return
    job.check_lock()
    if root.get("corpus") and not (before.get("corpus") or before.get("model")):
        # A new run has nothing to lose, and keeps its text, which may have come from a pipe.
        run.publish(pending=(root.get("pending") or {}) | {"failed": True})
        return
    run.publish(corpus=before.get("corpus"), pending=before.get("pending"))
    if root.get("corpus") not in (None, before.get("corpus"), model_record(run).get("corpus")):
        run.remove(root["corpus"])  # so that `restore_root` cannot pick it


def publish_model(job: Job, corpus: StoredCorpus, model: str) -> None:
    """Replace the model in one step. The one before stays until the next time, for those who have it open."""
    run = job.run
    root, record = run.root(), run.need(model)
    problems = [_without_folder(problem, corpus) for problem in record["problems"]]
    # The time tells which model is current, should the root be lost.
    run.write(model, record | {"problems": problems, "published": time.time()})
    for part in (model, *corpus.parts):
        run.folder.flush(part)
    previous = root.get("previous") if root.get("model") == model else root.get("model")
    method = {name: record.get(name) for name in ("settings", "wordlist", "given", "phrases", "skips_trees")}
    method["reading"] = {name: root["pending"]["settings"][name] for name in job.settings.group("input")}
    job.check_lock()
    run.publish(corpus=corpus.part, model=model, previous=previous, method=method, pending=None)
    sweep(run, corpus)


def _without_folder(problem: str, corpus: StoredCorpus) -> str:
    """Leaves only file names in a message, since the model's record goes into reports and pickles."""
    for name in (source.name for source in corpus.sources if source.name in problem):
        problem = problem.replace(name, without_folders(name))
    return problem


def sweep(run: Run, corpus: StoredCorpus) -> None:
    """Remove the parts that neither the published model, nor the one before it, nor a pending job needs."""
    model, previous = run.root()["model"], run.root().get("previous")
    record, earlier = run.need(model), (previous and run.record(previous)) or {}
    kept = [*parts_kept(record, Keep.WITH_TEXT, Keep.WITH_MODEL), *parts_kept(earlier, Keep.WITH_MODEL)]
    pending = run.root().get("pending") or {}
    lists = [each.get(name) for each in (record, pending) for name in ("wordlist", "phrase_list", "given")]
    run.sweep([model, previous, *corpus.parts, *lists, *kept])


def restore_root(run: Run, force: bool) -> None:
    """If the root is missing or damaged, write it again from the run's finished parts."""
    try:
        run.exists()
    except DamageError as damage:
        with locked(run, force):
            warn(f"{damage.run}/{damage.key} {damage.fault}; making it anew")
            records = {part: record for part in run.parts() if (record := run.record(part))}
            model, previous = _last_models(records)
            texts = {part: StoredCorpus.read(run, part) for part in records if part.startswith("corpus-")}
            own = texts.get(records[model]["corpus"]) if model else None
            run.publish(corpus=_largest(list(texts.values()), own), model=model, previous=previous)


def _last_models(records: dict[str, Record]) -> tuple[str | None, str | None]:
    """The current model and the one before, which has lost its text and counts unless the two share them."""
    models = [part for part in records if part.startswith("model-")]
    models.sort(key=lambda part: records[part].get("published", 0), reverse=True)
    whole = (part for part in models if {records[part]["corpus"], records[part]["counts"]} <= records.keys())
    current = next(whole, models[0] if models else None)
    return current, next((part for part in models if part != current), None)


def _largest(texts: list[StoredCorpus], own: StoredCorpus | None) -> str | None:
    """The largest stored corpus that includes the model's own text, so that no text is swept away."""
    needed = set(own.parts[1:]) if own else set()
    fitting = [text for text in texts if needed <= set(text.parts)]
    return max(fitting, key=lambda text: text.tokens).part if fitting else None
