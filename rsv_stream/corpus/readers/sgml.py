"""Files that are a series of `<DOC>` elements: LDC Gigaword, TREC's newswire, and WikiExtractor's output.

They have no root element, so an XML parser would refuse them.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from rsv_stream.corpus import records
from rsv_stream.corpus.cleaning import join_unspaced, unescape
from rsv_stream.corpus.readers.base import Document, RecordReader
from rsv_stream.corpus.readers.jsonl import JsonLinesReader
from rsv_stream.io.file import CorpusFile

Made = TypeVar("Made")

_MAX_DOCUMENT = 16_000_000  # bytes; rewriting a document can take 25 times its size

_MARKUP_OR_BLANK = re.compile(r"(?:\s++|<!--(?>.*?-->)|<(?!!--)[^<>]*+>)*+", re.DOTALL)

_DOC = re.compile(r"<(?i:DOC(?:>|[ \t\n\v\f][^<>]*+>?)|/DOC\s*+>)")  # broken ones too: shards are cut there
# The elements of running text. Headlines, bylines and index terms are left out.
_BODY = re.compile(r"<(/?)((?i:TEXT|LP|LEADPARA|LEAD|SUMMARY|ABSTRACT|SUPPLEM))(?:\s[^<>]*+)?>")
_STORY = re.compile(r"""\stype\s*=\s*["']?story\b""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s(id|type)\s*=\s*["']?([^\s"'<>]+)""", re.IGNORECASE)
_DOCNO = re.compile(r"<DOCNO>\s*([^\s<]+)", re.IGNORECASE)
_DATED_ID = re.compile(r"([A-Za-z][A-Za-z_]*?)_?((?:19|20)\d\d)([01]\d)([0-3]\d)\.")
_BLOCK_TAG = re.compile(
    r"</?(?i:P|BR|H[1-6]|LI|TURN|SPEAKER|POST|TABLE\w*+|ROWRULE|CELLRULE)(?:\s[^<>]*+)?/?>"
)
_TAG = re.compile(r"""</?[A-Za-z][\w-]*+(?:\s++[\w-]++\s*+=\s*+(?:"[^"<>]*+"|[^\s<>]++))*+\s*+/?>""")
_BLANK_LINE = re.compile(r"\n[ \t]*+\n")
_INDENT = re.compile(r"\n(?=[ \t]{2}|\t)")

# WikiExtractor's titles may hold `>`, so its opening tag is a whole line.
_WIKI_DOC = re.compile(r'<(?:doc id="(?<![^\s]<doc id=")[^\n]*+|/doc>(?=[ \t]*+(?:\n|\Z)))')
# The anchors of its --links option, and the wiki tags that it lets slip.
_LEFT_OVER = re.compile(
    r"</?(?:a|br|ref|nowiki|onlyinclude|includeonly|noinclude|templatestyles)\b[^<>\n]*+>"
)
_TITLE = re.compile(r' title="(.*)">')
# The rows of tables slip through too. A sentence may hold || or start with !, but it ends with a stop.
_CELL_STYLE = re.compile(r"""\b(?:colspan|rowspan|style|scope|class|v?align|bgcolor|width) ?= ?["'#\w]""")
_CELLS = re.compile(r"\s*+(?:[!|]|\{\|)|.*?(?:\|\||\s!!\s)")
_CELL_MARK = re.compile(r"!(?<!\S!)")
_SENTENCE_END = re.compile(r"""[.?!:。][)"'”»]*+\s*+$""")


def _read_documents(
    file: CorpusFile,
    layout: records.Layout,
    span: tuple[int, int | None],
    tags: re.Pattern[str],
    text_of: Callable[[str, str], Made],
) -> Iterator[Made]:
    """Calls `text_of(opening tag, content)` for each document, and reports its ValueError as a bad record.

    `tags` matches the opening and the closing tag.
    """
    start, stop = records.align(file, layout, *span)
    for block in records.blocks(file, layout, start, stop):
        text, line, counted = block.data.decode(), block.line, 0
        for at, tag, content in _elements(text, tags):
            try:
                if content is None:
                    raise ValueError(tag)
                yield text_of(tag, content)
            except ValueError as error:
                line, counted = line + text.count("\n", counted, at), at
                file.bad_record(file.place(start, line), f"{error}; check the file and --format")


def _elements(text: str, tags: re.Pattern[str]) -> Iterator[tuple[int, str, str | None]]:
    """Each element's place, opening tag and content; or a fault's place, its cause and None."""
    opening, done = None, 0
    for tag in [*tags.finditer(text), None]:
        closes = tag is not None and tag[0].startswith("</")
        end = tag.start() if tag else len(text)
        if opening and closes:
            yield opening.start(), opening[0], text[done:end]
        elif opening:
            yield opening.start(), "the document is never closed, so the file is truncated or malformed", None
        elif (stray := _MARKUP_OR_BLANK.match(text, done, end).end()) < end or closes:  # type: ignore[union-attr]
            yield stray, "this is outside any document", None
        opening, done = None if closes else tag, tag.end() if tag else end


