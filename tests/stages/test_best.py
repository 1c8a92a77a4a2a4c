"""What holds for every preset holds for the refined ones."""

import json
import random

import numpy as np
import pytest

import rsv_stream
from rsv_stream.errors import RsvError
from rsv_stream.limits import Limits
from rsv_stream.store.run import Run
from tests import synthetic
from tests.stored import count_matrix, model_record

BEST = {
    "preset": "best",
    "dim": 10,
    "svd_passes": 3,
    "subsample": 1e-2,
    "bag_words": 150,
    "positional_words": 40,
    "quiet": True,
}


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return synthetic.write_corpus(tmp_path_factory.mktemp("best") / "text.txt", 1, 1500)


@pytest.fixture(scope="module")
def model(text):
    return rsv_stream.train(text, text.with_name("run"), **BEST)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_vectors_are_those_of_dense_weighted_least_squares(text, tmp_path, small_tasks):
    settings = BEST | {"dim": 4, "refine": 25, "subwords": None, "singular_power": 0.5, "theta": 0.25}
    found = rsv_stream.train(text, tmp_path / "run", **settings | {"limits": small_tasks, "max_words": 60})
    matrix, whole = count_matrix(tmp_path / "run")
    counts = matrix.toarray().T / whole
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    targets, roots = np.log1p(4 * counts / expected), (counts + 0.4 * expected) ** 0.25

    def solved(fixed, roots, targets):
        rows = zip(roots, targets, strict=True)
        return np.array([np.linalg.lstsq(fixed * root[:, None], root * row)[0] for root, row in rows])

    contexts = np.linalg.svd(targets)[2][:4].T
    for _ in range(60):
        contexts = solved(solved(contexts, roots, targets), roots.T, targets.T)
    words = solved(contexts, roots, targets)
    left, singular, right = np.linalg.svd((words - words.mean(0)) @ (contexts - contexts.mean(0)).T)
    words, contexts = (unit(each[:60, :4] * singular[:4] ** 0.5) for each in (left, right.T))
    vectors = unit(words + 0.4 * contexts)
    assert abs(unit(found.vectors) @ unit(found.vectors).T - vectors @ vectors.T).mean() < 0.01


def test_bits_depend_on_neither_workers_nor_shards(text, tmp_path, small_tasks):
    one, many = (
        rsv_stream.train(
            text, tmp_path / str(workers), **BEST, limits=small_tasks, workers=workers, shard_size=size
        )
        for workers, size in ((1, 10**6), (3, 5000))
    )
    assert one.vectors.tobytes() == many.vectors.tobytes()


@pytest.mark.slow
def test_processes_give_the_bits_of_threads(text, model, tmp_path):
    other = rsv_stream.train(text, tmp_path / "run", **BEST, scheduler="processes", workers=2)
    assert other.vectors.tobytes() == model.vectors.tobytes()


def test_a_stopped_job_goes_on_from_its_last_sweep(text, model, tmp_path):
    labels = []

    def stop_in_the_last(progress):
        if "round 2 of 2" in progress.step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rsv_stream.train(text, tmp_path / "run", **BEST, progress=stop_in_the_last)
    again = rsv_stream.train(text, tmp_path / "run", **BEST, progress=lambda each: labels.append(each.step))
    assert {label.split("round ")[1][0] for label in labels if "round" in label} == {"2"}
    assert again.vectors.tobytes() == model.vectors.tobytes()


def test_update_and_merge_equal_training_on_everything(text, tmp_path):
    more = synthetic.write_corpus(tmp_path / "more.txt", 2, 600)
    whole = rsv_stream.train([text, more], tmp_path / "whole", **BEST)
    rsv_stream.train(text, tmp_path / "first", **BEST)
    rsv_stream.train(more, tmp_path / "second", **BEST)
    merged = rsv_stream.merge([tmp_path / "first", tmp_path / "second"], tmp_path / "merged", quiet=True)
    assert merged.vectors.tobytes() == whole.vectors.tobytes()
    aligned = rsv_stream.update(tmp_path / "first", more, align=True, quiet=True)
    assert np.allclose(aligned.vectors @ aligned.vectors.T, whole.vectors @ whole.vectors.T, atol=1e-5)
    lines = (text.read_text() + more.read_text()).splitlines()
    assert np.allclose(aligned.embed(aligned.words[30], lines), aligned.vectors[30], atol=1e-4)


@pytest.mark.parametrize("row", [0, 39, 100, 200])
def test_all_of_a_words_sentences_give_its_vector(text, model, row):
    assert np.allclose(model.embed(model.words[row], text), model.vectors[row], atol=1e-4)


def test_a_new_word_lands_beside_the_word_whose_place_it_takes(text, model):
    word = model.words[50]
    lines = [
        [("xyzzy" if each == word else each) for each in line.split()]
        for line in text.read_text().splitlines()
    ]
    cosines = unit(model.vectors) @ unit(model.embed("xyzzy", lines))
    assert cosines[50] > max(0.7, np.quantile(cosines, 11 / 12))  # the text has twelve classes of words


def test_explain_names_both_kinds_of_context(model):
    contexts = [each.context for each in model.explain(model.words[3], topn=200)]
    assert {"@" in context for context in contexts} == {True, False}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"refine": 1, "preset": "paper"}, "soft-pmi"),
        ({"preset": "best", "thinning": "draw"}, "--thinning weights"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(text, tmp_path, settings, words):
    with pytest.raises(RsvError, match=words):
        rsv_stream.train(text, tmp_path / "run", **settings)


@pytest.mark.parametrize("name", ["baskets.txt", "baskets.jsonl"])
def test_ids_stay_as_they_are_and_group_by_basket(name, tmp_path):
    pick = random.Random(0)
    shelves = [
        [form.format(shelf, item) for item in range(8)]
        for shelf, form in enumerate(["{}0{}", "Sku.{}/{}!"] * 3)
    ]
    baskets = [" ".join(pick.sample(pick.choice(shelves), 4)) for _ in range(1500)]
    lines = baskets if name.endswith("txt") else [json.dumps({"text": basket}) for basket in baskets]
    (tmp_path / name).write_text("\n".join(lines))
    model = rsv_stream.train(tmp_path / name, tmp_path / "run", preset="ids", dim=6, quiet=True)
    assert set(model.words) == {item for shelf in shelves for item in shelf}
    assert model_record(tmp_path / "run")["sentences"] == len(baskets)
    for first, *others in shelves:
        assert {word for word, _ in model.most_similar(first, topn=7)} == set(others)
    with pytest.raises(KeyError):
        model["Sku.1/9!"]
    assert np.allclose(model.embed("Sku.1/2!", baskets), model["Sku.1/2!"], atol=1e-4)


def test_blocks_of_long_lines_keep_to_their_size(tmp_path):
    walks = np.random.default_rng(0).integers(0, 2000, (40, 200))
    np.savetxt(tmp_path / "walks.txt", walks, "%d")
    limits, run = Limits(block_entries=200_000), tmp_path / "run"
    rsv_stream.train(tmp_path / "walks.txt", run, preset="ids", dim=4, min_count=1, limits=limits)
    entries = Run(run).need(model_record(run)["counts"])["entries"]
    assert sum(entries) > 1_000_000 and max(entries) < 1.25 * limits.block_entries


def test_ids_warns_of_stored_text_that_was_read_as_prose(text, tmp_path, rsv):
    rsv("train", text, "-o", tmp_path / "run", "--dim", 4)
    assert "cannot set --lowercase" in rsv("train", "-o", tmp_path / "run", "--preset", "ids", "--dim", 4).err
