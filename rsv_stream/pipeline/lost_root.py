"""Makes a lost root anew, from the run's finished parts."""

from rsv_stream.messages import warn
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.locks import locked
from rsv_stream.store.run import Record, Run


def restore_root(run: Run, force: bool) -> None:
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
