"""Local files are read and written whole, however little one system call moves."""

import errno
import os
import threading

import pytest

from rsv_stream import RsvError
from rsv_stream.store import folders
from rsv_stream.store.folders import LocalFolder


@pytest.mark.parametrize("size", [0, 1, 7, 8, 1000])
def test_short_reads_and_writes_lose_nothing(tmp_path, monkeypatch, size):
    content, path, read, write = os.urandom(size), f"{tmp_path}/new/file", os.read, os.write
    with monkeypatch.context() as patch:
        patch.setattr(os, "read", lambda descriptor, count: read(descriptor, min(count, 7)))
        patch.setattr(os, "write", lambda descriptor, data: write(descriptor, data[:7]))
        folders.write_file(path, content)
        assert folders.read_file(path) == content


def test_a_written_file_has_the_usual_permissions(tmp_path):
    folders.write_file(f"{tmp_path}/ours", b"")
    (tmp_path / "usual").write_bytes(b"")
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "usual").stat().st_mode


@pytest.fixture
def folder(tmp_path):
    folder = LocalFolder(str(tmp_path))
    for number in range(30):
        folder.write(f"part/{number % 3}/{number}", b"")
    return folder


def refuse_to_start(_):
    raise RuntimeError("can't start new thread")


@pytest.mark.parametrize("start", [threading.Thread.start, refuse_to_start])
def test_a_flush_reaches_every_file_and_folder_once(folder, tmp_path, monkeypatch, start):
    synced = []
    monkeypatch.setattr(threading.Thread, "start", start)
    monkeypatch.setattr(folders, "sync", synced.append)
    folder.flush("part")
    assert sorted(map(os.path.normpath, synced)) == sorted(map(str, tmp_path.rglob("*")))


@pytest.mark.parametrize("name", ["0", "13", "29"])
def test_one_file_that_fails_to_sync_fails_the_flush(folder, monkeypatch, name):
    def sync(path):
        if path.endswith(f"/{name}"):
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(folders, "sync", sync)
    with pytest.raises(RsvError, match="Input/output error"):
        folder.flush("part")
