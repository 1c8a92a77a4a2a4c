"""A vocabulary that outgrows the budget is known before it is counted, with a budget that does."""

import random
import re

import pytest

import rsv_stream
from rsv_stream.limits import Limits
from rsv_stream.runtime import memory
from rsv_stream.runtime.executor import ThreadTasks
from rsv_stream.runtime.memory import MB
from rsv_stream.settings import PRESETS
from tests import synthetic
from tests.faults.jobs import contents

PLANNED_AS = {"projecting words": "finding dimensions", "learning from spelling": "writing vectors"}


def random_settings(seed):
    pick = random.Random(seed)
    settings = {
        "preset": list(PRESETS)[seed % len(PRESETS)],
        "dim": pick.choice([3, 20, 70]),
        "contexts": pick.choice([100, 300, 50_000]),
        "min_count": pick.choice([1, 2]),
    }
    more = {
        "context": pick.choice(["left", "window", "positional"]),
        "window": pick.choice([1, 2, 5]),
        "weighting": pick.choice(["raw", "pwc", "pcw", "tf-idf"]),
        "subwords": pick.choice([None, 1]),
        "subsample": pick.choice([None, 0.003]),
        "max_words": pick.choice([None, 200]),
    }
    if PRESETS[settings["preset"]].get("refine"):  # which takes only its own weighting
        del more["weighting"]
    return settings | {name: value for name, value in more.items() if seed >= len(PRESETS)}


@pytest.mark.parametrize(
    "seed", [*range(7), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(7, 14))]
)
def test_no_step_needs_more_than_the_plan_names_for_its_kind(seed, tmp_path, small_tasks, monkeypatch):
    """So a budget that a warning or a refusal names as enough is accepted."""
    foreseen, needs, check = {}, {}, ThreadTasks.check

    def expect(tasks, steps):
        foreseen.update({step.label: tasks.needed(step, count) for step, count in steps})

    def noting(tasks, step, count):
        if foreseen and step.label != "removing scratch":  # which holds no data
            kind = step.label.split(",")[0]
            kind = PLANNED_AS.get(kind, kind)
            needs[kind] = max(needs.get(kind, 0), tasks.needed(step, count))
        check(tasks, step, count)

    monkeypatch.setattr(ThreadTasks, "expect", expect)
    monkeypatch.setattr(ThreadTasks, "check", noting)
    text = synthetic.write_corpus(tmp_path / "text", count=1500, words=400)
    limits = random.Random(seed).choice([small_tasks, Limits(), Limits(block_words=64)])
    if seed % 3 == 0:  # rare words between frequent ones give more distinct pairs than chance does
        words = [synthetic.spelling(number) for number in range(1500)]
        text.write_text(
            "".join(f"{words[at % 97]} {words[at % 1500]} {words[at % 89]}\n" for at in range(3000))
        )
    rsv_stream.train(text, tmp_path / "run", quiet=True, limits=limits, svd_passes=1, **random_settings(seed))
    assert {"counting contexts", "adding up counts", "choosing contexts", "writing vectors"} <= set(needs)
    assert {kind: needed for kind, needed in needs.items() if needed > foreseen[kind]} == {}


@pytest.fixture
def command(tmp_path):
    """Of a job with 250,000 words and many contexts. It lacks the value of its last flag."""
    words = [synthetic.spelling(number) for number in range(250_000)]
    lines = (f"{words[number % 97]} {word} {words[number % 89]}\n" for number, word in enumerate(words))
    (tmp_path / "text").write_text("".join(lines))
    command = ["train", tmp_path / "text", "-o", tmp_path / "run", "--min-count", 1, "--dim", 3]
    return [*command, "--preset", "paper", "--contexts", 500_000, "--theta", 0.5, "--memory"]


def least_at_start(rsv, command):
    return re.search(r"at least (\d+MB).*\. A large vocabulary needs more", rsv(*command, "100MB").err)[1]


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_a_large_vocabulary_is_refused_once_with_a_budget_that_does_for_all_steps(rsv, command, scheduler):
    command[-1:-1] = ["--scheduler", scheduler]
    at_start = least_at_start(rsv, command)
    refused = rsv(*command, at_start)
    enough = re.search(r"250,000 words may need up to (\d+)MB", refused.err)[1]
    least = int(re.search(r"at least (\d+)MB, unless you lower --", refused.err)[1])
    assert refused.status == 2 and "--max-words" in refused.err
    assert least <= int(enough) < 1.2 * least
    assert least == int(enough) or f"{enough}MB is enough for every step" in refused.err
    finished = rsv(*command, f"{enough}MB")
    assert finished.status == 0 and "may need" not in finished.err
    again = rsv(*command, at_start)  # finished steps need nothing
    assert again.status == 0 and "may need" not in again.err


@pytest.mark.slow
def test_fewer_processes_share_the_budget_once_a_step_needs_more(rsv, command, tmp_path):
    processes = [*command[:-1], "--scheduler", "processes", "--workers", 2, "--memory"]
    two_at_start = 2 * int(least_at_start(rsv, processes)[:-2]) * MB - memory.CLIENT
    result = rsv(*processes, two_at_start)
    assert result.status == 0 and "--memory holds 1 of the 2 processes" in result.err
    assert rsv(*command, "4GB", "-o", tmp_path / "threads").status == 0
    assert contents(tmp_path / "run") == contents(tmp_path / "threads")


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_a_dry_run_says_when_the_budget_may_be_too_small(rsv, command, scheduler, tmp_path):
    (tmp_path / "text").write_bytes((tmp_path / "text").read_bytes() * 30)  # for a guess of so many words
    command[-1:-1] = ["--scheduler", scheduler]
    at_start = least_at_start(rsv, command)
    needed = re.search(r"may be refused: up to (\d+)MB", rsv(*command, at_start, "--dry-run").out)[1]
    assert int(needed) > int(at_start[:-2])
    assert rsv(*command, "100MB", "--dry-run").err == rsv(*command, "100MB").err
    assert "at most" in rsv(*command, f"{needed}MB", "--dry-run").out
