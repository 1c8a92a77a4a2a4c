"""axes → factors of words and contexts, by sweeps of weighted least squares."""

import operator
from functools import partial

from rsv_stream.method import refinement
from rsv_stream.native.lanes import LANES
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.sizes import Cost, Sizes
from rsv_stream.runtime.stage import Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step
from rsv_stream.settings import Settings
from rsv_stream.stages.matrix import LOWER, Passes, most_groups
from rsv_stream.stages.refine.factors import LastStep
from rsv_stream.stages.refine.sweeps import Sweeps
from rsv_stream.stages.tune import Values, pmi_scale
from rsv_stream.store.run import Record, part_name

_LABEL = "refining the vectors"
_SECONDS_PER_PRODUCT = 0.55e-9  # in one sweep


def _refine(job: Job, part: str, parts: Parts) -> Record:
    settings, passes = job.settings, Passes.of(parts)
    sweeps = Sweeps(passes.matrix, part_name("partial", part), pmi_scale(parts))
    edges = parts.record("counts")["edges"]
    needs = _needs(settings, max(passes.entries), max(map(operator.sub, edges[1:], edges)), passes.contexts)
    begin = partial(_begin, sweeps, Values.of(parts), parts.name("sketch"))
    job.run.once(sweeps.key(0), partial(job.tasks.one, begin, Step(_LABEL, needs, lower=LOWER)))
    for sweep in range(1, settings.refine + 1):
        job.run.once(sweeps.key(sweep), partial(_sweep, job, passes, sweeps, sweep, needs))
    last = LastStep(sweeps, settings.refine, part, settings.dim)
    step = passes.step(f"{_LABEL}, last step", needs)
    job.spent.append(sweeps.scratch)
    return dict(job.tasks.fold(last.solve, passes.groups, operator.add, step, last.write_map))


def _begin(sweeps: Sweeps, values: Values, sketch: str) -> Record:
    return sweeps.begin(values.weighting().shares(), sweeps.run.read(f"{sketch}/axes"))


def _sweep(job: Job, passes: Passes, sweeps: Sweeps, sweep: int, needs: int) -> Record:
    label = f"{_LABEL}, round {sweep} of {job.settings.refine}"
    step = passes.step(f"{label} (words)", needs, _factors(job.settings, passes.contexts))
    words, direction = partial(sweeps.step_words, sweep), partial(sweeps.write_direction, sweep)
    job.run.once(
        sweeps.direction_key(sweep),
        partial(job.tasks.fold, words, passes.groups, operator.add, step, direction),
    )
    step = passes.step(f"{label} (contexts)", needs, 8 * passes.contexts)
    curvatures, contexts = partial(sweeps.curvatures, sweep), partial(sweeps.step_contexts, sweep)
    return dict(job.tasks.fold(curvatures, passes.groups, operator.add, step, contexts))


def _factors(settings: Settings, rows: int) -> int:
    return 4 * rows * (-(-settings.dim // LANES) * LANES)


def _needs(settings: Settings, entries: int, words: int, contexts: int) -> int:
    """Two copies of the contexts beside a block and its words, or four of them between passes."""
    cells = 24 * (refinement.CELLS_AT_ONCE + contexts) + 6 * _factors(settings, refinement.WORDS_AT_ONCE)
    block = 9 * entries + cells + 3 * _factors(settings, words)
    return 2 * _factors(settings, contexts) + max(block, 2 * _factors(settings, contexts))


def _steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    needs = _needs(
        settings, max(sizes.entries), min(sizes.words, settings.limits.block_words), sizes.selected
    )
    step = Step(_LABEL, needs, result=_factors(settings, sizes.selected), lower=LOWER)
    return [(step, most_groups(sizes.entries, sizes.selected))]


def _cost(settings: Settings, sizes: Sizes) -> Cost:
    seconds = _SECONDS_PER_PRODUCT * (settings.refine + 1) * settings.dim * sizes.nonzeros
    return Cost(seconds, (settings.refine + 1) * _factors(settings, sizes.words + 2 * sizes.selected))


FACTORS = Stage(
    name="factors",
    label="refine",
    reads=("matrix", "sketch"),
    settings=("refine",),
    keep=Keep.SCRATCH,
    make=_refine,
    steps=_steps,
    cost=_cost,
    applies=lambda settings: settings.refine > 0,
)
