"""Projections are held to real peaks, and budgets to projections."""

import json
import lzma
import platform
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import rsv_stream
from rsv_stream.run.build import steps_ahead
from rsv_stream.runtime import memory
from rsv_stream.runtime.executor import ThreadTasks
from rsv_stream.runtime.memory import Sizes
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.stages import vocabulary
from tests import synthetic
from tests.faults.jobs import RSV

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads peaks from /proc")


def measured_steps(corpus, folder, *flags, **settings):
    """Kernels are compiled first, on a little of the same text: that takes memory once in their life."""
    settings = {"format": "tokens", "workers": 1, **settings}
    with corpus.open("rb") as file:
        (folder / "start").write_bytes(b"".join(file.readlines(200_000)))
    rsv_stream.train(
        folder / "start", folder / "warm", **settings | {"min_count": 1, "dim": 2, "quiet": True}
    )
    script = Path(__file__).with_name("measure_steps.py")
    command = [sys.executable, script, corpus, folder / "run", json.dumps(settings), *flags]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return [json.loads(line) for line in lines]


def assert_projected(steps, *tight):
    for step in steps:
        assert step["real"] <= step["projected"], step
    idle = min(step["before"] for step in steps[2:])  # with the kernels loaded
    for label in tight:
        step = max((step for step in steps if step["label"] == label), key=lambda step: step["real"])
        # A merge has room for the largest block allowed, and those of a small corpus are half as large.
        slack = 4 if label == "adding up counts" else 3
        assert step["projected"] - memory.BASELINE <= slack * (step["real"] - idle), step


@pytest.fixture(scope="module")
def real_text(data, tmp_path_factory):
    corpus = tmp_path_factory.mktemp("memory") / "text"
    corpus.write_bytes(
        b"".join(lzma.decompress(path.read_bytes()) for path in sorted(data.glob("corpus/*"))[:2])
    )
    return corpus


@linux
@pytest.mark.slow
def test_projections_hold_on_real_text_with_wide_windows(real_text, tmp_path):
    settings = {"preset": "paper", "context": "window", "window": 5, "min_count": 5, "shard_size": "64MB"}
    steps = measured_steps(real_text, tmp_path, **settings, svd_passes=2)
    assert_projected(
        steps, "reading the text", "counting contexts", "adding up counts", "finding dimensions, round 2"
    )


@linux
@pytest.mark.slow
def test_projections_hold_for_the_default_on_real_text(real_text, tmp_path):
    steps = measured_steps(real_text, tmp_path, shard_size="64MB", svd_passes=1, refine=1)
    assert_projected(
        steps, "counting contexts", "adding up counts", "refining the vectors, round 1 of 1 (words)"
    )


@linux
@pytest.mark.slow
def test_memory_that_is_kept_for_reuse_stays_within_the_budget_that_allows_it(real_text, tmp_path):
    assert_projected(
        measured_steps(
            real_text, tmp_path, "--keeping", preset="syntactic", min_count=20, workers=4, shard_size="8MB"
        )
    )


@linux
@pytest.mark.slow
def test_two_processes_stay_within_the_least_budget_that_starts_both(real_text, tmp_path, rsv):
    command = ["train", real_text, "-o", tmp_path / "run", "--format", "tokens", "--context", "window"]
    command += ["--preset", "paper", "--svd-passes", "2"]
    command += ["--window", "5", "--scheduler", "processes", "--workers", "2", "--quiet", "--memory"]
    for_one = int(re.search(r"at least (\d+)MB", rsv(*command, "100MB").err)[1])
    least, peak = 2 * for_one - memory.CLIENT // memory.MB, 0
    with psutil.Popen([*RSV, *command, f"{least}MB"]) as job:
        while job.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (job, *job.children(recursive=True))))
            time.sleep(0.05)
    assert job.returncode == 0 and least / 4 < peak / memory.MB < least


_COMMAND_AND_PEAK = """
import atexit, pathlib, re
from rsv_stream.cli.main import run
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
run()
"""


