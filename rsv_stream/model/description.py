"""The text that a stored model was counted on, and the facts about both that `rsv info` prints."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rsv_stream.messages import warn
from rsv_stream.model.stored import StoredModel
from rsv_stream.settings.method import GROWTH_RULE
from rsv_stream.settings.recorded import with_file_names
from rsv_stream.sparse import Array
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.corpus import StoredSegment, read_documents
from rsv_stream.store.fields import FieldRanges, fields_of
from rsv_stream.store.parts import counted_corpus
from rsv_stream.store.run import Run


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


_FACTS = (
    "sources",
    "tokens",
    "sentences",
    "skipped",
    "problems",
    "min_count",
    "words",
    "entries",
    "contexts",
)
_OF_VIEWS = ("picked", "duplicates", "phrase_count")
_MOST_DOCUMENTS = 1_000_000  # whose fields are read


def describe(location: str | os.PathLike[str]) -> dict[str, Any]:
    run = Run.open(location, kind=None)
    root = run.root()
    stored = {"format_version": root["version"], "bytes": run.folder.size()}
    if root["kind"] != "run":
        return {"kind": root["kind"], **(run.need(root["model"]) if root.get("model") else {}), **stored}
    model = StoredModel(run)
    record, grown = model.record, model.record.get("grown", {})
    return {
        **{name: record[name] for name in (*_FACTS, "entropy", "theta", "dim")},
        **({"added_words": record["added_words"]} if record.get("added_words") else {}),
        **{name: record[name] for name in _OF_VIEWS if record.get(name) is not None},
        **(_documents(model) if root.get("corpus") else {}),
        "transform": record["transform"]["family"],
        "settings": with_file_names(record["settings"] | grown),
        **({"grown": f"{', '.join(grown)} are automatic: {GROWTH_RULE}"} if grown else {}),
        "seconds": record["stage_seconds"],
        "holds_text": bool(root.get("corpus")),
        **stored,
    }


def _documents(model: StoredModel) -> dict[str, Any]:
    """The fields of all documents, or in a very large corpus those of evenly spread segments."""
    try:
        text = ModelText(model)
        documents = sum(source.documents for source in text.corpus.sources)
        ranges = text.ranges(every=max(1, documents // _MOST_DOCUMENTS))
    except DamageError as error:  # the rest of the description may help to mend it
        warn(str(error))
        return {}
    sampled = {"fields_sampled_from": ranges.documents} if documents >= 2 * _MOST_DOCUMENTS else {}
    return {"documents": documents if sampled else ranges.documents, **sampled, "fields": _fields(ranges)}


def _fields(ranges: FieldRanges) -> dict[str, Any]:
    return {name: each.facts() for name, each in ranges.fields.items()}
