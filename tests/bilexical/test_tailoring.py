import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import softmax

from rsv_stream import RsvError
from rsv_stream.bilexical.dataset import VectorFeatures, build_dataset, pairwise_accuracy
from rsv_stream.bilexical.options import Options
from rsv_stream.bilexical.pairs import Pairs
from rsv_stream.bilexical.tailored import load_tailored
from rsv_stream.bilexical.tailoring import learn, tailor
from rsv_stream.limits import Limits
from rsv_stream.model.model import open_vectors
from rsv_stream.model.vectors import WordVectors
from tests.bilexical.problems import planted

QUERIES, CANDIDATES, COUNTS, WEIGHTS = planted(queries=200, candidates=40, width=8, draws=10, strength=12)
NOUNS, ADJECTIVES = [f"noun{n}" for n in range(200)], [f"adj{n}" for n in range(40)]
PAIRS = {(NOUNS[q], ADJECTIVES[c]): int(COUNTS[q, c]) for q, c in zip(*COUNTS.nonzero(), strict=True)}
# Vectors of any length, and a word that occurs in no pair but points the way `noun0` does.
VECTORS = WordVectors(["twin", *NOUNS, *ADJECTIVES], np.vstack([QUERIES[:1], 3 * QUERIES, CANDIDATES / 2]))


def write_pairs(file, pairs):
    file.write_text(
        "".join(f"{query}\t{candidate}\t{count}\n" for (query, candidate), count in pairs.items())
    )
    return file


@pytest.fixture
def files(tmp_path):
    VECTORS.export(tmp_path / "vectors.txt")
    return tmp_path / "vectors.txt", write_pairs(tmp_path / "pairs.tsv", PAIRS), tmp_path / "model.zarr"


def dataset_of(pairs, max_words=1000):
    return build_dataset(Pairs.from_mapping(pairs), VectorFeatures(VECTORS), max_words)


def held_out_words(seed=0):
    rows = dataset_of(PAIRS).split(seed).test.features
    return [NOUNS[number] for number in (rows @ QUERIES.T).argmax(axis=1)]


@pytest.mark.parametrize("penalty", ["nuclear", "l1", "l2"])
def test_the_stored_model_is_the_one_reported_and_predicts_the_planted_distribution(files, penalty):
    report = tailor(*files, penalty=penalty).report
    model, unseen = load_tailored(files[2]), held_out_words()
    rows = [NOUNS.index(word) for word in unseen]

    assert model.report == report
    assert report["accuracy"] > max(report["unsupervised_accuracy"], report["frequency_accuracy"]) + 0.1
    stored = pairwise_accuracy(model.queries[unseen], model.candidates[ADJECTIVES], COUNTS[rows])
    assert stored == pytest.approx(report["accuracy"], abs=1e-3)
    assert report["tau"] == max(report["path"], key=lambda point: point["development_accuracy"])["tau"]
    predicted = [[dict(model.predict(word, None))[other] for other in ADJECTIVES] for word in unseen]
    truth = softmax(QUERIES[rows] @ WEIGHTS @ CANDIDATES.T, axis=1)
    np.testing.assert_allclose(np.sum(predicted, axis=1), 1)
    assert np.corrcoef(np.ravel(predicted), truth.ravel())[0, 1] > 0.9


def test_a_word_outside_the_pairs_is_predicted_for_but_is_no_neighbour(files):
    model = tailor(VECTORS, *files[1:], rank=2)
    assert dict(model.predict("Twin")) == pytest.approx(dict(model.predict("noun0")), rel=1e-4)
    assert model.queries.most_similar("twin")[0][0] == "noun0"
    assert {word for word, _ in model.queries.most_similar("noun0", topn=500)} == set(NOUNS[1:])


def test_test_queries_take_no_part_in_training_or_in_choosing_tau(files, tmp_path):
    unseen = held_out_words()
    changed = {pair: count for pair, count in PAIRS.items() if pair[0] not in unseen}
    changed |= {(word, "adj7"): 1000 for word in unseen}
    first = tailor(*files)
    second = tailor(files[0], write_pairs(tmp_path / "changed.tsv", changed), files[2])
    assert first.report["accuracy"] != second.report["accuracy"]
    assert first.report["path"] == second.report["path"]
    np.testing.assert_array_equal(first.queries.vectors, second.queries.vectors)
    assert len(list(files[2].glob("tailored-*"))) == 1


def test_a_split_parts_the_queries_and_follows_the_seed():
    split = dataset_of(PAIRS).split(0)
    assert [len(part.features) for part in split] == [120, 40, 40]
    assert len(np.unique(np.vstack([part.features for part in split]), axis=0)) == 200
    assert held_out_words(0) != held_out_words(1)


