"""A small file that unpacks to one record of 1 GB is refused at its format's limit."""

import gzip

import pytest

from tests.corpus.reading import written

PAGE, EDITION = b"<!doctype html><p>a", b"<TEI><text><p>a"
WARC = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 5\r\n"


@pytest.mark.parametrize(
    ("opening", "filling", "limit"),
    [
        pytest.param(PAGE + b"<!--", b"x", "16 MB", id="comment"),
        pytest.param(PAGE + b'<a b="', b"x", "16 MB", id="attribute"),
        pytest.param(PAGE + b"<script>", b"x", "200 MB", id="page", marks=pytest.mark.slow),
        pytest.param(PAGE, b"word ", "32 MB", id="paragraph"),
        pytest.param(PAGE, b"<div>", "10,000", id="nesting"),
        pytest.param(EDITION + b"<![CDATA[", b"x", "16 MB", id="TEI"),
        pytest.param(b"<DOC>\n<TEXT>\n", b"word ", "16 MB", id="SGML"),
        pytest.param(b'<doc id="1" url="u" title="t">\n', b"word ", "16 MB", id="WikiExtractor"),
        pytest.param(b"<mediawiki><page><title>a</title><revision><text>", b"word ", "8 MB", id="wiki"),
        pytest.param(WARC, b"x", "1 MB", id="WARC header"),
        pytest.param(WARC + b"\r\n", b"x", "64 MB", id="WARC body"),
        pytest.param(b"a ", b"x", "8 MB", id="word"),
        pytest.param(b"(S (NP a) (VP b) ", b"(X a) ", "64 MB", id="tree", marks=pytest.mark.slow),
        pytest.param(b"<s>\n", b"a\tb\n", "64 MB", id="vertical", marks=pytest.mark.slow),
    ],
)
def test_the_limit_is_named(rsv, tmp_path, opening, filling, limit):
    megabyte = gzip.compress(filling * (10**6 // len(filling)))
    result = rsv("tokenize", written(tmp_path, gzip.compress(opening) + megabyte * 1000))
    assert result.status == 2
    assert f"limit of {limit}" in result.err
