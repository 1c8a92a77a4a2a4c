"""Runs written by hand, so that a test knows every number in them."""

import numpy as np
from scipy import sparse

from rsv_stream.method.contexts import Contexts
from rsv_stream.settings import Settings
from rsv_stream.sparse import Rows
from rsv_stream.store.parts import block_key, pack
from rsv_stream.store.run import Run, part_name

WORDS = [
    *["the", "king", "queen", "man", "woman", "<num>", "café", "東京", "हिन्दी", '"', "#", ",", "[b]", "nan"],
    *["a\u00a0b", "\x1b[31m"],
    *(f"word{number}" for number in range(284)),
]


def random_vectors(rows=None, dim=8, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, (rows or len(WORDS), dim)).astype(np.float32)


def frequencies(rows):
    return 2**40 // np.arange(1, rows + 1) ** 3


def write_run(location, words, vectors, counts=None, **settings):
    """`counts` maps a word's row and a context's id to a number of units."""
    given = Settings.of({"preset": "paper", **settings})
    settings = given.group("tokens", "method")
    run, model = Run(location, given.limits), part_name("model", vectors.tobytes().hex())
    counts_part = part_name("counts", model)
    contexts = Contexts(settings["context"], settings["window"], len(words))
    matrix = sparse.dok_array((len(words), contexts.size), dtype=np.int64)
    for place, units in (counts or {}).items():
        matrix[place] = units
    edges = [0, 2, len(words)]
    for number in range(2):
        block = matrix.tocsr()[edges[number] : edges[number + 1]].sorted_indices()
        rows = Rows(block.indptr.astype(np.int64), block.indices.astype(np.uint32), block.data)
        run.write_rows(block_key(counts_part, number), rows, contexts.size, {})
    run.write(counts_part, {"edges": edges, "unit": contexts.unit})
    arrays = {
        "words": pack(words),
        "frequencies": frequencies(len(words)),
        "vectors": vectors,
        "unknown": np.full(vectors.shape[1], 0.25, np.float32),
    }
    record = {"settings": settings, "words": len(words), "dim": vectors.shape[1], "counts": counts_part}
    record["corpus"] = part_name("corpus")
    run.write(model, record, arrays)
    run.publish(model=model, corpus=part_name("corpus"))
    run.sweep([model, counts_part])
    return run
