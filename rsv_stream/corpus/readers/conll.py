"""A token a line: CoNLL-2003 and IOB files, and the vertical files of Sketch Engine, CWB and Korp.

A blank line ends a sentence. A vertical file has tags on lines of their own, and XML's entities. Whether a
file has a token a line, and in which column, is judged from its first lines.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from rsv_stream.corpus import records
from rsv_stream.corpus.batches import NO_FIELDS, Documents, Text
from rsv_stream.corpus.cleaning import unescape
from rsv_stream.corpus.items import fields_line
from rsv_stream.corpus.readers.base import RecordReader
from rsv_stream.corpus.readers.fields import column_number
from rsv_stream.io.faults import BadInput, too_long
from rsv_stream.io.file import CorpusFile

_DOCUMENT_MARK = b"-DOCSTART-"
# A CoNLL comment. The token # and hashtags are none.
_COMMENT = re.compile(rb"#(?: [^\t]*=[^\t]*| [^\t]* [^\t]* [^\t]* [^\t]* [^\t]*|(?:begin|end) document.*)")
_TAG = re.compile(rb"""<(?!unk>|num>)(/?)([A-Za-z_][\w.:-]*+)((?:\s(?:"[^"]*+"|[^<>])*+)?/?)>""")
# A line of a vertical file that holds no token: tags, or a comment or declaration.
_MARKUP = re.compile(rb"(?:%b\s*+)++|<(?:!--|\?\w|!DOCTYPE).*" % _TAG.pattern)
_XML_COMMENT = re.compile(rb"^<!--[^\t]{0,2000}?-->", re.MULTILINE)
_ANNOTATED = re.compile(rb"\S++(?: \S++){0,3}+ *+\t\S*+ *+(?:\t|$)")
_VERTICAL_TAG = re.compile(rb"\n<(?:(?:s|sentence|p|paragraph)(?: [^<\n]*)?|g ?/)>[ \t]*\n")
_PAGE_OR_TREC = re.compile(rb"^<(?:(?i:!doctype html|html)|DOCNO>|TEXT>)", re.MULTILINE)
_LONGEST_WORD = 40  # bytes
_SENTENCE_END = re.compile(r"[.!?。।؟…\"”»)]+")
_LABEL = re.compile(rb"O|[BIESLU]-\S+|[A-Z][A-Z$_-]*\d?")
_SAMPLE_LINES = 400
_MOST_COLUMNS = 100

_OPENS_DOCUMENT = (_DOCUMENT_MARK, b"#begin document", b"# newdoc")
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
        self._is_vertical = _has_markup_lines(file.head)
        # Where documents nest, the outer ones count. A root without attributes is no document.
        tags = [(name.lower(), rest) for closes, name, rest in _TAG.findall(file.head) if not closes]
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
            cells = _cells_of(line) if self._splits_at_spaces or _TAB in line else [line]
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
        if _MARKUP.fullmatch(line):
            for closes, name, attributes in _TAG.findall(line):
                if name.lower() in _BLOCK_TAGS:
                    text += b"\n"
                if not closes and name.lower() in self._document_tags:
                    documents.append((len(text), fields_line(_attributes(attributes))))
            return True
        if not (line.startswith(_DOCUMENT_MARK) or (not self._is_vertical and _COMMENT.fullmatch(line))):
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
        return names.index("word") if "word" in names else _word_column(file.head)
    if file.settings.text_field in names:
        return names.index(file.settings.text_field)
    if (column := column_number(file.settings.text_field, _MOST_COLUMNS)) is None:
        known = f"the columns {', '.join(names)}" if names else "no names"
        raise BadInput(f"{file.name} has a token a line and {known}: give --text-field a column's number")
    return column


def _cells_of(line: bytes) -> list[bytes]:
    """The line must have no blanks at its ends."""
    if b"\t" in line:
        return [cell.strip() for cell in line.split(b"\t", _MOST_COLUMNS)]
    return line.split(None, _MOST_COLUMNS)


def _first_lines(head: bytes) -> list[bytes]:
    """Without XML comments. The last line may be cut, and is left out."""
    text = _XML_COMMENT.sub(b"", head) if b"<!--" in head else head
    return [line.strip() for line in text.split(b"\n", _SAMPLE_LINES)[:-1]]


def _has_markup_lines(head: bytes) -> bool:
    """Whether the first line is markup, or a later one opens a sentence or a paragraph."""
    return bool(_MARKUP.fullmatch(head.lstrip().partition(b"\n")[0]) or _VERTICAL_TAG.search(head))


def is_vertical(head: bytes, suffix: str) -> bool:
    """Whether tags stand on lines of their own, and nearly every other line is one token."""
    if not _has_markup_lines(head):
        return False
    if suffix in (".vrt", ".vert", ".vertical"):
        return True
    if suffix in (".html", ".htm", ".xhtml") or _PAGE_OR_TREC.search(head, 0, 4096):
        return False
    lines = _first_lines(head + b"\n")
    rows = [line for line in lines if line and not _MARKUP.fullmatch(line)]
    plain = [row for row in rows if b"</" not in row]
    annotated = sum(bool(_ANNOTATED.match(row)) for row in plain)
    bare = sum(len(row) <= _LONGEST_WORD and len(row.split()) == 1 for row in plain)
    # One word a line could also be titles, or wrapped Chinese.
    is_plainly_vertical = (
        annotated > bare or _VERTICAL_TAG.search(b"\n" + head) or (bare >= 20 and b"\n\n" not in head)
    )
    return bool(is_plainly_vertical) and annotated + bare > 0.75 * len(rows)


def sample_sentences(head: bytes) -> list[list[list[bytes]]]:
    """The rows of the first sentences."""
    sentences: list[list[list[bytes]]] = [[]]
    for line in _first_lines(head):
        if line and not (
            line.startswith(_DOCUMENT_MARK) or _COMMENT.fullmatch(line) or _MARKUP.fullmatch(line)
        ):
            sentences[-1].append(_cells_of(line))
        elif sentences[-1]:
            sentences.append([])
    return [sentence for sentence in sentences if sentence]


def has_token_rows(head: bytes, suffix: str) -> bool:
    """Whether the lines are words with tags in equally many columns, or words that add up to sentences."""
    opening = head[:2000].lstrip()
    if opening.startswith((_DOCUMENT_MARK, b"#begin document")):
        return True
    lines = [line for line in opening.split(b"\n", 12)[:12] if line and not line.startswith((b"#", b"<"))]
    if not lines or any(b"\t" not in line and line.count(b" ") > 15 for line in lines):
        return False
    sentences = sample_sentences(head + b"\n")
    rows = [row for sentence in sentences for row in sentence]
    if len(rows) < 3 or len(rows) < 2 * len(sentences):
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if count < 0.95 * len(rows) or sum(b" " in cell for row in rows for cell in row) > 0.3 * len(rows):
        return False
    if suffix in (".conll", ".iob", ".iob2", ".bio", ".vrt", ".vert"):
        return True
    ends = sum(bool(_SENTENCE_END.fullmatch(each[-1][0].decode(errors="replace"))) for each in sentences)
    if width == 1:
        return (
            len(sentences) > 1
            and sum(len(row[0]) for row in rows) < 20 * len(rows)
            and ends > 0.6 * len(sentences)
        )
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    tagged = [column for column in columns[1:] if all(_is_tag(cell) for cell in set(column))]
    has_spans = any(b"O" in column for column in tagged)
    return bool(tagged) and (
        has_spans or ends > 0.6 * len(sentences) or _is_numbered(sentences) or len(sentences) > 4
    )


def _is_tag(cell: bytes) -> bool:
    return bool(_LABEL.fullmatch(cell)) or (cell.isascii() and not re.search(rb"[a-z0-9]", cell))


def _is_numbered(sentences: list[list[list[bytes]]]) -> bool:
    return len(sentences) > 1 and all(sentence[0][0] in (b"0", b"1") for sentence in sentences)


def _word_column(head: bytes) -> int:
    """The first column that neither numbers the tokens nor names their document."""
    sentences = sample_sentences(head + b"\n")
    width = min((len(row) for sentence in sentences for row in sentence[:2]), default=1)
    for index in range(width - 1):
        columns = [[row[index] for row in sentence if len(row) > index] for sentence in sentences]
        cells = [cell for column in columns for cell in column]
        is_number = sum(bool(re.fullmatch(rb"\d+([-.]\d+)?", cell)) for cell in cells) > 0.9 * len(cells)
        is_name = len(cells) > len(columns) and all(len(set(column)) == 1 for column in columns)
        if not (is_number or is_name):
            return index
    return width - 1
