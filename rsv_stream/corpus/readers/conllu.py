"""CoNLL-U and CoNLL-X: words with their heads, relations and tags."""

import re
from collections.abc import Iterator

import numpy as np

from rsv_stream.corpus import records
from rsv_stream.corpus.batches import Documents, Parsed, rewritten
from rsv_stream.corpus.faults import BadInput
from rsv_stream.corpus.file import CorpusFile
from rsv_stream.corpus.items import fields_line
from rsv_stream.corpus.readers import conllu_scan
from rsv_stream.corpus.readers.base import RecordReader

_CAUSES = {
    conllu_scan.COLUMNS: "a word's line needs ten columns, parted by tabs",
    conllu_scan.NUMBERING: "the words are not numbered 1, 2, 3...; a blank line must end each sentence",
    conllu_scan.NO_FORM: "the word's form is empty",
    conllu_scan.BAD_HEAD: "a head is not the number of a word in the sentence, or 0",
    conllu_scan.CYCLE: "the heads form a cycle",
}
_MAX_NAMES = 2**16
_SHORTEST_ROW = 5  # a word's line has 10 bytes or more, and brings at most two rows
_SENTENCE_ID = re.compile(rb"^# ?sent_id ?= ?(\S{1,100})", re.MULTILINE)
_LINE_FEED = ord("\n")
_NEW_DOCUMENT = re.compile(rb"# ?newdoc(?:[ _]id ?=([^\n]+)|[ \t]*(?=\n))")
_COLUMNS = re.compile(rb"\s*# ?global\.columns ?=(?! ?ID FORM \S+ UPOS \S+ \S+ HEAD DEPREL)")
_WIDE_SPACE = re.compile(
    rb"\xc2[\x85\xa0]|\xe1\x9a\x80|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe2\x81\x9f|\xe3\x80\x80"
)


class ConlluReader(RecordReader):
    layout = records.Layout("a sentence", records.line_before(rb"[ \t]{0,64}[\r\n]"))
    options = ("encoding",)
    own_fields = ("id",)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Parsed]:
        if _COLUMNS.match(file.head):
            if start:  # only the first shard reports it
                return
            raise BadInput(f"{file.name} is CoNLL-U Plus with columns of its own: convert it to CoNLL-U")
        start, stop = records.align(file, self.layout, start, stop)
        for block in records.blocks(file, self.layout, start, stop):
            if (parsed := _parse(file, start, block)).words:
                yield parsed


def _parse(file: CorpusFile, start: int, block: records.Block) -> Parsed:
    text = block.data + b"\n\n"
    data, state = np.frombuffer(text, np.uint8), np.zeros(3, np.int64)
    rows = min(len(text) // _SHORTEST_ROW, text.count(b"\n")) + 1
    words, heads, names = np.empty_like(data), np.empty(rows, np.int32), np.empty((2 * rows, 3), np.int64)
    need_trees = file.settings.context in ("ancestors", "tree")
    line, counted = block.line, 0
    starts, fields = [], []
    for end, document in [*_new_documents(text), (len(text), None)]:
        while state[0] < end:
            fault, sentence, place = conllu_scan.scan(data[:end], state, words, heads, names, need_trees)
            if fault:
                line, counted = line + text.count(b"\n", counted, place), place
                named = _SENTENCE_ID.search(text, sentence, state[0])
                where = f"in sentence {named[1].decode(errors='ignore')}" if named else "in this sentence"
                file.bad_record(file.place(start, line), f"{where}, {_CAUSES[fault]}")
        if document:
            starts.append(int(state[1]))
            fields.append(document)
    _, size, rows = state.tolist()
    _, examples, ids = np.unique(names[: 2 * rows, 0], return_index=True, return_inverse=True)
    if len(examples) > _MAX_NAMES:
        raise BadInput(f"{file.name} has over {_MAX_NAMES:,} relations and tags: check columns 4 and 8")
    forms, documents = rewritten(words[:size].tobytes(), Documents(starts, fields), _without_wide_spaces)
    return Parsed(
        forms,
        heads[:rows].copy(),
        ids[0::2].astype(np.uint16),
        ids[1::2].astype(np.uint16),
        tuple(text[first:last].decode() for _, first, last in names[examples].tolist()),
        documents,
    )


def _without_wide_spaces(forms: bytes) -> bytes:
    return forms if forms.isascii() else _WIDE_SPACE.sub(b"_", forms)


def _new_documents(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Where each sentence with a `newdoc` comment starts, and the fields of that document."""
    for mark in _NEW_DOCUMENT.finditer(text):
        start = mark.start()
        if start and text[start - 1] != _LINE_FEED:
            continue
        while start and (before := text[text.rfind(b"\n", 0, start - 1) + 1 : start]).startswith(b"#"):
            start -= len(before)
        if not start or before.isspace():
            yield start, fields_line({"id": mark[1].decode().strip()} if mark[1] else {})
