"""The tasks of the power iterations, which find a basis for the leading singular vectors."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.method import products, reduction
from rsv_stream.method.products import PANEL
from rsv_stream.method.reduction import Progress
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.matrix import Matrix
from rsv_stream.store.counts import block_key
from rsv_stream.store.run import Record, Run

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
        basis = products.empty_panels(-(-self.width // PANEL), self.contexts)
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
        total = products.empty_panels(len(basis), self.contexts)
        # The way back needs no centring: the centred images sum to zero over all words.
        for number in blocks:
            products.add_round_trip(self.matrix.block(number), basis, shift, total)
        return total

    def renew(self, progress: Progress, threads: int, total: Array) -> Record:
        """The whole job waits for this task, so it uses the threads of those that have ended."""
        basis, fresh = _held.get(self, progress.passes)[0], products.empty_panels(len(total), self.contexts)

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
            sketch = products.project(self.matrix.block(number), basis, shift)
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
        axes = products.from_panels(basis, len(shift)) @ rotation.astype(np.float32)
        self.run.write_arrays(self.part, {"axes": axes})
        return {"singular_values": singular.tolist()}

    def write_index_vectors(self) -> Record:
        axes = reduction.index_vectors(self.contexts, self.settings.dim, self.settings.seed)
        self.run.write_arrays(self.part, {"axes": axes})
        return {"singular_values": []}
