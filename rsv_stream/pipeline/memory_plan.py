"""The memory of the steps to come: at the start, and again once the vocabulary is known."""

import numpy as np

from rsv_stream.messages import warn
from rsv_stream.method.blocks import block_edges
from rsv_stream.method.contexts import Contexts
from rsv_stream.method.thinning import FULL_WIDTH, Spacing, kept_shares
from rsv_stream.pipeline.stages import STAGES
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.limits import AT_START, as_budget
from rsv_stream.runtime.sizes import Sizes
from rsv_stream.runtime.stage import Parts
from rsv_stream.runtime.tasks import Planned, Step, Tasks
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.stages.count.inputs import count_inputs
from rsv_stream.stages.count.stage import expected_counts, line_factor
from rsv_stream.stages.view.text import counted_text
from rsv_stream.stages.vocabulary.stage import Vocabulary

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
    text, frequencies = counted_text(parts), job.run.read(f"{vocabulary.part}/frequencies")
    entries = _most_entries(settings, frequencies * line_factor(settings, text))
    longest = max(each.length for each in count_inputs(text.segments, settings.limits))
    sizes = Sizes.of(settings, text.tokens, vocabulary.words, longest, entries.astype(int).tolist())
    job.tasks.expect(steps_ahead(settings, sizes))
    limit = job.tasks.limit()
    if limit and limit.size < job.tasks.most_needed and job.run.record(parts.name("counts")) is None:
        warn(
            f"{limit}, and {vocabulary.words:,} words may need up to {as_budget(job.tasks.most_needed)}. "
            "If a step is refused, finished work is kept. --max-words makes the vocabulary smaller"
        )
