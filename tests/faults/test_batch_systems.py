"""What shared machines do to a job: SIGTERM, and folders that cannot be synced."""

import errno
import os
import signal
import subprocess
import sys

import pytest

from rsv_stream import RsvError
from tests.faults.jobs import contents, train, wait_until

# An export that is stuck with its draft written.
STUCK = """
import os, time
from rsv_stream.cli.main import run
os.fsync = lambda descriptor: time.sleep(600)
run()
"""


@pytest.mark.slow
def test_sigterm_ends_a_command_as_ctrl_c_does_and_leaves_no_draft(finished, tmp_path):
    command = [sys.executable, "-c", STUCK, "export", finished.run, tmp_path / "vectors.txt"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        try:
            wait_until(lambda: any(draft.stat().st_size for draft in tmp_path.glob(".*/draft")), job)
            job.send_signal(signal.SIGTERM)
            message = job.communicate(timeout=60)[1]
        finally:
            job.kill()
    assert (job.returncode, list(tmp_path.iterdir())) == (143, []) and "interrupted" in message


def failing_with(number):
    def fsync(descriptor):
        raise OSError(number, os.strerror(number))

    return fsync


def test_a_folder_that_cannot_be_synced_holds_runs_and_exports(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing_with(errno.EINVAL))
    train(finished.corpus, tmp_path / "run").export(tmp_path / "vectors.txt")
    assert contents(tmp_path / "run") == finished.model and (tmp_path / "vectors.txt").stat().st_size


def test_a_sync_that_fails_stops_the_job(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing_with(errno.EIO))
    with pytest.raises(RsvError, match="Input/output error"):
        train(finished.corpus, tmp_path / "run")
