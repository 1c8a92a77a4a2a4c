"""One word has one spelling, in the text and in queries."""

import pickle
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.model.vectors import WordVectors
from rsv_stream.transformer import RsvVectorizer
from tests.corpus.reading import split

WORDS = [
    ("O’Brien", "o'brien"),
    ("O‘Brien", "o'brien"),
    ("O´Brien", "o'brien"),
    ("мʼясо", "м'ясо"),
    ("Oʻzbek", "oʻzbek"),
    ("eﬃcient", "efficient"),
    ("ﬆraﬀe", "straffe"),
    ("Waſſer", "wasser"),
    ("foꝛ", "for"),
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
    assert split(f"({written}),", lowercase=True, fold_numbers=True) == [f"( {counted} ) ,"]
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
    assert split(text) == [tokens]


@given(st.lists(st.text("aяſﬁѐ٣" + "x" * 5, max_size=70), min_size=1, max_size=20))
def test_no_word_is_passed_over_wherever_it_lies(words):
    words = [f"a{word}" for word in words]
    plain = str.maketrans({"ſ": "s", "ﬁ": "fi", "ѐ": "е", "٣": "3"})
    assert split(" ".join(words)) == [" ".join(words).translate(plain)]


def test_tokenised_text_keeps_its_spelling_and_its_words_are_found():
    assert split("Don’t ۲۵ İyi", format="tokens", lowercase=True, fold_numbers=True) == ["don’t ۲۵ iyi"]
    assert WordVectors(["<num>", "don’t", "۲۵"], np.eye(3)).lookup(["DON’T", "۲۵"]).tolist() == [
        [0, 1, 0],
        [0, 0, 1],
    ]


def test_another_tokenisers_words_are_respelt():
    assert split("Don’t ﬁnd ۲۵", tokenizer="shlex:split", lowercase=True, fold_numbers=True) == [
        "don't find <num>"
    ]


def test_the_first_rules_respell_nothing():
    text = 'İyi didn’t ﬁnd де́рево ۲۵ דו"ח'
    assert split(text, token_rules=1, lowercase=True, fold_numbers=True) == [
        'i\u0307yi did n’t ﬁnd де́рево ۲۵ דו " ח'
    ]
    assert WordVectors(["i\u0307ﬁ’۲"], np.eye(1), token_rules=1).find("İﬁ’۲") == 0


def test_vectors_pickled_without_token_rules_keep_the_first():
    vectors = WordVectors(["find"], np.eye(1))
    assert "ﬁnd" in vectors
    del vectors.token_rules, vectors.language
    assert "ﬁnd" not in pickle.loads(pickle.dumps(vectors))


TEXTS = [f"{a} ﬁndſ {b} near {c}." for a in ("Jo", "Al", "Ed") for b in ("tea", "jam") for c in ("us", "it")]
SMALL = {"preset": "paper", "dim": 2, "min_count": 1, "workers": 1}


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
    typed, stored = RsvVectorizer(run).fit().transform(["ﬁndſ", counted])
    assert typed.any()
    np.testing.assert_array_equal(typed, stored)
    embedded = model.embed("Bo’b", [["Bo’b", counted, "tea"]])
    np.testing.assert_array_equal(embedded, model.embed("Bo’b", f"Bo’b {counted} tea"))
    with pytest.raises(RsvError, match="--token-rules"):
        rsv_stream.update(run, ["More."], token_rules=rules % 3 + 1)
