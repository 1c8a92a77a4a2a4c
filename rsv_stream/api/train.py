"""`train`, `update` and `merge`: the three ways to give a run its text, and to build its model."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from rsv_stream.corpus.inputs import gather, names_corpus
from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.model.model import Model
from rsv_stream.run import state
from rsv_stream.run.alignment import aligned_model, refuse_unalignable, unsound_target
from rsv_stream.run.inherited import inherited_settings
from rsv_stream.run.jobs import finish, open_job
from rsv_stream.run.repair import find_damage
from rsv_stream.run.text import (
    as_the_run_names_them,
    brings_corpus,
    copy_texts,
    grown_text,
    job_with_text,
    merged_text,
    refuse_to_drop_own_text,
)
from rsv_stream.runtime.progress import in_notebook
from rsv_stream.runtime.stage import Job
from rsv_stream.settings import PUBLIC_GROUPS, Keywords, lists_settings
from rsv_stream.stages.count import refuse_unparsed
from rsv_stream.stages.read import with_metadata
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Run

Location = str | os.PathLike[str]

_folders: list[tempfile.TemporaryDirectory[str]] = []  # each is removed when Python ends
_corpora: dict[str, str] = {}  # by a run's location, the text that this notebook gave it


@lists_settings(*PUBLIC_GROUPS)
def train(corpus: Any, run: Location | None = None, **settings: Unpack[Keywords]) -> Model:
    """Turn a corpus into word vectors, and store them in a run.

    The settings are the flags of `rsv train`, with underscores, and a preset changes their defaults.
    A run remembers its settings: a later call changes only those that it names, and naming a preset
    resets the method. Work that the run already holds is reused.
    The current Dask client does the rest, if there is one.

    Parameters
    ----------
    corpus : path, list of paths, iterable, Dask bag or None
        Files, folders, globs or URLs; or strings, token lists or a table of texts. None takes the text
        that the run holds.
    run : path or URL, optional
        The folder that keeps the text, the counts and the model. By default it is a temporary one, which
        is removed when Python ends.

    Returns
    -------
    Model
        The run's new model.

    Examples
    --------
    >>> import rsv_stream
    >>> model = rsv_stream.train("corpus", "my.zarr", min_count=10, dim=20)
    >>> model.dim
    20
    """
    brings_text = brings_corpus(corpus, settings)
    if run is None and not brings_text:
        raise RsvError("give a corpus, or the run whose text is to be used")
    if run is None:
        _folders.append(tempfile.TemporaryDirectory(prefix="rsv-run-"))
        run = _folders[-1].name
    place = Run(run).folder.location
    if brings_text and place in _corpora and _corpora[place] == Run(run).root().get("corpus"):
        # A notebook's cell may replace the text that it gave before, and says itself which of it counts.
        settings = {"overwrite": True, "where": None, **settings}
    if settings.get("verify") and state.awaits_alignment(Run(run)):
        name = Run(run).name
        raise RsvError(
            f"{name} has an unfinished `rsv update --align`, which this would finish with other axes: "
            f"`rsv update {name} --align --verify` finishes it as it began, and mends the run"
        )
    with job_with_text(corpus, run, settings) as (job, text, wordlist):
        mending = job.settings.verify and not brings_text and state.model_record(job.run)
        if mending and state.awaits_model(job.run):
            warn(f"{job.run.name} holds text that is not yet in its model, so the vectors get other axes")
        model = finish(job, text, wordlist)
        if brings_text and in_notebook():
            _corpora[place] = job.run.root()["corpus"]
        return model


@lists_settings(*PUBLIC_GROUPS)
def update(run: Location, corpus: Any = None, *, align: bool = False, **settings: Unpack[Keywords]) -> Model:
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
    held = state.stored_text(opened)
    method = inherited_settings(opened, settings, held)
    if "encoding" not in settings:  # it belongs to a file, and the wrong one misreads text without an error
        method = replace(method, settings=replace(method.settings, encoding=None))
    if align := align or state.awaits_alignment(opened):
        refuse_unalignable(opened, method.settings)
    inputs = gather(corpus, method.settings, run) if names_corpus(corpus, method.settings) else None
    if inputs:
        inputs = as_the_run_names_them(inputs, held, changed_too=True)
        method = method.for_reading(inputs, held)
    with open_job(run, method.settings, inputs.sources if inputs else ()) as job:
        held = state.stored_text(job.run)  # again, now that no other job can change it
        onto = partial(aligned_model, job, _sound_target(job, held)) if align else None
        counting, wordlist = method.start(job, align)
        return finish(counting, grown_text(job, held, inputs), wordlist, onto)


def _sound_target(job: Job, held: StoredCorpus) -> str:
    """The model to align to. It is checked first, since it cannot be rebuilt once text has been added."""
    old = str(job.run.root()["model"])
    for damage in find_damage(job, held, [old]):
        raise unsound_target(job.run, damage)
    return old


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
    corpus, place = merged_text(held), Run(run).folder.location
    leader, text = next((each for each in held if each[0].folder.location == place), held[0])
    method = inherited_settings(leader, settings, text, opened)
    refuse_unparsed(corpus, method.settings)
    with open_job(run, method.settings) as job:
        refuse_to_drop_own_text(job, corpus)
        counting, wordlist = method.start(job)
        with job.timed("copy"):
            copy_texts(job, held)
        corpus = with_metadata(job, corpus, corpus, adding=True) if job.settings.metadata else corpus
        # The root names this text only once it has a model, so that an interrupted merge can be repeated.
        corpus.write(job.run)
        return finish(counting, corpus, wordlist)
