import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from rsv_stream.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val):
    """Bytes make unreadable names, and gzip's hold the time, on which parallel workers would disagree."""
    return f"{len(val)}-bytes" if isinstance(val, bytes) else None


def skip_outside_ci(reason):
    """CI has everything, so what is a skip on a laptop is a failure there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora, format samples and evaluation sets."""
    folder = Path(os.environ.get("RSV_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        skip_outside_ci("the test data is absent: set RSV_TEST_DATA")
    return folder


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def rsv(capfd):
    """Run the command in this process."""

    def run(*args):
        capfd.readouterr()
        status = main([str(arg) for arg in args])
        return Result(status, *capfd.readouterr())

    return run


@pytest.fixture
def small_tasks(monkeypatch):
    """Shrink the tasks of this process, so that a small corpus has many blocks, pieces and merge levels."""
    from rsv_stream.method import blocks
    from rsv_stream.stages import memory

    sizes = {"SEGMENT_TOKENS": 2000, "PARTITION_TYPES": 400, "PIECE_ENTRIES": 900, "MERGE_ENTRIES": 2500}
    for name, size in (sizes | {"FAN_IN": 3}).items():
        monkeypatch.setattr(memory, name, size)
    monkeypatch.setattr(blocks, "MOST_ENTRIES", 4000)
    monkeypatch.setattr(blocks, "MOST_WORDS", 128)
