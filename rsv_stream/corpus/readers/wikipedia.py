"""MediaWiki's export XML, as in the dumps of Wikipedia: the articles, and Wikisource's scanned pages.

A dump is cut into runs of whole pages before it is parsed. Its text has every < escaped, so <page> always
starts a page. A shard owns the pages whose first byte it holds, and reads on to finish the last of them.
"""

import functools
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from itertools import chain
from typing import Any

import numpy as np
import orjson
from lxml import etree

from rsv_stream.corpus import records
from rsv_stream.corpus.batches import Documents, Text
from rsv_stream.corpus.readers.base import Reader, Span, bzip2_spans, even_spans
from rsv_stream.corpus.wikitext.strip import MAX_NESTING, Stripper
from rsv_stream.io.file import HEAD, CorpusFile
from rsv_stream.locales import known_language
from rsv_stream.settings import Settings
from rsv_stream.settings.input import named_patterns

MAX_PAGE = 8_000_000  # bytes of XML, with one revision; Wikimedia's wikis stop at 2 MiB of wikitext
PAGE, FOOTER = b"<page>", b"</mediawiki>"
_PAGE_END, _REVISION = b"</page>", b"<revision>"
_PAGE_START = re.compile(rb"(?=<page>)")
_ENDING = re.compile(rb"(?:\s|<!--(?>.*?-->))*+", re.DOTALL)


_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_MEDIA_FILE_CATEGORY = ("-2", "6", "14")
# Early schemas do not mark redirects. The keyword is in the wiki's language.
_REDIRECT = re.compile(rb"\s*#[^\s\[:]+\s*:?\s*\[\[")
# A scanned page keeps its running head and its page number in these.
_MARGINS = re.compile(rb"<noinclude>(?:[^<]++|<(?!/?noinclude>))*+</noinclude>")


class WikipediaReader(Reader):
    options = ("encoding", "templates")
    own_fields = ("title",)

    def __init__(self) -> None:
        # Parsing whole runs of pages holds no GIL, where `iterparse` would take it for every element.
        self._parser = etree.XMLParser(
            encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )

    def plan(self, file: CorpusFile) -> list[Span]:
        if not _can_enter_anywhere(file):
            return super().plan(file)
        return bzip2_spans(file) if file.compression else even_spans(file)

    def read(self, file: CorpusFile, start: int, stop: int | None) -> Iterator[Text]:
        namespaces, language = self._header(file, reporting=start == 0)
        is_wikisource = b"wikisource" in file.head.partition(PAGE)[0].lower()
        stripper = Stripper(
            (namespaces[key] for key in _MEDIA_FILE_CATEGORY if key in namespaces),
            template_table(language or file.settings.language, file.settings, is_wikisource),
        )
        prefixes = tuple(f"{name}:" for name in namespaces.values())
        for run in _page_runs(file, start, stop):
            articles = [(page, text) for page in self._pages(file, run) if (text := _article(page, prefixes))]
            titles = [page.findtext("title", "") for page, _ in articles]
            text, starts, refused = stripper.strip([text for _, text in articles])
            for number in refused:
                file.bad_record(
                    f'page "{titles[number]}"',
                    f"its markup nests deeper than the limit of {MAX_NESTING:,}; remove the page",
                )
            if text:
                kept = np.flatnonzero(np.diff(starts, append=len(text)))
                fields = [orjson.dumps({"title": titles[number]}) for number in kept]
                yield Text(text, documents=Documents(starts[kept], fields), language=language)

    def _header(self, file: CorpusFile, reporting: bool) -> tuple[dict[str, str], str | None]:
        """The namespaces by number, and the language. Only the first shard reports a bad header."""
        header, page, _ = file.head.lstrip().partition(PAGE)
        try:
            root = etree.fromstring(header + FOOTER if page else header, self._parser)
            if etree.QName(root).localname == "mediawiki" and root.find("{*}page") is None:
                names = {name.get("key"): name.text for name in root.iter("{*}namespace") if name.text}
                return names, known_language(root.get(_LANGUAGE, ""))
            cause = "it is not as MediaWiki writes it; check the file and --format"
        except etree.XMLSyntaxError as error:
            cause = _cause(error)
            if not page and not file.is_all_head:
                cause = f"no <page> comes in the first {HEAD:,} bytes; give a pages-articles dump"
        if reporting:
            file.bad_record("the dump's header", cause)
        return {}, None

    def _pages(self, file: CorpusFile, run: bytes) -> Iterator[Any]:
        try:
            yield from self._parse(run)
        except etree.XMLSyntaxError:  # one of the pages is bad, or a footer follows it
            for rest in run.split(PAGE)[1:]:
                page = PAGE + rest.partition(FOOTER)[0]
                try:
                    yield from self._parse(page)
                except etree.XMLSyntaxError as error:
                    file.bad_record(_place_of(page), _cause(error))

    def _parse(self, pages: bytes) -> Any:
        return etree.fromstring(b"".join((b"<pages>", pages, b"</pages>")), self._parser).iterchildren("page")


def _cause(error: Any) -> str:
    # Older versions of libxml2 have no code of its own for this.
    if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING or "not proper UTF-8" in error.msg:
        return f"its line {error.lineno} is not UTF-8; the file is damaged, or needs --encoding"
    detail = error.msg.rpartition(", line ")[0].strip() or error.msg
    return f"its line {error.lineno} is malformed or truncated XML ({detail}); fetch the file again"


