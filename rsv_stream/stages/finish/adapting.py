"""`--start-from`: turns a model into the space of the given vectors, and mixes the two word by word."""

import operator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from rsv_stream.method.adaptation import Agreement, adapted, around, trust
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.tasks import Step
from rsv_stream.sparse import Array
from rsv_stream.stages.finish.readers import Reader
from rsv_stream.stages.start.matching import Start


@dataclass(frozen=True)
class Adapter:
    given: Start
    model: str
    length: float
    halfway: int

    def turn(self, job: Job, read: Reader, step: Step) -> Reader:
        """Writes the model's `rotation` and `centre`, and gives the reader of the rotated vectors."""
        spans = list(pairwise(self.given.edges))
        rotation = job.tasks.fold(
            partial(self._agreement, read), spans, operator.add, step.alone(), self._rotate
        )
        return partial(_turned, read, rotation)

    def mix(self, own: Array, start: int, stop: int) -> Array:
        """Rows past `own` are given words that the corpus lacks."""
        vectors, run = self.given.vectors(start, stop), self.given.run
        frequencies = run.read(f"{self.model}/frequencies", start, start + len(own))
        own = around(run.read(f"{self.model}/centre"), own)
        vectors[: len(own)] = adapted(vectors[: len(own)], own, trust(frequencies, self.halfway), self.length)
        return vectors

    def _agreement(self, read: Reader, span: tuple[int, int]) -> Agreement:
        frequencies = self.given.run.read(f"{self.model}/frequencies", *span)
        return Agreement.of(read(*span), self.given.vectors(*span), frequencies)

    def _rotate(self, agreement: Agreement) -> Array:
        arrays = {"centre": agreement.centre().astype(np.float32), "rotation": agreement.rotation()}
        self.given.run.write_arrays(self.model, arrays)
        return arrays["rotation"]


def _turned(read: Reader, rotation: Array, start: int, stop: int) -> Array:
    return np.asarray(read(start, stop) @ rotation)
