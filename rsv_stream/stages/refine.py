"""axes → factors of words and contexts, by sweeps of weighted least squares.

A sweep steps the words, block by block, and then all contexts at once. A last step solves each word anew.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsv_stream.method import refinement
from rsv_stream.method.refinement import OVERSHOOT, STEPS_FROM_ZERO, Cells, ContextGradient
from rsv_stream.native.intrinsics import LANES
from rsv_stream.runtime.memory import Cost, Sizes
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step, advance
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.matrix import LOWER, Matrix, Passes, most_groups
from rsv_stream.stages.tune import Values, pmi_scale
from rsv_stream.store.parts import block_key
from rsv_stream.store.run import Record, Run, part_name

_LABEL = "refining the vectors"
_SECONDS_PER_PRODUCT = 0.5e-9  # in one sweep
_CELLS_A_PARAMETER = 20  # of the contexts, from which on the first sweep takes a sample of the words


@dataclass(frozen=True)
class Sweeps:
    """Sweep 0 is the start. Each has orthonormal `contexts`, and a `root` that brings its words to those."""

    matrix: Matrix
    scratch: str
    pmi_scale: float
    first_blocks: range  # those that the first sweep takes

    @property
    def run(self) -> Run:
        return self.matrix.run

    def key(self, sweep: int) -> str:
        return f"{self.scratch}/sweep-{sweep:03}"

    def direction_key(self, sweep: int) -> str:
        return f"{self.scratch}/direction-{sweep:03}"

    def context_scales(self) -> Array:
        return self.run.read(f"{self.key(0)}/scales")

    def contexts(self, sweep: int) -> Array:
        return self._padded(f"{self.key(sweep)}/contexts")

    def block(self, number: int) -> tuple[Iterator[Cells], Array]:
        """The cells, and the scales of their words."""
        scales = refinement.scales(self.matrix.totals(number))
        values = self.matrix.block(number)
        return refinement.cells_of(values, scales, self.context_scales(), self.pmi_scale), scales

    def begin(self, shares: Array, axes: Array) -> Record:
        scales = refinement.scales(shares)
        self.run.write_arrays(self.key(0), {"scales": scales})
        return self._write_contexts(0, refinement.padded(axes * scales[:, None]))

    def step_words(self, sweep: int, blocks: range) -> ContextGradient:
        contexts = self.contexts(sweep - 1)
        gradient = ContextGradient.zero(contexts)
        for number in blocks:
            is_new = sweep == 1 or (sweep == 2 and number not in self.first_blocks)
            earlier, stepped = None if is_new else self._words(sweep - 1, number), []
            for some in self.block(number)[0]:
                advance(len(some.indices))
                if earlier is None:
                    words, products = refinement.step_words(some, contexts, None, STEPS_FROM_ZERO)
                else:
                    words, products = refinement.step_words(some, contexts, earlier[some.words], 1, OVERSHOOT)
                gradient.add(some, words, products)
                stepped.append(words)
            del earlier
            self.run.write_arrays(self._words_key(sweep, number), {"words": np.concatenate(stepped)})
        return gradient

    def write_direction(self, sweep: int, gradient: ContextGradient) -> Record:
        direction, slopes = gradient.direction(self.contexts(sweep - 1))
        self.run.write_arrays(self.direction_key(sweep), {"direction": direction, "slopes": slopes})
        return {}

    def curvatures(self, sweep: int, blocks: range) -> Array:
        direction = self._padded(f"{self.direction_key(sweep)}/direction")
        curvatures = np.zeros(len(direction))
        for number in blocks:
            words = self._padded(f"{self._words_key(sweep, number)}/words")
            for some in self.block(number)[0]:
                advance(len(some.indices))
                refinement.add_context_curvatures(some, words[some.words], direction, curvatures)
        return curvatures

    def step_contexts(self, sweep: int, curvatures: Array) -> Record:
        direction, slopes = (
            self.run.read(f"{self.direction_key(sweep)}/{name}") for name in ("direction", "slopes")
        )
        contexts = refinement.step_contexts(
            self.contexts(sweep - 1), direction, slopes, curvatures, OVERSHOOT
        )
        return self._write_contexts(sweep, contexts)

    def _write_contexts(self, sweep: int, contexts: Array) -> Record:
        root, inverse = (each.astype(np.float32) for each in refinement.roots(refinement.gram_of(contexts)))
        self.run.write_arrays(self.key(sweep), {"contexts": contexts @ inverse, "root": root})
        return {}

    def _words(self, sweep: int, number: int) -> Array:
        """As they go with the contexts that the sweep ended with."""
        words = self.run.read(f"{self._words_key(sweep, number)}/words")
        return np.asarray(words @ self.run.read(f"{self.key(sweep)}/root"))

    def _words_key(self, sweep: int, number: int) -> str:
        return block_key(self.direction_key(sweep), number)

    def _padded(self, path: str) -> Array:
        stored = self.run.array(path)
        factors = refinement.zeros(*stored.shape)
        stored.read_into(factors, 0)
        return factors


@dataclass(frozen=True)
class Factors:
    """The finished part."""

    run: Run
    part: str

    def words(self, number: int) -> Array:
        return self.run.read(f"{block_key(self.part, number)}/words")

    def linear_map(self) -> tuple[Array, Array]:
        """A word's vector is its factor times the first, less the second."""
        return self.run.read(f"{self.part}/axes"), self.run.read(f"{self.part}/shift")

    def mapper(self) -> Callable[[int], Array]:
        """The function that gives a block's vectors."""
        axes, shift = self.linear_map()
        return lambda number: self.words(number) @ axes - shift

    def context_axes(self) -> Array:
        return self.run.read(f"{self.part}/context_axes")

    def model_arrays(self) -> dict[str, Array]:
        """What a model needs, beside the linear map, to give a new word its vector."""
        return {"context_factors": self.run.read(f"{self.part}/contexts")}