def seeded_flags(seed):
    pick = random.Random(seed)
    choices = {"preset": ["paper", "syntactic", "semantic", "best"], "window": [1, 3], "dim": [20, 120]}
    choices |= {"contexts": [5000, 200_000], "workers": [1, 4]}
    return " ".join(f"--{name} {pick.choice(values)}" for name, values in choices.items())


@linux
@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--dim 300 --weighting raw --transform none", *map(seeded_flags, (0, 2))])
def test_the_budget_that_is_named_is_accepted_and_kept(rsv, tmp_path, flags):
    def command(name, count, words):
        text = synthetic.write_corpus(tmp_path / f"{name}.txt", count=count, words=words)
        return [
            "train",
            text,
            "-o",
            tmp_path / name,
            "--format",
            "tokens",
            "--min-count",
            "1",
            *flags.split(),
        ]

    assert rsv(*command("warm", 2000, 400)).status == 0  # compiling takes memory once in a kernel's life
    job = [*command("run", 60_000, 70_000), "--svd-passes", "2", "--quiet", "--memory"]
    budget = int(re.search(r"at least (\d+)MB", rsv(*job, "100MB").err)[1])
    result = subprocess.run(
        [sys.executable, "-c", _COMMAND_AND_PEAK, *job, f"{budget}MB"], capture_output=True
    )
    assert result.returncode == 0, result.stderr
    assert 1024 * int(result.stdout) <= budget * memory.MB


