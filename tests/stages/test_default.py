"""The default method: its quality on real text, and what it chooses by itself."""

import json

import numpy as np
import pytest

import rsv_stream
from rsv_stream.api.samples import docstring_paragraphs
from rsv_stream.limits import Limits
from rsv_stream.method.tuning import draw_dimensions
from rsv_stream.settings import Settings
from rsv_stream.store.run import Run
from tests import oracles, synthetic
from tests.stored import count_matrix, model_record

# Related in programmers' English, and spelt unalike.
RELATED = """rows/columns true/false left/right upper/lower first/last start/end minimum/maximum
read/write add/remove small/large before/after positive/negative sparse/dense two/three horizontal/vertical
error/exception function/method list/tuple dictionary/mapping compute/calculate create/construct check/test
mean/median sine/cosine width/height faster/slower old/new top/bottom send/receive open/close parent/child
integer/float client/server thread/process file/directory must/should may/might usually/often get/set
since/because specified/given increasing/decreasing even/odd key/value days/months red/green sum/product
high/low inner/outer multiply/divide worker/scheduler regression/classification frequency/amplitude"""
VERBS = "return use call create contain compute raise provide define generate convert support allow require"


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def relatedness(model):
    """The mean reciprocal rank of a word among the neighbours of its partner."""
    pairs = [pair.split("/") for pair in RELATED.split()]
    known = [pair for pair in pairs if set(pair) <= set(model.words)]
    assert len(known) > 45
    vectors, ranks = unit(model.vectors), []
    for word, partner in known + [pair[::-1] for pair in known]:
        cosines = vectors @ unit(model[word])
        ranks.append((cosines >= cosines[model.words.index(partner)]).sum() - 1)
    return np.mean(1 / np.array(ranks))


def inflection(model):
    """The share of right answers to questions such as: use is to uses as call is to what?"""
    verbs = VERBS.split()
    return np.mean(
        [
            model.most_similar([f"{one}s", other], [one], topn=1)[0][0] == f"{other}s"
            for one in verbs
            for other in verbs
            if one != other
        ]
    )


@pytest.fixture(scope="module")
def paragraphs():
    return list(docstring_paragraphs())


def test_the_default_knows_the_words_of_real_text(paragraphs, tmp_path):
    """It scores 0.55 and 0.99. The second is 0.91 if contexts step uphill, and 0.74 without spelling."""
    model = rsv_stream.train(paragraphs, tmp_path / "run", min_count=10, quiet=True)
    assert relatedness(model) > 0.48 and inflection(model) > 0.95
    assert 0.1 < model_record(tmp_path / "run")["theta"] < 0.6


@pytest.mark.slow
def test_the_default_scores_well_on_wikipedia(data, tmp_path):
    """It scores 0.529 and 0.512, and without the refinement 0.521 and 0.468."""
    model = rsv_stream.train(data / "corpus" / "enwiki-00.txt.xz", tmp_path / "run", quiet=True)
    sets = {"similarity": data / "eval" / "wordsim", "analogy": data / "eval" / "analogy"}
    scores = rsv_stream.evaluate({"best": model}, **sets, random=False, quiet=True)["best"]
    assert scores["similarity"]["mean"] > 0.515 and scores["analogy"]["3cosadd"] > 0.495


@pytest.fixture
def text(tmp_path):
    return synthetic.write_corpus(tmp_path / "text.txt", 1, 1000)


@pytest.fixture
def info(rsv, tmp_path):
    return lambda: json.loads(rsv("info", tmp_path / "run", "--json").out)


@pytest.mark.slow
def test_the_default_keeps_fewer_contexts_than_it_counts_and_not_just_the_frequent(tmp_path):
    words = np.random.default_rng(0).permutation(60_000).reshape(-1, 6) % 36_000
    sentences = [list(map(synthetic.spelling, row)) for row in words.tolist()]
    rsv_stream.train(sentences, tmp_path / "run", min_count=1, dim=2, subwords=None, quiet=True)
    run, part = Run.open(tmp_path / "run"), model_record(tmp_path / "run")["selection"]
    totals, kept = run.read(f"{part}/totals"), run.read(f"{part}/selected")
    assert len(kept) == 42_000 < np.count_nonzero(totals)
    assert totals[kept].min() < np.delete(totals, kept).max()


def test_contexts_and_theta_are_those_of_the_dense_method(text, tmp_path, small_tasks, info):
    run = tmp_path / "run"
    rsv_stream.train(text, run, contexts=400, subsample=1e-2, dim=4, limits=small_tasks, quiet=True)
    counts = count_matrix(run)[0].toarray().astype(float)
    kept = Run.open(run).read(f"{model_record(run)['selection']}/selected").tolist()
    assert kept == oracles.selection(counts, "entropy", 400) != oracles.selection(counts, "frequency", 400)
    counts = counts[kept]
    totals = counts.sum(axis=1)
    drawn = draw_dimensions(totals, 0)
    ratios = (counts * counts.sum() / np.outer(totals, counts.sum(axis=0)))[drawn]

    def objective(theta):
        return oracles.objective(np.log1p(ratios / theta), totals[drawn])

    grid = [objective(theta) for theta in np.geomspace(0.01, 100, 41)]
    assert objective(info()["theta"]) > 0.997 * max(grid) > max(grid[0], grid[-1])
    assert info()["transform"] == "log"


