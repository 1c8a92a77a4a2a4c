"""A new stage costs one file (toy_stage.py), one entry in the list, and its settings."""

import re

import pytest

import rsv_stream
from rsv_stream.run.build import STAGES
from rsv_stream.store.run import Run
from tests.faults.jobs import contents
from tests.later_settings import add_setting
from tests.stages import toy_stage
from tests.stored import model_record
from tests.synthetic import write_corpus

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def new_stage(monkeypatch):
    add_setting(monkeypatch, "power", "method", 0)
    STAGES.insert(-1, toy_stage.LENGTHS)
    yield
    STAGES.remove(toy_stage.LENGTHS)


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def train(rsv, run, tmp_path):
    text = write_corpus(tmp_path / "text", count=1000, words=200)
    return lambda *flags: rsv("train", text, "-o", run, "--dim", 4, "--svd-passes", 1, "--workers", 1, *flags)


def own_parts(run):
    return [part for part in Run(run).parts() if part.startswith("lengths-")]


def total(run, power):
    return sum(len(word) ** power for word in rsv_stream.load(run).words)


def test_it_runs_where_it_applies_and_only_it_follows_its_setting(train, run):
    assert train().status == 0 and not own_parts(run)
    for power in (1, 2):
        shown = train("--power", power).err
        assert "measuring words" in shown and "count: reused" in shown and "vectors: reused" in shown
        assert model_record(run)["total_length"] == total(run, power)
    assert "lengths: reused" in train("--power", 2, "--dim", 3).err


def test_it_goes_on_from_its_finished_tasks(train, run, monkeypatch):
    starts, measure = [], toy_stage.measure

    def stopping_once(*args):
        starts.append(args[-1])
        if len(starts) == 3:
            raise KeyboardInterrupt
        return measure(*args)

    monkeypatch.setattr(toy_stage, "measure", stopping_once)
    assert (train("--power", 1).status, train("--power", 1).status) == (130, 0)
    assert sorted(starts) == sorted([0, 50, 100, 150, starts[2]])
    assert model_record(run)["total_length"] == total(run, 1)


def test_an_update_remakes_it_and_slimming_keeps_it(train, run, tmp_path):
    train("--power", 2)
    for seed in (1, 2):
        rsv_stream.update(run, write_corpus(tmp_path / f"{seed}.txt", seed, 1000, 300), quiet=True)
    assert model_record(run)["total_length"] == total(run, 2)
    assert len(own_parts(run)) == 2  # of the model, and of the one before
    rsv_stream.slim(run)
    assert own_parts(run) == [model_record(run)["lengths"]]


def test_it_is_repaired(train, run):
    train("--power", 1)
    before = contents(run, "lengths")
    next(run.glob("lengths-*/block-000050/lengths/c.0")).write_bytes(b"")
    with pytest.raises(rsv_stream.RsvError, match=r"nothing is removed.*lengths-"):
        rsv_stream.slim(run)
    assert re.search(r"lengths-\w+/block-000050.*computing it again", train("--power", 1, "--verify").err)
    assert contents(run, "lengths") == before


def test_its_memory_is_checked_before_any_work(train, run):
    result = train("--power", 20, "--memory", "2GB")
    assert result.status == 2 and not run.exists()
    least = re.search(r"measuring words: it must be at least (\d+MB), unless you lower --power", result.err)
    assert train("--power", 3, "--memory", "2GB").status == 0
    assert train("--power", 20, "--memory", least[1], "--dry-run").status == 0


def test_a_dry_run_counts_its_time_and_disk(train):
    assert re.search(r"about 0:00:\d\d", train("--dry-run").out)
    shown = train("--power", 2, "--dry-run").out
    assert re.search(r"about 2:00:\d\d", shown) and "2 GB kept" in shown
