import bz2
import gzip
import json
import tracemalloc
from itertools import pairwise

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.corpus.readers.wikipedia import MAX_PAGE
from rsv_stream.corpus.wikitext.strip import MAX_NESTING
from tests.corpus.readers.dumps import FOOTER, HEADER, dump, numbered_pages, page, read_dump, read_lines
from tests.corpus.reading import batches_of, written
from tests.corpus.wikitext.oracle import residue

PAGES, LINES = numbered_pages(5)


def test_only_the_last_revision_of_articles_is_read(tmp_path):
    content = dump(
        page("old", "new"),
        page("talk", fields="<ns>1</ns>"),
        page("#WEITERLEITUNG [[A]]", fields='<ns>0</ns><redirect title="A" />'),
        page("{}", model="<model>json</model>"),
        page(""),
        page(),
        page("#first [[item]]", title="Diskussion: a film"),
    )
    assert read_lines(tmp_path, content)[0] == ["new", "first item"]


def test_early_schemas_show_namespaces_and_redirects_only_in_the_text(tmp_path):
    pages = [("A: B", "kept"), ("Diskussion:A", "talk"), ("C", "#REDIRECT [[A]]"), ("D", "#виж[[A]]")]
    content = dump(*(page(text, title=title, fields="", model="") for title, text in pages))
    assert read_lines(tmp_path, content)[0] == ["kept"]


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress,
        bz2.compress,
        lambda xml: xml.replace(b"\n", b"\r\n"),
        lambda xml: b'\xef\xbb\xbf<?xml version="1.0"?>\n' + xml + b"<!-- end -->\n",
        lambda xml: ('<?xml version="1.0" encoding="UTF-16"?>' + xml.decode()).encode("utf-16"),
        lambda xml: xml.replace(b"\n", b""),
        lambda xml: dump(*PAGES[:2]) + dump(*PAGES[2:]),
    ],
)
@pytest.mark.parametrize("shard_size", [50, 10**6])
def test_ordinary_files_give_the_clean_result(tmp_path, saved, shard_size):
    assert read_lines(tmp_path, saved(dump(*PAGES)), shard_size=shard_size)[0] == LINES


def test_a_dump_may_have_no_pages(tmp_path):
    assert read_lines(tmp_path, dump(), shard_size=50)[0] == []


