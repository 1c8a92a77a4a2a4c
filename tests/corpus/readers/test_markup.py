import pytest

from rsv_stream import RsvError
from tests.corpus.reading import batches_of, fields_in, hints_of, sentences, written

PAGE = """<!DOCTYPE html><html><head><meta charset="{}"><title>Shop</title><script>a<b</script></head>
<body><nav><a href="/">Home</a></nav><h1>News</h1><p class="lead">The café is
<b>o</b>pen &amp; warm<br>Come in<p hidden>Secret</p><table><tr><td>Tea<td>Cake</table></body></html>"""
EDITION = """<?xml version="1.0"?><TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><titleStmt>
<title>A tale</title><author>Ann Roe</author></titleStmt></fileDesc></teiHeader><text><body><head>One</head>
<p>The <choice><sic>dore</sic><corr>door</corr></choice> was<note>See p. 3.</note> o-
<lb break="no"/>pen<lb/>wide.</p><s><w>We</w><w>left</w><pc>.</pc></s></body></text></TEI>"""


def test_a_page(tmp_path):
    path = written(tmp_path, PAGE.format("utf-8"))
    assert sentences(path) == ["News", "The café is open & warm", "Come in", "Tea", "Cake"]
    assert fields_in(batches_of(path)) == [{"title": "Shop"}]


@pytest.mark.parametrize("name", ["main", "header", "section", "article", "my-card", "p"])
def test_a_page_without_a_body_tag(tmp_path, name):
    path = written(tmp_path, f"<!doctype html><title>Shop</title><style>a</style><{name}>Tea</{name}><p>Cake")
    assert sentences(path) == ["Tea", "Cake"]
    assert fields_in(batches_of(path)) == [{"title": "Shop"}]


@pytest.mark.parametrize(
    ("head", "codec", "word"),
    [
        ("<meta charset=latin1>", "cp1252", "œuvre"),
        ('<meta charset=" GB2312">', "gb18030", "镕𠮷"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=euc-kr">', "cp949", "똠"),
        ("<meta content='text/html;charset=Shift_JIS' http-equiv=content-type>", "cp932", "髙"),
        ("<meta charset=windows-874>", "cp874", "น้ำ"),
        ("<meta charset=utf-16>", "utf-8", "café"),
        ("<!-- <meta charset=koi8-r> --><meta charset=cp1251>", "cp1251", "чай"),
        ("<script>'<meta charset=koi8-r>'</script>", "utf-8", "чай"),
        ("<meta name=description content='charset=koi8-r'>", "utf-8", "чай"),
        (f"<style>{' ' * 9000}</style><meta charset=koi8-r>", "koi8-r", "чай"),
        ("<meta charset=koi8-r>", "utf-8-sig", "чай"),
    ],
    ids=lambda value: value[:30],
)
def test_charsets_mean_what_they_do_to_a_browser(tmp_path, head, codec, word):
    assert sentences(written(tmp_path, f"<!doctype html>{head}<p>{word}".encode(codec))) == [word]


@pytest.mark.parametrize(
    "menu",
    [
        "<nav><div>Home</nav>",
        "<div><NAV><div><a>Home</NAV >",
        "<footer><table><tr><td>Home</footer>",
        "<button><div>Home</button><noscript><div>Home</noscript>",
        "<ul role=navigation><li><div><ul><li>Home</ul>Home</ul>",
        "<nav><div><script>'</nav>'</script>Home</div></nav>",
    ],
)
def test_a_menu_ends_at_its_end_tag_whatever_is_open_in_it(tmp_path, menu):
    assert sentences(written(tmp_path, f"<!doctype html><p>Tea</p>{menu}<p>Cake")) == ["Tea", "Cake"]


@pytest.mark.parametrize("end", ["", "</body></html>"])
def test_a_menu_without_an_end_is_mentioned(tmp_path, end):
    assert "never close a <nav>" in hints_of(written(tmp_path, f"<!doctype html><body><nav>Home<p>Cake{end}"))
    assert not hints_of(written(tmp_path, f"<!doctype html><body><p>Cake<nav>Home</nav>{end}"))


def test_a_page_in_another_encoding_than_it_says(tmp_path):
    with pytest.raises(RsvError, match=r"line 2: .*--encoding"):
        sentences(written(tmp_path, PAGE.format("utf-8").encode("cp1252")))


def test_an_edition(tmp_path):
    path = written(tmp_path, EDITION)
    assert sentences(path) == ["One", "The door was open wide .", "We left ."]
    assert fields_in(batches_of(path)) == [{"title": "A tale", "author": "Ann Roe"}]
    with pytest.raises(RsvError, match="malformed or truncated XML"):
        sentences(written(tmp_path, EDITION[:-9]))


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('Go <a href="x?a=1&b=2">th</a>ere.<br /><br />Now', ["Go there.", "Now"]),
        ("Tea &amp;amp; cake &lt;b&gt;now&lt;/b&gt;", ["Tea & cake now"]),
        ("So<script>f(1 < 2)</script><!-- x -->on", ["So on"]),
        ("If a <b and c> d, R&D is <unk> <3", ["If a <b and c> d, R&D is <unk> <3"]),
    ],
)
def test_html_inside_other_text(rsv, tmp_path, text, lines):
    path = written(tmp_path, text)
    assert sentences(path, strip_html=True, split="spaces") == lines
    assert ("--strip-html" in rsv("tokenize", path).err) == (lines != [text] and "script" not in text)


def test_stripping_keeps_where_documents_begin(tmp_path):
    (batch,) = batches_of(written(tmp_path, '{"text": "<b>a</b> &amp;"}\n{"text": "c"}'), strip_html=True)
    assert (batch.data, list(batch.documents.starts)) == (b"a &\nc\n", [0, 4])
