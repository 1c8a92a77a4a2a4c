"""Adds text to a run. The old text is taken as it is stored, and everything after the reading is redone."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from rsv_stream.api.additions import Additions, as_the_run_names_them, read_additions
from rsv_stream.corpus.inputs import Inputs, gather, names_corpus, no_text
from rsv_stream.errors import RsvError
from rsv_stream.messages import listing, warn
from rsv_stream.model.model import Model
from rsv_stream.pipeline import run_state
from rsv_stream.pipeline.alignment import aligned_model, refuse_unalignable, unsound_target
from rsv_stream.pipeline.finishing import finish
from rsv_stream.pipeline.inherited import inherited_settings
from rsv_stream.pipeline.opening import open_job
from rsv_stream.pipeline.repair import find_damage
from rsv_stream.runtime.job import Job
from rsv_stream.settings.keywords import PUBLIC_GROUPS, Keywords, lists_settings
from rsv_stream.stages.count.stage import refuse_unparsed
from rsv_stream.stages.read.joining import with_small_joined
from rsv_stream.stages.read.stage import with_metadata
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Run


@lists_settings(*PUBLIC_GROUPS)
def update(
    run: str | os.PathLike[str], corpus: Any = None, *, align: bool = False, **settings: Unpack[Keywords]
) -> Model:
    """Add text to a run, without reading the old text's files again.

    A setting that is left out stays as the run has it, but for `encoding` and `on_error`.

    Parameters
    ----------
    run : path or URL
        A run that still holds its text.
    corpus : path, list of paths, iterable, Dask bag or None
        The new text, in any form that `train` takes. None finishes an update that was interrupted.
    align : bool
        Rotate the new vectors onto the old ones, so that what was built on those keeps working.

    Returns
    -------
    Model
        The model that training on all of the run's text at once would give.

    Examples
    --------
    >>> import rsv_stream
    >>> model = rsv_stream.update("wiki.zarr", "more", align=True)
    """
    opened = Run.open(run)
    held = run_state.stored_text(opened)
    method = inherited_settings(opened, settings, held)
    if "encoding" not in settings:  # it belongs to a file, and the wrong one misreads text without an error
        method = replace(method, settings=replace(method.settings, encoding=None))
    if align := align or run_state.awaits_alignment(opened):
        refuse_unalignable(opened, method.settings)
    inputs = gather(corpus, method.settings, run) if names_corpus(corpus, method.settings) else None
    if inputs:
        inputs = as_the_run_names_them(inputs, held, changed_too=True)
        method = method.for_reading(inputs, held)
    with open_job(run, method.settings, inputs.sources if inputs else ()) as job:
        held = run_state.stored_text(job.run)  # again, now that no other job can change it
        onto = partial(aligned_model, job, _sound_target(job, held)) if align else None
        counting, wordlist = method.start(job, align)
        return finish(counting, _grown(job, held, inputs), wordlist, onto)


def _sound_target(job: Job, held: StoredCorpus) -> str:
    """The model to align to. It is checked now, since with more text in the run it cannot be mended."""
    old = str(job.run.root()["model"])
    for damage in find_damage(job, held, [old]):
        raise unsound_target(job.run, damage)
    return old


def _grown(job: Job, held: StoredCorpus, inputs: Inputs | None) -> StoredCorpus:
    additions = Additions(held.texts, [], [])
    if inputs:
        with job.timed("read"):
            additions = read_additions(job, inputs, held.texts)
    if additions.replaces or any(source.tokens for source in additions.sources):
        corpus = StoredCorpus(held.settings, with_small_joined(job, [*additions.kept, *additions.texts]))
        corpus = with_metadata(job, corpus, held, adding=True)
        _accept(job, corpus, additions)
    else:
        corpus = with_metadata(job, held, held, adding=True) if job.settings.metadata else held
        if corpus.part == held.part:
            _refuse_unless_unfinished(job, held, additions)
        corpus.write(job.run)
    if not (additions.replaces and job.settings.overwrite):  # else the old stays until there is a new model
        run_state.publish_text(job, corpus)
    return corpus


def _accept(job: Job, corpus: StoredCorpus, additions: Additions) -> None:
    if not corpus.tokens:
        raise no_text([source.name for source in corpus.sources])
    refuse_unparsed(corpus, job.settings)
    if additions.repeated:
        warn(f"already in the run, and not counted again: {listing(additions.repeated)}")
    if empty := [source.name for source in additions.sources if not source.tokens]:
        warn(f"there is no text in {listing(empty)}")
    corpus.write(job.run)


def _refuse_unless_unfinished(job: Job, held: StoredCorpus, additions: Additions) -> None:
    """With nothing to add, the only work there can be is a model of text that was added earlier."""
    if run_state.awaits_model(job.run):
        if additions.repeated:
            warn(f"already in the run, and not counted again: {listing(additions.repeated)}")
        job.say("finishing the model of the text that the run holds")
        return
    if not (additions.repeated or additions.sources):  # no sweep: it would take the shards of such a reading
        raise RsvError(
            f"{job.run.name} has no interrupted update to finish from stored text: name the text to add. "
            "If an update stopped while reading, or was to replace text, repeat that command"
        )
    run_state.sweep(job.run, held)  # in case the last job died between publishing and tidying
    if additions.repeated:
        raise RsvError(
            f"nothing to add, since all of this is already in the run: {listing(additions.repeated)}"
        )
    raise no_text([source.name for source in additions.sources])
