"""Reads what a run holds, for comparison with the oracles."""

from fractions import Fraction

import numpy as np
import scipy.sparse

from rsv_stream.method.contexts import Contexts
from rsv_stream.settings.recorded import completed
from rsv_stream.store.parts import StoredCounts, unpack
from rsv_stream.store.run import Run


def model_record(path):
    run = Run.open(path)
    return run.need(run.root()["model"])


def count_matrix(path):
    """Contexts by words, in whole units, and the unit."""
    run, record = Run.open(path), model_record(path)
    stored, width = StoredCounts(run, record["counts"]), run.need(record["counts"])["width"]
    blocks = [scipy.sparse.csr_array(rows[::-1], (rows.height, width)) for _, rows in stored.blocks()]
    return scipy.sparse.vstack(blocks).T.astype(np.int64), stored.unit


def pair_counts(path):
    record, (matrix, unit) = model_record(path), count_matrix(path)
    words = unpack(Run.open(path).read(f"{record['vocabulary']}/words"))
    contexts, entries = (
        Contexts.of(completed(record["settings"] | record.get("grown", {}), "method"), len(words)),
        matrix.tocoo(),
    )
    return {
        (words[word], contexts.name(int(context), words)): Fraction(int(count), unit)
        for context, word, count in zip(*entries.coords, entries.data, strict=True)
    }
