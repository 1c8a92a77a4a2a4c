"""100 sampled dimensions → θ."""

import operator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Self

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.method.contexts import Contexts
from rsv_stream.method.tuning import Objective, Sample, draw_dimensions
from rsv_stream.method.weighting import FAMILIES, Transform, Weighting
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import Cost, Sizes
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import Rows
from rsv_stream.stages.count import Counts, block_step
from rsv_stream.stages.select import Selection
from rsv_stream.store.parts import block_key
from rsv_stream.store.run import Record, Run

_CURVE_POINTS = 50
_STEPS_A_DOUBLING = 1024
_RATIO_THETAS = 0.01, 100.0
_SECONDS_PER_ENTRY = 15e-9


@dataclass(frozen=True)
class Values:
    """The weighted matrix, which tasks compute from the counts block by block."""

    run: Run
    counts: str
    contexts: Contexts
    selection: Selection
    settings: Settings

    @classmethod
    def of(cls, parts: Parts) -> Self:
        counts = Counts.of(parts)
        return cls(parts.job.run, counts.part, counts.contexts, Selection.of(parts), parts.job.settings)

    def weighting(self) -> Weighting:
        return self.selection.weighting(self.run, self.contexts, self.settings)

    def counts_of(self, number: int) -> Rows:
        return self.run.read_rows(block_key(self.counts, number))


def tuned_transform(parts: Parts) -> Transform:
    return Transform(**parts.record("tuning")["transform"])


def pmi_scale(parts: Parts) -> float:
    theta = tuned_transform(parts).theta
    return 1 / theta if theta else float(parts.job.settings.pmi_scale)


def _step(settings: Settings, contexts: Contexts, entries: list[int]) -> Step:
    return block_step(
        "tuning the transform", contexts, entries, shared=memory.sample(settings, contexts.words)
    )


def _tune(job: Job, _: str, parts: Parts) -> Record:
    if job.settings.family == "none":  # nothing to tune, so no pass over the counts
        return {"transform": asdict(Transform("none")), "curve": []}
    values, entries = Values.of(parts), Counts.of(parts).entries
    sample, anneal = partial(_sample, values), partial(_anneal, values)
    step = _step(job.settings, values.contexts, entries)
    return dict(job.tasks.fold(sample, range(len(entries)), operator.add, step, anneal))


def _sample(values: Values, block: int) -> Sample:
    weighting = values.weighting()
    dimensions = draw_dimensions(weighting.totals, values.settings.seed)
    if weighting.name != "ratio":
        return Sample.of(weighting.weigh(values.counts_of(block)), dimensions, values.selection.contexts)
    # Nearly every ratio differs from the others, so they are rounded to keep the sample small.
    rows = weighting.weigh(values.counts_of(block), dimensions)
    mantissas, exponents = np.frexp(rows.data)
    rounded = rows._replace(
        data=np.ldexp(np.rint(mantissas * _STEPS_A_DOUBLING) / _STEPS_A_DOUBLING, exponents)
    )
    return Sample.of(rounded, dimensions, values.selection.contexts)


def _anneal(values: Values, sample: Sample) -> Record:
    """The best transform, and what a report shows of the search."""
    settings = values.settings
    if not sample.largest:
        raise RsvError(f"--weighting {settings.weighting} makes every value zero: give more text, or use pwc")
    weighting = values.weighting()
    weights = weighting.totals[draw_dimensions(weighting.totals, settings.seed)].astype(np.float64)
    objective = Objective(
        sample, weights, values.contexts.words, _RATIO_THETAS if weighting.name == "ratio" else None
    )
    if settings.theta:
        best = Transform(settings.family, settings.theta, sample.smallest)
    else:
        families = FAMILIES if settings.transform == "auto" else (settings.family,)
        best = max((objective.tune(family, settings.seed) for family in families), key=objective)
    positions = np.linspace(0, 1, _CURVE_POINTS)
    tried = [objective.candidate(best.family, position) for position in positions]
    histograms = [
        np.average(objective.histograms(each), 0, objective.weights) for each in (Transform("none"), best)
    ]
    return {
        "transform": asdict(best),
        "objective": objective(best),
        "curve": [(each.theta, objective(each)) for each in tried],
        "histograms": [histogram.tolist() for histogram in histograms],
    }


def _steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    return [(_step(settings, sizes.contexts, sizes.entries), sizes.blocks)] * (settings.family != "none")


TUNING = Stage(
    name="tuning",
    label="theta",
    reads=("selection",),
    settings=("weighting", "smoothing", "pmi_scale", "transform", "theta", "seed"),
    keep=Keep.WITH_MODEL,
    make=_tune,
    steps=_steps,
    cost=lambda settings, sizes: Cost(_SECONDS_PER_ENTRY * sizes.nonzeros * (settings.family != "none")),
    describe=lambda record: {"transform": record["transform"], "theta": record["transform"]["theta"]},
)
