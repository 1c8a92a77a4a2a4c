import html
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from tests.corpus.reading import lines_of, skipping, written


def document(body, kind="story"):
    return f'<DOC id="x" type="{kind}" >\n<HEADLINE>\nNo\n</HEADLINE>\n<TEXT>\n{body}\n</TEXT>\n</DOC>\n'


def test_samples(data):
    assert lines_of(data / "formats/sgml") == [
        "Hopefully we get this right",
        "here is some text.",
        "TEST-001 text",
        "Some text",
        "John Smith, manager of ACME INC, was bit by a dog on March 10th, 2013.",
        "He died!",
        "John's daughter Mary expressed sorrow.",
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("AT&AMP;T &amp;lt; R&nothing &#233; co&hyph;op &own;", ["AT&T &lt; R&nothing é co-op &own;"]),
        ("   First\nparagraph\n   Second\none", ["First paragraph", "Second one"]),
        ("   Every\n   line\n   indented", ["Every line indented"]),
        ("one\n<!-- PJG <b> -->\nline <F P=105>on</F>\n\nnext", ["one line on", "next"]),
        ("a < b and c <d or e> f", ["a < b and c <d or e> f"]),
        ("one\n</TEXT>\n<NOTE>no</NOTE>\n<TEXT>\ntwo", ["one", "two"]),
    ],
)
def test_bodies(tmp_path, body, expected):
    assert lines_of(written(tmp_path, document(body))) == expected


def test_stories_only(tmp_path):
    path = written(tmp_path, "<GWENG>\n" + document("news") + document("advice", "advis") + "</GWENG>")
    assert (lines_of(path), lines_of(path, stories_only=True)) == (["news", "advice"], ["news"])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (document("x").removesuffix("</DOC>\n"), "never closed"),
        (document("x").replace("</TEXT>", ""), "do not pair up"),
        (document("<!-- x"), "comment"),
        (document("x").replace(" >", ""), "tag is never closed"),
        ("stray words\n", "outside any document"),
    ],
)
def test_a_bad_document(tmp_path, bad, cause):
    path = written(tmp_path, document("one") + bad + document("two"))
    with pytest.raises(RsvError, match=f"line 9: .*{cause}"):
        lines_of(path)
    assert skipping(path) == skipping(path, shard_size=30) == (["one", "two"], 1)


@pytest.mark.parametrize("unit", ["<", "<P ", "<a b=", "&", "\n ", "<!---->"])
def test_endless_markup_takes_linear_time(tmp_path, unit):
    assert lines_of(written(tmp_path, document(f"x {unit * 50_000}\n\nend")))[-1] == "end"


PARAGRAPH = st.lists(st.sampled_from(["word", "é", "<P>", "&", "</DOC>", "U.S."]), min_size=1).map(" ".join)


@given(st.lists(st.lists(PARAGRAPH, max_size=4), min_size=1, max_size=4), st.integers(20, 300))
def test_any_paragraphs_come_back(scratch, documents, shard_size):
    def marked(text):
        return f"<P>\n{textwrap.fill(html.escape(text), 20)}\n</P>\n"

    path = written(scratch, "".join(document("".join(map(marked, texts))) for texts in documents))
    assert lines_of(path, shard_size=shard_size) == [text for texts in documents for text in texts]


@pytest.mark.parametrize("name", ["LP", "LEADPARA", "SUMMARY"])
def test_a_lead_paragraph_is_read_once(tmp_path, name):
    lead = f"<{name}>\nThe\nlead\n</{name}>\n"
    path = written(tmp_path, document("rest").replace("<TEXT>", f"{lead}<TEXT>") + document(lead))
    assert lines_of(path) == ["The lead", "rest", "The lead"]


def test_a_document_without_text_is_mentioned(rsv, tmp_path):
    path = written(tmp_path, document("one") + document("two").replace("TEXT", "STORY"))
    assert "have no <TEXT>" in rsv("tokenize", path).err
