"""From a run's encoded text to its model: the stages in order, each reused if it is finished."""

from rsv_stream.pipeline.memory_plan import look_ahead
from rsv_stream.pipeline.stages import STAGES
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.stage import Parts
from rsv_stream.stages.finish.stage import MODEL, description
from rsv_stream.stages.view.text import counted_text
from rsv_stream.stages.vocabulary.stage import VOCABULARY
from rsv_stream.store.corpus import StoredCorpus


def plan_parts(job: Job, corpus: StoredCorpus, wordlist: str | None) -> Parts:
    """Runs the views, since the size of the text that counts decides the settings that are `auto`."""
    parts = Parts(job, STAGES, corpus, wordlist)
    parts.job = job.for_corpus(counted_text(parts).tokens)
    return parts


def build_model(job: Job, corpus: StoredCorpus, wordlist: str | None) -> str:
    """Returns the model's part, finished but not yet published."""
    parts = plan_parts(job, corpus, wordlist)
    job = parts.job
    for stage in parts.kept():
        parts.record(stage.name)
        if stage is VOCABULARY:  # which tells how large the rest will be
            look_ahead(job, parts)
    part, record = parts.name(MODEL.name), parts.record(MODEL.name)
    # A model that is reused may have been made of the same text under other names.
    seconds = record["stage_seconds"] | job.seconds
    job.run.write(part, record | description(job, parts) | {"stage_seconds": seconds})
    return part
