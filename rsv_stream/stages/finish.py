"""factors → model.

`_finish` is the plan. It projects the words block by block, turns them into the space of any given vectors,
fits their spelling, and then writes the vectors chunk by chunk. The mathematics is in `method/finishing.py`.
"""

import bisect
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from rsv_stream.io.faults import MAX_PROBLEMS
from rsv_stream.method import reduction
from rsv_stream.method.finishing import (
    Agreement,
    Moments,
    adapted,
    around,
    finished,
    to_length,
    trust,
    with_contexts,
)
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import Cost, Sizes
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages import subwords
from rsv_stream.stages.count import Counts
from rsv_stream.stages.matrix import LOWER, Matrix, Passes
from rsv_stream.stages.read import skips_trees
from rsv_stream.stages.refine import Factors
from rsv_stream.stages.start import Start, start_of
from rsv_stream.stages.subwords import Reader, Subwords, fit_subwords
from rsv_stream.stages.views import counted_text
from rsv_stream.stages.vocabulary import min_count_of
from rsv_stream.store.parts import block_key
from rsv_stream.store.run import Record, Run, part_name
from rsv_stream.version import VERSION

# The words' vectors before their spelling is added: read by rows, from blocks that a linear map has made.


def project_words(job: Job, part: str, parts: Parts, step: Step) -> Reader:
    """Also writes the model's `projection`, `offset` and whatever else gives a new word its vector."""
    passes, counts, settings = Passes.of(parts), Counts.of(parts), job.settings
    source = (
        Factors(job.run, parts.name("factors"))
        if settings.refine
        else _Svd(passes.matrix, parts.name("sketch"))
    )
    bag = (parts.name("selection"), counts.contexts.bag_size)
    projector = _Projector(job.run, source, part_name("partial", part), part, settings, *bag)
    means, factors = job.tasks.fold(
        projector.project, passes.groups, operator.add, step, projector.standardise
    )
    read = partial(_standardised, job.run, projector.scratch, counts.edges, means, factors)
    if settings.context_weight:
        return partial(_with_contexts, read, job.run, part, settings.context_weight)
    return read


@dataclass(frozen=True)
class _Svd:
    """As `Factors`, where a word's factor is its row of the matrix."""

    matrix: Matrix
    sketch: str

    def context_axes(self) -> Array:
        return self.matrix.run.read(f"{self.sketch}/axes")

    def linear_map(self) -> tuple[Array, Array]:
        axes = self.context_axes()
        return axes, self.matrix.means().astype(np.float32) @ axes

    def mapper(self) -> Callable[[int], Array]:
        axes, shift = self.linear_map()
        panels = reduction.to_panels(axes)
        return lambda number: reduction.project(self.matrix.block(number), panels, shift)

    def model_arrays(self) -> dict[str, Array]:
        return {}


@dataclass(frozen=True)
class _Projector:
    run: Run
    source: Factors | _Svd
    scratch: str
    part: str
    settings: Settings
    selection: str
    bag_size: int

    def project(self, blocks: range) -> Moments:
        vectors_of = self.source.mapper()
        moments = [Moments.of(self._projected(number, vectors_of)) for number in blocks]
        return sum(moments[1:], moments[0])

    def _projected(self, number: int, vectors_of: Callable[[int], Array]) -> Array:
        key = block_key(self.scratch, number)
        if self.run.record(key):
            return self.run.read(f"{key}/vectors")
        vectors = vectors_of(number)
        self.run.write(key, {}, {"vectors": vectors})
        return vectors

    def standardise(self, moments: Moments) -> tuple[Array, Array]:
        settings = self.settings
        means, factors = moments.standardisation(settings.scale, settings.singular_power)
        axes, shift = self.source.linear_map()
        linear = {"projection": axes * factors.astype(np.float32), "offset": (shift + means) * factors}
        self.run.write_arrays(self.part, linear | self.source.model_arrays())
        if settings.context_weight:
            selected = self.run.read(f"{self.selection}/selected")
            words = selected[selected < self.bag_size]
            spreads = (factors * moments.deviations()).astype(np.float32)
            vectors = to_length(self.source.context_axes()[: len(words)] * spreads, 1)
            self.run.write_arrays(self.part, {"context_words": words, "context_vectors": vectors})
        return means, factors


