"""One word has one spelling, in the text and in queries."""

import pickle
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsv_stream
from rsv_stream.corpus.batches import Text
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.corpus.respelling import respell
from rsv_stream.corpus.tokens.variants import respelt
from rsv_stream.errors import RsvError
from rsv_stream.model.vectors import WordVectors
from rsv_stream.native.intrinsics import padded
from rsv_stream.settings import Settings
from rsv_stream.transformer import RsvVectorizer
from tests.corpus.encoded import printed, prose

WORDS = [
    ("O’Brien", "o'brien"),
    ("O‘Brien", "o'brien"),
    ("O´Brien", "o'brien"),
    ("мʼясо", "м'ясо"),
    ("Oʻzbek", "oʻzbek"),
    ("eﬃcient", "efficient"),
    ("ﬆraﬀe", "straffe"),
    ("Ĳssel", "ijssel"),
    ("ﺳﻼﻡ", "سلام"),
    ("İSTANBUL", "istanbul"),
    ("ДЕ́РЕВО", "дерево"),
    ("трё́хэта́жный", "трёхэтажный"),
    ("Украї́на", "україна"),
    ("Бълга̀рия", "българия"),
    ("вѝно", "вино"),
    ("ѝ", "ѝ"),
    ("Сѐ", "сѐ"),
    ("ќерка", "ќерка"),
    ("йод", "йод"),
    ("café", "café"),
    ("۱۳۹۹", "<num>"),
    ("٣٫١٤", "<num>"),
    ("१,०००", "<num>"),
    ("２０２０", "<num>"),
    ("x²", "x²"),
    ("A４", "a4"),
    ('צה"ל', 'צה"ל'),
    ("צה״ל", 'צה"ל'),
    ('ודו"חות', 'ודו"חות'),
    ('מ"מ', 'מ"מ'),
    ("ג׳ירפה", "ג'ירפה"),
]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(("written", "counted"), WORDS)
def test_text_and_queries_get_the_same_form(written, counted, form):
    written = unicodedata.normalize(form, written)
    assert prose(f"({written}),", Settings()) == [f"( {counted} ) ,"]
    assert WordVectors(["other", counted], np.eye(2)).find(written) == 1


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It’s ‘Jo’s’ l’eau, don´t", "It 's ' Jo 's ' l' eau , do n't"),
        ('קרא ב"הארץ" על "שלום" ו"צה"ל"', 'קרא ב " הארץ " על " שלום " ו " צה"ל "'),
        ("۲۵ و ٣٫٥", "25 و 3.5"),
        ("ﷺ", "ﷺ"),
    ],
)
def test_either_spelling_is_split_alike(text, tokens):
    assert prose(text) == [tokens]


@given(st.lists(st.text('aя\u0301ѝ’ʼ´ﬁ٣٫5"הל😀' + "x" * 5, min_size=1, max_size=70), max_size=20))
def test_the_kernels_pass_over_no_line_that_would_change(lines):
    text = "\n".join(["", *lines, ""])
    assert respelt(padded(text.encode()), 3).tobytes().decode() == respell(text, 3)


def test_tokenised_text_keeps_its_spelling_and_its_words_are_found():
    assert printed([Text("Don’t ۲۵ İyi".encode(), True)], Settings()) == ["don’t ۲۵ iyi"]
    assert WordVectors(["<num>", "don’t", "۲۵"], np.eye(3)).lookup(["DON’T", "۲۵"]).tolist() == [
        [0, 1, 0],
        [0, 0, 1],
    ]


def test_another_tokenisers_words_are_respelt():
    assert prose("Don’t ﬁnd ۲۵", Settings(tokenizer="shlex:split")) == ["don't find <num>"]


def test_the_first_rules_respell_nothing():
    text = 'İyi didn’t ﬁnd де́рево ۲۵ דו"ח'
    assert prose(text, Settings(token_rules=1)) == ['i\u0307yi did n’t ﬁnd де́рево ۲۵ דו " ח']
    assert Spelling(token_rules=1).of_word("İﬁ’۲") == "i\u0307ﬁ’۲"


def test_vectors_pickled_without_token_rules_keep_the_first():
    vectors = WordVectors(["find"], np.eye(1))
    assert "ﬁnd" in vectors
    del vectors.token_rules, vectors.language
    assert "ﬁnd" not in pickle.loads(pickle.dumps(vectors))


TEXTS = [f"{a} ﬁndſ {b} near {c}." for a in ("Jo", "Al", "Ed") for b in ("tea", "jam") for c in ("us", "it")]
SMALL = {"dim": 2, "min_count": 1, "workers": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "counted", "other"), [(1, "ﬁndſ", "finds"), (2, "findſ", "finds"), (3, "finds", "findſ")]
)
def test_a_run_keeps_its_rules(tmp_path, rules, counted, other):
    run = tmp_path / "run"
    rsv_stream.train(TEXTS, run, token_rules=rules, quiet=True, **SMALL)
    model = rsv_stream.update(run, ["Al ﬁndſ milk."], quiet=True)
    assert model.frequencies[model.index("ﬁndſ")] == len(TEXTS) + 1
    assert counted in model.words
    assert other not in model.words
    np.testing.assert_allclose(RsvVectorizer(run).fit().transform(["ﬁndſ"])[0], model[counted])
    embedded = model.embed("Bo’b", [["Bo’b", counted, "tea"]])
    np.testing.assert_array_equal(embedded, model.embed("Bo’b", f"Bo’b {counted} tea"))
    with pytest.raises(RsvError, match="--token-rules"):
        rsv_stream.update(run, ["More."], token_rules=rules % 3 + 1)
