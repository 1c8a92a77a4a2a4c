"""Clusters that a test or the job itself starts."""

import asyncio
import http.client
import ipaddress
import shutil
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import dask
import distributed
import psutil
import pytest
from distributed.comm import connect

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.runtime.cluster import ClusterTasks
from rsv_stream.runtime.tasks import Step, advance
from rsv_stream.settings import Settings
from tests.cluster.servers import ROOT, program, within_this_process
from tests.faults.jobs import RSV, contents, flags, train, wait_until
from tests.synthetic import write_corpus


@pytest.mark.slow
def test_processes_answer_no_other_program_and_give_the_same_vectors(finished, gate, tmp_path):
    options = flags(**gate.settings, scheduler="processes", workers=2, memory="3GB")
    command = [*RSV, "train", gate.corpus, "-o", tmp_path / "run", *options, "--quiet"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as job:
        try:
            assert job.pid not in wait_until(gate.waiting, job)
            tree = [psutil.Process(job.pid), *psutil.Process(job.pid).children(recursive=True)]
            sockets = [each for process in tree for each in process.net_connections() if not each.raddr]
            for address in (each.laddr for each in sockets):
                with pytest.raises(OSError):  # which a timeout is too
                    asyncio.run(asyncio.wait_for(connect(f"tcp://{address.ip}:{address.port}"), 1))
                with pytest.raises((OSError, http.client.HTTPException)):
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                        f"http://{address.ip}:{address.port}/health", timeout=5
                    )
        finally:
            gate.open()
        assert (job.communicate()[1], job.returncode) == ("", 0)
    assert sockets and all(ipaddress.ip_address(each.laddr.ip).is_loopback for each in sockets)
    assert contents(tmp_path / "run") == finished.model


def test_threads_listen_on_nothing(gate, tmp_path):
    def listeners():
        return {each.laddr for each in psutil.Process().net_connections() if not each.raddr}

    before = listeners()
    with ThreadPoolExecutor(1) as aside:
        job = aside.submit(train, gate.corpus, tmp_path / "run", **gate.settings)
        wait_until(lambda: gate.waiting() or job.done())
        during = listeners()
        gate.open()
        job.result()
    assert during <= before


def test_a_worker_that_joins_late_is_checked_too(tmp_path):
    unmounted, step = tmp_path / "unmounted", Step("test", 0)
    with within_this_process() as cluster, distributed.Client(cluster) as client:
        tasks = ClusterTasks(client, Settings())
        tasks.admit(lambda: "cannot see the run" if unmounted.exists() else None)
        unmounted.touch()
        assert tasks.map(abs, [-1], step) == [1]
        cluster.scale(0)
        wait_until(lambda: not client.nthreads())
        cluster.scale(1)
        with pytest.raises(RsvError, match=r"the worker tcp://\S+ cannot see the run"):
            tasks.map(abs, [-1], step)


def test_a_job_that_has_stopped_frees_the_workers(tmp_path):
    def task(endless):
        while endless:
            (tmp_path / "begun").touch()
            advance(0)
            time.sleep(0.01)
        wait_until((tmp_path / "begun").exists)
        raise RsvError("a bad file")

    with within_this_process(threads_per_worker=2) as cluster, distributed.Client(cluster) as client:
        with pytest.raises(RsvError, match="a bad file"):
            ClusterTasks(client, Settings()).map(task, [True, False], Step("test", 0))
        wait_until(lambda: not cluster.workers[0].state.executing_count)


def test_an_adaptive_cluster_without_workers_gets_one(finished, tmp_path):
    with within_this_process(n_workers=0) as cluster, distributed.Client(cluster):
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
        train(finished.corpus, tmp_path / "run")
    assert contents(tmp_path / "run") == finished.model


@pytest.mark.slow
def test_a_lost_scheduler_is_reported_and_the_job_goes_on_without_it(finished, gate, tmp_path):
    run = tmp_path / "run"
    with within_this_process() as cluster, ThreadPoolExecutor(1) as aside:
        job = aside.submit(train, gate.corpus, run, **gate.settings, scheduler=cluster.scheduler_address)
        try:
            wait_until(lambda: gate.waiting() or job.done())
            cluster.sync(cluster.scheduler.close)
            with pytest.raises(RsvError, match="scheduler has gone"):
                job.result()
        finally:
            gate.open()
    train(gate.corpus, run, **gate.settings)
    assert contents(run) == finished.model


def test_a_worker_with_too_little_memory_is_refused_at_the_start(finished, tmp_path):
    with within_this_process() as cluster, distributed.Client(cluster):
        next(iter(cluster.scheduler.workers.values())).memory_limit = 200_000_000
        with pytest.raises(RsvError, match=r"a worker's memory limit is 200MB.* at least \d+MB"):
            train(finished.corpus, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_tls_needs_only_dasks_own_configuration(finished, tmp_path):
    key, certificate = str(tmp_path / "dask.key"), str(tmp_path / "dask.pem")
    make = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=dask", "-keyout", key]
    subprocess.run([program("openssl"), *make, "-out", certificate], check=True, capture_output=True)
    tls = {role: {"cert": certificate, "key": key} for role in ("client", "scheduler", "worker")}
    tls |= {"ca-file": certificate, "ciphers": None, "min-version": 1.2, "max-version": None}
    with (
        dask.config.set({"distributed.comm.require-encryption": True, "distributed.comm.tls": tls}),
        within_this_process(protocol="tls") as cluster,
    ):
        assert cluster.scheduler_address.startswith("tls://")
        train(finished.corpus, tmp_path / "run", scheduler=cluster.scheduler_address)
    assert contents(tmp_path / "run") == finished.model


@pytest.mark.slow
def test_the_example_script(finished, tmp_path):
    script = [sys.executable, ROOT / "pipelines" / "cluster.py"]
    subprocess.run([*script, finished.corpus, tmp_path / "cluster", "--workers", "1"], check=True)
    rsv_stream.train(finished.corpus, tmp_path / "threads", quiet=True)
    assert contents(tmp_path / "cluster") == contents(tmp_path / "threads")


@pytest.mark.slow
def test_update_align_and_merge_give_on_a_cluster_what_threads_give(finished, tmp_path):
    more = write_corpus(tmp_path / "more.txt", 1, 200, 200)
    train(more, tmp_path / "more")

    def grow(folder, **how):
        rsv_stream.update(shutil.copytree(finished.run, folder / "grown"), more, align=True, **how)
        rsv_stream.merge([finished.run, tmp_path / "more"], folder / "merged", **how)
        return contents(folder / "grown"), contents(folder / "merged")

    def note(progress):
        done.setdefault(progress.step, set()).add(cluster.workers[0].state.executed_count)

    expected, done = grow(tmp_path / "threads", quiet=True), {}
    with within_this_process() as cluster, distributed.Client(cluster):
        assert grow(tmp_path / "cluster", quiet=True, progress=note) == expected
    on_the_worker = {step for step, counts in done.items() if len(counts) > 1}
    assert on_the_worker >= {"reading the text", "aligning the vectors", "copying the text"}
