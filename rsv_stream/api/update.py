"""Adds text to a run. The old text is taken as it is stored, and everything after the reading is redone."""

import os
from functools import partial
from typing import Any, Unpack

from rsv_stream.api.additions import Additions, read_additions
from rsv_stream.corpus.formats import ARCHIVE
from rsv_stream.corpus.inputs import Inputs, gather, listing, names_corpus, no_text
from rsv_stream.errors import RsvError
from rsv_stream.messages import warn
from rsv_stream.model.model import Model
from rsv_stream.pipeline import run_state
from rsv_stream.pipeline.alignment import aligned_model, refuse_unalignable, unsound_target
from rsv_stream.pipeline.finishing import finish
from rsv_stream.pipeline.inherited import inherited_settings, refuse_other_tokens, refuse_unnamed_tokenizer
from rsv_stream.pipeline.opening import open_job
from rsv_stream.pipeline.repair import find_damage
from rsv_stream.runtime.job import Job
from rsv_stream.settings.keywords import PUBLIC_GROUPS, Keywords, lists_settings
from rsv_stream.stages.count.stage import refuse_unparsed
from rsv_stream.stages.read.bundling import bundles
from rsv_stream.stages.read.joining import with_small_joined
from rsv_stream.stages.read.stage import plan, with_metadata
from rsv_stream.store.corpus import StoredCorpus
from rsv_stream.store.run import Run


@lists_settings(*PUBLIC_GROUPS)
def update(
    run: str | os.PathLike[str], corpus: Any = None, *, align: bool = False, **settings: Unpack[Keywords]
) -> Model:
    """Add text to a run, without reading the old text's files again.

    A setting of the tokens or the method that is left out stays as the run's model has it, and
    `fields` defaults to those that the run's text was read with.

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
    # The language that a dump named may be given for new text.
    tokens = held.settings | ({"language": held.language} if settings.get("language") else {})
    refuse_other_tokens(tokens, settings)
    method = inherited_settings(opened, tokens, {"fields": held.fields, **settings})
    if align:
        refuse_unalignable(opened, method.settings)
    inputs = gather(corpus, method.settings, run) if names_corpus(corpus, method.settings) else None
    if inputs:
        refuse_unnamed_tokenizer(opened, held.settings, settings)
    with open_job(run, method.settings, inputs.sources if inputs else ()) as job:
        held = run_state.stored_text(job.run)  # again, now that no other job can change it
        as_tokens = inputs and "format" not in settings and _needs_tokens_format(job, held, inputs)
        onto = partial(aligned_model, job, _sound_target(job, held)) if align else None
        grown = _grown(job.with_settings(format="tokens") if as_tokens else job, held, inputs, align)
        stays = job.run.root()["corpus"] == grown.part
        try:
            return finish(method.counting(job), grown, method.wordlist(job.run), onto)
        except RsvError as error:
            if not stays:
                raise
            raise RsvError(
                f"{error}. The new text stays in the run: with that settled, `rsv update {job.run.name}` "
                "finishes its model, where method flags and --align count only if given again"
            ) from None


def _sound_target(job: Job, held: StoredCorpus) -> str:
    """The model to align to. It is checked now, since with more text in the run it cannot be mended."""
    old = str(job.run.root()["model"])
    for damage in find_damage(job, held, [old]):
        raise unsound_target(job.run, damage)
    return old


def _needs_tokens_format(job: Job, held: StoredCorpus, inputs: Inputs) -> bool:
    """`auto` never picks `tokens`, so it would split the new text otherwise than the old."""
    if not held.tokenised:
        return False
    plain = inputs.items is not None
    if not plain:
        works = plan(job.tasks, bundles(inputs.sources, job.settings), job.settings, recognising=True)
        shards = [shard for part in works for _, shards in part for shard in shards]
        formats = {shard.format for shard in shards if shard.source.size != 0}
        plain = formats <= {"text"}
        if not plain and formats & {"text", "auto", ARCHIVE}:  # mixed, or what it holds is not yet known
            raise RsvError(
                f"{job.run.name} was read with --format tokens, which suits only plain text: "
                "name the new text's --format, and add one format at a time"
            )
    if plain:
        job.say("--format tokens, as for the text that the run holds (--format text reads prose)")
    return plain


def _grown(job: Job, held: StoredCorpus, inputs: Inputs | None, align: bool) -> StoredCorpus:
    additions = Additions(held.texts, [], [])
    if inputs:
        with job.timed("read"):
            additions = read_additions(job, inputs, held.texts)
    if additions.replaces or any(source.tokens for source in additions.sources):
        corpus = StoredCorpus(held.settings, with_small_joined(job, [*additions.kept, *additions.texts]))
        corpus = with_metadata(job, corpus, held, adding=True)
        _accept(job, corpus, additions)
    else:
        _refuse_unless_unfinished(job, held, additions)
        corpus = held
    if run_state.awaits_alignment(job.run) and not align:
        warn("the unfinished update had --align and this one has not, so the vectors get other axes")
    if not additions.replaces:  # else the old text stays until there is a model of the new
        run_state.publish_text(job, corpus, align)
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
        job.say("finishing the model of the text that the run holds; method flags count only if given now")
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
