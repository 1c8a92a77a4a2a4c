"""What a report reads from a run. A slimmed run still has all of it."""

import os
from dataclasses import dataclass

from rsv_stream.markup import without_folders
from rsv_stream.model.stored import StoredModel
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
    frequencies: Array  # of all the words


def read_facts(location: str | os.PathLike[str]) -> Facts:
    model = StoredModel(Run.open(location))
    totals, entropies, selected = map(model.selection, ("totals", "entropies", "selected"))
    tuning, words = model.run.need(model.record["tuning"]), model.words[:WORDS]
    vectors = model.read("vectors", len(words))
    name = without_folders(model.run.name)
    return Facts(name, model.record, tuning, totals, entropies, selected, words, vectors, model.frequencies)
