"""The graph of a step."""

import pickle
import subprocess
import sys

from rsv_stream.method.counting import count
from rsv_stream.stages.hosting import hosted
from rsv_stream.stages.merge_tree import Piece
from rsv_stream.stages.tasks import Step, mapped

_AS_SCHEDULER = """
import pickle, sys
graph = pickle.loads(pickle.dumps(pickle.load(sys.stdin.buffer)))
print(len(graph), "numba" in sys.modules, "rsv_stream.store" in sys.modules)
"""


def test_a_scheduler_passes_on_one_node_for_each_item_and_imports_no_kernel():
    graph = dict(mapped(count, [Piece("key", 0, 1, 1)] * 3, Step("", 0), hosted).dask)
    seen = subprocess.check_output([sys.executable, "-c", _AS_SCHEDULER], input=pickle.dumps(graph))
    assert seen.split() == [b"3", b"False", b"False"]
