"""kill -9, Ctrl-C, a full disk and repeated tasks: the same command then gives the same model."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.runtime import tasks
from rsv_stream.store import folders
from rsv_stream.store.folders import LocalFolder
from rsv_stream.store.run import Run
from tests.faults.jobs import RSV, contents, files, flags, train, wait_until

# RSV_CRASH_EVERY=1 resumes from every state that the store passes through, which takes minutes.
CRASH_EVERY = int(os.environ.get("RSV_CRASH_EVERY", 97))


def watch(monkeypatch, before):
    """Call `before(verb, key)` ahead of each change to a local store."""
    one_at_a_time = threading.RLock()  # scratch is removed beside the tasks

    def watched(verb, change):
        def changing(folder, key, *args):
            with one_at_a_time:
                before(verb, key)
                change(folder, key, *args)

        return changing

    for verb in ("write", "remove", "remove_file"):
        monkeypatch.setattr(LocalFolder, verb, watched(verb, getattr(LocalFolder, verb)))


def redone_tasks(before, after):
    """The tasks that wrote some file in both jobs, less the bookkeeping that each job writes anew."""
    bookkeeping = r"((text|corpus|model)-\w+/)?zarr.json|model-\w+/(?!vectors/c).*"
    twice = [key for key in before & after if not re.fullmatch(bookkeeping, key)]
    return {re.match(r"[^/]+(/(shard|[\w-]*\d)[^/]*)?", key)[0] for key in twice}


@pytest.mark.slow
def test_a_kill_at_any_write_loses_at_most_the_running_task(finished, tmp_path, small_tasks, monkeypatch):
    """A copy of the store between two changes is just what kill -9 would leave."""
    limits = replace(small_tasks, chunk_bytes=2000, chunks_a_task=1)
    whole, changes, crashes = tmp_path / "whole", [], {}

    def keep_copy(verb, key):
        ends_stage = re.fullmatch(r"(vocabulary|counts|sketch|model)-\w+/zarr.json", key)
        moves_root = key == "zarr.json" and changes
        if ends_stage or moves_root or key.endswith("unknown/c.0") or len(changes) % CRASH_EVERY == 0:
            copy = shutil.copytree(whole, tmp_path / f"crash-{len(changes)}", copy_function=os.link)
            draft = copy / f".{'0' * 32}.partial"
            draft.write_text("half a fi")
            crashes[copy] = {key for verb, key in changes if verb == "write"}
        changes.append((verb, key))

    with monkeypatch.context() as patch:
        watch(patch, keep_copy)
        train(finished.corpus, whole, limits=limits)
    assert len(crashes) > 10 and any("/merge-" in key for _, key in changes)
    watch(monkeypatch, lambda *change: changes.append(change))
    for crash, written in crashes.items():
        changes.clear()
        train(finished.corpus, crash, limits=limits)
        assert contents(crash) == contents(whole)
        assert files(crash) == files(whole)
        redone = redone_tasks(written, {key for verb, key in changes if verb == "write"})
        assert len(redone) <= 1, crash.name
        for task in redone:  # and it had no record yet, unless it is the last of its stage
            assert f"{task}/zarr.json" not in written


def test_a_finished_model_is_readable_at_every_moment_of_a_rerun(finished, run, monkeypatch):
    opened, seen = rsv_stream.load(run), []

    def read(verb, key):
        model = rsv_stream.load(run)
        seen.append(model.vectors.shape[1])
        assert len(model.words) == len(model.vectors)

    watch(monkeypatch, read)
    train(finished.corpus, run, dim=4, window=2)
    assert seen == sorted(seen, reverse=True) and set(seen) == {6, 4}
    assert opened.vectors.tobytes() == rsv_stream.load(finished.run).vectors.tobytes()


def test_a_rerun_that_fails_leaves_the_old_model(finished, run):
    with pytest.raises(RsvError, match="--dim"):
        train(finished.corpus, run, min_count=150, dim=100)
    assert contents(run) == finished.model


@pytest.mark.slow
def test_every_task_may_run_twice(finished, tmp_path, small_tasks, monkeypatch):
    train(finished.corpus, tmp_path / "once", limits=small_tasks)
    mapped = tasks.mapped

    def mapped_twice(function, *rest):
        return mapped(lambda *args: [function(*args), function(*args)][1], *rest)

    monkeypatch.setattr(tasks, "mapped", mapped_twice)
    record = Run.record  # as if side by side: neither sees the other's record
    monkeypatch.setattr(Run, "once", lambda run, key, make: run.write(key, make()))
    is_task = re.compile(r"/(shard|block)-[^/]*$").search
    monkeypatch.setattr(Run, "record", lambda run, key: None if is_task(key) else record(run, key))
    train(finished.corpus, tmp_path / "twice", workers=2, limits=small_tasks)
    assert contents(tmp_path / "twice") == contents(tmp_path / "once")


@pytest.mark.parametrize("stage", ["", "text", "vocabulary", "counts", "sketch", "model"])
def test_a_failing_write_is_reported_and_nothing_is_lost(finished, tmp_path, monkeypatch, rsv, stage):
    write_file, command = folders.write_file, ["train", finished.corpus, "-o", tmp_path / "run", *flags()]

    def half(path, content):
        if f"/run/{stage}" not in str(path):
            return write_file(path, content)
        write_file(path, bytes(content)[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(folders, "write_file", half)
        result = rsv(*command, "--quiet")
    assert result.status == 2 and re.fullmatch("rsv: cannot write to .*No space left.*\n", result.err)
    assert not [name for name in files(tmp_path) if name.endswith(".partial")]
    assert rsv(*command).status == 0
    assert contents(tmp_path / "run") == finished.model


_ON_A_SMALL_DISK = """
import shutil, subprocess, sys
from rsv_stream.cli.main import main
disk, copy, *command = sys.argv[1:]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8k", "tmpfs", disk], check=True)
size = 8
while status := main(command):
    assert status == 2 and size < 10_000
    size += 96
    subprocess.run(["mount", "-o", f"remount,size={size}k", disk], check=True)
