"""A whole stage, as CONTRIBUTING.md describes one: the length of each word, to a power."""

from functools import partial

import numpy as np

from rsv_stream.runtime.memory import Cost
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.store.parts import unpack
from rsv_stream.store.run import Record, Run

BLOCK_WORDS = 50
_BYTES_PER_POWER = 100_000_000  # made up, so that a test can have it outgrow a budget


def _step(settings: Settings, blocks: int) -> Step:
    return Step("measuring words", _BYTES_PER_POWER * settings.power, [1] * blocks, "blocks", lower="--power")


def measure(run: Run, vocabulary: str, power: int, key: str, start: int) -> Record:
    words = unpack(run.read(f"{vocabulary}/words"))[start : start + BLOCK_WORDS]
    lengths = np.array([len(word) ** power for word in words])
    run.write_arrays(key, {"lengths": lengths})
    return {"total": int(lengths.sum())}


def _block(run: Run, vocabulary: str, power: int, part: str, start: int) -> Record:
    key = f"{part}/block-{start:06}"
    return run.once(key, partial(measure, run, vocabulary, power, key, start))


def _make(job: Job, part: str, parts: Parts) -> Record:
    starts = range(0, parts.record("vocabulary")["words"], BLOCK_WORDS)
    task = partial(_block, job.run, parts.name("vocabulary"), job.settings.power, part)
    records = job.tasks.map(task, starts, _step(job.settings, len(starts)))
    return {"total": sum(record["total"] for record in records)}


LENGTHS = Stage(
    name="lengths",
    label="lengths",
    reads=("vocabulary",),
    settings=("power",),
    keep=Keep.WITH_MODEL,
    make=_make,
    steps=lambda settings, sizes: [(_step(settings, 1), -(-sizes.words // BLOCK_WORDS))],
    cost=lambda settings, _: Cost(seconds=3600 * settings.power, stored=10**9 * settings.power),
    applies=lambda settings: settings.power > 0,
    describe=lambda record: {"total_length": record["total"]},
)