def _article(page: Any, prefixes: tuple[str, ...]) -> bytes | None:
    """The wikitext of a page's last revision, if it is an article or a scanned page."""
    fields = {field.tag: field for field in page}
    if "redirect" in fields or "revision" not in fields:
        return None
    fields |= {field.tag: field for field in fields["revision"]}
    model = fields["model"].text if "model" in fields else "wikitext"
    if "text" not in fields or model not in ("wikitext", "proofread-page"):
        return None
    numbered, title = "ns" in fields, page.findtext("title", "")  # namespaces are numbered from schema 0.6
    is_article = (fields["ns"].text or "").strip() == "0" if numbered else not title.startswith(prefixes)
    # Each Wikisource has its own name and number for the namespace. Early dumps do not give the model.
    is_scan = model == "proofread-page" or (not is_article and title.startswith("Page:"))
    if not (is_article or is_scan):
        return None
    text: bytes = etree.tostring(fields["text"], method="text", encoding="utf-8", with_tail=False)
    if is_scan:
        return _MARGINS.sub(b"", text)
    return None if not numbered and _REDIRECT.match(text) else text


def template_table(language: str | None, settings: Settings, is_wikisource: bool = False) -> dict[str, str]:
    """The patterns for a wiki in this language, with the user's last."""
    known = _known() if settings.token_rules >= 2 else {}
    # A wiki in a language without a table has mostly copied its templates from the English one.
    tables = [known.get("all", {}), known.get(language or "en", known.get("en", {}))]
    if is_wikisource and settings.token_rules >= 3:
        tables.append(known["wikisource"])
    given = (entry.split("|", 1) for entry in settings.templates or ())
    entries = [*(entry for table in tables for entry in named_patterns(table)), *given]
    return {name[:1].lower() + name[1:]: pattern for name, pattern in entries}


@functools.cache
def _known() -> dict[str, Any]:
    return tomllib.loads(files("rsv_stream.corpus.wikitext").joinpath("templates.toml").read_text("utf-8"))


def _page_runs(file: CorpusFile, start: int, stop: int | None) -> Iterator[bytes]:
    """The pages of a shard, about a megabyte at a time. A footer may follow any of them."""
    own, following = _own_xml(file, start, stop)
    cutter = _Cutter(file)

    def rest() -> Iterator[bytes]:
        seen = 0
        for chunk in () if following is None else _until_next_page(file, following):
            yield chunk
            seen += len(chunk)
            if seen >= len(PAGE) and not cutter.in_page:  # all that was held is another shard's page
                return

    yield from filter(None, map(cutter.feed, chain(own, rest())))
    if last := cutter.finish():
        yield last


def _can_enter_anywhere(file: CorpusFile) -> bool:
    return file.stored.seekable and file.encoding == "utf-8" and file.compression in (None, "bzip2")


def _place_of(page: bytes | bytearray) -> str:
    """Names a page in a message by its title, which a user can search for."""
    title = re.search(rb"<title>([^<]{1,255})<", page[:1000])
    return f'page "{title[1].decode(errors="replace")}"' if title else "a page without a title"


def _until_next_page(file: CorpusFile, start: int) -> Iterator[bytes]:
    """The next shard's XML up to its first page, followed by a footer."""
    held = b""
    for chunk in file.content(start):
        held += chunk
        if (page := held.find(PAGE)) >= 0:
            yield held[:page] + FOOTER
            return
        yield held[: -len(PAGE)]
        held = held[-len(PAGE) :]
    yield held


class _Cutter:
    """Holds the page that is not yet whole."""

    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self._held = bytearray()

    @property
    def in_page(self) -> bool:
        return self._held.startswith(PAGE)

    def feed(self, chunk: bytes | None) -> bytes:
        """The pages that this chunk completes. None is a gap in the XML."""
        if chunk is None:
            return self._salvage()
        held = self._held
        searched = max(len(held) - len(PAGE), 1)
        held += chunk
        while self.in_page and len(held) > MAX_PAGE and held.find(PAGE, 1, MAX_PAGE + len(PAGE)) < 0:
            self._shorten()
            searched = 1
        if not self.in_page:
            page = held.find(PAGE)
            del held[: page if page >= 0 else -len(PAGE)]
            searched = 1
        return self._take(held.rfind(PAGE, searched))

    def finish(self) -> bytes:
        """The last page, which a footer must follow."""
        _, footer, after = self._held.rpartition(FOOTER)
        if self.in_page and not (footer and _ENDING.fullmatch(after)):
            self._file.bad_record(
                _place_of(self._held),
                "the dump does not end with </mediawiki>, so it is truncated; fetch the file again",
            )
            return self._salvage()
        return bytes(self._held) if self.in_page else b""

    def _take(self, count: int) -> bytes:
        pages = bytes(self._held[: max(count, 0)])
        del self._held[: len(pages)]
        return pages

    def _salvage(self) -> bytes:
        end = self._held.find(_PAGE_END) if self.in_page else -1
        page = self._take(end + len(_PAGE_END)) if end >= 0 else b""
        self._held.clear()
        return page

    def _shorten(self) -> None:
        """A page's history can run to gigabytes, so its earlier revisions go unparsed."""
        first, last = self._held.find(_REVISION, 0, MAX_PAGE), self._held.rfind(_REVISION, 0, MAX_PAGE)
        if first == last:
            cause = f"it is longer than the limit of {MAX_PAGE // 10**6} MB; check the file and --format"
            self._file.bad_record(_place_of(self._held), cause)
            first, last = 0, MAX_PAGE
        del self._held[first:last]


def _own_xml(file: CorpusFile, start: int, stop: int | None) -> tuple[Iterator[bytes | None], int | None]:
    """A shard's XML, and the offset of the next shard if its last page may end there."""
    if not _can_enter_anywhere(file):
        return file.text(), None
    if not file.compression:
        return file.content(start, stop), stop
    read = partial(records.bzip2_content, file, _PAGE_START, stop=stop, closing=FOOTER)
    return records.past_damage(file, start, read), None