shutil.copytree(f"{disk}/run", copy)
"""


@pytest.mark.slow
def test_a_real_disk_fills_up_again_and_again(finished, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    mount = [*private, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this system lets no test mount a disk of its own")
    (disk := tmp_path / "disk").mkdir()
    command = ["train", finished.corpus, "-o", disk / "run", *flags(), "--quiet"]
    script = [sys.executable, "-c", _ON_A_SMALL_DISK, disk, tmp_path / "copy"]
    result = subprocess.run([*private, *script, *command], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert re.fullmatch("(rsv: cannot write to .*No space left.*\n){4,}", result.stderr)
    assert contents(tmp_path / "copy") == finished.model


@pytest.mark.slow
def test_real_kills_and_the_lock_that_dies_with_its_process(finished, gate, tmp_path):
    run = tmp_path / "run"
    command = [*RSV, "train", gate.corpus, "-o", run, *flags(**gate.settings, workers=1), "--quiet"]
    with subprocess.Popen(command) as job:
        try:
            wait_until(gate.waiting, job)
            with pytest.raises(RsvError, match="another process is writing"):
                train(gate.corpus, run, **gate.settings, force=True)
        finally:
            job.kill()
    shards = {path: path.stat().st_ino for path in run.glob("text-*/shard-*/zarr.json")}
    gate.open()
    with subprocess.Popen(command) as job:
        wait_until(lambda: list(run.glob("counts-*")), job)
        job.kill()
    with pytest.raises(RsvError, match="has no model"):
        rsv_stream.load(run)
    train(gate.corpus, run, **gate.settings)
    assert contents(run) == finished.model
    assert shards == {path: path.stat().st_ino for path in shards}


_ENDLESS_READER = """
import itertools, pathlib
from rsv_stream.corpus.readers.base import Reader
from rsv_stream.runtime.tasks import advance

class Endless(Reader):
    def read(self, file, start, stop):
        pathlib.Path(__file__).with_name("reading").touch()
        for _ in itertools.count():
            advance(0)  # as reading a file does
            yield "word " * 1000
"""


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
@pytest.mark.slow
def test_ctrl_c_ends_a_shard_that_would_never_end(finished, tmp_path, monkeypatch, scheduler):
    (tmp_path / "endless.py").write_text(_ENDLESS_READER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    options = flags(format="endless:Endless", scheduler=scheduler, workers=1, memory="2GB")
    command = [*RSV, "train", finished.corpus, "-o", tmp_path / "run", *options, "--quiet"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on "ignored"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as job:
        try:
            wait_until((tmp_path / "reading").exists, job)
            os.killpg(job.pid, signal.SIGINT)  # as a terminal does
            message = job.communicate(timeout=120)[1]  # which also waits for the workers' end
        finally:
            job.kill()
    assert (job.returncode, message.count("\n")) == (130, 1), message
    train(finished.corpus, tmp_path / "run")
    assert contents(tmp_path / "run") == finished.model


@pytest.mark.parametrize("stopped_at", ["/merge-000001-", "vocabulary-"])
def test_a_job_goes_on_with_tasks_of_another_size(finished, tmp_path, small_tasks, monkeypatch, stopped_at):
    """As after an upgrade: what was summed for one stretch of keys must not pass for a longer one."""

    def stop(verb, key):
        if stopped_at in key:
            raise KeyboardInterrupt

    train(finished.corpus, tmp_path / "whole", limits=small_tasks)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        watch(patch, stop)
        train(finished.corpus, tmp_path / "resumed", limits=replace(small_tasks, partition_types=100))
    train(finished.corpus, tmp_path / "resumed", limits=small_tasks)
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")