def test_the_workers_do_not_change_a_bit(files):
    settings = {"rank": 3, "limits": Limits(score_rows=16, score_cells=1)}
    one, three = (tailor(*files, workers=workers, **settings).queries.vectors for workers in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_unknown_and_rare_words_are_dropped_and_counted():
    dataset = dataset_of({**PAIRS, ("NOUN1", "adj1"): 1000, ("zzz", "adj1"): 600, ("noun1", "zzz"): 400})
    assert (dataset.unknown_share, dataset.rare_share, dataset.everything.counts.sum()) == (0.25, 0, 3000)
    capped = dataset_of(PAIRS, max_words=30)
    assert capped.everything.counts.shape[0] == 30
    assert capped.rare_share == pytest.approx(1 - capped.everything.counts.sum() / 2000)


def test_a_given_tau_is_the_one_used():
    assert learn(dataset_of(PAIRS).split(0), Options(tau=1e-5))[1]["tau"] == 1e-5


def test_the_commands_tailor_predict_and_export(rsv, files, tmp_path):
    vectors, pairs, output = files
    report = json.loads(rsv("tailor", vectors, pairs, "--rank", 2, "--json", "-o", output).out)
    assert (report["rank"], report["operations"], report["unknown_share"]) == (2, 2 * 8 + 2 * 40, 0)
    model = load_tailored(output)
    best, probability = model.predict("noun3")[0]

    assert rsv("predict", output, "noun3", "-n", 1).out.split() == ["noun3", best, f"{probability:.4f}"]
    partly = rsv("predict", output, "twim", "noun3", "--json")
    assert (partly.status, json.loads(partly.out)["noun3"][0]) == (2, [best, probability])
    assert "did you mean 'twin'" in partly.err
    assert rsv("neighbors", output, "twin").out.split()[1] == "noun0"
    for side, expected in (("query", model.queries), ("candidate", model.candidates)):
        assert rsv("export", output, tmp_path / "side.txt", "--side", side).status == 0
        np.testing.assert_allclose(
            open_vectors(tmp_path / "side.txt")[expected.words], expected.vectors, 1e-6
        )
    reverse = rsv("tailor", vectors, pairs, "--reverse", "--quiet", "-o", output)
    assert "2,000 pairs of 40 queries and 200 candidates" in reverse.out
    assert reverse.err == "warning: with only 8 test queries, the accuracies are rough\n"


@pytest.mark.parametrize(
    ("pairs", "options", "cause"),
    [
        ({("noun1", "adj1"): 1, ("noun2", "adj2"): 1}, {}, "too few pairs.*have 2 and 2"),
        ({("Hund", "groß"): 1}, {}, "100% with unknown words"),
        ({(noun, other): 1 for noun in NOUNS for other in ADJECTIVES[:2]}, {}, "nothing to tell apart"),
        (PAIRS, {"rank": 0}, "--rank must be a whole number"),
        (PAIRS, {"rank": 2, "penalty": "l1"}, "leave it out with --penalty l1"),
        (PAIRS, {"tau": 50}, "shrinks all of W to zero"),
        (PAIRS, {"tau": 50, "penalty": "l1"}, "shrinks all of W to zero"),
        (PAIRS, {"tau": float("nan")}, "--tau must be a number above 0"),
        (PAIRS, {"rnak": 2}, "did you mean rank"),
        (PAIRS, {"bag_of_words": True}, "name the run's folder"),
    ],
)
def test_a_mistake_names_its_cause_and_keeps_the_old_model(files, tmp_path, pairs, options, cause):
    before = tailor(*files, rank=1).report
    with pytest.raises(RsvError, match=cause):
        tailor(files[0], write_pairs(tmp_path / "bad.tsv", pairs), files[2], **options)
    assert load_tailored(files[2]).report == before


@pytest.mark.parametrize(("value", "cause"), [(1, "say nothing"), (0, "say nothing"), (np.nan, "finite")])
def test_useless_vectors_are_refused(files, value, cause):
    with pytest.raises(RsvError, match=cause):
        tailor(WordVectors(VECTORS.words, np.full((241, 4), value)), *files[1:])


def test_other_folders_are_left_alone_and_damage_is_found(files, tmp_path):
    with pytest.raises(RsvError, match="left as it is"):
        tailor(*files[:2], tmp_path)
    with pytest.raises(RsvError, match="there is no tailored model"):
        load_tailored(files[2])
    tailor(*files, rank=1)
    next(files[2].glob("tailored-*/queries/c*")).unlink()
    with pytest.raises(RsvError, match="is missing: give the `rsv tailor` command again"):
        load_tailored(files[2])
    tailor(*files, rank=1)
    assert load_tailored(files[2]).rank == 1


def test_using_a_model_imports_no_machinery():
    code = "import sys, rsv_stream.bilexical.tailored; print({'dask', 'numba'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
