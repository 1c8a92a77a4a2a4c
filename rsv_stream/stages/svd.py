"""transformed matrix → axes, D × k: the randomized SVD, block by block.

`_svd` is the plan. Power iterations find a basis (`RangeFinder`), each block is projected on it, and dask-ml
decomposes that sketch (`decompose`). The mathematics is in `method/reduction.py`.
"""

import functools
import importlib
import operator
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import delayed

from rsv_stream.errors import RsvError
from rsv_stream.method import reduction
from rsv_stream.method.reduction import FINAL_EXTRA, PANEL, Progress
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import Cost, Sizes
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.matrix import LOWER, Matrix, Passes, most_groups, sampling_step
from rsv_stream.store.parts import block_key
from rsv_stream.store.run import Record, Run

# dask-ml decomposes the sketch, a Dask array with a row for each word whose chunks come from the store.

_COPIES = 4  # of its input, in float64, that dask-ml's graph holds at once
_MOST_CHUNKS = 16  # of its input; more are joined, since each makes ten tasks


class _Chunk(NamedTuple):
    path: str
    start: int
    stop: int


def decomposition_step(settings: Settings, words: int) -> Step:
    width = settings.dim + FINAL_EXTRA + 1
    values = min(words * width, settings.limits.sketch_values) + 4 * width**2
    return Step("ordering dimensions", 8 * _COPIES * values, lower="--dim")


def import_meanwhile() -> None:
    """Import dask-ml while the workers count, so that they need not wait seconds for it later."""
    threading.Thread(target=importlib.import_module, args=["dask_ml.decomposition"]).start()


