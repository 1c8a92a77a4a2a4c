"""A corpus → a run with its model."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

from rsv_stream.api.update import CHANGED, as_the_run_names_them, continued_sources
from rsv_stream.corpus.inputs import Inputs, gather, names_corpus, no_text
from rsv_stream.errors import RsvError
from rsv_stream.io.sources import Source
from rsv_stream.messages import listing, warn
from rsv_stream.model.model import Model
from rsv_stream.run import state
from rsv_stream.run.inherited import inherited_settings, named_settings
from rsv_stream.run.jobs import finish, open_job
from rsv_stream.run.state import restore_root
from rsv_stream.runtime.progress import in_notebook
from rsv_stream.runtime.stage import Job
from rsv_stream.settings import Settings, flag, names_in
from rsv_stream.settings.keywords import PUBLIC_GROUPS, Keywords, lists_settings
from rsv_stream.stages.read import read_inputs, with_metadata
from rsv_stream.store.corpus import StoredCorpus, StoredSource
from rsv_stream.store.run import Run

# Opens a job with its text: that of the given corpus, or else the text that the run holds.

_TO_KEEP = "Use `rsv update` to add to it"


def brings_corpus(corpus: Any, given: Mapping[str, Any]) -> bool:
    return names_corpus(corpus, Settings.of({name: given.get(name) for name in ("files_from", "base_url")}))


@contextmanager
def job_with_text(
    corpus: Any, run: str | os.PathLike[str], given: Mapping[str, Any], remember: bool = True
) -> Iterator[tuple[Job, StoredCorpus, str | None]]:
    """An open job, its encoded text, and the part of its fixed vocabulary if it has one."""
    if given.get("verify"):
        restore_root(Run(run), bool(given.get("force")))
    if brings_corpus(corpus, given):
        method = inherited_settings(Run(run), given)
        listed = state.listed_corpus(Run(run))
        inputs = as_the_run_names_them(gather(corpus, method.settings, run), listed)
        method = method.for_reading(inputs, listed)
    else:
        held, inputs = state.stored_text(Run.open(run)), None
        method = inherited_settings(Run(run), _without_reading(held, given), held)
    with open_job(run, method.settings, inputs.sources if inputs else ()) as job:
        state.refuse_to_replace_only_copy(job)
        if remember and state.awaits_alignment(job.run):
            warn("this takes the place of an unfinished `rsv update --align`, so the vectors get other axes")
        counting, wordlist = method.start(job, remember=remember)
        yield counting, _read(job, inputs) if inputs else _stored(job), wordlist


def _without_reading(held: StoredCorpus, given: Mapping[str, Any]) -> dict[str, Any]:
    """Where nothing is read, the settings for reading are ignored."""
    names = set(names_in("input")) - {"on_error"}
    asked = Settings.of(named_settings({name: given[name] for name in given if name in names}))
    idle = [
        flag(name)
        for name in given
        if name in names and any(text.settings[name] != getattr(asked, name) for text in held.texts)
    ]
    if idle:
        warn(f"ignoring {listing(idle)}: the run's text is already read. Name the corpus to read it again")
    return {name: value for name, value in given.items() if name not in names}


def _stored(job: Job) -> StoredCorpus:
    corpus = state.stored_text(job.run)
    if job.settings.metadata:
        (corpus := with_metadata(job, corpus, corpus)).write(job.run)
        state.publish_text(job, corpus)
    return corpus


def _read(job: Job, inputs: Inputs) -> StoredCorpus:
    try:
        held, lost = state.held_corpus(job.run), None
    except state.LostListError as error:
        held, lost = None, error
    # All text is protected once there is a model; before that, what cannot be read again.
    trained = job.run.root().get("model")
    protected = [
        each for each in (held.sources if held else []) if each.tokens and (trained or not each.stamp)
    ]
    state.refuse_to_drop(job, _plainly_absent(protected, inputs.sources), _TO_KEEP)
    with job.timed("read"):
        corpus = StoredCorpus(
            job.settings.group("tokens"), read_inputs(job, inputs, held.texts if held else [])
        )
    corpus = with_metadata(job, corpus, held)
    if held and held.part == corpus.part:
        del job.seconds["read"]
    if lost and corpus.part != job.run.root()["corpus"] and not job.settings.overwrite:
        raise lost
    if not corpus.tokens:
        raise no_text([source.name for source in corpus.sources])
    dropped = _dropped(job, protected, corpus)
    changed = not {source.name for source in corpus.sources}.isdisjoint(dropped)
    state.refuse_to_drop(job, dropped, CHANGED if changed else _TO_KEEP)
    _warn_of_odd_sources(corpus, job.settings.dedupe)
    corpus.write(job.run)
    if not (dropped or state.is_slimmed(job.run)):  # else the old stays until there is a model of the new
        state.publish_text(job, corpus)
    return corpus


def _plainly_absent(held: Sequence[StoredSource], new: Sequence[Source]) -> list[str]:
    """The held sources that no new one matches by name or size. This refuses most mistakes before reading."""
    names, sizes = {source.name for source in new}, {source.size for source in new}
    if None in sizes:
        return []
    return [
        each.name
        for each in held
        if each.name not in names and each.size is not None and each.size not in sizes
    ]


def _dropped(job: Job, held: Sequence[StoredSource], corpus: StoredCorpus) -> list[str]:
    """The held sources whose file is not among the new ones, and whose tokens neither are nor begin one."""
    files = {(source.name, source.stamp) for source in corpus.sources if source.stamp}
    digests = {source.digest for source in corpus.sources}
    rest = [each for each in held if (each.name, each.stamp) not in files and each.digest not in digests]
    continued = continued_sources(job, rest, corpus.texts)
    return [source.name for source in rest if source not in continued]


def _warn_of_odd_sources(corpus: StoredCorpus, dedupe: bool) -> None:
    copies = Counter(source.digest for source in corpus.sources if source.tokens)
    repeated = [source.name for source in corpus.sources if copies[source.digest] > 1]
    if repeated and not dedupe:
        warn(f"some files hold the same text, and each copy counts: {listing(repeated)}")
    if empty := [source.name for source in corpus.sources if not source.tokens]:
        warn(f"there is no text in {listing(empty)}")


# What `train` remembers while Python runs: its temporary folders, and the runs that a notebook filled.

_folders: list[tempfile.TemporaryDirectory[str]] = []  # each is removed when Python ends
_corpora: dict[str, str] = {}  # by a run's location, the text that this notebook gave it


def temporary_run() -> str:
    _folders.append(tempfile.TemporaryDirectory(prefix="rsv-run-"))
    return _folders[-1].name


def remember_text(run: Run) -> None:
    if in_notebook():
        _corpora[run.folder.location] = run.root()["corpus"]


def holds_own_text(location: str | os.PathLike[str]) -> bool:
    """Whether all its text is from a `train` in this notebook, so that a changed cell may replace it."""
    run = Run(location)
    return run.folder.location in _corpora and _corpora[run.folder.location] == run.root().get("corpus")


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
        if brings_text:
            remember_text(job.run)
        return model