def _standardised(
    run: Run, scratch: str, edges: list[int], means: Array, factors: Array, start: int, stop: int
) -> Array:
    numbers = range(bisect.bisect_right(edges, start) - 1, bisect.bisect_left(edges, stop))
    parts = [
        run.read(f"{block_key(scratch, number)}/vectors", max(0, start - first), stop - first)
        for number, first in zip(numbers, edges[numbers.start :], strict=False)
    ]
    return np.asarray((np.concatenate(parts) - means) * factors)


def _with_contexts(read: Reader, run: Run, part: str, weight: float, start: int, stop: int) -> Array:
    vectors, words = read(start, stop), run.read(f"{part}/context_words")
    first, last = map(int, np.searchsorted(words, [start, stop]))
    rows, context_vectors = words[first:last] - start, run.read(f"{part}/context_vectors", first, last)
    vectors[rows] = with_contexts(vectors[rows], context_vectors, weight)
    return vectors


# `--start-from`: turns a model into the space of the given vectors, and mixes the two word by word.


@dataclass(frozen=True)
class Adapter:
    given: Start
    model: str
    length: float
    halfway: int

    def turn(self, job: Job, read: Reader, step: Step) -> Reader:
        """Writes the model's `rotation` and `centre`, and gives the reader of the rotated vectors."""
        spans = list(pairwise(self.given.edges))
        step = replace(step.alone(), result=8 * job.settings.dim**2)
        rotation = job.tasks.fold(partial(self._agreement, read), spans, operator.add, step, self._rotate)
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


_LABEL = "writing vectors"
_SETTINGS = ("reduction", "dim", "scale", "singular_power", "subwords", "unit_length", "seed")


def description(job: Job, parts: Parts) -> Record:
    """What a model's record says of how it was made."""
    corpus, earlier = parts.corpus, [stage for stage in parts.kept() if stage is not MODEL]
    counted = counted_text(parts)
    return {
        "version": VERSION,
        "settings": job.settings.group("tokens", "method") | dict.fromkeys(job.grown, "auto"),
        "grown": job.grown,
        "corpus": corpus.part,
        "tokenised": corpus.tokenised,
        "language": corpus.language,
        "skips_trees": skips_trees(job.settings),
        "wordlist": parts.wordlist,
        "given": job.given,
        "sources": len(counted.sources),
        "tokens": counted.tokens,
        "sentences": sum(source.sentences for source in counted.sources),
        "skipped": sum(text.skipped for text in corpus.texts),
        "problems": [problem for text in corpus.texts for problem in text.problems][:MAX_PROBLEMS],
        "min_count": min_count_of(parts),
        "dim": job.settings.dim,
        **{stage.name: parts.name(stage.name) for stage in earlier},
        **{
            name: value
            for stage in earlier
            for name, value in stage.describe(parts.record(stage.name)).items()
        },
    }


