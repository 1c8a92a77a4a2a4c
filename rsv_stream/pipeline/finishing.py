"""The end that training, updating and merging share: build the model, check it, and publish it."""

from collections.abc import Callable
from typing import Any

from rsv_stream.messages import amount, listing, warn
from rsv_stream.model.model import Model, stored_model
from rsv_stream.model.phrase_listing import listed_phrases
from rsv_stream.pipeline import run_state
from rsv_stream.pipeline.build import build_model
from rsv_stream.pipeline.repair import sound_model, verify
from rsv_stream.runtime.job import Job
from rsv_stream.store.corpus import StoredCorpus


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
    run_state.publish_model(job, corpus, part)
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
