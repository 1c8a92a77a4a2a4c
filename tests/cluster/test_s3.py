"""A run on a real S3 server: outages, leases and keys."""

import itertools
import logging
import threading
import time
from contextlib import ExitStack

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.io import remote
from rsv_stream.limits import Limits
from rsv_stream.runtime.executor import ThreadTasks
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.store import locks
from rsv_stream.store.run import Run
from tests.cluster.servers import KEYS
from tests.faults.jobs import at_step, contents, flags, train, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def pauses(monkeypatch):
    """One for each new try."""
    made, wait = [], remote.wait
    monkeypatch.setattr(remote, "wait", lambda seconds: made.append(seconds) or wait(seconds))
    return made


def test_passing_errors_are_ridden_out_and_no_key_is_kept(finished, s3, link, rsv, caplog, tmp_path, pauses):
    filesystem, path = remote.filesystem(s3)
    filesystem.pipe_file(f"{path}/corpus.txt", finished.corpus.read_bytes())
    requests, faults = itertools.count(), ["hang up", "503 Slow Down", "500 Internal Error"]
    link.fault = lambda request: faults[number] if (number := next(requests) % 150) < len(faults) else None
    with caplog.at_level(logging.INFO):
        result = rsv("train", f"{s3}/corpus.txt", "-o", f"{s3}/run", *flags())
    link.fault = lambda request: None
    assert result.status == 0 and len(pauses) > 5
    assert contents(f"{s3}/run") == finished.model
    stored = b"".join(filesystem.cat(f"{path}/run", recursive=True, on_error="omit").values())
    seen = stored.decode("latin-1") + result.err + caplog.text + rsv("info", f"{s3}/run", "--json").out
    assert rsv("report", f"{s3}/run", "-o", tmp_path / "report.html").status == 0
    seen += (tmp_path / "report.html").read_text("utf-8")
    assert "corpus.txt" in seen and not any(secret in seen for secret in KEYS.values())


def test_a_lasting_outage_stops_the_job_and_loses_nothing(finished, s3, link, rsv):
    down, command = threading.Event(), ["train", finished.corpus, "-o", s3, *flags()]

    def fault(request):
        if request.startswith(b"PUT") and b"/sketch-" in request:
            down.set()
        return down.is_set() and "hang up"

    link.fault = fault
    with pytest.raises(RsvError, match=f"^cannot use {s3}[^\n]*$"):
        train(finished.corpus, s3, limits=Limits(patience_seconds=0.3))
    link.fault = lambda request: None
    assert "--force breaks it" in rsv(*command).err  # the lease could not be given back
    result = rsv(*command, "--force")
    assert result.status == 0 and "count: reused" in result.err
    assert contents(s3) == finished.model

    Run(s3).folder.remove(f"{Run(s3).root()['model']}/vectors/c.0.0")
    with pytest.raises(RsvError, match=r"vectors/c\.0\.0 is missing"):
        rsv_stream.load(s3).most_similar("wa")
    train(None, s3, verify=True)
    assert contents(s3) == finished.model


def test_a_stopped_job_does_not_wait_for_an_outage_to_end(s3, link):
    tried = threading.Event()
    link.fault = lambda request: tried.set() or "hang up"

    def task(reads):
        if reads:
            Run(s3, Limits(patience_seconds=float("inf"))).read("some/array")
        tried.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ThreadTasks(2, 10**10, Settings()).map(task, [True, False], Step("test", 0))


def test_a_second_writer_is_refused_until_the_first_is_done(finished, s3, rsv):
    with locks.writing(Run(s3)):
        result = rsv("train", finished.corpus, "-o", s3)
        assert result.status == 2 and "another job is writing" in result.err
    with locks.writing(Run(s3)) as check:
        check()


def test_the_store_decides_between_writers_that_start_together(s3, monkeypatch):
    folder = Run(s3).folder
    monkeypatch.setattr(remote.filesystem(s3)[0], "exists", lambda path: False)
    folder.write_new("lease", b"first")
    folder.write_new("lease", b"second")
    assert folder.read("lease") == b"first"


def test_a_store_without_conditional_writes_has_leases_too(s3, link):
    link.fault = lambda request: b"if-none-match" in request.lower() and "501 Not Implemented"
    with locks.writing(Run(s3)), pytest.raises(RsvError, match="another job"), locks.writing(Run(s3)):
        pass


def test_a_lease_is_renewed_and_that_of_a_dead_job_expires(s3):
    run = Run(s3, Limits(lease_seconds=0.4))
    with locks.writing(run):
        left_by_a_kill = run.folder.read(".lock")
        wait_until(lambda: run.folder.read(".lock") != left_by_a_kill)
    run.folder.write(".lock", left_by_a_kill)
    time.sleep(0.5)
    with locks.writing(run) as check:
        check()


def test_a_job_whose_lease_is_broken_stops_and_publishes_nothing(finished, s3):
    with ExitStack() as other_job:
        checks = []

        def take_over():
            checks.append(other_job.enter_context(locks.writing(Run(s3), force=True)))

        with pytest.raises(RsvError, match="another job has taken over"):
            train(finished.corpus, s3, progress=at_step("counting contexts", take_over))
        checks[0]()  # and it has left the new lease alone
    assert "model" not in Run(s3).root()


def test_wrong_keys_are_refused_without_retries_and_never_shown(
    finished, s3, rsv, monkeypatch, caplog, pauses
):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret-4410")
    with caplog.at_level(logging.INFO):
        for run in (s3, "s3://key-5512:wrong-secret-4410/tail-881@runs/run"):
            result = rsv("train", finished.corpus, "-o", run)
            assert result.status == 2 and result.err.count("\n") == 1
            assert not any(secret in result.err + caplog.text for secret in ("5512", "4410", "tail-881"))
    assert not pauses


def test_a_pattern_is_no_address_for_a_run(finished, s3):
    with pytest.raises(RsvError, match="cannot hold"):
        train(finished.corpus, f"{s3}/run[12]")
