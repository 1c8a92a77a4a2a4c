import bz2
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from rsv_stream.corpus.wikitext.strip import Stripper
from tests.corpus.wikitext.oracle import expected_text, residue, strip

MARKUP = (
    "{{ }} { } [[ ]] [ ] | {| |} ! = == * : ; ' '' ''' < > / <!-- --> <ref> </ref> <ref/> <nowiki> </nowiki> "
    "<table> </table> <code> </code> <br> & # &amp; &#x &nGt; _ __ TOC ( ) -{ }- - File: de: .png http://"
)
PIECES = [*MARKUP.split(), *"a1é語😀 \n\t\r"]
soup = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)

FRAMES = [
    "[[Target|{}]]s",
    "[[File:A.png|thumb|{}]]",
    "[https://example.org/a {}]",
    "<ref name=a>{}</ref>",
    "<!-- {} -->",
    "{{{{name|key={}}}}}",
    "<span class='a'>{}</span>",
]


def _framed(frame, parts):
    inside = " ".join(parts)
    opener = frame[:2]
    # Links, references and comments cannot hold their own kind.
    nests = opener in ("{{", "<s") or "File" in frame or opener[0] not in inside
    return frame.format(inside) if nests else inside


well_formed = st.recursive(
    st.sampled_from(
        ["cat", "dog", "été", "語", "[[bird]]", "&eacute;t&#233;", "''fish''", "<math>x}}</math>"]
    ),
    lambda inner: st.builds(_framed, st.sampled_from(FRAMES), st.lists(inner, min_size=1, max_size=3)),
)


def words(text):
    return re.findall(r"\w+", text)


@given(st.lists(well_formed, max_size=8).map(" ".join))
def test_well_formed_markup_gives_the_oracles_words(page):
    assert words(strip(page)) == words(expected_text(page))


@given(st.lists(soup, max_size=10))
def test_a_page_never_affects_its_neighbours(pages):
    stripper = Stripper()
    pages = [page.encode() for page in pages]
    assert stripper.strip(pages)[0] == b"".join(stripper.strip([page])[0] for page in pages)


@given(st.lists(soup, max_size=10))
def test_any_input_gives_tidy_utf8(pages):
    text = Stripper().strip([page.encode() for page in pages])[0].decode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f]|^[ \n]|[ \n][ \n]", text)


@given(soup)
def test_nowiki_shows_what_it_holds(inside):
    inside = inside.replace("</nowiki>", "").replace("&", "")
    assert strip(f"<nowiki>{inside}</nowiki>").split() == inside.split()


@pytest.fixture(scope="module")
def articles(data):
    (dump,) = (data / "formats" / "mediawiki").glob("enwiki-*")
    pages = etree.fromstring(bz2.decompress(dump.read_bytes())).iter("{*}page")
    return [
        page.findtext("{*}revision/{*}text")
        for page in pages
        if page.findtext("{*}ns") == "0" and page.find("{*}redirect") is None
    ]


@pytest.mark.slow
def test_real_articles_leave_little_residue(articles):
    assert residue(" ".join(articles[:10])) > 0.1
    assert residue(" ".join(map(strip, articles))) < 0.001


@pytest.mark.slow
def test_real_articles_give_the_oracles_words(articles):
    shared = ours = theirs = 0
    for page in articles[::3]:
        found, expected = Counter(words(strip(page))), Counter(words(expected_text(page)))
        shared += (found & expected).total()
        ours += found.total()
        theirs += expected.total()
    assert shared / ours > 0.9995
    assert shared / theirs > 0.9995
