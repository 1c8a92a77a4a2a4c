"""Which of the given text is new to a run. Only that is kept, and only what may be new is read."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from rsv_stream.corpus.sources import Source
from rsv_stream.errors import RsvError
from rsv_stream.stages.encode import encode_bundles, encode_inputs
from rsv_stream.stages.inputs import Inputs, bundle, listing
from rsv_stream.stages.job import Job
from rsv_stream.store.corpus import StoredSource, StoredText


@dataclass(frozen=True)
class Additions:
    texts: list[StoredText]
    repeated: list[str]  # the sources that were left out, since their text counts already

    @property
    def sources(self) -> list[StoredSource]:
        return _sources(self.texts)


def read_additions(job: Job, inputs: Inputs, held: Sequence[StoredText]) -> Additions:
    """A source is known by its name and stamp without being read, or else by the digest of its tokens."""
    stamps = {(source.name, source.stamp) for source in _sources(held) if source.stamp}
    unread = {source.name: source for source in inputs.sources if (source.name, source.stamp) not in stamps}
    repeated = [source.name for source in inputs.sources if source.name not in unread]
    if not unread:
        return Additions([], repeated)
    counted = {source.digest: source.name for source in _sources(held)}
    texts: list[StoredText] = []
    for text in encode_inputs(job, dataclasses.replace(inputs, sources=list(unread.values())), []):
        new: list[Source] = []
        for source in text.sources:
            if source.tokens and (original := counted.get(source.digest)):
                repeated.append(source.name + f" (as {original})" * (original != source.name))
            else:
                counted[source.digest] = source.name
                new.append(unread[source.name])
        if len(new) == len(text.sources):
            texts.append(text)
            continue
        job.run.remove(text.part)
        if new:  # small files share their segments, so the new ones among them are read again
            texts += encode_bundles(job, [bundle(new, job.settings)])
    return Additions(texts, repeated)


def without_outdated(
    job: Job, held: Sequence[StoredText], additions: Additions, inputs: Inputs
) -> list[StoredText]:
    """The held texts, less those of files that have changed since. Only --overwrite may drop any."""
    names = {source.name for source in additions.sources if source.stamp}
    changed = {source.name for source in _sources(held) if source.name in names and source.tokens}
    if changed and not job.settings.overwrite:
        raise RsvError(
            f"{job.run.name} holds an earlier version of {listing(sorted(changed))}. "
            "--overwrite replaces it; to count both versions, give the new one under another name"
        )
    kept = [text for text in held if changed.isdisjoint(source.name for source in text.sources)]
    given = {source.name for source in inputs.sources}
    dropped = _sources([text for text in held if text not in kept] if changed else [])
    if lost := [source.name for source in dropped if source.tokens and source.name not in given]:
        raise RsvError(
            f"the earlier version of {listing(sorted(changed))} is stored together with {listing(lost)}: "
            "give those files too, so that they can be read again"
        )
    return kept


def _sources(texts: Sequence[StoredText]) -> list[StoredSource]:
    return [source for text in texts for source in text.sources]