def _finish(job: Job, part: str, parts: Parts) -> Record:
    settings, passes = job.settings, Passes.of(parts)
    counted, words = parts.record("vocabulary")["words"], _write_words(job, part, parts)
    step = passes.step(_LABEL, _needs(settings, max(passes.entries), passes.contexts, words))
    read = project_words(job, part, parts, step)
    adapter = None
    if given := start_of(parts):
        adapter = Adapter(given, part, settings.scale * settings.dim**0.5, settings.halfway)
        read = adapter.turn(job, read, step)
    spelling = fit_subwords(job, part, counted, read) if settings.subwords else None
    weight = spelling.weight(settings.subwords or 0, counted_text(parts).tokens) if spelling else 0
    stored = job.run.create(f"{part}/vectors", (words, settings.dim), np.float32)
    rows = stored.chunk_rows * settings.limits.chunks_a_task
    spans = [(start, min(start + rows, words)) for start in range(0, words, rows)]
    rarest = range(counted - max(1, counted // 10), counted)
    writer = _Writer(job.run, part, settings, read, spelling, weight, adapter, rarest)
    total = job.tasks.fold(writer.write, spans, operator.add, step.alone())
    job.run.write_arrays(part, {"unknown": (total / len(rarest)).astype(np.float32)})
    singular_values = parts.record("factors" if settings.refine else "sketch")["singular_values"]
    job.spent.extend(parts.name(name) for name in ("matrix", "sketch", "factors") if name in parts.stages)
    # Whole from its first writing, since a model that is being mended is already the published one.
    own = {"singular_values": singular_values, "added_words": words - counted, "stage_seconds": job.seconds}
    return description(job, parts) | own | {"subword_weight": weight}


def _write_words(job: Job, part: str, parts: Parts) -> int:
    """So that the model answers queries on its own, whatever else of the run is removed. Returns how many."""
    words, frequencies = (
        job.run.read(f"{parts.name('vocabulary')}/{name}") for name in ("words", "frequencies")
    )
    if job.given:
        words = np.concatenate([words, job.run.read(f"{parts.name('start')}/added")])
        frequencies = np.pad(frequencies, (0, parts.record("start")["added"]))
    job.run.write_arrays(part, {"words": words, "frequencies": frequencies})
    return len(frequencies)


@dataclass(frozen=True)
class _Writer:
    run: Run
    part: str
    settings: Settings
    read: Reader
    spelling: Subwords | None
    spelling_weight: float
    adapter: Adapter | None
    rarest: range  # the last words of the corpus; any after them are given words that it lacks

    def write(self, span: tuple[int, int]) -> Array:
        """Write whole chunks. Returns the sum of those of their vectors that are among the rarest."""
        start, stop = span
        vectors = self._of_corpus(start, min(stop, self.rarest.stop))
        if self.adapter:
            vectors = self.adapter.mix(vectors, start, stop)
        self.run.array(f"{self.part}/vectors").write(vectors, start)
        among = slice(max(0, self.rarest.start - start), max(0, self.rarest.stop - start))
        return np.asarray(vectors[among].sum(axis=0, dtype=np.float64))

    def _of_corpus(self, start: int, stop: int) -> Array:
        if stop <= start:
            return np.zeros((0, self.settings.dim), np.float32)
        spelt = self.spelling.subword_vectors(start, stop) if self.spelling else None
        return finished(self.read(start, stop), spelt, self.spelling_weight, self.settings.group("method"))


def _needs(settings: Settings, entries: int, contexts: int, words: int) -> int:
    spelling = subwords.needs(words, settings.dim, settings.limits) if settings.subwords else 0
    adapting = 48 * settings.dim * min(words, settings.limits.block_words) if settings.start_from else 0
    return max(memory.reducing(entries, settings, contexts), spelling, adapting)


def _identity(settings: Settings, parts: Parts) -> list[Any]:
    released = [parts.name("tuning"), [getattr(settings, name) for name in _SETTINGS]]
    return [*released, *(parts.name(name) for name in ("start", "factors") if name in parts.stages)]


def _steps(settings: Settings, sizes: Sizes) -> list[Planned]:
    needs = _needs(settings, max(sizes.entries), sizes.selected, sizes.words)
    return [(Step(_LABEL, needs, lower=LOWER), sizes.blocks)]


MODEL = Stage(
    name="model",
    label="vectors",
    reads=("sketch", "start", "factors"),
    settings=(*_SETTINGS, "svd_passes", "context_weight"),
    keep=Keep.WITH_MODEL,
    make=_finish,
    steps=_steps,
    cost=lambda settings, sizes: Cost(stored=4 * settings.dim * (sizes.words + sizes.selected)),
    identity=_identity,
)
