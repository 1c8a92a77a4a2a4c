"""A token a line: CoNLL-2003 and IOB files, and the vertical files of Sketch Engine, CWB and Korp.

A blank line ends a sentence. A vertical file has tags on lines of their own, and XML's entities.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain

from rsv_stream.corpus import records
from rsv_stream.corpus.batches import NO_FIELDS, Documents, Text
from rsv_stream.corpus.formats import (
    COMMENT,
    DOCUMENT_MARK,
    MARKUP,
    MOST_COLUMNS,
    TAG,
    cells_of,
    has_markup_lines,
    sample_sentences,
    word_column,
)
from rsv_stream.corpus.items import fields_line, unescape
from rsv_stream.corpus.readers.base import RecordReader
from rsv_stream.corpus.readers.fields import column_number
from rsv_stream.io.faults import BadInput, too_long
from rsv_stream.io.file import CorpusFile

_OPENS_DOCUMENT = (DOCUMENT_MARK, b"#begin document", b"# newdoc")
_DOCUMENT_TAGS = (b"doc", b"text", b"document", b"article")
# These end a sentence. Other tags, such as <g/> and <ne>, lie inside one.
_BLOCK_TAGS = (*_DOCUMENT_TAGS, *b"s sent sentence seg p para paragraph head u utterance div".split())
_ATTRIBUTE = re.compile(r"""(?<!\S)([\w.:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_COLUMN_NAMES = re.compile(rb"<!-- #vrt positional-attributes:(.*)-->")
_MAX_MARKUP = 1_000_000  # bytes in a line of tags
_MARKS = b"-#<"
_TAB, _AMPERSAND = b"\t&"


class ConllReader(RecordReader):
    layout = records.Layout(
        "a sentence", records.line_before(rb"[ \t]{0,64}(?:[\r\n]|</(?i:%b)>)" % b"|".join(_BLOCK_TAGS))
    )
    options = ("text_field", "encoding")

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Text]:
        self._column = _column(file)
        self._is_vertical = has_markup_lines(file.head)
        # Where documents nest, the outer ones count. A root without attributes is no document.
        tags = [(name.lower(), rest) for closes, name, rest in TAG.findall(file.head) if not closes]
        tags = sorted((tag for tag in tags if tag[0] in _DOCUMENT_TAGS), key=lambda tag: b"=" not in tag[1])
        self._document_tags = (tags[0][0],) if tags else _DOCUMENT_TAGS
        attributes = (_attributes(rest) for name, rest in tags if name in self._document_tags)
        self.own_fields = tuple(dict.fromkeys(chain.from_iterable(attributes)))
        # In a vertical file, spaces part the columns only if every row has them.
        self._splits_at_spaces = not self._is_vertical or (
            b"\t" not in file.head and all(len(row) > 1 for row in chain(*sample_sentences(file.head)))
        )
        start, stop = records.align(file, self.layout, start, stop)
        blocks = records.blocks(file, self.layout, start, stop)
        return (self._sentences(file, start, block) for block in blocks)

    def _sentences(self, file: CorpusFile, start: int, block: records.Block) -> Text:
        text, column = bytearray(), self._column
        documents: list[tuple[int, bytes]] = []  # where each starts, and its fields
        lines = enumerate(map(bytes.strip, io.BytesIO(block.data)), block.line)
        for number, line in lines:
            if not line:
                text += b"\n"
                continue
            if line[0] in _MARKS:
                if line.startswith(b"<!--") and (b"\t" not in line or line.endswith(b"-->")):
                    if b"-->" not in line and not any(b"-->" in later for _, later in lines):
                        file.bad_record(file.place(start, number), "this comment is never closed")
                    continue
                if len(line) > _MAX_MARKUP:
                    file.bad_record(file.place(start, number), too_long("a line of tags", _MAX_MARKUP))
                    continue
                if self._read_structure(line, text, documents):
                    continue
            cells = cells_of(line) if self._splits_at_spaces or _TAB in line else [line]
            if len(cells) <= column:
                file.bad_record(
                    file.place(start, number), f"the line has no column {column + 1} with a token"
                )
                continue
            token = cells[column]
            if _AMPERSAND in token and self._is_vertical:
                token = "_".join(unescape(token.decode()).split()).encode()
            text += token.replace(b" ", b"_")
            text += b" "
        starts, fields = [at for at, _ in documents], [line for _, line in documents]
        has_fields = fields.count(NO_FIELDS) < len(fields)
        return Text(bytes(text + b"\n"), True, documents=Documents(starts, fields if has_fields else ()))

    def _read_structure(self, line: bytes, text: bytearray, documents: list[tuple[int, bytes]]) -> bool:
        """End the sentence or begin a document, as the line says. Returns False for a token's line."""
        if MARKUP.fullmatch(line):
            for closes, name, attributes in TAG.findall(line):
                if name.lower() in _BLOCK_TAGS:
                    text += b"\n"
                if not closes and name.lower() in self._document_tags:
                    documents.append((len(text), fields_line(_attributes(attributes))))
            return True
        if not (line.startswith(DOCUMENT_MARK) or (not self._is_vertical and COMMENT.fullmatch(line))):
            return False
        if line.startswith((*_OPENS_DOCUMENT, b"#end document")):
            text += b"\n"
        if line.startswith(_OPENS_DOCUMENT):
            documents.append((len(text), NO_FIELDS))
        return True


def _attributes(tag: bytes) -> dict[str, str]:
    found = _ATTRIBUTE.findall(tag.decode(errors="replace"))
    return {name: unescape("".join(values)) for name, *values in found}


def _column(file: CorpusFile) -> int:
    """The column of the tokens, from 0. Korp's files name their columns in a comment."""
    declared = _COLUMN_NAMES.search(file.head)
    names = declared[1].decode(errors="replace").replace("/", "").split() if declared else []
    if not file.settings.names_text_field:
        return names.index("word") if "word" in names else word_column(file.head)
    if file.settings.text_field in names:
        return names.index(file.settings.text_field)
    if (column := column_number(file.settings.text_field, MOST_COLUMNS)) is None:
        known = f"the columns {', '.join(names)}" if names else "no names"
        raise BadInput(f"{file.name} has a token a line and {known}: give --text-field a column's number")
    return column
