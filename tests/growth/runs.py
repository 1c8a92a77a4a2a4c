"""Small runs, and what it means for two of them to be the same."""

import numpy as np

import rsv_stream

QUICK = {"quiet": True, "workers": 1}
SMALL = {**QUICK, "preset": "paper", "dim": 8}


def train(corpus, run, **settings):
    return rsv_stream.train(corpus, run, **{**SMALL, **settings})


def counts_of(model, folder):
    model.export(folder / "counts.tsv", "counts")
    return (folder / "counts.tsv").read_text()


def assert_same(model, expected):
    assert model.words == expected.words
    np.testing.assert_array_equal(model.frequencies, expected.frequencies)
    assert model.vectors.tobytes() == expected.vectors.tobytes()
    assert model.settings == expected.settings


def interrupt(*args, **kwargs):
    raise KeyboardInterrupt
