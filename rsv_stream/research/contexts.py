"""Kinds of context and window sizes side by side, by how uncertain they leave the word."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from rsv_stream.method.contexts import SYNTACTIC_KINDS
from rsv_stream.run.build import STAGES, plan_parts
from rsv_stream.run.repair import mending, verify
from rsv_stream.run.text import job_with_text
from rsv_stream.runtime.stage import Job, Parts
from rsv_stream.settings import PUBLIC_GROUPS, Keywords, Settings, lists_settings
from rsv_stream.stages.count import refuse_unparsed
from rsv_stream.stages.select import Selection
from rsv_stream.stages.views import check_view

_WINDOWS = (1, 2, 3, 5)


@dataclass(frozen=True)
class ContextEntropy:
    context: str
    window: int
    contexts: int  # those that occur
    entropy: float  # H(V|C) over them, in nats
    selected: int
    selected_entropy: float


@lists_settings(*PUBLIC_GROUPS)
def compare_contexts(
    corpus: Any,
    run: str | os.PathLike[str] | None = None,
    kinds: Sequence[str] = (),
    windows: Sequence[int | str] = (),
    **settings: Unpack[Keywords],
) -> list[ContextEntropy]:
    """Measure how uncertain each kind of context and each window size leaves the word. No vectors are made.

    Unless a preset is named, `subsample`, `select` and `contexts` have the defaults of the preset `paper`.

    Parameters
    ----------
    corpus : path, list of paths, iterable, Dask bag or None
        The text, in any form that `train` takes.
    run : path or URL, optional
        A run that keeps the text and the counts for a later `train`. Its model stays as it is.
    kinds : list of str
        Values of `context`. The default is left and window, and on a treebank also ancestors and tree.
    windows : list of int
        Values of `window`. The default is 1, 2, 3 and 5.

    Returns
    -------
    list of ContextEntropy
        A row for each kind and window, with the conditional entropy in nats.

    Examples
    --------
    >>> import rsv_stream
    >>> rows = rsv_stream.compare_contexts("corpus", kinds=["left"], windows=[1, 2])
    >>> [(row.context, row.window) for row in rows]
    [('left', 1), ('left', 2)]
    """
    # Settings refuses a bad one, before any text is read.
    kinds = list(dict.fromkeys(Settings(context=kind).context for kind in kinds))
    windows = sorted({Settings.of({"window": window}).window for window in windows or _WINDOWS})
    if "preset" not in settings:  # count as the paper did: the default preset's subsampling breaks trees
        paper = Settings()
        settings = {
            "subsample": paper.subsample,
            "select": paper.select,
            "contexts": paper.contexts,
            **settings,
        }
    temporary = tempfile.TemporaryDirectory(prefix="rsv-contexts-") if run is None else nullcontext(run)
    with temporary as location, text_and_vocabulary(corpus, location, settings) as parts:
        job, text = parts.job, parts.corpus
        parsed = not job.settings.phrases and all(source.parsed for source in text.sources)
        jobs = [
            job.with_settings(context=kind, window=window)
            for kind in kinds or ("left", "window", *(SYNTACTIC_KINDS if parsed else ()))
            for window in windows
        ]
        for each in jobs:
            check_view(each.settings)
            refuse_unparsed(text, each.settings)
        return [mending(each, text, partial(_measure, each, parts, run is None)) for each in jobs]


@contextmanager
def text_and_vocabulary(
    corpus: Any, run: str | os.PathLike[str], settings: Mapping[str, Any]
) -> Iterator[Parts]:
    """The parts of a job that is ready to count. `corpus` is as for `train`."""
    # No vectors are made, so their length sets no limit.
    settings = {**settings, "dim": 1, "start_from": None}
    with job_with_text(corpus, run, settings, remember=False) as (job, text, wordlist):
        if job.settings.verify:
            verify(job, text, job.run.parts())
        parts = mending(job, text, partial(plan_parts, job, text, wordlist))
        mending(job, text, partial(parts.record, "vocabulary"))
        yield parts


def _measure(job: Job, ready: Parts, drop_counts: bool) -> ContextEntropy:
    kind, window = job.settings.context, int(job.settings.window)
    job.say(f"context {kind}, window {window}")
    parts = Parts(job, STAGES, ready.corpus, ready.wordlist)
    selection = Selection.of(parts)
    if drop_counts:  # so that the disk holds one matrix at a time
        job.run.remove(parts.name("counts"))
    seen = int(np.count_nonzero(job.run.read(f"{selection.part}/totals")))
    return ContextEntropy(
        kind, window, seen, selection.entropy, selection.contexts, selection.selected_entropy
    )