_KEEP_AND_RELEASE = """
import sys, threading, time, numpy, psutil
from rsv_stream.runtime import allocator
def fill():
    array = numpy.ones(50_000_000, numpy.uint8)
    together.wait()
def fill_four_heaps():
    others, threads = psutil.Process().num_threads(), [threading.Thread(target=fill) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    while psutil.Process().num_threads() > others:  # a thread gives up its heap a moment after `join`
        time.sleep(0.01)
resident, together = lambda: psutil.Process().memory_info().rss, threading.Barrier(4)
if sys.argv[1] == "older heaps":  # threads leave theirs to later ones
    fill_four_heaps()
before = resident()
allocator.own_process()
allocator.configure_malloc(True, 4)
fill_four_heaps()
kept = resident() - before
allocator.release_freed()
print(kept, resident() - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="sets glibc's options")
@pytest.mark.parametrize("process", ["fresh", "older heaps"])
def test_what_threads_kept_goes_back_to_the_system(process):
    kept, left = map(int, subprocess.check_output([sys.executable, "-c", _KEEP_AND_RELEASE, process]).split())
    assert kept > 190 * memory.MB and left < 20 * memory.MB


@pytest.fixture(scope="module")
def new_tokens(tmp_path_factory):
    """Two and a half million words that occur once, and a thousand others."""
    corpus = tmp_path_factory.mktemp("memory") / "text"
    with corpus.open("w") as file:
        for line in range(250_000):
            file.write(
                f"w{line % 999} w{line % 997} " + " ".join(f"u{line:x}{end}" for end in "ghijklmnop") + "\n"
            )
    return corpus


@linux
@pytest.mark.slow
def test_projections_hold_when_nearly_every_token_is_new(new_tokens, tmp_path):
    assert_projected(
        measured_steps(new_tokens, tmp_path, preset="paper", dim=5), "reading the text", "counting words"
    )


@linux
@pytest.mark.slow
def test_max_words_bounds_the_ranking_however_many_words_tie(new_tokens, tmp_path):
    steps = measured_steps(
        new_tokens, tmp_path, preset="paper", dim=5, min_count=1, max_words=50_000, memory="800MB"
    )
    assert_projected(steps, "counting words")


def test_the_ranking_is_projected_for_the_words_that_stay_even_if_they_are_the_longest(
    tmp_path, small_tasks, monkeypatch
):
    long_words = [f"{synthetic.spelling(number)}{'x' * 600}" for number in range(300)]
    lines = [*long_words * 2, *(synthetic.spelling(number) for number in range(10_000))]
    (tmp_path / "text").write_text("".join(f"wa {line}\n" for line in lines))
    projected, held, pick = [], [], vocabulary.most_frequent
    monkeypatch.setattr(memory, "ranking", lambda weight: projected.append(weight) or 0)

    def noting(text, counts, most):
        held.append(vocabulary.weight(len(counts), len(text)))
        return pick(text, counts, most)

    monkeypatch.setattr(vocabulary, "most_frequent", noting)
    settings = {"format": "tokens", "min_count": 1, "max_words": 300, "dim": 1, "theta": 0.5, "quiet": True}
    rsv_stream.train(tmp_path / "text", tmp_path / "run", preset="paper", limits=small_tasks, **settings)
    assert len(held) > 20 and max(held) <= projected[0] < 1.5 * max(held)


def test_as_many_tasks_run_at_once_as_fit():
    running, most, lock = 0, 0, threading.Lock()
    all_in = threading.Barrier(3, timeout=60)

    def task(_):
        nonlocal running, most
        with lock:
            running += 1
            most = max(most, running)
        all_in.wait()
        time.sleep(0.02)  # room for a fourth to start, if it could
        with lock:
            running -= 1

    ThreadTasks(8, memory.BASELINE + 350 * memory.MB, Settings()).map(
        task, range(9), Step("work", 100 * memory.MB)
    )
    assert most == 3


def test_a_budget_that_cannot_work_is_refused_at_the_start_with_the_least_that_can(rsv, tmp_path):
    command = ["train", synthetic.write_corpus(tmp_path / "text"), "-o", tmp_path / "run", "--memory"]
    least = int(re.search(r"at least (\d+)MB", rsv(*command, "100MB").err)[1])
    assert rsv(*command, f"{least - 1}MB").status == 2
    assert not (tmp_path / "run").exists()
    assert rsv(*command, f"{least}MB").status == 0


def test_the_default_budget_is_half_of_the_tightest_control_group(tmp_path):
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "memory.max").write_text("3000\n")
    (tmp_path / "job" / "step" / "memory.max").write_text("max\n")
    assert memory.default_budget(tmp_path / "cgroup", tmp_path) == 1500


def test_a_dry_run_estimates_and_writes_nothing(rsv, tmp_path):
    text = synthetic.write_corpus(tmp_path / "text", count=20_000)
    result = rsv(
        "train", text, "-o", tmp_path / "run", "--dry-run", "--shard-size", "100kB", "--memory", "1GB"
    )
    rows = dict(line.split(None, 1) for line in result.out.splitlines())
    assert {"memory", "disk", "time"} < set(rows)
    assert int(rows["shards"]) == pytest.approx(text.stat().st_size / 1e5, abs=1)
    thousands = float(re.search(r"([\d.]+)k", rows["tokens"])[1])
    assert 1000 * thousands == pytest.approx(len(text.read_text().split()), rel=0.05)
    assert not (tmp_path / "run").exists()


def test_partial_counts_and_sketches_are_removed(tmp_path, small_tasks):
    rsv_stream.train(
        synthetic.write_corpus(tmp_path / "text", count=900),
        tmp_path / "run",
        shard_size=4000,
        dim=3,
        limits=small_tasks,
    )
    kinds = {path.name.split("-")[0] for path in (tmp_path / "run").glob("*-*")}
    assert kinds == {"text", "corpus", "vocabulary", "counts", "selection", "tuning", "model"}


@pytest.mark.parametrize("weighting", ["pwc", "pmi"])
def test_half_a_million_words_in_many_blocks_fit_a_gigabyte(weighting):
    settings = Settings(weighting=weighting, context="window", window=5)
    steps = steps_ahead(settings, Sizes.of(settings, 10**9, 500_000, 10**7, [4_000_000] * 120))
    assert max(memory.peak(*planned, 1) for planned in steps) < 1000 * memory.MB
