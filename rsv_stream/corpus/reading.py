"""The one loop from files to token ids, which every command that reads text runs.

The whole way, with a row of a CSV file as the example:

1. `inputs.gather` turns what the user named into *sources*: files, URLs or pipes.
2. `plan_shards` opens a source (`io/file.py` undoes its compression and encoding), recognises its format
   (`formats.py`), and cuts it into *shards*. `stages/read.py` deals those out to tasks.
3. `read_shard` runs the format's reader. `readers/delimited.py` makes each row a *document*: one cell is its
   text, and others are its fields. About a megabyte of documents is a *batch* (`batches.py`).
4. `tokens/tokeniser.py` splits the batches into tokens and numbers them. Some millions of ids, with the table
   of their words, are a *segment*.
5. In training, `stages/segments.py` stores the segments in the run. No later stage reads text.

`read_segments` is steps 3 and 4 for one task. `read_corpus` is steps 2 to 4 for a whole corpus.
"""

import inspect
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from rsv_stream.corpus.batches import Batch, Owners, Segment, Text, joined_documents
from rsv_stream.corpus.cleaning import with_hints, without_excel_escapes, without_html
from rsv_stream.corpus.formats import ARCHIVE, check_format, reader_class, recognise, refuse_binary
from rsv_stream.corpus.in_memory import read_items
from rsv_stream.corpus.inputs import Inputs
from rsv_stream.corpus.items import opening_a_document, to_batches
from rsv_stream.corpus.metadata import skips_table_in_archive
from rsv_stream.corpus.readers.base import Reader
from rsv_stream.corpus.tokens.tokeniser import tokenise
from rsv_stream.errors import RsvError
from rsv_stream.io.archives import Member, archive_kind
from rsv_stream.io.download import CHUNK, Replaced, Stored
from rsv_stream.io.faults import BadInput, ReadReport, report
from rsv_stream.io.file import CorpusFile
from rsv_stream.io.remote import is_url
from rsv_stream.io.sources import Source
from rsv_stream.settings import Settings

Progress = Callable[[int], None]
Watcher = Callable[[Iterator[Batch]], Iterator[Batch]]

_SMALL = CHUNK // 16  # bytes in a batch that is joined with others
_BATCH_WEIGHT = 200  # bytes that are counted for a batch's fields
# Text is streamed, so it may unpack this many times further than an archive. Even one sentence repeated stays
# below that, and a run of one byte does not.
_TEXT_RATIO = 100


@dataclass(frozen=True)
class Shard:
    """A range of one source. With the input settings, these fields decide its content."""

    source: Source
    format: str  # `auto` until the file has been looked into
    start: int = 0
    stop: int | None = None  # None: to the end
    size: int = 0  # stored bytes; 0 if unknown
    items: Any = field(default=None, compare=False, repr=False)  # text from Python, in place of a file


def read_corpus(
    inputs: Inputs, settings: Settings, notes: ReadReport, share: float = 1, watch: Watcher = iter
) -> Iterator[tuple[Owners, Segment]]:
    """A whole corpus in order, in this thread. The other arguments are those of `read_segments`."""
    if inputs.items is not None:
        shards: Iterable[Shard] = [Shard(inputs.sources[0], settings.format, items=inputs.items)]
    else:
        shards = (shard for source in inputs.sources for shard in plan_shards(source, settings))
    return read_segments(shards, settings, notes, None, share, watch)


def read_segments(
    shards: Iterable[Shard],
    settings: Settings,
    notes: ReadReport,
    progress: Progress | None = None,
    share: float = 1,
    watch: Watcher = iter,
) -> Iterator[tuple[Owners, Segment]]:
    """The documents of these shards as token ids. Each segment comes with the sources of its documents.

    The shards are one stream, since the tokeniser's set-up costs more than a small file. A segment has
    `share` of its size in training. `watch` sees the batches on their way, and may end them or raise.
    """
    tracker, limits = _SourceTracker(), settings.limits
    batches = watch(tracker.batches(shards, settings, notes, progress))
    if not settings.tokenizer:
        batches = _small_joined(batches)
    tokens, types = int(share * limits.segment_tokens), int(share * limits.segment_types)
    try:
        for segment in tokenise(batches, settings, notes, tokens, types):
            yield tracker.owners(segment), segment
            del segment  # or it would stay in memory while the next is made
    except RsvError as error:
        if type(error) is not RsvError or tracker.file in str(error):
            raise
        raise RsvError(f"{tracker.file}: {error}") from None


def needs_no_plan(source: Source, settings: Settings) -> bool:
    """A pipe cannot be looked into, and a remote file that will stay whole is not worth a request."""
    if not is_url(source.url):
        return source.once
    return (source.size or 0) < settings.shard_size / 8 or source.path.endswith((".gz", ".xz", ".zst"))


def whole_shard(source: Source, settings: Settings) -> Shard:
    return Shard(source, settings.format, size=source.size or 0)


def plan_shards(source: Source, settings: Settings, recognising: bool = False) -> list[Shard]:
    """Cut a source into shards of about `settings.shard_size` bytes of text.

    `recognising` finds the format even of a remote file that needs no plan.
    """
    check_format(settings.format)
    whole = [whole_shard(source, settings)]
    if source.once or (needs_no_plan(source, settings) and not recognising):
        return whole
    try:
        with closing(Stored(source)) as stored:
            file = CorpusFile(stored, settings, ReadReport())
            if not file.opening:
                return whole
            name, reader = reader_for(file, settings.format)
            return [Shard(source, name, *span) for span in reader.plan(file)]
    except Replaced:  # some servers name a new version in every answer, and one request mixes none
        return whole
    except BadInput as fault:
        report(str(fault), settings, ReadReport())  # under --on-error skip, reading will count it
        return whole


