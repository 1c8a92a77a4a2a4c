"""Adapting given vectors to a corpus."""

import json
from dataclasses import replace

import numpy as np
import pytest

import rsv_stream
from rsv_stream.errors import RsvError
from rsv_stream.stages.start import match
from tests import synthetic

SMALL = {"subsample": 1e-2, "min_count": 2, "svd_passes": 3, "quiet": True}
MOVED, OWN = "wc", "wd"  # a frequent word that is given another's vector, and one that is not given


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    synthetic.write_corpus(folder / "small.txt", 2, 800, 240)
    synthetic.write_corpus(folder / "large.txt", 1, 6000)
    return folder


@pytest.fixture(scope="module")
def truth(folder):
    model = rsv_stream.train(
        folder / "large.txt", folder / "run", preset="best", dim=12, subwords=None, **SMALL
    )
    lengths = np.random.default_rng(0).uniform(2, 4, (len(model), 1))
    return dict(zip(model.words, (unit(model.vectors) * lengths).astype(np.float32), strict=True))


@pytest.fixture
def given(truth, tmp_path):
    vectors = {word: vector for word, vector in truth.items() if word != OWN} | {MOVED: truth["wh"]}
    lines = [f"{word.capitalize()} {' '.join(map(str, vector))}\n" for word, vector in vectors.items()]
    (tmp_path / "given.txt").write_text("".join(lines))
    return tmp_path / "given.txt"


def test_words_move_as_far_as_their_evidence_and_stay_in_the_given_space(folder, truth, given, tmp_path):
    model = rsv_stream.train(folder / "small.txt", tmp_path / "run", start_from=given, halfway=40, **SMALL)
    assert model.dim == 12
    assert set(model.words) == {
        word for word in (folder / "small.txt").read_text().split() if word in model.words
    }
    rare = [word for word, count in zip(model.words, model.frequencies, strict=True) if count < 5]
    assert min(unit(model[word]) @ unit(truth[word]) for word in rare) > 0.95
    assert all(np.linalg.norm(model[word]) == pytest.approx(np.linalg.norm(truth[word])) for word in rare)
    assert unit(truth["wh"]) @ unit(truth[MOVED]) < 0.3
    assert unit(model[MOVED]) @ unit(truth[MOVED]) > 0.7
    assert unit(model[OWN]) @ unit(truth[OWN]) > 0.8
    more = synthetic.write_corpus(tmp_path / "more.txt", 3, 300)
    assert np.allclose(model.embed(OWN, folder / "small.txt"), model[OWN], atol=1e-3)
    aligned = rsv_stream.update(tmp_path / "run", more, align=True, quiet=True)
    lines = ((folder / "small.txt").read_text() + more.read_text()).splitlines()
    assert np.allclose(aligned.embed(OWN, lines), aligned[OWN], atol=1e-3)


@pytest.mark.slow
def test_given_words_that_the_corpus_lacks_can_be_kept(folder, truth, given, tmp_path, small_tasks, rsv):
    limits = replace(small_tasks, given_values=500, chunk_bytes=1000)
    settings = {"start_from": given, "keep_given_words": True, "limits": limits, **SMALL}
    model = rsv_stream.train(folder / "small.txt", tmp_path / "run", **settings)
    assert sorted(model.words) == sorted(truth) and len(model) == len(model.vectors) == len(truth)
    absent = [word for word, count in zip(model.words, model.frequencies, strict=True) if not count]
    assert len(absent) >= 60
    assert all(np.array_equal(model[word], truth[word]) for word in absent)
    assert np.isfinite(model.embed(absent[0], f"wa wb {absent[0]} wc")).all()
    with pytest.raises(RsvError, match="no counts"):
        model.explain(absent[0])
    for command in (["info"], ["export", tmp_path / "out.txt"], ["report", "-o", tmp_path / "page.html"]):
        assert rsv(command[0], tmp_path / "run", *command[1:]).status == 0
    assert json.loads(rsv("info", tmp_path / "run", "--json").out)["added_words"] == len(absent)


def test_an_update_needs_no_file_and_equals_training_on_everything(folder, given, tmp_path):
    more = synthetic.write_corpus(tmp_path / "more.txt", 3, 300)
    whole = rsv_stream.train([folder / "small.txt", more], tmp_path / "whole", start_from=given, **SMALL)
    rsv_stream.train(folder / "small.txt", tmp_path / "run", start_from=given, **SMALL)
    rsv_stream.train(more, tmp_path / "other", **SMALL, dim=4)
    given.unlink()
    merged = rsv_stream.merge([tmp_path / "run", tmp_path / "other"], tmp_path / "merged", quiet=True)
    assert merged.vectors.tobytes() == whole.vectors.tobytes()
    assert rsv_stream.update(tmp_path / "run", more, quiet=True).vectors.tobytes() == whole.vectors.tobytes()


def test_a_run_can_be_started_from(folder, truth, tmp_path):
    model = rsv_stream.train(folder / "small.txt", tmp_path / "run", start_from=folder / "run", **SMALL)
    assert np.mean([unit(model[word]) @ unit(truth[word]) for word in model.words]) > 0.9


def test_mistakes_are_named(folder, given, tmp_path):
    (tmp_path / "other.txt").write_text("un 1 2\ndeux 3 4\n")
    for settings, words in [
        ({"start_from": tmp_path / "absent.vec"}, "absent.vec"),
        ({"start_from": given, "dim": 7}, "give --dim 12"),
        ({"start_from": tmp_path / "other.txt"}, "only 0 words"),
        ({"keep_given_words": True}, "without --start-from"),
    ]:
        with pytest.raises(RsvError, match=words):
            rsv_stream.train(folder / "small.txt", tmp_path / "run", **SMALL | settings)


def test_the_models_own_spelling_wins_and_otherwise_the_first():
    targets, added = match(["a", "b"], ["A", "a", "B", "C", "c", "D"], str.lower, True)
    assert (targets.tolist(), added) == ([-1, 0, 1, -1, 2, 3], ["c", "d"])
