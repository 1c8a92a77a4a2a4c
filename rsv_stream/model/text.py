"""The stored text that a model was counted on, with its documents."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rsv_stream.model.stored import StoredModel
from rsv_stream.sparse import Array
from rsv_stream.store.corpus import StoredSegment
from rsv_stream.store.documents import read_documents
from rsv_stream.store.fields import FieldRanges, fields_of
from rsv_stream.store.views import counted_corpus


class SegmentDocuments(NamedTuple):
    """The tokens from `edges[i]` to `edges[i + 1]` belong to the corpus's document `first + i`."""

    segment: StoredSegment
    edges: Array
    first: int
    fields: list[dict[str, Any]]
    sources: list[str]
    continued: bool  # the first of them began in an earlier segment


class ModelText:
    def __init__(self, model: StoredModel) -> None:
        self.run = model.run
        with model.reading():
            self.corpus = counted_corpus(model.run, model.record)

    def documents(self) -> Iterator[SegmentDocuments]:
        """One segment's at a time, since the fields of all may not fit in memory."""
        fields: list[dict[str, Any]] = []
        sources: list[str] = []
        count = 0
        for text in self.corpus.texts:
            for segment in text.segments:
                stored = read_documents(self.run, text, segment)
                edges = np.append(stored.starts, segment.length)
                continued = bool(count and edges[0])
                fields = fields[-1:] * continued + fields_of(stored)
                sources = sources[-1:] * continued + stored.sources
                edges = np.r_[0, edges] if continued else edges
                yield SegmentDocuments(segment, edges, count - continued, fields, sources, continued)
                count += len(stored.starts)

    def fields(self) -> Iterator[list[dict[str, Any]]]:
        """For each segment, the fields of the documents that begin in it."""
        return (part.fields[part.continued :] for part in self.documents())

    def ranges(self, every: int = 1) -> FieldRanges:
        """What the fields hold, in all segments or in every so many. Files lack their common folder."""
        common = os.path.commonprefix([source.name for source in self.corpus.sources])  # noqa: RUF071 (URLs too)
        folder = common[: max(common.rfind("/"), common.rfind(os.sep)) + 1]
        ranges = FieldRanges()
        for each in [(text, segment) for text in self.corpus.texts for segment in text.segments][::every]:
            documents = fields_of(read_documents(self.run, *each))
            for fields in documents:
                if isinstance(fields["file"], str):
                    fields["file"] = fields["file"].removeprefix(folder)
            ranges += FieldRanges.of(documents)
        return ranges