def read_shard(
    shard: Shard, settings: Settings, notes: ReadReport, progress: Progress | None = None
) -> Iterator[Batch]:
    """The text of a shard. `progress` gets counts of stored bytes, which add up to a known `shard.size`."""
    reported = 0

    def advance(count: int) -> None:
        nonlocal reported
        count = min(count, shard.size - reported) if shard.size else count
        reported += count
        if progress and count > 0:
            progress(count)

    if shard.items is not None:
        for batch in read_items(shard.items, settings, notes):
            advance(len(batch.data if isinstance(batch, Text) else batch.words))
            yield batch
        return
    try:
        with closing(Stored(shard.source, advance, whole=(shard.start, shard.stop) == (0, None))) as stored:
            file = CorpusFile(stored, settings, notes)
            if file.opening:
                yield from read_batches(file, shard.format, shard.start, shard.stop)
    except BadInput as fault:
        report(str(fault), settings, notes)
    advance(shard.size - reported)


def reader_for(file: CorpusFile, name: str) -> tuple[str, Reader]:
    """The format and its reader. Archives are unpacked, unless a user's own reader takes binary files."""
    if archive_kind(file) and not (":" in name and getattr(reader_class(name), "binary", False)):
        name = ARCHIVE
    elif name == "auto":
        name = recognise(file)
        name = file.settings.plain_format if name == "text" else name
    reader = reader_class(name)
    if not (isinstance(reader, type) and issubclass(reader, Reader)) or inspect.isabstract(reader):
        raise RsvError(f"--format {name} must be a subclass of {Reader.__module__}.Reader that defines read")
    if not reader.binary:
        refuse_binary(file)
        file.ratio *= _TEXT_RATIO
    return name, reader()


def read_batches(file: CorpusFile, name: str, start: int = 0, stop: int | None = None) -> Iterator[Batch]:
    """Run the reader of a file, or of an archive's member."""
    if isinstance(file, Member) and skips_table_in_archive(file):
        return iter(())
    name, reader = reader_for(file, name)
    batches = to_batches(reader.read(file, start, stop))
    if name == ARCHIVE:
        return batches
    if reader.options is not None:
        what = f"files of the format {name}"
        for hint in file.settings.idle_flags(reader.options, reader.own_fields, what):
            file.notes.hint(hint)
    if "fields" in (reader.options or ()):  # a table or records
        batches = map(without_excel_escapes, batches)
    if file.settings.strip_html:
        batches = map(without_html, batches)
    return batches if start else opening_a_document(with_hints(batches, file.notes))


def _small_joined(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Joins small batches, for speed. They are too short to be refused, so no error names a wrong file."""
    held: list[Text] = []
    size = 0
    for batch in batches:
        is_small = isinstance(batch, Text) and len(batch.data) < _SMALL and not batch.following
        if held and (not is_small or size > CHUNK or _kind(batch) != _kind(held[0])):
            yield _joined(held)
            held, size = [], 0
        if is_small and isinstance(batch, Text):
            held.append(batch)
            size += len(batch.data) + _BATCH_WEIGHT
        else:
            yield batch
    if held:
        yield _joined(held)


def _kind(batch: Batch) -> object:
    return isinstance(batch, Text) and (batch.tokenised, batch.language)


def _joined(texts: list[Text]) -> Text:
    offsets = [*accumulate((len(text.data) + 1 for text in texts), initial=0)]
    documents = joined_documents([text.documents for text in texts], offsets)
    return replace(texts[0], data=b"\n".join(text.data for text in texts), documents=documents)


class _SourceTracker:
    """Tracks each document's source through the tokeniser, which knows nothing of files."""

    def __init__(self) -> None:
        self.file = ""  # the one being read, for error messages
        self._ahead: deque[tuple[str, int]] = deque()  # documents that are read, but in no segment yet
        self._last = ""  # the source with which the segment before ended

    def batches(
        self, shards: Iterable[Shard], settings: Settings, notes: ReadReport, progress: Progress | None
    ) -> Iterator[Batch]:
        batch: Batch | None = None
        name = ""
        for shard in shards:
            previous, name = name, shard.source.name
            if name != previous and isinstance(batch, Text) and batch.following:
                yield Text(b"\n", batch.tokenised)  # a damaged file stopped inside a sentence
            self.file = name if shard.items is None else ""
            for batch in read_shard(shard, settings, notes, progress):
                self._last = self._last or name
                if count := len(batch.documents.starts):
                    self._ahead.append((name, count))
                yield batch
            self.file = ""

    def owners(self, segment: Segment) -> Owners:
        """The first is the source of any text before the segment's first document."""
        owners, left = [(self._last, 0)], len(segment.documents.starts)
        while left:
            name, count = self._ahead.popleft()
            if count > left:
                self._ahead.appendleft((name, count - left))
            taken = min(count, left)
            left -= taken
            if name == self._last:
                taken += owners.pop()[1]
            owners.append((name, taken))
            self._last = name
        return owners
