"""Builds a model: the list of the stages after reading, the memory that they will need, and their running.

Keeping, repair and `--dry-run` follow the same list.
"""

import numpy as np

from rsv_stream.messages import warn
from rsv_stream.method.blocks import block_edges
from rsv_stream.method.contexts import Contexts
from rsv_stream.method.thinning import FULL_WIDTH, Spacing, kept_shares
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import AT_START, Sizes, as_budget
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Planned, Step, Tasks
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.count import COUNTS, count_inputs, effective_frequencies, expected_counts
from rsv_stream.stages.dedupe import UNIQUE
from rsv_stream.stages.finish import MODEL, description
from rsv_stream.stages.matrix import MATRIX
from rsv_stream.stages.phrases import JOINED, PHRASES
from rsv_stream.stages.refine import FACTORS
from rsv_stream.stages.select import SELECTION
from rsv_stream.stages.start import START
from rsv_stream.stages.subset import SUBSET
from rsv_stream.stages.svd import SKETCH, import_meanwhile
from rsv_stream.stages.tune import TUNING
from rsv_stream.stages.views import counted_text
from rsv_stream.stages.vocabulary import VOCABULARY, Vocabulary
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Record

_MANY_TOKENS = 100_000_000  # from which on workers take longer to count than dask-ml takes to be imported

STAGES: list[Stage] = [
    SUBSET,
    UNIQUE,
    PHRASES,
    JOINED,
    VOCABULARY,
    COUNTS,
    SELECTION,
    TUNING,
    MATRIX,
    SKETCH,
    START,
    FACTORS,
    MODEL,
]


def names_kept(*keep: Keep) -> list[str]:
    return [stage.name for stage in STAGES if stage.keep in keep]


def parts_kept(model: Record, *keep: Keep) -> list[str]:
    """The parts of such stages that a model's record names."""
    return [model[name] for name in names_kept(*keep) if model.get(name)]


# The memory of the steps to come: at the start, and again once the vocabulary is known.

_MARGIN = 1.25  # text without habits has a few more distinct pairs than are expected, and real text fewer


def steps_ahead(settings: Settings, sizes: Sizes) -> list[Planned]:
    return [step for stage in STAGES if stage.applies(settings) for step in stage.steps(settings, sizes)]


def all_steps(settings: Settings, sizes: Sizes, shards: int = 0) -> list[Planned]:
    reading = Step("reading the text", memory.reading(settings.limits))
    return [(reading, max(shards, sizes.blocks)), *steps_ahead(settings, sizes)]


def check_min_memory(tasks: Tasks, settings: Settings) -> None:
    """By the largest step, as far as that is known before any text is read."""
    step, count = max(all_steps(settings, Sizes.guessed(settings)), key=lambda each: tasks.needed(*each))
    if limit := tasks.limit():
        limit.require(tasks.needed(step, count), step, AT_START)


def least_worker_limit(settings: Settings) -> int:
    """What each of the job's own processes needs at the start."""
    steps = all_steps(settings, Sizes.guessed(settings))
    return int(1.3 * max(memory.peak(step, 2, 1) for step, _ in steps))


def _most_entries(settings: Settings, frequencies: Array) -> Array:
    """Of each block. Text that follows a pattern can fill a block far beyond what is expected of it."""
    starts = block_edges(expected_counts(settings, frequencies), settings.limits)[:-1]
    contexts = Contexts.of(settings.group("method"), len(frequencies))
    further = _further_reach(settings, contexts, frequencies)
    possible = np.add.reduceat(np.minimum(frequencies * further * contexts.per_token, contexts.size), starts)
    likely = np.add.reduceat(expected_counts(settings, frequencies, further), starts) * _MARGIN
    return np.asarray(np.maximum(likely, np.minimum(possible, settings.limits.block_entries)))


def _further_reach(settings: Settings, contexts: Contexts, frequencies: Array) -> float:
    """Thinned words take less of a window, so it holds more tokens the more of the text is thinned."""
    if not (contexts.spaced and contexts.thinned and frequencies.any()) or contexts.kind == "line":
        return 1
    widths = Spacing.of(contexts, kept_shares(frequencies, settings.subsample, contexts)).widths
    width = np.average(widths[: contexts.words], weights=frequencies) / FULL_WIDTH
    return max(1, float(contexts.window / width) / (contexts.window + contexts.window // 2))


def look_ahead(job: Job, parts: Parts) -> None:
    """Only a warning: real counts are sparser than the expected ones."""
    settings, vocabulary = job.settings, Vocabulary.of(parts)
    text, entries = counted_text(parts), _most_entries(settings, effective_frequencies(parts))
    longest = max(each.length for each in count_inputs(text.segments, settings.limits))
    sizes = Sizes.of(settings, text.tokens, vocabulary.words, longest, entries.astype(int).tolist())
    job.tasks.expect(steps_ahead(settings, sizes))
    limit = job.tasks.limit()
    if limit and limit.size < job.tasks.most_needed and job.run.record(parts.name("counts")) is None:
        warn(
            f"{limit}, and {vocabulary.words:,} words may need up to {as_budget(job.tasks.most_needed)}. "
            "If a step is refused, finished work is kept. --max-words makes the vocabulary smaller"
        )


# From a run's encoded text to its model: the stages in order, each reused if it is finished.


def plan_parts(job: Job, corpus: StoredCorpus, wordlist: str | None) -> Parts:
    """Runs the views, since the size of the text that counts decides the settings that are `auto`."""
    parts = Parts(job, STAGES, corpus, wordlist)
    parts.job = job.for_corpus(counted_text(parts).tokens)
    return parts


def build_model(job: Job, corpus: StoredCorpus, wordlist: str | None) -> str:
    """Returns the model's part, finished but not yet published."""
    parts = plan_parts(job, corpus, wordlist)
    job = parts.job
    if corpus.tokens > _MANY_TOKENS and job.run.record(parts.name(MODEL.name)) is None:
        import_meanwhile()
    for stage in parts.kept():
        parts.record(stage.name)
        if stage is VOCABULARY:  # which tells how large the rest will be
            look_ahead(job, parts)
    part, record = parts.name(MODEL.name), parts.record(MODEL.name)
    # A model that is reused may have been made of the same text under other names.
    seconds = record["stage_seconds"] | job.seconds
    job.run.write(part, record | description(job, parts) | {"stage_seconds": seconds})
    return part
