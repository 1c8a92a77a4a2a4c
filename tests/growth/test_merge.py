import shutil

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.settings import PRESETS
from tests.faults.jobs import at_step
from tests.growth.runs import QUICK, assert_same, counts_of, interrupt, train


def merge(runs, run, **settings):
    return rsv_stream.merge(runs, run, **QUICK, **settings)


def test_merge_equals_training_at_once_and_stands_alone(first, second, both, tmp_path, rsv):
    assert rsv("merge", second, first, "-o", tmp_path / "run", "--workers", 1).status == 0
    shutil.rmtree(first)
    shutil.rmtree(second)
    model = rsv_stream.load(tmp_path / "run")
    assert_same(model, both)
    assert counts_of(model, tmp_path) == counts_of(both, tmp_path)
    assert len(train(None, tmp_path / "run", min_count=1)) > len(both)


def test_into_and_out_of_a_remote_store(first, second, both, tmp_path):
    remote = f"memory://{tmp_path.name}/run"
    assert_same(merge([first, second], remote), both)
    assert_same(merge([remote], tmp_path / "back"), both)


def test_an_interrupted_merge_into_one_of_the_runs_goes_on(first, second, both):
    with pytest.raises(KeyboardInterrupt):
        merge([first, second], first, progress=at_step("tuning the transform", interrupt))
    assert_same(merge([first, second], first), both)
    with pytest.raises(RsvError, match=r"already in .*first, and would count twice: .*1\.txt"):
        merge([first, second], first)


def test_given_settings_go_over_the_first_runs(second, texts, tmp_path):
    train(texts[0], tmp_path / "own", preset="hpca", seed=3)
    kept = merge([tmp_path / "own", second], tmp_path / "run", transform="log")
    assert_same(kept, train(texts[:2], tmp_path / "expected", preset="hpca", seed=3, transform="log"))
    other = merge([tmp_path / "own", second], tmp_path / "run", preset="random-indexing").settings
    assert other.items() >= {**PRESETS["random-indexing"], "seed": 3, "theta": None}.items()


def test_other_token_settings_are_refused_by_name(first, texts, tmp_path):
    train(texts[1], tmp_path / "other", fold_numbers=False)
    with pytest.raises(RsvError, match="--fold-numbers"):
        merge([first, tmp_path / "other"], tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_outputs_text_is_dropped_only_when_asked(first, second):
    with pytest.raises(RsvError, match=r"would drop: .*1\.txt.*--overwrite"):
        merge([first], second)
    assert_same(merge([first], second, overwrite=True), rsv_stream.load(first))


def test_damaged_text_is_not_copied(first, second, tmp_path):
    chunk = next(second.glob("text-*/*/*/tokens/c.0"))
    chunk.write_bytes(chunk.read_bytes()[::-1])
    with pytest.raises(RsvError, match=r"second/text-.*damaged"):
        merge([first, second], tmp_path / "run")


def test_a_run_that_a_worker_cannot_see_is_named(first, second, tmp_path, monkeypatch):
    monkeypatch.setattr("rsv_stream.api.train.refuse_unparsed", lambda *_: second.rename(tmp_path / "away"))
    with pytest.raises(RsvError, match=r"worker cannot see .*second"):
        merge([first, second], tmp_path / "run")
