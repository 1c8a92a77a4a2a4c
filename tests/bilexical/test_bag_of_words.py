import numpy as np
import pytest

import rsv_stream
from rsv_stream import RsvError, tailor
from rsv_stream.bilexical.dataset import BagOfWords
from rsv_stream.model.vectors import WordVectors
from rsv_stream.store.run import Run

KINDS = range(4)


@pytest.fixture
def trained(rsv, tmp_path):
    """A run in which nouns show their kind by a neighbour, and adjectives by another."""
    random = np.random.default_rng(0)
    lines = []
    for kind in KINDS:
        for number in range(15):
            lines += [f"the noun{kind}x{number} sign{kind}"] * random.integers(1, 4)
            lines += [f"very adj{kind}x{number} mark{kind}"] * random.integers(1, 4)
    (tmp_path / "corpus").write_text("\n".join(lines))
    options = ("--format", "tokens", "--min-count", 1, "--context", "window", "--window", 2, "--dim", 14)
    options += ("--preset", "paper")
    assert rsv("train", tmp_path / "corpus", "-o", tmp_path / "run", *options).status == 0
    return tmp_path / "run", lines


def test_rows_are_unit_counts_with_the_most_frequent_contexts(trained):
    run, lines = trained
    bag = BagOfWords(Run.open(run), size=5)
    words = bag.vocabulary.words
    units = [*words, "<s>", "</s>"]
    counts = np.zeros((len(words), len(units)))
    for line in lines:
        ids = [units.index(token) for token in ("<s>", *line.split(), "</s>")]
        for at in range(1, len(ids) - 1):
            for other in set(range(max(0, at - 2), min(len(ids), at + 3))) - {at}:
                counts[ids[at], ids[other]] += 1 / abs(at - other)
    expected = counts[:, np.argsort(-counts.sum(axis=0), kind="stable")[:5]]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)

    np.testing.assert_allclose(bag.take(np.array([9, 2, 9])), expected[[9, 2, 9]], atol=1e-6)
    np.testing.assert_allclose(bag.times(np.eye(5)), expected, atol=1e-6)


def test_a_given_word_without_counts_has_zeros(trained, tmp_path):
    words = [*rsv_stream.load(trained[0]).words, "absent", "missing"]
    WordVectors(words, np.random.default_rng(0).standard_normal((len(words), 4))).export(tmp_path / "v.txt")
    given = {"start_from": tmp_path / "v.txt", "keep_given_words": True, "dim": 4}
    rsv_stream.train(tmp_path / "corpus", tmp_path / "adapted", format="tokens", min_count=1, **given)
    bag = BagOfWords(Run.open(tmp_path / "adapted"), size=2)
    np.full((len(words), 1), np.nan, np.float32)  # freed at once, for the product to be put in its place
    assert bag.vocabulary.words[-2:] == words[-2:]
    assert not bag.times(np.ones((2, 1)))[-2:].any()


@pytest.mark.parametrize("bag_of_words", [True, False])
def test_a_run_gives_a_model_that_needs_the_run_no_more(rsv, trained, tmp_path, bag_of_words):
    run, _ = trained
    rows = [f"noun{kind}x{a},adj{kind}x{b}" for kind in KINDS for a in range(1, 15) for b in range(15)]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    model = tailor(run, tmp_path / "pairs.csv", tmp_path / "model", bag_of_words=bag_of_words)
    assert model.report["accuracy"] > max(0.9 if bag_of_words else 0.6, model.report["unsupervised_accuracy"])

    assert rsv("slim", run).status == 0
    with pytest.raises(RsvError, match="no longer holds its counts"):
        tailor(run, tmp_path / "pairs.csv", tmp_path / "other", bag_of_words=True)
    assert "is a run, not a tailored model" in rsv("predict", run, "the").err
    run.rename(tmp_path / "gone")
    assert rsv("predict", tmp_path / "model", "noun2x0").out.split()[1] == model.predict("noun2x0")[0][0]