def baskets(random):
    """Items from two of twenty shelves, the first of a shelf most often."""
    shares = 1 / np.arange(1, 31)
    shelves = random.integers(20, size=(4000, 2)).repeat(4, axis=1)
    return 30 * shelves + random.choice(30, shelves.shape, p=shares / shares.sum())


def walks(random):
    """On a graph of twenty communities, where one edge in eight leads anywhere."""
    edges = np.arange(600)[:, None] // 30 * 30 + random.integers(30, size=(600, 8))
    edges[:, 0] = random.integers(600, size=600)
    steps = [np.arange(1200) % 600]
    while len(steps) < 20:
        steps.append(edges[steps[-1], random.integers(8, size=1200)])
    return np.transpose(steps)


@pytest.mark.parametrize("lines", [baskets, walks])
def test_the_tuned_theta_suits_ids(lines, tmp_path, info):
    np.savetxt(tmp_path / "ids.txt", lines(np.random.default_rng(0)), "%d")
    model = rsv_stream.train(tmp_path / "ids.txt", tmp_path / "run", preset="ids", dim=20, quiet=True)
    groups, cosines = np.array(model.words, int) // 30, model.vectors @ model.vectors.T
    np.fill_diagonal(cosines, -np.inf)
    assert 0.1 < info()["theta"] < 1
    assert np.mean(groups[cosines.argmax(axis=1)] == groups) > 0.9


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (1000, (6, 45_000, 42_000)),
        (50_000_000, (6, 45_000, 42_000)),
        (100_000_000, (7, 55_000, 52_000)),
        (500_000_000, (10, 90_000, 84_000)),
        (10**12, (10, 180_000, 168_000)),
    ],
)
def test_contexts_grow_by_the_rule(tokens, expected):
    assert Settings.of({}).grown(tokens) == dict(
        zip(("window", "bag_words", "contexts"), expected, strict=True)
    )
    assert Settings.of({"preset": "paper"}).grown(tokens) == {}


def test_an_update_grows_what_is_automatic_and_info_shows_it(text, tmp_path, rsv, info, monkeypatch):
    grown = Settings.grown
    monkeypatch.setattr(Settings, "grown", lambda settings, tokens: grown(settings, 10_000 * tokens))
    more, run = synthetic.write_corpus(tmp_path / "more.txt", 2, 1000), tmp_path / "run"
    named = {"contexts": 500, "dim": 4, "quiet": True}
    rsv_stream.train(text, run, **named)
    assert [info()["settings"][name] for name in ("window", "contexts")] == [7, 500]
    updated = rsv_stream.update(run, more, quiet=True)
    assert [info()["settings"][name] for name in ("window", "bag_words", "contexts")] == [9, 68_000, 500]
    assert "window, bag_words are automatic: past 50M tokens" in " ".join(rsv("info", run).out.split())
    fixed = rsv_stream.train([text, more], tmp_path / "fixed", window=9, bag_words=68_000, **named)
    assert updated.vectors.tobytes() == fixed.vectors.tobytes()


@pytest.mark.slow
def test_a_start_from_a_sample_of_the_blocks_gives_like_vectors_on_any_workers(paragraphs, tmp_path):
    def train(name, start_blocks, workers=1, seed=0):
        limits = Limits(block_entries=60_000, start_blocks=start_blocks)
        settings = {"dim": 16, "svd_passes": 3, "subwords": None, "workers": workers, "seed": seed}
        return rsv_stream.train(
            paragraphs[::8], tmp_path / name, limits=limits, quiet=True, **settings
        ).vectors

    whole, reseeded, sampled = train("whole", 1000), train("whole", 1000, seed=1), train("one", 5)
    by_seed, by_sample = (
        abs(unit(whole) @ unit(whole).T - unit(other) @ unit(other).T).mean() for other in (reseeded, sampled)
    )
    assert 0 < by_sample < 1.7 * by_seed
    assert train("three", 5, workers=3).tobytes() == sampled.tobytes()


@pytest.mark.parametrize(
    ("flags", "preset"),
    [
        ("--weighting pmi", "paper"),
        ("--transform tanh", "paper"),
        ("--context ancestors", "paper"),
        ("--subsample 0.01 --thinning draw", "paper"),
        ("--context window --window 2 --theta 0.5 --weighting soft-pmi", "best"),
    ],
)
def test_a_flag_that_only_the_papers_method_has_selects_it(flags, preset, tmp_path, rsv, info):
    lines = [
        f"{place}\t{word}\t_\t_\t_\t_\t{place - 1}\tdep\t_\t_\n" + "\n" * (place == len(sentence))
        for sentence in synthetic.sentences(0, 200, 60)
        for place, word in enumerate(sentence, 1)
    ]
    (tmp_path / "text.conllu").write_text("".join(lines))
    assert (
        rsv("train", tmp_path / "text.conllu", "-o", tmp_path / "run", "--dim", 3, *flags.split()).status == 0
    )
    settings = info()["settings"]
    assert (settings["preset"], settings["refine"] > 0) == (preset, preset == "best")
