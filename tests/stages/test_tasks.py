"""The graph of a step."""

import subprocess
import sys

import pytest
from dask.callbacks import Callback

from rsv_stream.limits import Limits
from rsv_stream.runtime.executor import ThreadTasks
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings


def tasks(workers, most_tasks=4096):
    return ThreadTasks(workers, 10**10, Settings(limits=Limits(most_tasks=most_tasks)))


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    ("terms", "most_tasks", "expected"),
    [
        (1, 9, "0"),
        (3, 9, "((0 1) 2)"),
        (7, 9, "(((0 1) (2 3)) ((4 5) 6))"),
        (7, 3, "((((0 1) 2) ((3 4) 5)) 6)"),
    ],
)
def test_a_fold_sums_in_an_order_that_the_workers_do_not_change(workers, terms, most_tasks, expected):
    assert tasks(workers, most_tasks).fold(str, range(terms), "({} {})".format, Step("", 0)) == expected


@pytest.mark.parametrize("terms", [8, 9, 65, 77])
def test_small_sums_are_added_in_fewer_tasks_but_in_the_same_order(terms):
    def fold(result):
        ended = []
        with Callback(posttask=lambda key, *_: ended.append(key)):
            total = tasks(2).fold(
                str, range(terms), "({} {})".format, Step("", 0, result=result), "{}.".format
            )
        return total, len(ended) - terms

    (small, few), (large, many) = fold(100), fold(10**7)
    assert small == large and small.count(".") == 1
    assert few < many / 2


def test_batched_tasks_give_every_result_in_order():
    assert tasks(2, most_tasks=3).map(str, range(10), Step("", 0)) == list("0123456789")


@pytest.mark.slow
def test_a_blas_that_is_loaded_between_two_steps_is_held_at_one_thread_too():
    program = """
import numpy, threadpoolctl
from rsv_stream.native.blas import one_blas_thread
with one_blas_thread():
    pass
import scipy.linalg
threadpoolctl.threadpool_limits(2)
with one_blas_thread():
    print({each["num_threads"] for each in threadpoolctl.threadpool_info()})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "{1}"
