import pytest

from rsv_stream import RsvError
from rsv_stream.corpus.batches import Text
from rsv_stream.settings import Settings
from tests.corpus.encoded import cut, printed

SOURCE = """
def commas(line): return line.split(",")
def clauses(line): return (clause.split(",") for clause in line.split(";"))
def string(line): return line
def nothing(line): pass
def numbers(line): return ["a", 1]
def surrogate(line): return ["\\ud800"]
def broken(line): raise KeyError("no model")
constant = 3
"""


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    (tmp_path / "own_tokeniser.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize("places", [[], range(50)])
@pytest.mark.parametrize(
    ("function", "expected"),
    [("commas", ["new_york <num> a;b_c", "d_e"]), ("clauses", ["new_york <num> a", "b_c", "d_e"])],
)
def test_it_sees_whole_lines_and_its_tokens_are_normalised(function, expected, places):
    batches = cut("New York,12, ,a;b\xa0c\r\n\nd e", places)
    assert printed(batches, Settings(tokenizer=f"own_tokeniser:{function}")) == expected


def test_tokenised_text_is_left_alone_and_an_unfinished_line_is_kept():
    batches = [Text(b"a,b", tokenised=True), Text(b"c,d ", following=b"e")]
    assert printed(batches, Settings(tokenizer="own_tokeniser:commas")) == ["a,b", "c d"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("own_tokeniser", "module:function"),
        ("absent_tokeniser:split", "cannot be imported.*PYTHONPATH"),
        ("own_tokeniser:absent", "cannot be imported.*absent"),
        ("own_tokeniser:constant", "not a function"),
        ("own_tokeniser:string", "gave str in place of a list"),
        ("own_tokeniser:nothing", "gave NoneType in place of a list"),
        ("own_tokeniser:numbers", "gave int in place of a string"),
        ("own_tokeniser:surrogate", "failed on the line 'some text'"),
        ("own_tokeniser:broken", "KeyError: 'no model'"),
    ],
)
def test_a_bad_one_is_named(name, message):
    with pytest.raises(RsvError, match=f"--tokenizer {name} .*{message}"):
        printed([Text(b"some text")], Settings(tokenizer=name))
