"""The facts about a stored model that `rsv info` prints."""

import os
from typing import Any

from rsv_stream.model.stored import StoredModel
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


def describe(location: str | os.PathLike[str]) -> dict[str, Any]:
    run = Run.open(location, kind=None)
    root = run.root()
    stored = {"format_version": root["version"], "bytes": run.folder.size()}
    if root["kind"] != "run":
        return {"kind": root["kind"], **(run.need(root["model"]) if root.get("model") else {}), **stored}
    record = StoredModel(run).record
    return {
        **{name: record[name] for name in (*_FACTS, "entropy", "theta", "dim")},
        "transform": record["transform"]["family"],
        "settings": record["settings"],
        "seconds": record["stage_seconds"],
        "holds_text": bool(root.get("corpus")),
        **stored,
    }
