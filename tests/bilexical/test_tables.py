import gzip

import pytest

from rsv_stream import RsvError
from rsv_stream.bilexical.pairs import count_pairs
from rsv_stream.settings import Settings
from tests.bilexical.problems import as_dict

PLAIN = "city\tbig\t3\ncafé\tsmall\t1\ncity\tbig\t2\n"
EXPECTED = {("city", "big"): 5, ("café", "small"): 1}


@pytest.fixture
def read(tmp_path):
    def read(content, **settings):
        (tmp_path / "pairs").write_bytes(content.encode() if isinstance(content, str) else content)
        return count_pairs([tmp_path / "pairs"], None, Settings(quiet=True, **settings))

    return read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\t", ","),
        PLAIN.replace("\t", " ; "),
        PLAIN.replace("\n", "\t\t\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        "Pairs of 2021\nid,count,noun,year,adjective\n1,5,city,1990,big\n2,1,café,1991,small\n",
        "word2;Freq;word1;note\nbig;5;city;a\nsmall;1;café;b\n",
        gzip.compress(PLAIN.encode()),
        "noun\tadjective\ttimes seen\n" + PLAIN,
        "# my pairs\n\n" + PLAIN + "\t\t\nlaw\tred\t0",
        'Count,Candidate,Query\n5.0,"big","city"\n1,small,café\n',
        'id,candidate,note,query,freq\n1,big,"a\tb",city,5\n2,small,,café\n',
        "noun,adjective\n" + "city,big\n" * 5 + "café,small",
        '"city"\t"big"\t5\ncafé\tsmall\n',
    ],
)
def test_the_ways_a_table_is_saved_give_the_same_pairs(read, content):
    assert as_dict(read(content).pairs) == EXPECTED


def test_marks_can_be_words(read):
    assert as_dict(read('"\t,\n;\t"\n#\t1\n').pairs) == {('"', ","): 1, (";", '"'): 1, ("#", "1"): 1}
    assert as_dict(read('",",""""\n').pairs) == {(",", '"'): 1}


def test_a_header_is_never_dropped_silently(read):
    assert "line 1 is taken as a header" in read("city\tbig\tmany\n" + PLAIN).notes.hints[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("city big", "has 1 column"),
        ("a;b;1;d", "has 4 columns"),
        (";big;1", "a word is missing"),
        ("city;big;many", "the count 'many'"),
        ("city;big;-1", "the count '-1'"),
        ("city;big;nan", "the count 'nan'"),
        ("city;big;1,200", "the count '1,200'"),
        ("city;big;1.200", "may mark thousands"),
        ('"city;big', "not CSV"),
    ],
)
def test_a_malformed_line_is_named_or_skipped(read, line, cause):
    content = f"a;b\n\n{line}\nc;d\n"
    with pytest.raises(RsvError, match=f"pairs, line 3: .*{cause}"):
        read(content)
    pairs, notes = read(content, on_error="skip")
    assert (as_dict(pairs), notes.skipped) == ({("a", "b"): 1, ("c", "d"): 1}, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("word,count\ncity,3\n", "line 1: the header must name a query and a candidate"),
        ("query,candidate\nnew,york,big\n", "line 2: there are 3 columns, and the header has 2"),
    ],
)
def test_columns_that_do_not_fit_the_header_are_refused(read, content, cause):
    with pytest.raises(RsvError, match=cause):
        read(content)


def test_another_encoding_is_asked_for(read):
    with pytest.raises(RsvError, match=r"line 2.*--encoding"):
        read(PLAIN.encode("latin-1"))
    assert as_dict(read(PLAIN.encode("latin-1"), encoding="latin-1").pairs) == EXPECTED


@pytest.mark.parametrize("content", ["", "query,candidate\n", "a,b,0\n"])
def test_a_table_without_pairs_is_refused(read, content):
    with pytest.raises(RsvError, match=r"there are no pairs|is empty"):
        read(content)
