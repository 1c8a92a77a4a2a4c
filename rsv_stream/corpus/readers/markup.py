"""HTML pages and TEI documents: their running text, which libxml2 parses as a stream of events."""

import codecs
import io
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import webencodings
from lxml import etree

from rsv_stream.corpus.batches import Documents, Text
from rsv_stream.corpus.cleaning import BLOCKS, join_unspaced
from rsv_stream.corpus.items import fields_line
from rsv_stream.corpus.readers.base import Reader
from rsv_stream.corpus.records import not_text
from rsv_stream.io import file as decoding
from rsv_stream.io.faults import BadInput, too_long
from rsv_stream.io.file import CorpusFile
from rsv_stream.settings.fields import codec

_MAX_PARAGRAPH = 32_000_000
_MAX_MARKUP = 16_000_000  # in one comment or tag, which libxml2 holds whole
_MAX_PAGE = 200_000_000  # its HTML parser keeps all the bytes that it was fed
_MAX_DEPTH = 10_000
_PIECE = re.compile(r".{1,100000}\S*+", re.DOTALL)  # a long paragraph is not split into words all at once

_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s"';]+)""", re.IGNORECASE)
_WIDER_CODECS = {"gbk": "gb18030", "euc_jp": "euc_jis_2004", "iso2022_jp": "iso2022_jp_ext"}  # as in browsers
_JOIN = "\0"  # marks a break inside a word; parsed text never holds NUL
_AROUND_JOIN = re.compile("[-¬\u00ad]? ?\0 ?")


