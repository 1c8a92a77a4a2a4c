"""vectors → vectors of character n-grams, fitted so that a word's n-grams add up to its direction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsv_stream.limits import Limits
from rsv_stream.method import ngrams, reduction
from rsv_stream.method.finishing import subword_weight, to_length
from rsv_stream.method.reduction import PANEL
from rsv_stream.method.text_vectors import known_ngrams, letters_of, ngram_index
from rsv_stream.runtime import memory
from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Step, advance
from rsv_stream.sparse import Array, Rows, offsets_of
from rsv_stream.store.parts import pack, unpack
from rsv_stream.store.run import Record, Run, part_name

# Ridge regression on sparse rows by conjugate gradients, for each column of the targets apart.

PENALTY = 1.0


def fit(rows: Rows, width: int, targets: Array, steps: int) -> Array:
    """The X, `width` tall, that minimises |rows · X − targets|² + PENALTY |X|², for up to PANEL columns."""
    diagonal = np.bincount(rows.indices, rows.data**2, width) + PENALTY
    preconditioner = (1 / diagonal[:, None]).astype(np.float32)
    solution, residual, direction, image = reduction.empty_panels(4, width)
    reduction.project_back(*rows, reduction.to_panels(targets)[0], residual)
    error = np.zeros(PANEL, np.float32)
    for _ in range(steps):
        descent = np.multiply(residual, preconditioner, out=image)
        previous, error = error, _dots(residual, descent)
        direction *= _ratio(error, previous)
        direction += descent
        np.multiply(direction, PENALTY, out=image)
        reduction.add_round_trip(rows, direction[None], np.zeros(PANEL, np.float32), image[None])
        length = _ratio(error, _dots(direction, image))
        residual -= np.multiply(image, length, out=image)
        solution += np.multiply(direction, length, out=image)
    return np.array(solution[:, : targets.shape[1]])


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))


def _ratio(above: Array, below: Array) -> Array:
    """Zero for a column that is solved already."""
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))


# The fit sees the most frequent words only, and these bound it whatever the vocabulary.
MOST_LETTERS = 1_000_000
MOST_NGRAMS = 131_072

Reader = Callable[[int, int], Array]  # gives the vectors of the words from a start to a stop


def _bags_of(words: list[str], known: Array, index: Array) -> Rows:
    return ngrams.weighted(*known_ngrams(letters_of(pack(words)), known, index))


def needs(words: int, dim: int, limits: Limits) -> int:
    """The peak of a task that chooses, fits or uses the n-grams, in bytes."""
    letters = min(MOST_LETTERS, words * (ngrams.MOST_LETTERS + 2))
    panels = 4 * PANEL * (min(words, limits.subword_words) * 2 + min(MOST_NGRAMS, 2 * letters) * 8)
    return memory.ranking(words) + max(170 * letters, 30 * letters + panels + 24 * limits.words_at_once * dim)


def fit_subwords(job: Job, part: str, words: int, vectors: Reader) -> "Subwords":
    """Write the model's `ngrams` and `ngram_vectors`. Its `words` must be there."""
    dim = job.settings.dim
    subwords = Subwords(
        job.run, part, part_name("partial", "subwords", part), dim, needs(words, dim, job.run.limits)
    )
    step = Step("learning from spelling", subwords.memory, [1] * len(subwords.panels), "pieces")
    job.tasks.one(partial(subwords.choose, words), step.alone())
    job.tasks.map(partial(subwords.fit, vectors), subwords.panels, step)
    job.tasks.one(subwords.publish, step.alone())
    return subwords


@dataclass(frozen=True)
class Subwords:
    """The tasks of this stage. Each holds only a panel of the dimensions."""

    run: Run
    model: str
    scratch: str
    dim: int
    memory: int

    @property
    def panels(self) -> range:
        """The first dimension of each."""
        return range(0, self.dim, PANEL)

    def choose(self, counted: int) -> None:
        def make() -> Record:
            words = self._words(0, min(counted, self.run.limits.subword_words))
            letters = offsets_of([min(len(word), ngrams.MOST_LETTERS) + 2 for word in words])
            del words[np.searchsorted(letters, MOST_LETTERS, "right") - 1 :]
            known = ngrams.commonest(words, MOST_NGRAMS)
            bags = _bags_of(words, known, ngram_index(known))
            self.run.write_arrays(self._bags, {"ngrams": known, **bags._asdict()})
            return {"ngrams": len(known)}

        self.run.once(self._bags, make)

    def fit(self, vectors: Reader, first: int) -> None:
        def make() -> Record:
            bags = self.run.read_rows(self._bags)
            targets = np.empty((bags.height, min(PANEL, self.dim - first)), np.float32)
            for start, stop in self._batches(bags.height):
                targets[start:stop] = to_length(vectors(start, stop), 1)[:, first : first + PANEL]
            table = fit(bags, self.run.need(self._bags)["ngrams"], targets, self.run.limits.subword_steps)
            self.run.write_arrays(self._panel(first), {"table": table})
            fitted = reduction.project(bags, reduction.to_panels(table), np.zeros(table.shape[1], np.float32))
            return {"fit": float(np.einsum("ij,ij->i", fitted, targets).mean(dtype=np.float64))}

        self.run.once(self._panel(first), make)

    def publish(self) -> None:
        known = self.run.read(f"{self._bags}/ngrams")
        self.run.write_arrays(self.model, {"ngrams": known})
        table = self.run.create(f"{self.model}/ngram_vectors", (len(known), self.dim), np.float32)
        panels = [self.run.array(f"{self._panel(first)}/table") for first in self.panels]
        for start in range(0, len(known), rows := 16 * table.chunk_rows):
            table.write(np.hstack([panel.read(start, start + rows) for panel in panels]), start)

    def weight(self, setting: float | str, tokens: int) -> float:
        if setting != "auto":
            return float(setting)
        return subword_weight(tokens, sum(self.run.need(self._panel(first))["fit"] for first in self.panels))

    def subword_vectors(self, start: int, stop: int) -> Array:
        """What their spelling alone says of these words' directions."""
        known, words = self.run.read(f"{self._bags}/ngrams"), self._words(start, stop)
        index = ngram_index(known)
        bags = [(low, _bags_of(words[low:high], known, index)) for low, high in self._batches(len(words))]
        vectors = np.empty((len(words), self.dim), np.float32)
        for first in self.panels:
            table = self.run.read(f"{self._panel(first)}/table")
            panel, origin = reduction.to_panels(table), np.zeros(table.shape[1], np.float32)
            for low, bag in bags:
                vectors[low : low + bag.height, first : first + PANEL] = reduction.project(bag, panel, origin)
        return vectors

    @property
    def _bags(self) -> str:
        return f"{self.scratch}/bags"

    def _panel(self, first: int) -> str:
        return f"{self.scratch}/panel-{first:06}"

    def _words(self, start: int, stop: int) -> list[str]:
        text = self.run.read(f"{self.model}/words")
        edges = np.append(0, np.flatnonzero(text == ord("\n")) + 1)[start : stop + 1]
        return unpack(text[edges[0] : edges[-1]])

    def _batches(self, words: int) -> Iterator[tuple[int, int]]:
        for low in range(0, words, at_once := self.run.limits.words_at_once):
            advance(0)  # a chance to stop
            yield low, min(low + at_once, words)
