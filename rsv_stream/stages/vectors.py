"""projection → model. Vectors are made block by block, then scaled and written chunk by chunk."""

import bisect
import operator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsv_stream.method import products
from rsv_stream.method.scaling import Moments, to_length
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.job import Job
from rsv_stream.stages.matrix import Matrix, Passes
from rsv_stream.stages.reduce import Projection
from rsv_stream.stages.tasks import Step
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.counts import block_key
from rsv_stream.store.run import Record, Run

_CHUNKS_A_TASK = 8


def write_vectors(job: Job, part: str, passes: Passes, projection: Projection, edges: list[int]) -> None:
    """Write the model's `vectors`, `unknown`, `projection` and `offset`."""
    run, settings, words = job.run, job.settings, edges[-1]
    writer = _Writer(passes.matrix, projection.part, part, settings)
    means, factors = job.tasks.fold(
        writer.project, passes.groups, operator.add, passes.step("vectors"), writer.standardise
    )
    rows = run.create(f"{part}/vectors", (words, settings.dim), np.float32).chunk_rows * _CHUNKS_A_TASK
    spans = [_Span.of(start, min(start + rows, words), edges) for start in range(0, words, rows)]
    tail = words - max(1, words // 10)
    write = partial(writer.write, means, factors, tail)
    total = job.tasks.fold(write, spans, operator.add, Step("vectors", passes.memory))
    run.write_arrays(part, {"unknown": (total / (words - tail)).astype(np.float32)})


@dataclass(frozen=True)
class _Span:
    """Whole chunks of the vectors, and the rows of each block that lie in them."""

    start: int
    blocks: list[tuple[int, int, int]]

    @classmethod
    def of(cls, start: int, stop: int, edges: list[int]) -> "_Span":
        numbers = range(bisect.bisect_right(edges, start) - 1, bisect.bisect_left(edges, stop))
        return cls(
            start, [(number, max(0, start - edges[number]), stop - edges[number]) for number in numbers]
        )


@dataclass(frozen=True)
class _Writer:
    """The tasks of this stage."""

    matrix: Matrix
    scratch: str
    part: str
    settings: Settings

    @property
    def run(self) -> Run:
        return self.matrix.run

    def _axes(self) -> tuple[Array, Array]:
        axes = self.run.read(f"{self.scratch}/axes")
        return axes, self.matrix.means().astype(np.float32) @ axes

    def project(self, blocks: range) -> Moments:
        axes, shift = self._axes()
        panels = products.to_panels(axes)
        moments = [Moments.of(self._projected(number, panels, shift)) for number in blocks]
        return sum(moments[1:], moments[0])

    def _projected(self, number: int, panels: Array, shift: Array) -> Array:
        key = block_key(self.scratch, number)
        if self.run.record(key):
            return self.run.read(f"{key}/vectors")
        ((_, rows),) = self.matrix.blocks(range(number, number + 1))
        vectors = products.project(rows, panels, shift)
        self.run.write(key, {}, {"vectors": vectors})
        return vectors

    def standardise(self, moments: Moments) -> tuple[Array, Array]:
        """Also stores the whole linear map, which gives new words their vectors."""
        means, factors = moments.standardisation(self.settings.scale, self.settings.singular_power)
        axes, shift = self._axes()
        linear: Record = {
            "projection": axes * factors.astype(np.float32),
            "offset": (shift + means) * factors,
        }
        self.run.write_arrays(self.part, linear)
        return means, factors

    def write(self, means: Array, factors: Array, tail: int, span: _Span) -> Array:
        """Returns the sum of those of its vectors that are among the rarest tenth."""
        stored = self.run.array(f"{self.part}/vectors")
        try:  # chunks are whole and checked, so they are their own markers
            vectors = stored.read(span.start, span.start + stored.chunk_rows * _CHUNKS_A_TASK)
        except DamageError:
            vectors = self._scaled(means, factors, span)
            stored.write(vectors, span.start)
        return np.asarray(vectors[max(0, tail - span.start) :].sum(axis=0, dtype=np.float64))

    def _scaled(self, means: Array, factors: Array, span: _Span) -> Array:
        parts = [
            self.run.read(f"{block_key(self.scratch, number)}/vectors", *rows)
            for number, *rows in span.blocks
        ]
        vectors = (np.concatenate(parts) - means) * factors
        if self.settings.unit_length:
            vectors = to_length(vectors, self.settings.scale * np.sqrt(self.settings.dim))
        return np.asarray(vectors, np.float32)