class _RunningText:
    """A parser's target, which gathers a paragraph a line."""

    def __init__(self, token_rules: int) -> None:
        self.fields: dict[str, str] = {}
        self.events = 0  # tags and pieces of text so far
        self._token_rules = token_rules
        self._documents: list[tuple[dict[str, str] | None, list[str]]] = [(None, [])]
        self._paragraph = io.StringIO()
        self._open: list[str] = []
        self._hidden_from = 0  # the depth of the element whose content is left out, if there is one
        self._field: str | None = None  # the field whose element is open

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.events += 1
        self._open.append(name := tag.rpartition("}")[2])
        if len(self._open) > _MAX_DEPTH:
            raise ValueError(f"its elements nest deeper than the limit of {_MAX_DEPTH:,}; check the file")
        self._field = self._field or self.field_of(name, attributes)
        if not self._hidden_from:
            self.opened(name, attributes)
            if self.hides(name, attributes):
                self._hidden_from = len(self._open)

    def end(self, tag: str) -> None:
        self.events += 1
        if self._hidden_from == len(self._open):
            self._hidden_from = 0
        name = self._open.pop()
        if name == self._field:
            self._field = None
        if not self._hidden_from:
            self.closed(name)

    def data(self, text: str) -> None:
        self.events += 1
        if self._field:
            self.fields[self._field] = (self.fields.get(self._field, "") + text)[:1000]
        if not self._hidden_from:
            self._paragraph.write(text)

    def feed(self, parser: Any, chunk: bytes) -> None:
        parser.feed(chunk)

    @property
    def hidden(self) -> str | None:
        """The open element whose content is being left out."""
        return self._open[self._hidden_from - 1] if self._hidden_from else None

    def close(self) -> None:
        self.end_paragraph()

    def end_paragraph(self) -> None:
        if self._paragraph.tell():
            text = join_unspaced(self._paragraph.getvalue(), self._token_rules)
            self._paragraph = io.StringIO()
            if len(text) < 100_000:
                line = " ".join(text.split())
            else:
                line = " ".join(filter(None, (" ".join(piece.split()) for piece in _PIECE.findall(text))))
            if line:
                self._documents[-1][1].append(_AROUND_JOIN.sub("", line) if _JOIN in line else line)

    def begin_document(self) -> None:
        self.end_paragraph()
        self._documents.append(({name: " ".join(value.split()) for name, value in self.fields.items()}, []))

    def take(self) -> Iterator[Text]:
        """The paragraphs that have ended since the last call."""
        if self._paragraph.tell() > _MAX_PARAGRAPH:
            raise ValueError(too_long("a paragraph", _MAX_PARAGRAPH))
        documents, self._documents = self._documents, [(None, [])]
        for fields, lines in documents:
            data = "\n".join([*lines, ""]).encode() or b"\n"
            if fields is not None:
                yield Text(data, documents=Documents([0], [fields_line(fields)]))
            elif lines:
                yield Text(data)

    @abstractmethod
    def field_of(self, name: str, attributes: Mapping[str, str]) -> str | None: ...

    @abstractmethod
    def hides(self, name: str, attributes: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def opened(self, name: str, attributes: Mapping[str, str]) -> None: ...

    @abstractmethod
    def closed(self, name: str) -> None: ...


class _Page(_RunningText):
    """An HTML page. Its head is not hidden, since without <body> libxml2 puts HTML5's elements there."""

    _HIDDEN = frozenset(
        """title script style noscript noframes noembed template svg math iframe nav footer select button
        rt rp""".split()  # noqa: SIM905
    )
    _BEFORE_BODY = _HIDDEN | {"html", "head", "meta", "link", "base"}
    _END_TAG = re.compile(  # of elements that may be hidden and may hold others
        rb"</(body|nav|footer|noscript|template|svg|select|button|ul|ol|aside|header|section|form)(?=[\s>])",
        re.IGNORECASE,
    )
    unclosed: str | None = None  # an element that hid all the rest of the body
    _in_head = False
    _has_begun = False  # whether the page's text began before its <body>

    def field_of(self, name: str, attributes: Mapping[str, str]) -> str | None:
        if name == "head":
            self.fields = {}
        return name if name == "title" and name not in self.fields else None

    def hides(self, name: str, attributes: Mapping[str, str]) -> bool:
        return name in self._HIDDEN or (
            bool(attributes) and ("hidden" in attributes or attributes.get("role") == "navigation")
        )

    def opened(self, name: str, attributes: Mapping[str, str]) -> None:
        if name == "head":
            self._in_head, self._has_begun = True, False
        elif name == "body":
            if not self._has_begun:
                self.begin_document()
            self._in_head = self._has_begun = False
        elif self._in_head and name not in self._BEFORE_BODY:
            self.begin_document()
            self._in_head, self._has_begun = False, True
        if name in BLOCKS:
            self.end_paragraph()
        elif name == "img":
            self._paragraph.write(" ")

    def closed(self, name: str) -> None:
        if name in BLOCKS:
            self.end_paragraph()

    def feed(self, parser: Any, chunk: bytes) -> None:
        """Unlike a browser, libxml2 ignores a tag such as </nav> while a <div> or a table is open inside."""
        done = 0
        for tag in self._END_TAG.finditer(chunk):
            parser.feed(chunk[done : tag.end()])  # without its >, so the parser stops just before the tag
            done, name = tag.end(), tag[1].lower().decode()
            if self._open[-1:] in (["script"], ["style"]):  # in which it is no tag
                continue
            if name == "body":
                self.unclosed = self.unclosed or self.hidden
            elif name == self.hidden:
                inside = set(self._open[self._hidden_from :])
                if name not in inside and inside & {"div", "table"}:
                    self._hidden_from = 0
        parser.feed(chunk[done:])


class _Edition(_RunningText):
    """A TEI document. Of alternatives, it keeps the editor's reading."""

    _HIDDEN = frozenset(
        """teiHeader facsimile sourceDoc standOff note fw del rdg figDesc desc speaker
        formula linkGrp""".split()  # noqa: SIM905
    )
    _REPLACED = frozenset({"sic", "orig", "abbr"})
    _BLOCKS = frozenset(
        """p ab s u l lg sp head div div1 div2 div3 div4 item label cell row stage trailer byline
        dateline salute signed opener closer titlePart docAuthor docImprint epigraph argument figure
        text body""".split()  # noqa: SIM905
    )
    _BREAKS = frozenset({"lb", "pb", "cb"})

    def field_of(self, name: str, attributes: Mapping[str, str]) -> str | None:
        if name == "teiHeader":
            self.fields = {}
        is_first = name in ("title", "author") and name not in self.fields
        return name if is_first and "titleStmt" in self._open[-2:] else None

    def hides(self, name: str, attributes: Mapping[str, str]) -> bool:
        return name in self._HIDDEN or (name in self._REPLACED and self._open[-2:-1] == ["choice"])

    def opened(self, name: str, attributes: Mapping[str, str]) -> None:
        if name == "text" and "group" not in self._open:
            self.begin_document()
        elif name in self._BLOCKS:
            self.end_paragraph()
        elif name in self._BREAKS:
            self._paragraph.write(_JOIN if attributes.get("break") == "no" else "\n")
        elif name in ("w", "gap") and self._open[-2:-1] != ["w"]:
            self._paragraph.write(" ")

    def closed(self, name: str) -> None:
        if name in self._BLOCKS:
            self.end_paragraph()


class _MarkupReader(Reader):
    options = ("encoding",)

    def _parsed(
        self, file: CorpusFile, parser: Any, target: _RunningText, label: str | None
    ) -> Iterator[Text]:
        """`label` is the encoding that the file declares."""
        events = size = size_at_event = 0
        try:
            for chunk in _valid_text(file, label):
                target.feed(parser, chunk)
                size += len(chunk)
                if target.events > events:
                    events, size_at_event = target.events, size
                if size - size_at_event > _MAX_MARKUP:
                    raise ValueError(too_long("a comment or a tag", _MAX_MARKUP))
                if size > _MAX_PAGE and isinstance(target, _Page):
                    raise ValueError(too_long("the page", _MAX_PAGE))
                yield from target.take()
            if isinstance(target, _Page) and (name := target.unclosed or target.hidden):
                file.notes.hint(f"some HTML pages never close a <{name}>, so the rest was left out")
            parser.close()
            yield from target.take()
        except etree.XMLSyntaxError as error:
            yield from target.take()
            raise BadInput(f"{file.name} is malformed or truncated XML: {error.msg}") from None
        except ValueError as error:
            raise BadInput(f"{file.name}: {error}") from None


class HtmlReader(_MarkupReader):
    own_fields = ("title",)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Text]:
        page = _Page(file.settings.token_rules)
        parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
        return self._parsed(file, parser, page, _meta_charset(file.opening) or _xml_encoding(file.opening))


