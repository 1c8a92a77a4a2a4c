"""The share of a dump's sentences from which a template's text is missing, without the table and with it.

python benchmarks/templates.py [DUMP.xml.bz2]

mwparserfromhell finds the templates. One leaves a gap if it shows nothing in our text, shares its line with
words, and is no citation, footnote, maintenance tag or picture. Pronunciations and formulas count as gaps.
"""

import argparse
import bz2
import re
from collections import Counter
from pathlib import Path

import mwparserfromhell
from lxml import etree
from measure import DATA

from rsv_stream.corpus.batches import Text
from rsv_stream.corpus.tokens.tokeniser import render, tokenise
from rsv_stream.corpus.wikitext.strip import Stripper
from rsv_stream.corpus.wikitext.wikis import template_table
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings

GAP = "qqgapqq"
# On the English Wikipedia these add nothing to a sentence.
SILENT = re.compile(
    r"cit(e|ation).*|cn|fact|rp|r|sfn.*|efn.*|refn|ref.*|note.*|#tag:ref|harv.*|clarify|wh(o|en|ich|ere|y)"
    r"|.*whom|vague|dubious|dead link|full|page needed|.*source.*|.*verif.*|.*inline|update.*|flagicon|legend"
    r"|anchor|clear|nbsp|spaces|-|.* icon|inflation-fn"
    r"|subscription.*|defaultsort:.*"
)


def articles(dump: Path) -> list[str]:
    pages = etree.fromstring(bz2.decompress(dump.read_bytes())).iter("{*}page")
    return [
        page.findtext("{*}revision/{*}text")
        for page in pages
        if page.findtext("{*}ns") == "0" and page.find("{*}redirect") is None
    ]


def marked(page: str, stripper: Stripper) -> str:
    """The page with a word in place of each template that should show something, and does not."""
    parts = []
    for node in mwparserfromhell.parse(page, skip_style_tags=True).nodes:
        parts.append(text := str(node))
        for template in mwparserfromhell.wikicode.Wikicode([node]).filter_templates():
            name, call = re.sub(r"\s+", "_", template.name.strip().lower()), str(template)
            shows = stripper.strip([f"a{call}a".encode()]).text != b"a a\n"
            if not shows and not SILENT.fullmatch(name.replace("_", " ")):
                parts[-1] = text = text.replace(call, f" {GAP}{name.encode().hex()} ")
    return "".join(parts)


def gaps(pages: list[str], stripper: Stripper) -> tuple[int, int, Counter]:
    """The sentences, those with a gap, and the templates that leave the gaps."""
    text = stripper.strip([marked(page, stripper).encode() for page in pages]).text
    lines = b"".join(render(tokenise([Text(text)], Settings(), ReadReport()))).decode().splitlines()
    # An infobox or a hatnote on a line of its own is no sentence.
    sentences = [line for line in lines if re.search(r"[^\W\d_]", re.sub(rf"{GAP}\w*|<num>", "", line))]
    found = [re.findall(rf"{GAP}(\w*)", sentence) for sentence in sentences]
    names = Counter(bytes.fromhex(name).decode() for names in found for name in names)
    return len(sentences), sum(map(bool, found)), names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dump", nargs="?", type=Path, help="of the English Wikipedia (default: the sample)")
    pages = articles(parser.parse_args().dump or next((DATA / "formats" / "mediawiki").glob("enwiki-*")))
    print(f"{len(pages)} articles\n")
    print("| templates | sentences | with a gap | share | most often |\n| --- | --- | --- | --- | --- |")
    for label, table in (("all dropped", {}), ("the table", template_table("en", Settings()))):
        sentences, broken, names = gaps(pages, Stripper(templates=table))
        common = ", ".join(f"{name} {count}" for name, count in names.most_common(12))
        print(f"| {label} | {sentences:,} | {broken:,} | {broken / sentences:.1%} | {common} |")


if __name__ == "__main__":
    main()