class SgmlReader(RecordReader):
    """Each document's lead and `<TEXT>`, with wrapped lines rejoined."""

    layout = records.Layout(
        "a document", records.line_before(rb"[ \t]{0,64}<(?i:DOC)[\s>]"), limit=_MAX_DOCUMENT
    )
    options = ("stories_only", "encoding")
    own_fields = ("id", "type", "source", "date")

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Document]:
        document_of = partial(_document, file)
        return filter(None, _read_documents(file, self.layout, (start, stop), _DOC, document_of))


def _document(file: CorpusFile, tag: str, content: str) -> Document | None:
    if not tag.endswith(">"):
        raise ValueError("this <DOC> tag is never closed")
    if file.settings.stories_only and not _STORY.search(tag):
        return None
    bodies = _bodies(_without_comments(content))
    if not bodies:
        file.notes.hint("some SGML documents have no <TEXT> and no lead paragraph, and were read as empty")
    text = "\n".join(_paragraphs(body, file.settings.token_rules) for body in bodies)
    return Document(unescape(text), _fields(tag, content))


def _fields(tag: str, content: str) -> dict[str, str]:
    """Gigaword's id, such as AFP_ENG_19940512.0003, holds the source and the date."""
    fields = {name.lower(): value for name, value in _ATTRIBUTE.findall(tag)}
    if "id" not in fields and (number := _DOCNO.search(content, 0, 400)):
        fields["id"] = number[1]
    if dated := _DATED_ID.match(fields.get("id", "")):
        fields |= {"source": dated[1], "date": "-".join(dated.groups()[1:])}
    return fields


def _bodies(content: str) -> list[str]:
    """The content of each outermost element of running text."""
    bodies, inside, start = [], "", 0
    for tag in _BODY.finditer(content):
        closes, name = tag[1], tag[2].upper()
        if inside and name != inside:
            continue
        if bool(closes) != bool(inside):
            raise ValueError(f"<{name}> and </{name}> do not pair up in this document")
        if closes:
            bodies.append(content[start : tag.start()])
        inside, start = "" if closes else name, tag.end()
    if inside:
        raise ValueError(f"<{inside}> and </{inside}> do not pair up in this document")
    return bodies


def _without_comments(content: str) -> str:
    kept, done = [], 0
    while (begin := content.find("<!--", done)) >= 0:
        if (end := content.find("-->", begin + 4)) < 0:
            raise ValueError("a comment in this document is never closed")
        kept.append(content[done:begin])
        done = end + 3
        if content[begin - 1 : begin] == content[done : done + 1] == "\n":  # it leaves no blank line
            done += 1
    return "".join([*kept, content[done:]])


def _paragraphs(body: str, token_rules: int) -> str:
    """One paragraph a line. NUL cannot occur in the text, so it marks their ends until the last step."""
    body, marked = _BLOCK_TAG.subn("\0", body)
    body = _BLANK_LINE.sub("\0", body)
    if not marked:  # AP indents a paragraph's first line, but others indent every line
        indented, count = _INDENT.subn("\0", body)
        body = indented if count <= 0.75 * (body.count("\n") - 1) else body
    if "<" in body:
        body = _TAG.sub(" ", body)
    return join_unspaced(body, token_rules).replace("\n", " ").replace("\0", "\n")


class _JsonLines(JsonLinesReader):
    layout = JsonLinesReader.layout._replace(limit=_MAX_DOCUMENT)
    own_fields = ("title",)


class WikiExtractorReader(RecordReader):
    """WikiExtractor writes `<doc>` elements or JSON lines."""

    layout = records.Layout("a document", records.line_before(rb'<doc id="'), limit=_MAX_DOCUMENT)
    options: tuple[str, ...] = ("encoding",)
    own_fields = ("title",)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[str | Document]:
        if file.head.lstrip().startswith(b"{"):
            self.options = _JsonLines.options
            texts = _JsonLines().read(file, start, stop)
        else:
            texts = _read_documents(file, self.layout, (start, stop), _WIKI_DOC, _titled)
        return map(_cleaned, texts)


def _cleaned(text: str | Document) -> Document:
    document = text if isinstance(text, Document) else Document(text)
    return Document(_without_rows(_LEFT_OVER.sub("", unescape(document.text))), document.fields)


def _titled(tag: str, content: str) -> Document:
    title = _TITLE.search(tag)
    return Document(content, {"title": unescape(title[1])} if title else None)


def _without_rows(text: str) -> str:
    if "|" not in text and ("!" not in text or not _CELL_MARK.search(text)):
        return text
    return "\n".join(
        line for line in text.split("\n") if not (("|" in line or "!" in line) and _is_row(line))
    )


def _is_row(line: str) -> bool:
    if "|" in line and _CELL_STYLE.search(line):
        return True
    return bool(_CELLS.match(line)) and not _SENTENCE_END.search(line[-20:])
