"""transformed matrix → axes, D × k: the randomized SVD, block by block."""

import operator
from dataclasses import replace
from functools import partial
from typing import Any

from rsv_stream.method import reduction
from rsv_stream.method.reduction import Progress
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.sizes import Cost, Sizes
from rsv_stream.runtime.stage import Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step
from rsv_stream.settings import Settings
from rsv_stream.stages.matrix import LOWER, Passes, most_groups
from rsv_stream.stages.svd.decomposition import decompose, decomposition_step
from rsv_stream.stages.svd.range_finder import RangeFinder, drop_basis
from rsv_stream.store.run import Record

_LABEL = "finding dimensions"
_SECONDS_PER_PRODUCT, _SECONDS_PER_DENSE_PRODUCT = 1.6e-9, 1e-9


def _svd(job: Job, part: str, parts: Parts) -> Record:
    passes = Passes.of(parts)
    if job.settings.refine and job.settings.reduction == "hpca":  # a start needs only a sample of the words
        every = sum(passes.entries) // (job.settings.limits.start_blocks * job.settings.limits.block_entries)
        passes = replace(passes, every=max(1, every))
    finder = RangeFinder(passes.matrix, part, job.settings, passes.contexts)
    step = passes.step(
        "projecting words", memory.reducing(max(passes.entries), job.settings, passes.contexts)
    )
    if job.settings.reduction == "random":
        return job.tasks.one(finder.write_index_vectors, step.alone())
    try:
        progress = _find_range(job, passes, finder, step.memory)
        job.tasks.map(partial(finder.write_sketch, progress), passes.groups, step)
        job.tasks.everywhere(drop_basis)
        rotation, singular = decompose(job, [finder.sketch_key(each) for each in passes.blocks])
        return job.tasks.one(partial(finder.write_axes, progress, rotation, singular), step.alone())
    finally:
        drop_basis()  # here at least, after a failure


def _find_range(job: Job, passes: Passes, finder: RangeFinder, needs: int) -> Progress:
    """Power iterations, from the last pass that an earlier job finished."""
    progress, basis = Progress(), memory.basis(job.settings, passes.contexts)
    wanted = job.settings.svd_passes
    if wanted is None and job.settings.refine:
        wanted = reduction.passes_for_start(sum(passes.taken))
    while (progress.passes < wanted) if wanted else not progress.settled:
        step = passes.step(f"{_LABEL}, round {progress.passes + 1}", needs, basis)
        threads = job.tasks.threads_for_total(step, len(passes.groups))
        trip, renew = partial(finder.round_trip, progress), partial(finder.renew, progress, threads)
        make = partial(job.tasks.fold, trip, passes.groups, operator.add, step, renew)
        progress = Progress(**job.run.once(finder.key(progress.passes + 1), make))
    return progress


def _steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    needs = memory.reducing(max(sizes.entries), settings, sizes.selected)
    trips = Step(_LABEL, needs, result=memory.basis(settings, sizes.selected), lower=LOWER)
    return [
        (trips, most_groups(sizes.entries, sizes.selected)),
        (decomposition_step(settings, sizes.words), 1),
    ]


def _cost(settings: Settings, sizes: Sizes) -> Cost:
    width = reduction.sketch_width(settings.dim, sizes.selected, settings.refine > 0)
    seconds = _SECONDS_PER_PRODUCT * width * sizes.nonzeros
    seconds += _SECONDS_PER_DENSE_PRODUCT * (sizes.selected + sizes.words) * width**2
    return Cost(seconds, 6 * memory.basis(settings, sizes.selected) + 4 * settings.dim * sizes.words)


def _identity(settings: Settings, parts: Parts) -> list[Any]:
    return [parts.name("matrix"), settings.reduction, settings.dim, settings.seed, settings.refine > 0]


SKETCH = Stage(
    name="sketch",
    label="svd",
    reads=("matrix",),
    settings=("reduction", "svd_passes", "dim", "seed"),
    identity=_identity,
    keep=Keep.SCRATCH,
    make=_svd,
    steps=_steps,
    cost=_cost,
)