def decompose(job: Job, blocks: Sequence[str]) -> tuple[Array, Array]:
    """The top right singular vectors, as columns, and the singular values of these arrays stacked.

    dask-ml keeps its whole input in memory, so it gets a bounded number of rows at a time. With them goes
    the S·Vᵀ of the rows before, which has the same singular values and right vectors as those rows.
    """
    import dask.array  # with dask-ml, this takes seconds, which a job that reuses its vectors is spared
    from dask_ml.decomposition import TruncatedSVD

    shapes = {path: job.run.array(path).shape for path in blocks}
    width, settings = shapes[blocks[0]][1], job.settings
    step = decomposition_step(settings, sum(rows for rows, _ in shapes.values()))
    # dask-ml wants one column more than components, and as many rows.
    earlier = np.zeros((width + 1, width + 1))
    for chunks in _batches(shapes, max(1, settings.limits.sketch_values // (width + 1))):
        each = -(-len(chunks) // _MOST_CHUNKS)
        stored = [
            dask.array.from_delayed(
                delayed(partial(_read, job.run, some))(),
                (sum(chunk.stop - chunk.start for chunk in some), width + 1),
                np.float64,
            )
            for some in (chunks[at : at + each] for at in range(0, len(chunks), each))
        ]
        # No power iterations: dask-ml does not orthogonalise between them, and the range is found already.
        svd = TruncatedSVD(
            width, algorithm="randomized", n_iter=0, random_state=settings.seed % 2**32, compute=False
        )
        svd.fit(dask.array.concatenate([dask.array.from_array(earlier, chunks=-1), *stored]))
        singular, axes = job.tasks.compute(delayed([svd.singular_values_, svd.components_]), step)
        earlier[:width] = singular[:, None] * axes
    return np.ascontiguousarray(axes[: settings.dim, :width].T), singular[: settings.dim]


def _batches(shapes: dict[str, tuple[int, ...]], most_rows: int) -> Iterator[list[_Chunk]]:
    batch, rows, chunk_rows = list[_Chunk](), 0, max(1, most_rows // 8)
    for path, (height, _) in shapes.items():
        for start in range(0, height, chunk_rows):
            stop = min(start + chunk_rows, height)
            if rows + stop - start > most_rows:
                yield batch
                batch, rows = [], 0
            batch.append(_Chunk(path, start, stop))
            rows += stop - start
    yield batch


def _read(run: Run, chunks: Sequence[_Chunk]) -> Array:
    return np.pad(np.concatenate([run.read(*chunk) for chunk in chunks], dtype=np.float64), ((0, 0), (0, 1)))


# The tasks of the power iterations, which find a basis for the leading singular vectors.

_NEGLIGIBLE = 1e-5  # of the largest singular value: what lies below is float32's rounding


class _HeldBasis:
    """The basis in use, with its product with the means. The tasks of a process share one copy."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[str, tuple[Array, Array]] = {}

    def get(self, finder: "RangeFinder", passes: int, made: Array | None = None) -> tuple[Array, Array]:
        name = f"{finder.run.name}/{finder.key(passes)}"
        with self._lock:
            if name not in self._held:
                self._held.clear()
                basis = finder.load(passes) if made is None else made
                self._held[name] = basis, finder.shift(basis)
            return self._held[name]

    def clear(self) -> None:
        with self._lock:
            self._held.clear()


_held = _HeldBasis()


def drop_basis() -> None:
    _held.clear()


@dataclass(frozen=True)
class RangeFinder:
    """The tasks of this stage."""

    matrix: Matrix
    part: str
    settings: Settings
    contexts: int

    @property
    def run(self) -> Run:
        return self.matrix.run

    @functools.cached_property
    def width(self) -> int:
        return reduction.sketch_width(self.settings.dim, self.contexts, self.settings.refine > 0)

    def key(self, passes: int) -> str:
        return f"{self.part}/pass-{passes:02}"

    def load(self, passes: int) -> Array:
        if not passes:
            return reduction.random_basis(self.contexts, self.width, self.settings.seed)
        basis = reduction.empty_panels(-(-self.width // PANEL), self.contexts)
        stored = self.run.array(f"{self.key(passes)}/basis")
        for number, panel in enumerate(basis):
            panel[:] = stored.read(number * self.contexts, (number + 1) * self.contexts)
        return basis

    def shift(self, basis: Array) -> Array:
        """What centring takes from each projected row."""
        if self.settings.reduction == "hpca":
            return np.zeros(self.width, np.float32)
        return np.asarray(self.matrix.means().astype(np.float32) @ basis).ravel()[: self.width]

    def round_trip(self, progress: Progress, blocks: range) -> Array:
        basis, shift = _held.get(self, progress.passes)
        total = reduction.empty_panels(len(basis), self.contexts)
        # The way back needs no centring: the centred images sum to zero over all words.
        for number in blocks:
            reduction.add_round_trip(self.matrix.block(number), basis, shift, total)
        return total

    def renew(self, progress: Progress, threads: int, total: Array) -> Record:
        """The whole job waits for this task, so it uses the threads of those that have ended."""
        basis, fresh = _held.get(self, progress.passes)[0], reduction.empty_panels(len(total), self.contexts)

        def shift_panel(number: int) -> None:
            np.multiply(basis[number], np.float32(-progress.shift), out=fresh[number])
            fresh[number] += total[number]

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(shift_panel, range(len(total))))
            singular_values = reduction.orthonormalise(fresh, self.width, pool.map)
            holding = pool.submit(_held.get, self, progress.passes + 1, fresh)
            self.run.write_arrays(self.key(progress.passes + 1), {"basis": fresh.reshape(-1, PANEL)})
            holding.result()
        return asdict(progress.after(singular_values, self.settings.dim))

    def _leading(self, progress: Progress) -> tuple[Array, Array]:
        """The basis is in order of importance, so its first k + 10 columns will do for the last step."""
        basis, shift = _held.get(self, progress.passes)
        shift = shift[: self.settings.dim + reduction.FINAL_EXTRA]
        return basis[: -(-len(shift) // PANEL)], shift

    def sketch_key(self, block: int) -> str:
        return f"{block_key(self.part, block)}/sketch"

    def write_sketch(self, progress: Progress, blocks: range) -> None:
        """The matrix times the basis: a row for each word."""
        basis, shift = self._leading(progress)

        def write(number: int) -> Record:
            sketch = reduction.project(self.matrix.block(number), basis, shift)
            self.run.write_arrays(block_key(self.part, number), {"sketch": sketch})
            return {}

        for number in blocks:
            self.run.once(block_key(self.part, number), partial(write, number))

    def write_axes(self, progress: Progress, rotation: Array, singular: Array) -> Record:
        basis, shift = self._leading(progress)
        _held.clear()
        dim, settings = self.settings.dim, self.settings
        means = 0 if settings.reduction == "hpca" else np.linalg.norm(self.matrix.means())
        if (rank := int((singular > _NEGLIGIBLE * max(singular[0], means)).sum())) < dim:
            raise RsvError(
                f"--dim {dim} is more than the matrix has: its words differ in only {rank} dimensions. "
                "Lower --dim, or give more varied text"
            )
        axes = reduction.from_panels(basis, len(shift)) @ rotation.astype(np.float32)
        self.run.write_arrays(self.part, {"axes": axes})
        return {"singular_values": singular.tolist()}

    def write_index_vectors(self) -> Record:
        axes = reduction.index_vectors(self.contexts, self.settings.dim, self.settings.seed)
        self.run.write_arrays(self.part, {"axes": axes})
        return {"singular_values": []}


_LABEL = "finding dimensions"
_SECONDS_PER_PRODUCT, _SECONDS_PER_DENSE_PRODUCT = 0.8e-9, 1e-9


def _svd(job: Job, part: str, parts: Parts) -> Record:
    passes = Passes.of(parts)
    if job.settings.refine and job.settings.reduction == "hpca":  # a start needs only a sample of the words
        passes = passes.sample(job.settings)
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
    if settings.refine:  # two passes over a sample, in place of about five over all
        seconds *= 0.4 / sampling_step(settings, sizes.nonzeros, sizes.words)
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