def test_another_encoding_is_asked_for_and_taken(tmp_path):
    content = dump(*PAGES).decode().encode("latin-1")
    with pytest.raises(RsvError, match=r'page "P0": its line 3 is not UTF-8.*--encoding'):
        read_lines(tmp_path, content)
    assert read_lines(tmp_path, content, encoding="latin-1")[0] == LINES


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (lambda: page("a", title="Bad").replace(b"</text>", b""), "its line 3 is malformed"),
        (lambda: page("a\x01", title="Bad"), "its line 3 is malformed"),
        (lambda: page("a", title="Bad").replace(b"</page>", b""), "malformed"),
        (lambda: page("a" * MAX_PAGE, title="Bad"), "longer than the limit of 8 MB"),
        (lambda: page("{{a" * (MAX_NESTING + 1), title="Bad"), "nests deeper than the limit of 10,000"),
    ],
)
def test_a_bad_page_is_named_or_skipped(tmp_path, bad, cause):
    content = dump(*PAGES[:2], bad(), *PAGES[2:])
    with pytest.raises(RsvError, match=f'dump, page "Bad": .*{cause}'):
        read_lines(tmp_path, content)
    lines, notes = read_lines(tmp_path, content, on_error="skip", shard_size=len(content) // 3)
    assert (lines, notes.skipped) == (LINES, 1)


@pytest.mark.parametrize("shard_size", [70, 10**6])
def test_a_dump_cut_anywhere_is_refused(tmp_path, shard_size):
    content = dump(*PAGES[:2]).rstrip()
    for length in range(20, len(content), 11):
        with pytest.raises(RsvError, match="truncated"):
            read_lines(tmp_path, content[:length], shard_size=shard_size)
        lines, notes = read_lines(tmp_path, content[:length], shard_size=shard_size, on_error="skip")
        assert (lines, notes.skipped) == (LINES[: content[:length].count(b"</page>")], 1)


@pytest.mark.parametrize(
    "content", [b"plain words", b"<html><page></page></html>", HEADER + b"<a/>" * 20_000]
)
def test_what_is_no_dump_is_refused(tmp_path, content):
    with pytest.raises(RsvError, match="the dump's header"):
        read_lines(tmp_path, content, format="wikipedia")


def test_declared_entities_are_never_expanded(tmp_path):
    (tmp_path / "other.txt").write_text("private")
    for definition in ('"expanded"', f'SYSTEM "{(tmp_path / "other.txt").as_uri()}"'):
        content = f"<!DOCTYPE mediawiki [<!ENTITY e {definition}>]>".encode() + dump(page("E"))
        with pytest.raises(RsvError, match="Entity 'e' not defined"):
            read_lines(tmp_path, content.replace(b">E<", b">&e;<"), format="wikipedia")


def test_a_long_history_is_read_in_bounded_memory(tmp_path):
    read_lines(tmp_path, dump(*PAGES))  # loads the kernels
    path = tmp_path / "history.xml"
    path.write_bytes(HEADER + page(*["old " * 25_000] * 600, "new") + PAGES[0] + FOOTER)
    tracemalloc.start()
    try:
        shards, _ = read_dump(path, shard_size=20_000_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert shards == [["new"], [], [], [LINES[0]]]
    assert peak < 5 * MAX_PAGE


@pytest.mark.parametrize(
    ("name", "sentence", "absent"),
    [
        (
            "enwiki-*",
            "Anarchism is a political philosophy that advocates self-governed societies",
            "Category:",
        ),
        ("bgwiki-*", "Григорианският календар", "Категория:"),
    ],
)
def test_real_dumps(data, name, sentence, absent):
    (path,) = (data / "formats" / "mediawiki").glob(name)
    (lines,), notes = read_dump(path)
    text = "\n".join(lines)
    assert sentence in text
    assert absent not in text
    assert "#REDIRECT" not in text
    assert residue(text) < 0.001
    assert not notes.skipped


@pytest.mark.parametrize("shard_size", [100, 10**6])
def test_each_article_with_text_is_a_document_with_its_title(tmp_path, shard_size):
    pages = [page("one\n\ntwo", title='A &amp; "B"'), page("{{stub}}"), page("über", title="Ü")]
    found = [
        (json.loads(fields), text)
        for batch in batches_of(written(tmp_path, dump(*pages)), shard_size=shard_size)
        for fields, (start, stop) in zip(
            batch.documents.fields, pairwise([*batch.documents.starts, None]), strict=True
        )
        for text in [batch.data[start:stop].decode()]
    ]
    assert found == [({"title": 'A & "B"'}, "one\ntwo\n"), ({"title": "Ü"}, "über\n")]


@pytest.mark.parametrize(
    ("named", "language"), [("zh-Hant", "zh"), ("de", "de"), ("commons", None), ("", None)]
)
def test_a_dump_names_its_language(tmp_path, named, language):
    content = dump(page("text")).replace(b'lang="de"', f'lang="{named}"'.encode())
    assert [batch.language for batch in batches_of(written(tmp_path, content))] == [language]


@pytest.mark.slow
def test_a_model_is_asked_in_the_language_of_its_dump(tmp_path):
    pages = [page(f"Irmak {a} {b} akar.") for a in ("bugün", "dün", "hep") for b in ("hızlı", "yavaş")]
    path = written(tmp_path, dump(*pages).replace(b'lang="de"', b'lang="tr"'))
    small = {"dim": 2, "min_count": 1, "workers": 1, "quiet": True}
    model = rsv_stream.train(path, tmp_path / "run", **small)
    assert model.words[model.index("IRMAK")] == "ırmak"
    model = rsv_stream.update(tmp_path / "run", ["Irmak durur."], language="tr", quiet=True)
    assert model.frequencies[model.index("Irmak")] == len(pages) + 1


def test_a_content_file_export(tmp_path):
    """As Wikimedia's exporter writes them: one bzip2 stream, every namespace, and further slots."""
    kept = page("Der {{Höhe|512}} hohe Berg", title="Berg").replace(
        b"</revision>", b"<content><role>extra</role><model>json</model><text>{}</text></content></revision>"
    )
    hidden = page("x").replace(b"<text>x</text>", b'<text bytes="-1" deleted="deleted" />')
    others = [page("Gerede", fields=f"<ns>{number}</ns>") for number in (1, 2, 3, 10, 828)]
    content = bz2.compress(dump(*others, hidden, kept, *others))
    assert read_lines(tmp_path, content)[0] == ["Der 512 m hohe Berg"]


def test_the_scanned_pages_of_wikisource(rsv, tmp_path):
    scan = (
        '<noinclude><pagequality level="4" user="A" />12 THE MILL</noinclude>'
        "{{center|One}}\n\nThe {{hws|har|harvest}}<noinclude>Printed by B</noinclude>"
    )
    content = dump(
        page(scan, title="Seite:M.djvu/1", fields="<ns>102</ns>", model="<model>proofread-page</model>"),
        page("{{hwe|vest|harvest}} came", title="Page:M.djvu/2", fields="<ns>104</ns>"),
        page("Volume", title="Index:M.djvu", fields="<ns>106</ns>", model="<model>proofread-index</model>"),
        page("Typo", title="Page talk:M.djvu/2", fields="<ns>105</ns>"),
        page('<pages index="M.djvu" from=1 to=2 />'),
    ).replace(b"<siteinfo>", b"<siteinfo><dbname>dewikisource</dbname>")
    (tmp_path / "dump").write_bytes(content)
    assert rsv("tokenize", tmp_path / "dump").out == "one\nthe harvest\ncame\n"
