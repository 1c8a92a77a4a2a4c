import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from tests.corpus.reading import batches_of, lines_of, skipping, written

URL = "https://en.wikipedia.org/wiki?curid=1"


def as_element(text):
    return f'<doc id="1" url="{URL}" title="a > b">\n{text}\n\n</doc>\n'


def as_json(text):
    return json.dumps({"id": "1", "revid": "2", "url": URL, "title": "a > b", "text": text}) + "\n"


def test_the_sample_keeps_its_text_and_no_tags(data):
    path = data / "formats/wikiextractor/enwiki-doc.wiki_32"
    lines = lines_of(path)
    plain = [b" ".join(line.split()).decode() for line in path.read_bytes().split(b"\n") if b"<" not in line]
    assert set(filter(None, plain)) - set(lines) == {'! scope="row"| Japan (RIAJ)'}
    assert not any(tag in line for line in lines for tag in ("<doc", "</doc", "<nowiki", "<ref"))


@pytest.mark.parametrize("form", [as_element, as_json])
def test_links_keep_their_text(tmp_path, form):
    text = '&lt;a href="AT%26T"&gt;AT&amp;T&lt;/a&gt; and <a href="x">more</a>'
    assert lines_of(written(tmp_path, form(text))) == ["AT&T and more"]


def test_a_truncated_document(tmp_path):
    path = written(tmp_path, as_element("one") + as_element("two")[:-9])
    with pytest.raises(RsvError, match=r"line 5: .*truncated"):
        lines_of(path)
    assert skipping(path) == (["one"], 1)


LINE = st.lists(st.sampled_from(["word", "é", "<", "&", "</doc>", '"']), min_size=1).map(" ".join)


@given(st.lists(LINE, min_size=1), st.sampled_from([as_element, as_json]), st.integers(20, 300))
def test_both_forms_give_the_text(scratch, texts, form, shard_size):
    path = written(scratch, "".join(form(html.escape(text, quote=False)) for text in texts))
    assert lines_of(path, shard_size=shard_size) == texts


ROWS = [
    '!colspan="3"|Totals',
    "14||2||-||16",
    "1990 || Oslo || 3",
    "| Oslo",
    "|-",
    '{| class="wikitable"',
    "|}",
]
ROWS += ['! scope="row"| Japan (RIAJ)', "! Year !! Club", 'style="text-align:left"| J. Roe Jr.']
PROSE = [
    "The norm ||x|| is small.",
    "!Kung people live there.",
    "In C, a || b is true (or false).",
    "Home | News",
]


@pytest.mark.parametrize("form", [as_element, as_json])
def test_table_rows_go_and_prose_stays(tmp_path, form):
    assert lines_of(written(tmp_path, form("\n".join([*ROWS, *PROSE, *ROWS])))) == PROSE


@pytest.mark.parametrize("form", [as_element, as_json])
def test_a_document_has_its_title(tmp_path, form):
    (batch,) = batches_of(written(tmp_path, form("text")))
    assert list(map(json.loads, batch.documents.fields)) == [{"title": "a > b"}]
