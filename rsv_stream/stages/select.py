"""sparse blocks → entropies → D contexts."""

import operator
from dataclasses import dataclass
from functools import partial
from typing import Self

from rsv_stream.errors import RsvError
from rsv_stream.method.contexts import Contexts
from rsv_stream.method.entropy import ContextSums, conditional_entropy, select_contexts
from rsv_stream.method.weighting import Weighting
from rsv_stream.model.weights import stored_weighting
from rsv_stream.runtime import memory
from rsv_stream.runtime.memory import Cost
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.stages.count import Counts, block_step
from rsv_stream.store.parts import block_key
from rsv_stream.store.run import Record, Run

_SECONDS_PER_ENTRY = 15e-9


@dataclass(frozen=True)
class Selection:
    part: str
    contexts: int
    entropy: float  # H(V|C) over all contexts
    selected_entropy: float  # and over the selected ones

    @classmethod
    def of(cls, parts: Parts) -> Self:
        record = parts.record("selection")
        return cls(parts.name("selection"), record["contexts"], record["entropy"], record["selected_entropy"])

    def weighting(self, run: Run, contexts: Contexts, settings: Settings) -> Weighting:
        return stored_weighting(run, self.part, contexts, settings.group("method"))


def _step(contexts: Contexts, entries: list[int]) -> Step:
    return block_step("choosing contexts", contexts, entries, memory.context_sums(contexts))


def _select(job: Job, part: str, parts: Parts) -> Record:
    counts = Counts.of(parts)
    sums = partial(_sums, job.run, counts.part, counts.contexts.size)
    blocks, step = range(len(counts.entries)), _step(counts.contexts, counts.entries)
    return dict(
        job.tasks.fold(sums, blocks, operator.add, step, partial(_choose, job.run, part, job.settings))
    )


def _sums(run: Run, counts: str, width: int, block: int) -> ContextSums:
    return ContextSums.of(run.read_rows(block_key(counts, block)), width)


def _choose(run: Run, part: str, settings: Settings, sums: ContextSums) -> Record:
    totals, entropies = sums.totals, sums.entropies()
    selected = select_contexts(totals, entropies, settings.select, int(settings.contexts))
    run.write_arrays(
        part, {"totals": totals, "entropies": entropies, "words_seen": sums.words, "selected": selected}
    )
    return {
        "contexts": len(selected),
        "entropy": conditional_entropy(totals, entropies),
        "selected_entropy": conditional_entropy(totals[selected], entropies[selected]),
    }


def _check(job: Job, parts: Parts) -> None:
    if (contexts := parts.record("selection")["contexts"]) < job.settings.dim:
        other = "--min-count, give --subsample none" if job.settings.subsample else "--min-count"
        raise RsvError(
            f"--dim {job.settings.dim} is more than the matrix has: {contexts:,} contexts give at most "
            f"{contexts:,} dimensions. Lower --dim or {other}, or give more text"
        )


SELECTION = Stage(
    name="selection",
    label="entropy",
    reads=("counts",),
    settings=("select", "contexts"),
    keep=Keep.WITH_MODEL,
    make=_select,
    steps=lambda _, sizes: [(_step(sizes.contexts, sizes.entries), sizes.blocks)],
    cost=lambda _, sizes: Cost(_SECONDS_PER_ENTRY * sizes.nonzeros),
    check=_check,
    describe=lambda record: {"contexts": record["contexts"], "entropy": record["entropy"]},
)
