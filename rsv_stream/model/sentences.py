"""Text that is shown to a finished model, tokenised as its corpus was.

`given` holds the settings that the caller names for this text, and `trained` those of the model.
"""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from rsv_stream.corpus.batches import Batch, Segment, Text
from rsv_stream.corpus.in_memory import is_table
from rsv_stream.corpus.inputs import Inputs, Paths, gather
from rsv_stream.corpus.reading import Watcher, read_corpus
from rsv_stream.errors import RsvError
from rsv_stream.io.faults import ReadReport
from rsv_stream.model.stored import StoredModel
from rsv_stream.settings import Settings, flag, names_in

Sentences = str | os.PathLike[str] | Iterable[str | Sequence[str]]

_SEGMENT_SHARE = 0.3  # of its size in training, so that a query takes less memory


def read_sentences(
    model: StoredModel, sentences: Sentences | None, given: dict[str, Any]
) -> Iterator[Segment]:
    """Unlike in training, a string is always text. Only paths name files."""
    settings = reading_settings(model.settings, {"plain_format": model.plain_format, **given})
    first = sentences[0] if isinstance(sentences, list | tuple) and sentences else sentences
    if isinstance(first, os.PathLike) or isinstance(sentences, Paths) or settings.files_from:
        inputs = gather(sentences, settings)
    elif isinstance(sentences, bytes) or not (isinstance(sentences, Iterable) or is_table(sentences)):
        raise RsvError("sentences are a string, a list of strings or of token lists, or a pathlib.Path")
    else:
        inputs = Inputs.of_items([sentences] if isinstance(sentences, str) else sentences)
    notes = ReadReport()
    yield from segments_of(model.settings, inputs, settings, notes)
    notes.show()


def reading_settings(trained: dict[str, Any], given: dict[str, Any]) -> Settings:
    """The tokeniser is one that the caller names: a run never imports code by itself."""
    settings = Settings.of(given)
    for name in given.keys() - {"tokenizer", *settings.group("input")}:
        if name in trained and getattr(settings, name) != trained[name]:
            raise RsvError(f"{flag(name)} is {trained[name]} in this model: leave it out here")
    return dataclasses.replace(
        settings, **{name: trained[name] for name in names_in("tokens") if name != "tokenizer"}
    )


def segments_of(
    trained: dict[str, Any], inputs: Inputs, settings: Settings, notes: ReadReport
) -> Iterator[Segment]:
    read = read_corpus(inputs, settings, notes, _SEGMENT_SHARE, tokeniser_check(trained, settings))
    return (segment for _, segment in read)


def tokeniser_check(trained: dict[str, Any], settings: Settings) -> Watcher:
    """Refuses prose if the model has a tokeniser of its own that the caller did not name."""
    missing = None if settings.tokenizer else trained["tokenizer"]

    def checked(batch: Batch) -> Batch:
        if missing and isinstance(batch, Text) and not batch.tokenised:
            raise RsvError(
                "the model's text was split by a tokeniser that is imported only when it is named: "
                f"give --tokenizer {missing}, or give the sentences as tokens"
            )
        return batch

    return partial(map, checked)
