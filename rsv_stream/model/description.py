"""The facts about a stored model that `rsv info` prints."""

import os
from typing import Any

from rsv_stream.messages import warn
from rsv_stream.model.stored import StoredModel
from rsv_stream.model.text import ModelText
from rsv_stream.settings.method import GROWTH_RULE
from rsv_stream.settings.recorded import without_folders
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.fields import FieldRanges
from rsv_stream.store.run import Run

_FACTS = (
    "sources",
    "tokens",
    "sentences",
    "skipped",
    "problems",
    "min_count",
    "words",
    "entries",
    "contexts",
)
_OF_VIEWS = ("picked", "duplicates", "phrase_count")
_MOST_DOCUMENTS = 1_000_000  # whose fields are read


def describe(location: str | os.PathLike[str]) -> dict[str, Any]:
    run = Run.open(location, kind=None)
    root = run.root()
    stored = {"format_version": root["version"], "bytes": run.folder.size()}
    if root["kind"] != "run":
        return {"kind": root["kind"], **(run.need(root["model"]) if root.get("model") else {}), **stored}
    model = StoredModel(run)
    record, grown = model.record, model.record.get("grown", {})
    return {
        **{name: record[name] for name in (*_FACTS, "entropy", "theta", "dim")},
        **({"added_words": record["added_words"]} if record.get("added_words") else {}),
        **{name: record[name] for name in _OF_VIEWS if record.get(name) is not None},
        **(_documents(model) if root.get("corpus") else {}),
        "transform": record["transform"]["family"],
        "settings": without_folders(record["settings"] | grown),
        **({"grown": f"{', '.join(grown)} are automatic: {GROWTH_RULE}"} if grown else {}),
        "seconds": record["stage_seconds"],
        "holds_text": bool(root.get("corpus")),
        **stored,
    }


def _documents(model: StoredModel) -> dict[str, Any]:
    """The fields of all documents, or in a very large corpus those of evenly spread segments."""
    try:
        text = ModelText(model)
        documents = sum(source.documents for source in text.corpus.sources)
        ranges = text.ranges(every=max(1, documents // _MOST_DOCUMENTS))
    except DamageError as error:  # the rest of the description may help to mend it
        warn(str(error))
        return {}
    sampled = {"fields_sampled_from": ranges.documents} if documents >= 2 * _MOST_DOCUMENTS else {}
    return {"documents": documents if sampled else ranges.documents, **sampled, "fields": _fields(ranges)}


def _fields(ranges: FieldRanges) -> dict[str, Any]:
    return {name: {"range": str(each), **vars(each)} for name, each in ranges.fields.items()}
