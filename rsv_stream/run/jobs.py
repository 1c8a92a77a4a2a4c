"""Opens a job on a run, publishes its model at the end, and undoes its changes if it fails."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rsv_stream.errors import RsvError
from rsv_stream.io import remote, urls
from rsv_stream.io.sources import Source
from rsv_stream.messages import amount, listing, warn
from rsv_stream.model.model import Model, listed_phrases, stored_model
from rsv_stream.run import state
from rsv_stream.run.build import build_model, check_min_memory, least_worker_limit
from rsv_stream.run.repair import sound_model, verify
from rsv_stream.runtime.executor import ThreadTasks, executor
from rsv_stream.runtime.progress import with_notebook_bar
from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Tasks
from rsv_stream.settings import Settings
from rsv_stream.stages.views import check_view
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.locks import writing
from rsv_stream.store.run import Run, part_name

_SOURCES_PROBED = 20
_WAY_OUT = (
    "put it on a disk that all workers share, under the same path, or in an object store for which they "
    "have keys"
)


@contextmanager
def open_job(
    location: str | os.PathLike[str], settings: Settings, sources: Sequence[Source] = ()
) -> Iterator[Job]:
    if isinstance(settings.contexts, int) and settings.dim > settings.contexts:
        raise RsvError(
            f"--dim {settings.dim} is more than --contexts {settings.contexts}: lower it, or raise that"
        )
    check_view(settings)
    run = Run(location, settings.limits)
    run.exists()  # raises if the folder holds something else
    with with_notebook_bar(settings) as settings, executor(settings, least_worker_limit(settings)) as tasks:
        check_min_memory(tasks, settings)
        local = isinstance(tasks, ThreadTasks)
        with (
            writing(run, settings.force) as check_lock,
            nullcontext() if local else seen_by_workers(tasks, run, sources),
        ):
            job, before = Job(run, settings, tasks, check_lock, sources), run.root()
            try:
                yield job
            except Exception:  # not Ctrl-C or SIGTERM, after which a later job goes on
                (at_once := threading.Event()).set()  # a store that has failed is not waited for again
                with suppress(RsvError), remote.retrying_until(at_once):
                    state.take_back(job, before)
                raise


def finish(
    job: Job, corpus: StoredCorpus, wordlist: str | None, then: Callable[[str], str] | None = None
) -> Model:
    """Build the model of this text, and make it the run's; or the model that `then` makes of it."""
    run = job.run
    if job.settings.verify:
        verify(job, corpus, run.parts())

    def build() -> str:
        built = build_model(job, corpus, wordlist)
        return then(built) if then else built

    part = sound_model(job, corpus, build)
    state.publish_model(job, corpus, part)
    model = Model(run)
    if job.settings.phrases:
        _summarise_phrases(job, model)
    _summarise(job, run.need(part))
    return model


def _summarise_phrases(job: Job, model: Model) -> None:
    phrases = listed_phrases(stored_model(model))
    rare = [phrase.word for phrase in phrases if phrase.occurrences is None]
    job.say(f"{len(phrases) - len(rare):,} phrases have a vector (`rsv phrases` lists them)")
    if rare and job.phrases:
        warn(f"some listed phrases occur too seldom for a vector, or never: {listing(rare)}")


def _summarise(job: Job, record: dict[str, Any]) -> None:
    theta = f", {record['transform']['family']} θ = {record['theta']:.3g}" if record["theta"] else ""
    if gone := record.get("duplicates"):
        job.say(
            f"left out {gone['sentences']:,} duplicate sentences with {gone['tokens']:,} tokens, "
            f"{gone['tokens'] / (gone['tokens'] + record['tokens']):.1%} of the text"
        )
    job.say(
        f"{job.run.name}: {record['words']:,} words × {record['dim']} dimensions from "
        f"{amount(record['tokens'], 'tokens')} (minimum count {record['min_count']}, "
        f"{record['contexts']:,} contexts{theta})"
    )
    if added := record.get("added_words"):
        job.say(f"and {added:,} more words that the corpus lacks, with the vectors that were given")
    if record["skipped"]:
        warn(f"skipped {record['skipped']:,} bad records or files, such as: {record['problems'][0]}")


@contextmanager
def seen_by_workers(tasks: Tasks, run: Run, sources: Sequence[Source]) -> Iterator[None]:
    """Raises if a cluster's worker cannot see the run or the corpus.

    Workers look for a marker in the run, since another folder may have its name. The marker stays until the
    job ends, for workers that join later.
    """
    files = [source for source in sources if not (source.once or remote.is_url(source.url))]
    probed = files[:: max(1, len(files) // _SOURCES_PROBED)] + files[-1:]
    hosts = {source.name.split("/")[2]: source for source in reversed(sources) if remote.is_url(source.url)}
    probed += list(hosts.values())[-_SOURCES_PROBED:]  # one file of each, since every worker asks
    mark = part_name("probe", uuid.uuid4().hex)
    run.write(mark, {})
    try:
        tasks.admit(partial(_objection, run, mark, probed))
    except RsvError:
        with suppress(RsvError):
            run.remove(mark)
        raise
    yield
    run.remove(mark)  # after a failure, which may be the store's, it is left to the next sweep


def _objection(run: Run, mark: str, sources: Sequence[Source]) -> str | None:
    """Runs on a worker. Says what it cannot see, if anything."""
    try:
        if run.record(mark) is None:
            return f"cannot see the run {run.name}: {_WAY_OUT}"
        run.write(mark, {})
    except RsvError as error:
        return f"cannot see the run {run.name}: {_WAY_OUT} ({error})"
    unseen = next((source for source in sources if not _visible(source)), None)
    return f"cannot see the corpus file {unseen.name}: {_WAY_OUT}" if unseen else None


def _visible(source: Source) -> bool:
    try:
        if remote.is_url(source.url):
            return bool(urls.list_files(source.url, source.access))
        # A file that this process may not read is a bad file, which --on-error decides about.
        return Path(source.url).stat().st_size == source.size
    except (RsvError, OSError):
        return False
