"""Joins runs that were made apart: their encoded text is copied into one run, which is then trained."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Unpack

from rsv_stream.errors import RsvError
from rsv_stream.messages import listing
from rsv_stream.model.model import Model
from rsv_stream.run import state
from rsv_stream.run.inherited import inherited_settings
from rsv_stream.run.jobs import finish, open_job
from rsv_stream.runtime import memory
from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Step, advance
from rsv_stream.settings import flag
from rsv_stream.settings.keywords import PUBLIC_GROUPS, Keywords, lists_settings
from rsv_stream.stages.count import refuse_unparsed
from rsv_stream.stages.read import with_metadata
from rsv_stream.store.corpus import StoredCorpus, StoredSegment
from rsv_stream.store.run import Run

Location = str | os.PathLike[str]
Held = tuple[Run, StoredCorpus]


@lists_settings(*PUBLIC_GROUPS)
def merge(runs: Iterable[Location], run: Location, **settings: Unpack[Keywords]) -> Model:
    """Join the text of several runs in one, without reading their files again.

    A setting that is left out stays as `run` has it if that is one of `runs`, or else as the first has it.

    Parameters
    ----------
    runs : list of paths or URLs
        Runs that hold different text, tokenised alike.
    run : path or URL
        The run to write. It may be one of `runs`.

    Returns
    -------
    Model
        The model that training on all of the text at once would give.

    Examples
    --------
    >>> import rsv_stream
    >>> other = rsv_stream.train("more", "other.zarr")
    >>> model = rsv_stream.merge(["wiki.zarr", "other.zarr"], "both.zarr", dim=30)
    """
    opened = [] if isinstance(runs, str | os.PathLike) else [Run.open(location) for location in runs]
    if not opened:
        raise RsvError("merge takes a list of runs, and then the run to write")
    held = [(each, state.stored_text(each)) for each in opened]
    _refuse_mixed_tokens(held)
    _refuse_shared_text(held)
    tokens, place = held[0][1].settings, Run(run).folder.location
    leader, text = next((each for each in held if each[0].folder.location == place), held[0])
    method = inherited_settings(leader, settings, text, opened)
    # Only parts without any text can be in two of the runs.
    corpus = StoredCorpus(tokens, list({text.part: text for _, own in held for text in own.texts}.values()))
    refuse_unparsed(corpus, method.settings)
    with open_job(run, method.settings) as job:
        _refuse_to_drop(job, corpus)
        counting, wordlist = method.start(job)
        with job.timed("copy"):
            _copy_texts(job, held)
        corpus = with_metadata(job, corpus, corpus, adding=True) if job.settings.metadata else corpus
        # The text is published only with its model: until then the same command finds its runs as they were.
        corpus.write(job.run)
        return finish(counting, corpus, wordlist)


def _refuse_mixed_tokens(held: Sequence[Held]) -> None:
    first, tokens = held[0][0], held[0][1].settings
    for run, corpus in held[1:]:
        for name, value in tokens.items():
            if corpus.settings[name] != value:
                raise RsvError(
                    f"{first.name} was tokenised with {flag(name)} set to {value}, and {run.name} with "
                    f"{corpus.settings[name]}: train one of them again from its corpus, as the other was"
                )


def _refuse_shared_text(held: Sequence[Held]) -> None:
    holders: dict[str, Run] = {}
    for run, corpus in held:
        texts = {source.digest: source.name for source in corpus.sources if source.tokens}
        texts |= {text.part: text.sources[0].name for text in corpus.texts if text.segments}
        if shared := [identity for identity in texts if identity in holders]:
            names = list(dict.fromkeys(texts[identity] for identity in shared))
            raise RsvError(
                f"{run.name} holds text that is already in {holders[shared[0]].name}, and would count twice: "
                f"{listing(names)}. Leave one run out, and add its other files with `rsv update`"
            )
        holders |= dict.fromkeys(texts, run)


def _refuse_to_drop(job: Job, corpus: StoredCorpus) -> None:
    if job.settings.overwrite:
        return
    state.refuse_to_replace_only_copy(job)
    held, digests = state.held_corpus(job.run), {source.digest for source in corpus.sources}
    lost = [
        each.name for each in (held.sources if held else []) if each.tokens and each.digest not in digests
    ]
    state.refuse_to_drop(job, lost, "Name it among the runs to keep that text")


def _copy_texts(job: Job, held: Sequence[Held]) -> None:
    work = [(run, *shard) for run, corpus in held for text in corpus.texts for shard in text.shards.items()]
    sizes = [sum(segment.length for segment in segments) for _, _, segments in work]
    job.tasks.map(
        partial(_copy_shard, job.run),
        work,
        Step("copying the text", memory.reading(job.settings.limits), sizes, "tokens"),
    )
    for _, corpus in held:
        for text in corpus.texts:
            job.run.once(text.part, dict)


def _copy_shard(target: Run, work: tuple[Run, str, list[StoredSegment]]) -> None:
    """Through the arrays rather than their files, so that every checksum is tested on the way."""
    source, key, segments = work
    if not source.root():
        raise RsvError(
            f"a worker cannot see {source.name}: put the runs on a disk that all workers share, "
            "or merge them without a cluster"
        )
    for segment in segments:
        if target.record(segment.key) is None:
            record = source.need(segment.key)
            arrays = {path.rpartition("/")[2]: source.read(path) for path in source.arrays_below(segment.key)}
            target.write(segment.key, record, arrays)
        advance(segment.length)
    target.once(key, lambda: source.need(key))
