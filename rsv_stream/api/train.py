"""A corpus → a run with its model."""

import os
from typing import Any, Unpack

from rsv_stream.api.job_text import brings_corpus, job_with_text
from rsv_stream.api.session import holds_own_text, remember_text, temporary_run
from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.model.model import Model
from rsv_stream.pipeline import run_state
from rsv_stream.pipeline.finishing import finish
from rsv_stream.settings.keywords import PUBLIC_GROUPS, Keywords, lists_settings
from rsv_stream.store.run import Run


@lists_settings(*PUBLIC_GROUPS)
def train(corpus: Any, run: str | os.PathLike[str] | None = None, **settings: Unpack[Keywords]) -> Model:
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
    run = temporary_run() if run is None else run
    if brings_text and holds_own_text(run):
        settings.setdefault("overwrite", True)
    if settings.get("verify") and run_state.awaits_alignment(Run(run)):
        name = Run(run).name
        raise RsvError(
            f"{name} has an unfinished `rsv update --align`, which this would finish with other axes: "
            f"`rsv update {name} --align --verify` finishes it as it began, and mends the run"
        )
    with job_with_text(corpus, run, settings) as (job, text, wordlist):
        mending = job.settings.verify and not brings_text and run_state.model_record(job.run)
        if mending and run_state.awaits_model(job.run):
            warn(f"{job.run.name} holds text that is not yet in its model, so the vectors get other axes")
        model = finish(job, text, wordlist)
        if brings_text:
            remember_text(job.run)
        return model
