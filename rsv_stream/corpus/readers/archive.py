"""zip and tar archives, which are read member by member like a folder."""

import dataclasses
from collections.abc import Iterator
from itertools import repeat

from rsv_stream.corpus.batches import Batch
from rsv_stream.corpus.items import fields_line
from rsv_stream.corpus.readers.base import Reader, Span
from rsv_stream.corpus.readers.fields import FILE_FIELD, listed
from rsv_stream.corpus.reading import read_batches
from rsv_stream.io.archives import archive_kind, members, opened_zip
from rsv_stream.io.compression import ArchiveFault
from rsv_stream.io.faults import BadInput, report
from rsv_stream.io.file import CorpusFile, is_direct

_LISTED = 10


class ArchiveReader(Reader):
    binary = True

    def plan(self, file: CorpusFile) -> list[Span]:
        """A span is a run of a zip archive's files. A tar archive has no index."""
        if archive_kind(file) != "zip" or not is_direct(file):
            return super().plan(file)
        spans, start, text, stored = [], 0, 0, 0
        with opened_zip(file) as (_, entries):
            for number, entry in enumerate(entries[:-1], 1):
                text, stored = text + entry.file_size, stored + entry.compress_size
                if text >= file.settings.shard_size:
                    spans.append(Span(start, number, stored))
                    start, text, stored = number, 0, 0
        # Each task has an allowance of its own, so an archive that claims too much is left to one.
        if sum(entry.file_size for entry in entries) > file.settings.limits.archive_ratio * (file.size or 0):
            return super().plan(file)
        return [*spans, Span(start, None, max((file.size or 0) - sum(span.size for span in spans), 0))]

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Batch]:
        def on_fault(fault: BadInput) -> None:
            report(str(fault), file.settings, file.notes)

        companions: dict[str, None] = {}
        for member in members(file, on_fault, start, stop):
            if isinstance(member, str):
                if len(companions) < _LISTED:
                    companions[member.rpartition("/")[2]] = None
                continue
            try:
                file_field = repeat(fields_line({FILE_FIELD: member.name}))
                for batch in read_batches(member, file.settings.format):
                    yield dataclasses.replace(batch, documents=batch.documents.with_fields(file_field))
            except ArchiveFault:
                raise
            except BadInput as fault:
                on_fault(fault)
        if companions:
            file.notes.hint(f"skipped in an archive as hidden or companion files: {listed(companions)}")
