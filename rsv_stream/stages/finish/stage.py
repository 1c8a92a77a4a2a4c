"""factors → model. Vectors are made block by block, then scaled and written chunk by chunk."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rsv_stream.corpus.batches import MAX_PROBLEMS
from rsv_stream.method.scaling import finished
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.sizes import Cost, Sizes
from rsv_stream.runtime.stage import Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.finish import subwords
from rsv_stream.stages.finish.adapting import Adapter
from rsv_stream.stages.finish.readers import Reader, project_words
from rsv_stream.stages.finish.subwords import Subwords, fit_subwords
from rsv_stream.stages.matrix import LOWER, Passes
from rsv_stream.stages.read.bundling import skips_trees
from rsv_stream.stages.start.stage import start_of
from rsv_stream.stages.view.text import counted_text
from rsv_stream.stages.vocabulary.stage import min_count_of
from rsv_stream.store.run import Record, Run
from rsv_stream.version import VERSION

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