class TeiReader(_MarkupReader):
    own_fields = ("title", "author")

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Text]:
        edition = _Edition(file.settings.token_rules)
        parser = etree.XMLParser(
            target=edition, encoding="utf-8", resolve_entities="internal", no_network=True
        )
        return self._parsed(file, parser, edition, _xml_encoding(file.opening))


def _xml_encoding(opening: bytes) -> str | None:
    return declared[1].decode() if (declared := _XML_ENCODING.match(opening)) else None


def _meta_charset(opening: bytes) -> str | None:
    """What the first <meta> that names an encoding says. The parser passes over comments and scripts."""
    parser = etree.HTMLPullParser(events=("start",), tag="meta", encoding="iso-8859-1")
    for start in range(0, len(opening) if b"charset" in opening.lower() else 0, 1024):
        parser.feed(opening[start : start + 1024])
        for _, meta in parser.read_events():
            is_header = meta.get("http-equiv", "").lower() == "content-type"
            named = _CHARSET.search(meta.get("content", "")) if is_header else None
            if label := meta.get("charset") or (named and named[1]):
                return str(label)
    return None


def _valid_text(file: CorpusFile, label: str | None) -> Iterator[bytes]:
    """In the encoding that the label means to a browser, unless a byte-order mark or the user names one."""
    if label and not file.settings.encoding and not file.opening.startswith(codecs.BOM_UTF8):
        web = webencodings.lookup(label)
        with suppress(ValueError):  # an unknown label leaves UTF-8, which is checked
            name = codec(web.codec_info.name if web and web.name != "replacement" else label)
            if not name.startswith("utf"):  # the label was just read as ASCII, so the file is not UTF-16
                file.encoding = _WIDER_CODECS.get(name, name)
    check, line = codecs.getincrementaldecoder("utf-8")(), 1
    for number, chunk in enumerate(decoding.to_utf8(file.content(), file.encoding, file.name)):
        try:
            check.decode(chunk)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise BadInput(f"{file.name}, line {line}: {not_text(file, error.object[error.start])}") from None
        line += chunk.count(b"\n")
        yield chunk if number else chunk.removeprefix(codecs.BOM_UTF8).lstrip()
