"""What a release stored opens, answers and grows as it did then."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.io.sources import Source, find_sources
from rsv_stream.settings import Settings
from rsv_stream.stages.read import bundles
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Run
from tests import oracles
from tests.faults.jobs import contents, files
from tests.growth.runs import QUICK, assert_same
from tests.releases.write import TEXTS, answers_of, digest_of_counts, more_text


def as_released(release, name):
    """The settings of one of the release's runs."""
    return QUICK | rsv_stream.load(release.folder / f"{name}.zarr").settings


def assert_answers(model, expected):
    answers = answers_of(model)
    assert (answers["words"], answers["vectors"]) == (expected["words"], expected["vectors"])
    for name in ("lookup", "embedded"):
        np.testing.assert_allclose(answers[name], expected[name], atol=1e-5, err_msg=name)
    assert list(answers["neighbors"]) == list(expected["neighbors"])
    for word, neighbors in expected["neighbors"].items():
        assert dict(answers["neighbors"][word]) == pytest.approx(dict(neighbors), abs=1e-5)


def assert_same_space(vectors, expected):
    expected = np.asarray(expected)
    assert oracles.overlap(vectors, expected) > 0.9999
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-3)  # so any rotation does


def test_every_run_answers_as_it_did_and_is_left_as_it_was(release, rsv):
    before = files(release.folder)
    for run in release.folder.glob("*.zarr"):
        assert_answers(rsv_stream.load(run), release.answers[run.stem])
        assert rsv("info", run).status == 0
    assert files(release.folder) == before


@pytest.mark.slow
def test_an_update_keeps_the_runs_settings_and_gives_what_the_release_gave(release, copy):
    for name in release.grown:
        before, expected = rsv_stream.load(run := copy(name)).settings, release.answers[name]["updated"]
        model = rsv_stream.update(run, release.folder / more_text(name), **QUICK)
        assert model.settings == before and digest_of_counts(model) == expected["counts"], name
        assert_same_space(model.vectors, expected["vectors"])


def test_text_that_a_run_holds_is_not_added_twice(release, copy):
    with pytest.raises(RsvError, match="already in the run"):
        rsv_stream.update(copy("paper"), release.folder / "0.txt", **QUICK)


@pytest.mark.slow
def test_runs_merge_with_each_other_and_with_new_ones(release, tmp_path):
    texts = [release.folder / name for name in ("0.txt", "1.txt", "small", "2.txt")]
    runs = [*(release.folder / f"{name}.zarr" for name in ("paper", "other", "small")), tmp_path / "new"]
    settings = as_released(release, "paper")
    rsv_stream.train(texts[-1], runs[-1], **settings)
    merged = rsv_stream.merge(runs, tmp_path / "merged", **QUICK)
    assert_same(merged, rsv_stream.train(texts, tmp_path / "at-once", **settings))


def test_verifying_and_retraining_change_nothing(release, copy):
    for name in release.grown:
        run, steps = copy(name), []
        before = rsv_stream.load(run), files(run)
        vectors, verified = (
            before[0].vectors,
            rsv_stream.train(None, run, progress=steps.append, verify=True, **QUICK),
        )
        assert_same(rsv_stream.train(None, run, progress=steps.append, **QUICK), verified)
        if name == "viewed":  # --where has other rules now, so its documents are picked and counted again
            assert_same_space(verified.vectors, vectors)
        else:
            assert_same(verified, before[0])
            assert {each.step for each in steps} <= {"checking the run"} and files(run) == before[1], name


@pytest.mark.slow
def test_retraining_with_other_settings_gives_what_the_text_gives(release, copy, tmp_path):
    settings = as_released(release, "small") | {"context": "window", "window": 3, "dim": 5}
    expected = rsv_stream.train(release.folder / "small", tmp_path / "new", **settings)
    assert_same(rsv_stream.train(None, copy("small"), context="window", window=3, dim=5, **QUICK), expected)


@pytest.mark.parametrize("name", ["paper", "aligned", "small"])
def test_unchanged_files_would_not_be_read_again(release, name):
    """A stamp holds the time of a file's last change, which no archive can restore: so the run's are used."""
    run = Run(release.folder / f"{name}.zarr")
    corpus = StoredCorpus.read(run, run.root()["corpus"])
    sources = [Source(each.name, each.name, each.size, each.stamp) for each in corpus.sources]
    sources.sort(key=lambda source: source.name)
    settings = Settings.of(corpus.settings)
    assert {each.part for each in bundles(sources, settings)} == {text.part for text in corpus.texts}
    changed = [replace(source, stamp="later") for source in sources]
    assert not {each.part for each in bundles(changed, settings)} & {text.part for text in corpus.texts}


def test_training_from_the_corpus_again_keeps_the_runs_settings(release, copy):
    model = rsv_stream.train(release.folder / "0.txt", copy("semantic"), **QUICK)
    assert_same(model, rsv_stream.load(release.folder / "semantic.zarr"))


def test_a_file_is_stamped_as_it_was(release):
    path = release.folder / "0.txt"
    (source,), status = find_sources([path], Settings())[0], path.stat()
    assert (source.name, source.stamp) == (
        str(path),
        f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}",
    )


def test_an_aligned_run_stays_aligned_when_it_is_verified_and_updated(release, copy):
    run = copy("aligned")
    before, old = contents(run), rsv_stream.load(run)
    rsv_stream.train(None, run, verify=True, **QUICK)
    assert contents(run) == before
    vectors, model = old.vectors, rsv_stream.update(run, release.folder / "2.txt", align=True, **QUICK)
    cross = model[old.words].T @ vectors  # which the best rotation leaves symmetric
    np.testing.assert_allclose(cross, cross.T, atol=1e-4)


def test_a_damaged_model_is_mended(release, copy):
    run = copy("semantic")
    expected = rsv_stream.load(run).vectors
    (run / Run(run).root()["model"] / "vectors/c.0.0").unlink()
    model = rsv_stream.train(None, run, verify=True, **QUICK)
    assert_same_space(model.vectors, expected)


def test_a_run_can_be_slimmed_and_a_slimmed_one_says_what_it_lacks(release, copy):
    rsv_stream.slim(run := copy("paper"))
    assert files(run) == files(release.folder / "slimmed.zarr")
    with pytest.raises(RsvError, match="`rsv slim` removed it"):
        rsv_stream.update(copy("slimmed"), release.folder / "2.txt")


def test_a_tailored_model_predicts_as_it_did(release):
    for model in (rsv_stream.load(release.folder / "tailored"), release.unpickled("tailored")):
        assert dict(model.predict("wa", 5)) == pytest.approx(dict(release.answers["tailored"]), abs=1e-6)


def test_a_pickled_model_answers_and_can_be_pickled_again(release):
    model = release.unpickled("model")
    assert_answers(model, release.answers["semantic"])
    assert_answers(pickle.loads(pickle.dumps(model)), release.answers["semantic"])


def test_a_pickled_vectorizer_transforms_and_can_be_fitted_again(release):
    vectorizer = release.unpickled("vectorizer")
    np.testing.assert_allclose(vectorizer.transform(TEXTS), release.answers["vectorizer"], atol=1e-6)
    again = clone(vectorizer).fit((release.folder / "0.txt").read_text("utf-8").splitlines())
    assert again.transform(TEXTS).shape == (len(TEXTS), 8)
