"""What a report reads from a run. All of it outlives `rsv slim`."""

import os
from dataclasses import dataclass

from rsv_stream.model.model import Model
from rsv_stream.sparse import Array
from rsv_stream.store.run import Record, Run

# The page knows only the most frequent words, so its size does not grow with the model.
WORDS = 20_000


@dataclass(frozen=True)
class Facts:
    name: str
    model: Record
    tuning: Record
    totals: Array  # for each context, like `entropies`
    entropies: Array
    selected: Array
    words: list[str]
    vectors: Array


def read_facts(location: str | os.PathLike[str]) -> Facts:
    run = Run.open(location)
    words = Model(run).words[:WORDS]
    part = run.root()["model"]
    model = run.need(part)
    totals, entropies, selected = (
        run.read(f"{model['selection']}/{name}") for name in ("totals", "entropies", "selected")
    )
    vectors = run.read(f"{part}/vectors", 0, len(words))
    return Facts(run.name, model, run.need(model["tuning"]), totals, entropies, selected, words, vectors)
