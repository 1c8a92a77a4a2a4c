"""A token a line: vertical corpora, and CoNLL's columns."""

import pytest

import rsv_stream
from rsv_stream import RsvError
from tests.corpus.reading import sentences, written

TOKENS = "<s>|Salt|&amp;|<ne>|New York|</ne>|<g/>|.|</s>|<s n='2'>|#|&lt;|<unk>|</s>"
RIGHT = ["Salt & New_York .", "# < <unk>"]


def vertical(lines, columns="\tX\tlemma"):
    is_tag = lambda line: line.startswith("<") and line != "<unk>"  # noqa: E731
    return "".join(f"{line}{'' if is_tag(line) else columns}\n" for line in lines.split("|"))


@pytest.mark.parametrize("columns", ["", "\tNN\tx", "\t1\ta b\t|"])
@pytest.mark.parametrize(
    "lines",
    [
        TOKENS,
        f'<doc id="1" url="u" title="a > b">|<p>|{TOKENS}|</p>|</doc>',
        f'<?xml version="1.0"?>|<corpus>|<text id="1">|{TOKENS}|</text>|</corpus>',
        f"<!-- made by -->|<!-- a\n<s> tool -->|<text>|{TOKENS.replace('s>', 'sentence>')}|</text>",
        f"<doc>|{TOKENS.replace('</s>|<s n=', '</p><p n=')}|</doc>",
    ],
    ids=["bare", "Sketch Engine", "CWB", "Korp", "paragraphs"],
)
def test_only_the_tokens_are_read(tmp_path, lines, columns):
    path = written(tmp_path, vertical(lines, columns))
    assert sentences(path) == sentences(path, shard_size=20) == sentences(path, format="conll") == RIGHT


def test_a_piece_that_opens_inside_a_sentence(tmp_path):
    assert sentences(written(tmp_path, vertical(TOKENS.removeprefix("<s>|")))) == RIGHT


def test_named_columns(tmp_path):
    rows = "<!-- #vrt positional-attributes: lemma word lex/ -->\n<sentence>\nbe\tis\t|\n</sentence>\n"
    path = written(tmp_path, rows)
    assert (sentences(path), sentences(path, text_field="lemma")) == (["is"], ["be"])
    with pytest.raises(RsvError, match="lemma, word, lex"):
        sentences(path, text_field="form")


@pytest.mark.slow
def test_attributes_are_fields(rsv, tmp_path):
    rows = (
        f'<doc year="{year}" by=\'A &amp; B\'>|<text n="1">|<s>|the|{word}|turns|</s>|</text>|</doc>'
        for year, word in [(1990, "mill"), (2000, "wheel"), (2010, "tide")]
    )
    path = written(tmp_path, vertical("|".join(rows)))
    rsv_stream.train(path, tmp_path / "run", preset="paper", min_count=1, dim=2, workers=1, quiet=True)
    found = rsv("examples", tmp_path / "run", "turns", "--where", "year=2000", "--where", "by=A & B").out
    assert [word for word in ("mill", "wheel", "tide") if word in found] == ["wheel"]


def test_an_open_comment_hides_nothing_in_silence(tmp_path):
    with pytest.raises(RsvError, match="line 2: this comment is never closed"):
        sentences(written(tmp_path, vertical(f"<text>|<!-- so|{TOKENS}")))


@pytest.mark.parametrize(
    "rows",
    [
        "We\tO\nmet\tO\nOslo\tB-LOC\n.\tO\n\n#\tO\nno\tO\n.\tO\n",
        "# sent_id = 1\n1\tWe\tO\n2\tmet\tO\n3\tOslo\tB-LOC\n4\t.\tO\n\n1\t#\tO\n2\tno\tO\n3\t.\tO",
        "We PRP B-NP\nmet VBD B-VP\nOslo NNP B-NP\n. . O\n\n# # B-NP\nno DT I-NP\n. . O\n",
        "We\nmet\nOslo\n.\n\n#\nno\n.\n",
    ],
)
def test_columns_without_tags(tmp_path, rows):
    path = written(tmp_path, rows)
    assert sentences(path) == sentences(path, shard_size=9) == ["We met Oslo .", "# no ."]
