"""Cuts the XML of a MediaWiki dump into runs of whole pages, without parsing it.

Text in a dump has its < escaped, so <page> always starts a page. A shard owns the pages whose first byte it
holds, and reads on into the next shard to finish the last of them.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

from rsv_stream.corpus import bzip2_ranges
from rsv_stream.corpus.file import CorpusFile

MAX_PAGE = 8_000_000  # bytes of XML, with one revision; Wikimedia's wikis stop at 2 MiB of wikitext
PAGE, FOOTER = b"<page>", b"</mediawiki>"
_PAGE_END, _REVISION = b"</page>", b"<revision>"
_PAGE_START = re.compile(rb"(?=<page>)")
_ENDING = re.compile(rb"(?:\s|<!--(?>.*?-->))*+", re.DOTALL)


def can_enter_anywhere(file: CorpusFile) -> bool:
    return file.stored.seekable and file.encoding == "utf-8" and file.compression in (None, "bzip2")


def place_of(page: bytes | bytearray) -> str:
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
                place_of(self._held),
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
            self._file.bad_record(place_of(self._held), cause)
            first, last = 0, MAX_PAGE
        del self._held[first:last]


def _own_xml(file: CorpusFile, start: int, stop: int | None) -> tuple[Iterator[bytes | None], int | None]:
    """A shard's XML, and the offset at which the file goes on."""
    if not can_enter_anywhere(file):
        return file.text(), None
    if not file.compression:
        return file.content(start, stop), stop
    read = partial(bzip2_ranges.content, file, _PAGE_START, stop=stop, closing=FOOTER)
    return bzip2_ranges.past_damage(file, start, read), None


def page_runs(file: CorpusFile, start: int, stop: int | None) -> Iterator[bytes]:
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
