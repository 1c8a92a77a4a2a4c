"""The plan of a corpus too large to run: benchmarks/trillion.py, at a fraction of its size."""

import re
import subprocess
import sys

import pytest

from tests.cluster.servers import ROOT


def dask_tasks(tokens):
    script = [sys.executable, ROOT / "benchmarks" / "trillion.py", "--tokens", str(tokens), "--words", "5000"]
    table = subprocess.check_output(script, text=True)
    return int(re.search(r"\| all \| \S+ \| (\S+)", table)[1].replace(",", ""))


@pytest.mark.slow
def test_the_graphs_grow_no_faster_than_the_corpus():
    assert 1.5 < dask_tasks(1e9) / dask_tasks(2e8) < 5