@dataclass(frozen=True)
class LastStep:
    sweeps: Sweeps
    sweep: int
    part: str
    dim: int

    def solve(self, blocks: range) -> Array:
        """Returns the Gram matrix of the factors, with a column of ones beside them."""
        contexts, grams = self.sweeps.contexts(self.sweep), []
        for number in blocks:
            block, scales = self.sweeps.block(number)
            words = refinement.solve_words(block, contexts, scales)
            self.sweeps.run.write(block_key(self.part, number), {}, {"words": words})
            grams.append(refinement.gram_of(np.column_stack([words, np.ones(len(words), np.float32)])))
        return np.asarray(sum(grams))

    def write_map(self, gram: Array) -> Record:
        contexts = self.sweeps.contexts(self.sweep)
        sums, mean = gram[-1, :-1], gram[-1, :-1] / gram[-1, -1]
        covariance = gram[:-1, :-1] - np.outer(sums, mean)
        centred = contexts / self.sweeps.context_scales()[:, None]
        centred -= centred.mean(axis=0, dtype=np.float64).astype(np.float32)
        axes, context_axes = (
            each[:, : self.dim] for each in refinement.principal_axes(covariance, refinement.gram_of(centred))
        )
        singular_values = np.sqrt(np.maximum(np.diag(axes.T @ covariance @ axes), 0))
        arrays = {
            "axes": axes,
            "shift": mean @ axes,
            "context_axes": centred @ context_axes.astype(np.float32),
        }
        narrow = {name: values.astype(np.float32, copy=False) for name, values in arrays.items()}
        self.sweeps.run.write_arrays(self.part, {"contexts": contexts, **narrow})
        return {"singular_values": singular_values.tolist()}


def _refine(job: Job, part: str, parts: Parts) -> Record:
    settings, passes = job.settings, Passes.of(parts)
    enough = _CELLS_A_PARAMETER * passes.contexts * settings.dim
    first = passes.sample(settings, enough) if settings.refine > 1 else passes
    sweeps = Sweeps(passes.matrix, part_name("partial", part, first.every), pmi_scale(parts), first.blocks)
    needs = _needs(settings, max(passes.entries), int(np.diff(passes.edges).max()), passes.contexts)
    begin = partial(_begin, sweeps, Values.of(parts), parts.name("sketch"))
    job.run.once(sweeps.key(0), partial(job.tasks.one, begin, Step(_LABEL, needs, lower=LOWER)))
    for sweep in range(1, settings.refine + 1):
        job.run.once(
            sweeps.key(sweep), partial(_sweep, job, first if sweep == 1 else passes, sweeps, sweep, needs)
        )
    last = LastStep(sweeps, settings.refine, part, settings.dim)
    step = passes.step(f"{_LABEL}, last step", needs, 8 * (settings.dim + LANES) ** 2)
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
