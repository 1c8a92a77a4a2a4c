"""Measures and tests how each word's use differs between the groups."""

import zlib
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from rsv_stream.runtime.executor import executor
from rsv_stream.runtime.memory import BASELINE, MB
from rsv_stream.runtime.tasks import Step, Tasks
from rsv_stream.settings import Settings
from rsv_stream.studies.results import WordChange
from rsv_stream.studies.statistics import ENOUGH, permutation_p, squared_distance
from rsv_stream.studies.uses import UseReader

_ROUNDS = (999, 9_999, 99_999, 999_999)  # permutations
_BUDGET = 1000  # a later round may cost this many permutations for each word of the study


class _Measure(NamedTuple):
    names: list[str]  # of the groups
    min_count: int
    level: float
    seed: int


def rank_words(
    reader: UseReader, words: list[str], names: list[str], min_count: int, level: float, settings: Settings
) -> list[WordChange]:
    """Those of the words that two groups have often enough, the most changed first."""
    measure = _Measure(names, min_count, level, settings.seed)
    with executor(settings, BASELINE + _task_memory(reader, settings)) as tasks:
        changes = _round(tasks, reader, measure, words, _ROUNDS[0])
        for done, more in pairwise(_ROUNDS):
            # A lone small p needs more permutations to reach a small q. Where many are small, none does.
            open_words = [word for word, each in changes.items() if (each.p or 1) <= ENOUGH / (done + 1)]
            budget = _BUDGET * max(len(changes), 200)
            if not open_words or len(open_words) * more > budget:
                break
            changes |= _round(tasks, reader, measure, open_words, more)
    found = list(changes.values())
    if found and reader.units.independent:
        qs = false_discovery_control([each.p for each in found])
        found = [each._replace(q=float(q)) for each, q in zip(found, qs, strict=True)]
    return sorted(found, key=lambda each: (-each.score, each.word))


def _task_memory(reader: UseReader, settings: Settings) -> int:
    limits = settings.limits
    text = 4 * limits.count_tokens + 60 * limits.segment_types
    return max(limits.study_bytes, reader.bytes_a_word) + 16 * reader.bytes_a_word + text + 20 * MB


def _round(
    tasks: Tasks, reader: UseReader, measure: _Measure, words: list[str], permutations: int
) -> dict[str, WordChange]:
    count = -(-len(words) // reader.words_a_pass)
    count = max(count, min(4, len(words) * permutations // 200_000))  # enough work to share out
    blocks = [words[start::count] for start in range(min(count, len(words)))]  # each has frequent words too
    label = f"testing words with {permutations:,} shuffles" if reader.units.independent else "comparing words"
    step = Step(label, _task_memory(reader, tasks.settings), [len(block) for block in blocks], "words")
    results = tasks.map(partial(_measure, reader, measure, permutations), blocks, step)
    return {change.word: change for result in results for change in result}


def _measure(reader: UseReader, measure: _Measure, permutations: int, words: list[str]) -> list[WordChange]:
    changes = []
    for word, every_use in zip(words, reader.read(words), strict=True):
        uses = every_use.estimable()
        if uses.counts.sum() < measure.min_count or len(np.unique(uses.groups)) < 2:
            continue
        distance = squared_distance(uses.sums, uses.weights, uses.groups)
        value, error = float(distance.value), float(distance.error)
        score = value**3 / (value**2 + 4 * error**2) if value else 0.0
        counts = np.bincount(every_use.groups, every_use.counts, len(measure.names))
        named = dict(zip(measure.names, map(int, counts), strict=True))
        change = WordChange(word, score, None, None, value, None, None, named)
        if reader.units.independent:
            seed = measure.seed ^ zlib.crc32(word.encode())
            p = permutation_p(uses.sums, uses.weights, uses.groups, permutations, seed)
            low, high = map(float, distance.bounds(measure.level))
            change = change._replace(p=p, low=low, high=high)
        changes.append(change)
    return changes
