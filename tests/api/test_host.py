"""A library call leaves its process as it found it, and speaks through `logging` or a callback."""

import json
import logging
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import rsv_stream
from rsv_stream.runtime.cluster import ClusterTasks
from rsv_stream.runtime.executor import ThreadTasks
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from tests.cluster.servers import within_this_process
from tests.faults.jobs import wait_until
from tests.synthetic import write_corpus

pytestmark = pytest.mark.slow

_TRAIN_AND_LOOK = """
import ctypes, gc, json, logging, os, signal, sys, threading, time
import dask, numpy, psutil, rsv_stream
from rsv_stream.runtime import allocator

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]

def given_back(size):
    "Whether freeing such a block unmaps it. By default glibc learns to keep blocks of up to 32 MB."
    libc.free(libc.malloc(size))
    block = libc.malloc(size)
    held = psutil.Process().memory_info().vms
    libc.free(block)
    return held - psutil.Process().memory_info().vms >= size

def state():
    return {
        "malloc": [given_back(size) for size in (30 << 20, 500 << 20)],
        "gc": [gc.isenabled(), gc.get_threshold()],
        "signals": [str(signal.getsignal(number)) for number in (signal.SIGINT, signal.SIGTERM)],
        "logging": [len(logging.root.handlers), logging.root.level, logging.getLogger("rsv_stream").level],
        "numpy": [numpy.geterr(), numpy.random.get_state()[1][:4].tolist()],
        "scheduler": dask.config.get("scheduler", None),
        "threads": sum(not thread.daemon for thread in threading.enumerate()),
    }

before = state()
rsv_stream.train(sys.argv[1], sys.argv[2], dim=4, memory="64GB")
after = state()
allocator.own_process()
others = [allocator.configure_malloc(has_room, 1) or state()["malloc"] for has_room in (False, True)]
print(json.dumps([before, after, others]))
"""


@pytest.fixture
def text(tmp_path):
    return write_corpus(tmp_path / "text", count=500, words=100)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="looks at glibc's allocator")
def test_training_changes_no_setting_of_the_process_and_prints_nothing(text, tmp_path):
    script = [sys.executable, "-c", _TRAIN_AND_LOOK, text, tmp_path / "run"]
    # Such variables change what malloc does by default, and a Dask cluster in this process leaves one set.
    usual = {name: value for name, value in os.environ.items() if not name.startswith(("MALLOC_", "GLIBC_"))}
    result = subprocess.run(script, capture_output=True, text=True, env=usual)
    assert result.stderr == ""
    before, after, as_the_command_sets_malloc = json.loads(result.stdout)
    assert after == before
    assert before["malloc"] not in as_the_command_sets_malloc


def test_worker_processes_leave_their_settings_out_of_the_callers_environment(text, tmp_path, monkeypatch):
    for name in ("MALLOC_TRIM_THRESHOLD_", "PYTHONHASHSEED"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    rsv_stream.train(text, tmp_path / "run", dim=4, scheduler="processes", workers=1, memory="3GB")
    assert not {"MALLOC_TRIM_THRESHOLD_", "PYTHONHASHSEED"} & os.environ.keys()
    assert os.environ["OMP_NUM_THREADS"] == "3"


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """Set by a thread that ends, since threadpoolctl lets no other change a limit while its maker lives."""

    def aside(function, *args):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *args).result()

    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)

    limits = aside(threadpool_limits, 2, "blas")
    yield
    aside(limits.restore_original_limits)


@pytest.fixture(params=["threads", "a shared worker"])
def tasks(request):
    if request.param == "threads":
        yield ThreadTasks(1, 10**10, Settings())
        return
    with within_this_process(threads_per_worker=2) as cluster, distributed.Client(cluster) as client:
        yield ClusterTasks(client, Settings())


def test_blas_keeps_one_thread_until_the_last_of_overlapping_steps_ends(two_blas_threads, tasks, tmp_path):
    def task(name):
        (tmp_path / f"{name}-begun").touch()
        wait_until((tmp_path / f"{name}-may-end").exists)
        return blas_threads()

    def start(name):
        step = aside.submit(tasks.map, task, [name], Step("test", 0))
        wait_until(lambda: step.done() or (tmp_path / f"{name}-begun").exists())
        return step

    with ThreadPoolExecutor(2) as aside:
        steps, seen = {name: start(name) for name in ("first", "second")}, []
        for name, step in steps.items():
            (tmp_path / f"{name}-may-end").touch()
            seen += step.result()
    assert seen == [{1}, {1}] and blas_threads() == {2}


def test_overlapping_jobs_give_the_same_vectors_and_leave_blas_as_it_was(text, tmp_path, two_blas_threads):
    def train(name):
        return rsv_stream.train(text, tmp_path / name, dim=4, quiet=True).vectors.tobytes()

    alone = train("alone")
    with ThreadPoolExecutor(3) as aside:
        assert list(aside.map(train, "abc")) == [alone] * 3
        assert blas_threads() == {2}


@pytest.fixture
def log(caplog, monkeypatch):
    """As a program has it that sets up `logging` and nothing else."""
    monkeypatch.setattr(logging.getLogger("rsv_stream"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("rsv_stream"), "propagate", True)
    caplog.set_level(logging.INFO, "rsv_stream")
    return caplog


@pytest.mark.parametrize("quiet", [False, True])
def test_progress_and_warnings_go_to_the_log(text, tmp_path, log, capfd, quiet):
    (empty := tmp_path / "empty").touch()
    rsv_stream.train([text, empty], tmp_path / "run", dim=4, quiet=quiet)
    assert capfd.readouterr() == ("", "")
    warnings = [record.getMessage() for record in log.records if record.levelno == logging.WARNING]
    assert f"there is no text in {empty}" in warnings
    assert ("counting contexts: " in log.text) == ("100 words × 4 dimensions" in log.text) == (not quiet)


def test_the_callback_sees_each_step_begin_and_end(text, tmp_path):
    seen = []
    rsv_stream.train(text, tmp_path / "run", preset="paper", dim=4, quiet=True, progress=seen.append)
    steps = list(dict.fromkeys(progress.step for progress in seen))
    assert (steps[0], steps[-1]) == ("reading the text", "writing vectors")
    for step in steps:
        own = [progress for progress in seen if progress.step == step]
        assert [progress.done for progress in own] == sorted(progress.done for progress in own)
        assert own[0].done == 0 and own[-1].finished and own[-1].done == own[-1].total
