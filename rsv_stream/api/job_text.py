"""Opens a job with its text: that of the given corpus, or else the text that the run holds."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rsv_stream.corpus.inputs import Inputs, gather, listing, names_corpus, no_text
from rsv_stream.messages import warn
from rsv_stream.pipeline import run_state
from rsv_stream.pipeline.inherited import (
    InheritedSettings,
    inherited_settings,
    refuse_other_tokens,
    with_held_rules,
)
from rsv_stream.pipeline.lost_root import restore_root
from rsv_stream.pipeline.opening import open_job
from rsv_stream.runtime.job import Job
from rsv_stream.settings import Settings, flag
from rsv_stream.stages.read.stage import read_inputs, with_metadata
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Run

_READING = ("format", "encoding", "text_field", "fields", "header", "strip_html", "unwrap", "stories_only")


@contextmanager
def job_with_text(
    corpus: Any, run: str | os.PathLike[str], given: Mapping[str, Any]
) -> Iterator[tuple[Job, StoredCorpus, str | None]]:
    """An open job, its encoded text, and the part of its fixed vocabulary if it has one."""
    asked = Settings.of(given)
    if asked.verify:
        restore_root(Run(run), asked.force)
    inputs = gather(corpus, asked, run) if names_corpus(corpus, asked) else None
    method = (
        InheritedSettings.afresh(Settings.of(with_held_rules(Run(run), given)))
        if inputs
        else _for_stored_text(Run.open(run), asked, given)
    )
    with open_job(run, method.settings, inputs.sources if inputs else ()) as job:
        text = _read(job, inputs) if inputs else run_state.stored_text(job.run)
        yield method.counting(job), text, method.wordlist(job.run)


def _for_stored_text(run: Run, asked: Settings, given: Mapping[str, Any]) -> InheritedSettings:
    held = run_state.stored_text(run)
    _warn_of_idle_flags(held, {name: getattr(asked, name) for name in _READING if name in given})
    refuse_other_tokens(held.settings, given)
    if asked.verify and run_state.method_record(run):  # mend the model that is there, not make another
        return inherited_settings(run, held.settings, given)
    return InheritedSettings.afresh(dataclasses.replace(asked, **held.settings))


def _warn_of_idle_flags(held: StoredCorpus, given: dict[str, Any]) -> None:
    idle = [flag(name) for name in given if any(text.settings[name] != given[name] for text in held.texts)]
    if idle:
        warn(f"ignoring {listing(idle)}: the run's text is already read. Name the corpus to read it again")


def _read(job: Job, inputs: Inputs) -> StoredCorpus:
    try:
        held, lost = run_state.held_corpus(job.run), None
    except run_state.LostListError as error:
        held, lost = None, error
    protected = run_state.protected_sources(job.run, held)
    run_state.refuse_to_drop(job, run_state.unaccounted(protected, inputs.sources))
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
    dropped = run_state.unaccounted(protected, corpus.sources)
    run_state.refuse_to_drop(job, dropped)
    _warn_of_odd_sources(corpus, job.settings.dedupe)
    corpus.write(job.run)
    if run_state.awaits_alignment(job.run):
        warn("this takes the place of an unfinished `rsv update --align`, so the vectors get other axes")
    if not dropped:  # else the old text stays until there is a model of the new
        run_state.publish_text(job, corpus)
    return corpus


def _warn_of_odd_sources(corpus: StoredCorpus, dedupe: bool) -> None:
    copies = Counter(source.digest for source in corpus.sources if source.tokens)
    repeated = [source.name for source in corpus.sources if copies[source.digest] > 1]
    if repeated and not dedupe:
        warn(f"some files hold the same text, and each copy counts: {listing(repeated)}")
    if empty := [source.name for source in corpus.sources if not source.tokens]:
        warn(f"there is no text in {listing(empty)}")
