"""A real scheduler and real worker processes."""

import ctypes
import os
import platform
import signal
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import dask.bag
import distributed
import fsspec
import psutil
import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.io import remote
from rsv_stream.runtime.cluster import Admission, ClusterTasks
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.store.run import Run
from rsv_stream.version import VERSION
from tests.cluster.servers import KEYS
from tests.faults.jobs import contents, flags, train, wait_until
from tests.synthetic import sentences, write_corpus

pytestmark = pytest.mark.slow


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_the_compose_job_trains_through_the_scheduler_and_s3(compose, client, s3, tmp_path, rsv):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(compose.health_url()) as health:
        assert health.status == 200
    write_corpus(compose.corpus / "one.txt", 0, 500, 200)
    with compose.start("job") as job:
        assert job.wait() == 0, compose.log("job")
    local = rsv_stream.train(compose.corpus, tmp_path / "run", workers=1, quiet=True)
    assert contents("s3://runs/corpus.zarr") == contents(tmp_path / "run")
    assert rsv_stream.load("s3://runs/corpus.zarr").most_similar("wa") == local.most_similar("wa")
    assert rsv("neighbors", "s3://runs/corpus.zarr", "wa") == rsv("neighbors", tmp_path / "run", "wa")
    logs = "".join(map(compose.log, ("job", "worker", "scheduler")))
    assert not any(secret in logs for secret in KEYS.values())


@pytest.mark.parametrize(
    "settings",
    [
        {"context": "window", "window": 3, "theta": "auto"},
        {"preset": "semantic", "subsample": 0.01, "theta": "auto"},
        {"preset": "syntactic", "theta": "auto"},
    ],
)
def test_threads_and_a_cluster_agree_bit_for_bit(finished, tmp_path, small_tasks, compose, client, settings):
    settings = {**settings, "limits": small_tasks}
    larger = replace(small_tasks, segment_tokens=5000, piece_entries=2000, fan_in=16)
    train(finished.corpus, tmp_path / "one", **settings, memory="900MB")
    train(finished.corpus, tmp_path / "many", **settings, memory="64GB", workers=5)
    train(finished.corpus, tmp_path / "cluster", **settings | {"limits": larger}, scheduler=compose.scheduler)
    for part in ("counts", "model"):
        assert contents(tmp_path / "many", part) == contents(tmp_path / "one", part)
        assert contents(tmp_path / "cluster", part) == contents(tmp_path / "one", part)


def test_the_current_client_reads_a_bag(finished, tmp_path, client):
    bag, before = (
        dask.bag.from_sequence(sentences(0, 1000, 200), npartitions=3).map(" ".join),
        tasks_done(client),
    )
    train(bag, tmp_path / "threads")
    assert tasks_done(client) == before
    with distributed.Client(client.scheduler.address):
        train(bag, tmp_path / "cluster")
    assert tasks_done(client) > before
    assert contents(tmp_path / "cluster") == contents(tmp_path / "threads") == finished.model


def test_corpus_and_run_on_s3(finished, s3, compose, client):
    filesystem, path = remote.filesystem(s3)
    filesystem.pipe_file(f"{path}/texts/corpus.txt", finished.corpus.read_bytes())
    train(f"{s3}/texts", f"{s3}/run", scheduler=compose.scheduler)
    assert contents(f"{s3}/run") == finished.model


def test_a_run_or_corpus_that_workers_cannot_see_is_reported_before_work(finished, tmp_path, compose, client):
    """Each process has a memory:// of its own."""
    private, before = f"memory://{tmp_path.name}", tasks_done(client)
    fsspec.filesystem("memory").pipe_file(f"{private}/corpus.txt", finished.corpus.read_bytes())
    with pytest.raises(RsvError, match=f"the worker tcp://.* cannot see the run {private}/run"):
        train(finished.corpus, f"{private}/run", scheduler=compose.scheduler)
    with pytest.raises(RsvError, match=r"cannot see the corpus file memory://.*corpus\.txt"):
        train(f"{private}/corpus.txt", tmp_path / "run", scheduler=compose.scheduler)
    assert tasks_done(client) == before and Run(tmp_path / "run").parts() == []


def test_another_version_is_reported_before_work(finished, tmp_path, compose, client, rsv):
    def swap(new):
        from rsv_stream import version

        old, version.VERSION = version.VERSION, new
        return old

    worker = min(client.nthreads())
    ours = client.run(swap, "0.0.0", workers=[worker])[worker]
    try:
        result = rsv("train", finished.corpus, "-o", tmp_path / "run", *flags(scheduler=compose.scheduler))
    finally:
        client.run(swap, ours, workers=[worker])
    assert result.status == 2 and f"the worker {worker} has rsv-stream version 0.0.0" in result.err
    assert not (tmp_path / "run").exists()


def test_another_python_is_reported_before_any_code_travels(client, monkeypatch):
    monkeypatch.setattr(platform, "python_version", lambda: "3.9.1")
    for sends_code in ("run", "run_on_scheduler", "submit", "compute"):
        monkeypatch.setattr(client, sends_code, lambda *_, **__: pytest.fail("code was sent"))
    with pytest.raises(RsvError, match=r"the scheduler has Python 3\.1\d, and this job has 3\.9:"):
        ClusterTasks(client, Settings())
    with pytest.raises(RsvError, match=r"the worker late has Python 3\.9"):
        Admission("job", VERSION, python="3.13.0").check("late")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="looks at glibc's allocator")
def test_a_worker_keeps_freed_memory_for_a_job_and_is_then_as_dask_set_it(client):
    def given_back(*_, size=3 << 20):
        libc = ctypes.CDLL(None)
        libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
        blocks = [libc.malloc(size) for _ in range(100)]
        held = psutil.Process().memory_info().vms
        for block in blocks[::2]:  # only a block that has a mapping of its own can then be given back
            libc.free(block)
        freed = held - psutil.Process().memory_info().vms
        for block in blocks[1::2]:
            libc.free(block)
        return freed > 10 * size

    assert not ClusterTasks(client, Settings()).one(given_back, Step("test", 0))
    wait_until(lambda: all(client.run(given_back).values()))


def test_a_bad_file_on_a_worker_is_one_message(tmp_path, compose, client, rsv):
    (tmp_path / "bad.txt").write_bytes(b"good words\n" * 100_000 + b"caf\xe9\n")
    result = rsv("train", tmp_path / "bad.txt", "-o", tmp_path / "run", "--scheduler", compose.scheduler)
    assert result.status == 2 and result.err.count("\n") == 1 and "--encoding" in result.err


def test_a_worker_is_killed_and_another_joins(finished, gate, tmp_path, compose, client):
    """The killed worker's nanny starts the new one."""
    before = set(client.nthreads())
    with ThreadPoolExecutor(1) as aside:
        job = aside.submit(train, gate.corpus, tmp_path / "run", **gate.settings, scheduler=compose.scheduler)
        try:
            (victim,) = wait_until(lambda: gate.waiting() or (job.done() and job.result()))
            os.kill(victim, signal.SIGKILL)
            wait_until(lambda: set(client.nthreads()) - before)
        finally:
            gate.open()
        job.result()
    assert len(gate.waiting()) == 2  # the task was begun again elsewhere
    assert contents(tmp_path / "run") == finished.model
