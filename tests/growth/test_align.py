import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.limits import Limits
from rsv_stream.model.model import stored_model
from rsv_stream.store.run import Run
from tests.faults.jobs import at_step
from tests.growth.runs import QUICK, assert_same, interrupt, train
from tests.synthetic import sentences

ALIGNING = "aligning the vectors"


def assert_aligned(model, unaligned, old_words, old_vectors):
    rotation, _ = orthogonal_procrustes(unaligned[old_words].astype(float), old_vectors.astype(float))
    assert model.words == unaligned.words
    assert np.abs(rotation - np.eye(model.dim)).max() > 0.1
    np.testing.assert_allclose(model.vectors, unaligned.vectors @ rotation, atol=1e-5)
    np.testing.assert_allclose(model.unknown, unaligned.unknown @ rotation, atol=1e-5)


def test_alignment_is_procrustes_in_chunks(texts, both, tmp_path):
    limits = Limits(chunk_bytes=1024, chunks_a_task=1)
    old = train(texts[0], tmp_path / "run", limits=limits)
    before = old.words, old.vectors
    model = rsv_stream.update(tmp_path / "run", texts[1], align=True, limits=limits, **QUICK)
    assert_aligned(model, both, *before)
    word, text = model.words[20], sentences(0, 500, 600) + sentences(1, 500, 600)
    np.testing.assert_allclose(model.embed(word, text), model[word], atol=1e-4)
    assert_same(train(None, tmp_path / "run"), both)


@pytest.mark.parametrize("stage", ["alignment.best_rotation", "state.publish_model"])
def test_unaligned_vectors_are_never_published(first, texts, both, monkeypatch, rsv, stage):
    old = rsv_stream.load(first)
    before, command = (old.words, old.vectors), ("update", first, texts[1], "--align", "--workers", 1)
    with monkeypatch.context() as patch:
        patch.setattr(f"rsv_stream.run.{stage}", interrupt)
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


def test_spelling_turns_with_the_vectors(first, texts, tmp_path):
    old = train(None, first, subwords=1)
    before, unaligned = (old.words, old.vectors), train(texts[:2], tmp_path / "run", subwords=1)
    model = rsv_stream.update(first, texts[1], align=True, **QUICK)
    assert_aligned(model, unaligned, *before)
    rotation, _ = orthogonal_procrustes(unaligned.vectors.astype(float), model.vectors.astype(float))
    tables = [stored_model(each).read("ngram_vectors") for each in (model, unaligned)]
    np.testing.assert_allclose(tables[0], tables[1] @ rotation, atol=1e-5)
    unseen = model.words[50] + "zz"
    assert model.find(unseen) is None
    np.testing.assert_allclose(model[unseen], unaligned[unseen] @ rotation, atol=1e-5)


@pytest.fixture
def unfinished(first, texts):
    """The words and vectors of `first`, whose aligned update has stopped after building the new model."""
    old = rsv_stream.load(first)
    with pytest.raises(KeyboardInterrupt):
        rsv_stream.update(first, texts[1], align=True, progress=at_step(ALIGNING, interrupt), **QUICK)
    return old.words, old.vectors


def test_verify_does_not_finish_an_aligned_update_unaligned(first, both, unfinished):
    with pytest.raises(RsvError, match="--align --verify"):
        train(None, first, verify=True)
    assert_aligned(rsv_stream.update(first, verify=True, **QUICK), both, *unfinished)
    assert_aligned(train(None, first, verify=True), both, *unfinished)


def test_verify_keeps_an_aligned_model_in_step_with_text_that_was_read_again(first, texts):
    aligned = rsv_stream.update(first, texts[1], align=True, **QUICK).vectors[:]
    assert (train([texts[1], texts[0]], first, verify=True).vectors[:] == aligned).all()
    rsv_stream.slim(first)


def test_damage_to_the_model_to_align_to_leaves_a_way_out(first, both, unfinished, rsv):
    (first / Run(first).root()["model"] / "vectors/c.0.0").unlink()
    with pytest.raises(RsvError, match="restore the run from a copy, or get other axes with `rsv train"):
        rsv_stream.update(first, align=True, **QUICK)
    assert "other axes" in rsv("train", "-o", first, "--quiet", "--workers", 1).err
    assert_same(rsv_stream.load(first), both)


def test_a_damaged_model_is_noticed_while_it_can_be_mended(first, texts):
    before = Run(first).root()
    (first / before["model"] / "vectors/c.0.0").unlink()
    with pytest.raises(RsvError, match="mend it first"):
        rsv_stream.update(first, texts[1], align=True, **QUICK)
    assert Run(first).root() == before


def test_damage_that_aligning_meets_in_the_new_model_is_mended(first, texts, both):
    old, run = rsv_stream.load(first), Run(first)
    before = old.words, old.vectors

    def harm():
        (new,) = {part for part in run.parts() if part.startswith("model-") and run.record(part)} - {
            run.root()["model"]
        }
        (first / new / "vectors/c.0.0").unlink()
        harmed.append(new)

    harmed = []
    model = rsv_stream.update(first, texts[1], align=True, progress=at_step(ALIGNING, harm), **QUICK)
    assert harmed
    assert_aligned(model, both, *before)
