"""The plan of a corpus too large to run: benchmarks/trillion.py, at a fraction of its size."""

import re
import subprocess
import sys

from tests.cluster.servers import ROOT


def graph_nodes(tokens):
    script = [
        sys.executable,
        ROOT / "benchmarks" / "trillion.py",
        "--tokens",
        str(tokens),
        "--words",
        "200000",
    ]
    table = subprocess.check_output(script, text=True)
    return sum(int(nodes.replace(",", "")) for nodes in re.findall(r"([\d,]+) graph nodes", table))


def test_the_graphs_grow_no_faster_than_the_corpus():
    assert 5 < graph_nodes(2e10) / graph_nodes(2e9) < 10.5
