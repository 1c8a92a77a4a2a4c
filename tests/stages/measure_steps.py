"""Trains in a process of its own, and prints each step's projected and real peak. Linux only.

python measure_steps.py CORPUS RUN SETTINGS_AS_JSON [--keeping]
"""

import json
import re
import sys
from pathlib import Path

import rsv_stream
from rsv_stream.runtime import allocator, memory
from rsv_stream.runtime.executor import ThreadTasks

compute, keeping, limits = ThreadTasks._compute, "--keeping" in sys.argv, [0]


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measured(tasks, step, count, *rest):
    budget, projected = tasks.budget, memory.peak(step, count, tasks.at_once(step, count))
    if keeping:  # the least budget under which freed memory is kept, which lasts from step to step
        limits.append(projected := max(memory.with_slack(projected), *limits))
    else:
        allocator.release_freed()
    tasks.budget = projected
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, result = status("VmRSS"), compute(tasks, step, count, *rest)
    tasks.budget = budget
    print(
        json.dumps({"label": step.label, "before": before, "real": status("VmHWM"), "projected": projected})
    )
    return result


allocator.own_process()  # as the command does
ThreadTasks._compute = measured
rsv_stream.train(sys.argv[1], sys.argv[2], quiet=True, **json.loads(sys.argv[3]))
