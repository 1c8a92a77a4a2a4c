import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import rsv_stream
from rsv_stream.store.run import Run
from tests.growth.runs import QUICK, assert_same, interrupt, train
from tests.synthetic import sentences


def assert_aligned(model, unaligned, old_words, old_vectors):
    rotation, _ = orthogonal_procrustes(unaligned[old_words].astype(float), old_vectors.astype(float))
    assert model.words == unaligned.words
    assert np.abs(rotation - np.eye(model.dim)).max() > 0.1
    np.testing.assert_allclose(model.vectors, unaligned.vectors @ rotation, atol=1e-5)
    np.testing.assert_allclose(model.unknown, unaligned.unknown @ rotation, atol=1e-5)


def test_alignment_is_procrustes_in_chunks(texts, both, tmp_path, monkeypatch):
    monkeypatch.setattr("rsv_stream.store.arrays.CHUNK_BYTES", 2048)
    monkeypatch.setattr("rsv_stream.stages.align._CHUNKS_A_TASK", 2)
    old = train(texts[0], tmp_path / "run")
    before = old.words, old.vectors
    model = rsv_stream.update(tmp_path / "run", texts[1], align=True, **QUICK)
    assert_aligned(model, both, *before)
    word, text = model.words[20], sentences(0, 500, 600) + sentences(1, 500, 600)
    np.testing.assert_allclose(model.embed(word, text), model[word], atol=1e-4)
    assert_same(train(None, tmp_path / "run"), both)


@pytest.mark.parametrize("stage", ["align._Aligner.write", "holdings.publish_model"])
def test_unaligned_vectors_are_never_published(first, texts, both, monkeypatch, rsv, stage):
    old = rsv_stream.load(first)
    before, command = (old.words, old.vectors), ("update", first, texts[1], "--align", "--workers", 1)
    with monkeypatch.context() as patch:
        patch.setattr(f"rsv_stream.stages.{stage}", interrupt)
        assert rsv(*command).status == 130
    assert (rsv_stream.load(first).vectors == old.vectors).all()
    assert rsv(*command).status == 0
    assert_aligned(rsv_stream.load(first), both, *before)


@pytest.mark.parametrize("lost", [None, "vectors/c.0.0", "zarr.json"])
def test_verify_keeps_the_alignment(first, texts, lost):
    before = rsv_stream.update(first, texts[1], align=True, **QUICK).vectors
    if lost:
        (first / Run(first).root()["model"] / lost).unlink()
    assert rsv_stream.train(None, first, verify=True, quiet=True).vectors.tobytes() == before.tobytes()
    assert train(None, first, verify=True, dim=4).dim == 4


def test_an_alignment_that_cannot_be_mended_is_not_lost_silently(first, texts, both, rsv):
    rsv_stream.update(first, texts[1], align=True, **QUICK)
    for part in ("model", "previous"):
        (first / Run(first).root()[part] / "vectors/c.0.0").unlink()
    result = rsv("train", "-o", first, "--verify", "--quiet", "--workers", 1)
    assert result.status == 0 and "other axes" in result.err
    assert_same(rsv_stream.load(first), both)
