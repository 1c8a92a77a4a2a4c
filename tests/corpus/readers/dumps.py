"""Made-up MediaWiki dumps, and reading them shard by shard."""

import bz2
from xml.sax.saxutils import escape

from rsv_stream.corpus.reading import plan_shards, read_shard
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.sources import find_sources
from rsv_stream.settings import Settings

HEADER = b"""<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="de">
  <siteinfo><namespaces>
    <namespace key="0" /><namespace key="1">Diskussion</namespace><namespace key="14">Kategorie</namespace>
  </namespaces></siteinfo>
"""
FOOTER = b"</mediawiki>\n"


def page(*texts, title="Title", fields="<ns>0</ns>", model="<model>wikitext</model>"):
    revisions = "".join(f"<revision>{model}<text>{escape(text)}</text></revision>\n" for text in texts)
    return f"  <page>\n<title>{title}</title>{fields}\n{revisions}</page>\n".encode()


def numbered_pages(count):
    pages = [page(f"Seite [[{n}]] über [[Kategorie:K]]", title=f"P{n}") for n in range(count)]
    return pages, [f"Seite {n} über" for n in range(count)]


def dump(*pages):
    return b"".join([HEADER, *pages, FOOTER])


def streams(pages, each):
    """As Wikimedia writes them: the header, groups of pages, the footer."""
    groups = [b"".join(pages[at : at + each]) for at in range(0, len(pages), each)]
    return [bz2.compress(part) for part in (HEADER, *groups, FOOTER)]


def read_dump(path, **given):
    """The lines of each shard, and the notes."""
    settings, notes = Settings(**given), ReadReport()
    (source,), _ = find_sources([path], settings)
    shards = [read_shard(shard, settings, notes) for shard in plan_shards(source, settings)]
    return [b"".join(batch.data for batch in shard).decode().split("\n")[:-1] for shard in shards], notes


def read_lines(folder, content, **given):
    path = folder / "dump"
    path.write_bytes(content)
    shards, notes = read_dump(path, **given)
    return [line for shard in shards for line in shard], notes
