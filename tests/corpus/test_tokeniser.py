import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tokeniser import sentence_f1, token_f1
from rsv_stream.corpus.batches import Text
from rsv_stream.corpus.normalise import GERSHAYIM, respell
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings
from tests.corpus.encoded import cut, printed, prose

VISIBLE = [
    *"aIÉя5.!?,:;-'’\"“»()<>@/_=…。中한ि\u0301\u0338\u212a\u037e😀🇩 \t\n\r\xa0\u2028",
    *[
        "The",
        "word",
        "Dr",
        "U.S.",
        "n't",
        "'s",
        "http://",
        "www.",
        "<s>",
        "<num>",
        "km",
        "(" * 29,
        ". ",
        " ",
        " ",
    ],
]
INVISIBLE = [*"\0\xad\u200b\u200c\u200d\ufe0f\ufeff", "\xad" * 29]
visible_texts = st.lists(st.sampled_from(VISIBLE), max_size=60).map("".join)
texts = st.lists(st.sampled_from(VISIBLE + INVISIBLE) | st.characters(codec="utf-8"), max_size=60).map(
    "".join
)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I can't, won’t; he's Jo’s", "I ca n't , wo n't ; he 's Jo 's"),
        ("shouldn't've cannot gonna do n't", "should n't 've can not gon na do n't"),
        ("the dogs' 'toys' O'Brien 's' U.S.'s", "the dogs ' ' toys ' O'Brien ' s ' U.S. 's"),
        ("l'eau qu’il aujourd'hui", "l' eau qu' il aujourd'hui"),
        ("well-known e-mail anti-war 1990-1995 a--b", "well - known e-mail anti-war 1990 - 1995 a -- b"),
        ("$1,000.50 (-3) 5% 10km 1990s 12:30pm .5", "$ 1,000.50 ( -3 ) 5 % 10 km 1990s 12:30 pm .5"),
        ("call 212-555-0123, AT&T and/or", "call 212-555-0123 , AT&T and / or"),
        ("(see https://a.org/b_(c)?d=1&e).", "( see https://a.org/b_(c)?d=1&e ) ."),
        (
            "<jo-ann.B+x@mail-1.a.org>, www.a.org/b, a.txt",
            "< jo-ann.B+x@mail-1.a.org > , www.a.org/b , a.txt",
        ),
        ("#tag @jo so... what?! :-)", "#tag @jo so ... what ?! :-)"),
        ("<unk>, <num> <s>", "<unk> , <num> < s >"),
        (
            "हिन्दी भाषा, tiếng Việt; می\u200cخواهم، col·legi",
            "हिन्दी भाषा , tiếng Việt ; می\u200cخواهم ، col·legi",
        ),
        ("hy\xadphen\ufeff a\xa0b\u2003c\u200bd\0e \u200ef \u200d", "hyphen a b c d e f"),
        ("hi👍🏽👩\u200d💻❤\ufe0f🇩🇪🇫🇷", "hi 👍🏽 👩\u200d💻 ❤\ufe0f 🇩🇪 🇫🇷"),
    ],
)
def test_tokens(text, tokens):
    assert prose(text) == [tokens]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("It rains. We stay! Why? nobody knows", "It rains .|We stay !|Why ?|nobody knows"),
        (
            "Dr. J. É. Smith, Ph.D., wrote No. 5, e.g. Hamlet.",
            "Dr. J. É. Smith , Ph.D. , wrote No. 5 , e.g. Hamlet .",
        ),
        ("The U.S. Army left the U.S. The end", "The U.S. Army left the U.S.|The end"),
        ('"Go!" he said. "Now." (Yes.) Fine', '" Go ! " he said .|" Now . "|( Yes . )|Fine'),
        ("Он жил в г. там. Это так.", "Он жил в г . там .|Это так ."),
        ("यह है। वह है।", "यह है ।|वह है ।"),
        ("他说：“好。”她走了。“是”", "他说 ： “ 好 。 ”|她走了 。|“ 是 ”"),
        ("One.\xa0Two Mr.\xa0Li\u2028three\rfour\r\n\nfive", "One .|Two Mr. Li|three|four|five"),
    ],
)
def test_sentences(text, sentences):
    assert prose(text) == sentences.split("|")


@given(texts, st.integers(1, 10))
def test_cuts_change_nothing(text, max_tokens):
    assert printed(cut(text, range(2000)), max_tokens=max_tokens) == prose(text)


@pytest.mark.parametrize("hidden", range(25, 35))
def test_a_break_needs_no_more_than_the_bytes_that_follow_a_batch(hidden):
    text = "the U.S. " + "\xad" * hidden + "The\u0301 end. " + "((" * hidden + "éa"
    assert printed(cut(text, range(400))) == prose(text)


@given(texts)
def test_composed_and_decomposed_text_agree(text):
    assert (
        prose(unicodedata.normalize("NFD", text)) == prose(unicodedata.normalize("NFC", text)) == prose(text)
    )


@given(visible_texts)
def test_no_visible_character_is_lost(text):
    text = respell(unicodedata.normalize("NFD", text), 3).replace(GERSHAYIM, '"')
    found, given = (unicodedata.normalize("NFC", "".join(t.split())) for t in (" ".join(prose(text)), text))
    assert found == given


@given(texts)
def test_the_output_reads_back_as_the_same_tokens(text):
    sentences = prose(text, Settings())
    assert printed([Text("\n".join(sentences).encode(), tokenised=True)], Settings()) == sentences


@pytest.mark.parametrize(
    "unit", ["a-", "a.", "a@", "(", "1,", "www.)", "'s", "\u0301\u0323", "?\x01A", "。a"]
)
def test_a_chunk_at_the_length_limit_comes_through_whole(unit):
    """A rule that looked ahead without bound would never finish these."""
    text = unit * (1_000_000 // len(unit.encode()))
    assert len("".join(prose(text)).replace(" ", "")) == len(text.replace("\x01", ""))


@pytest.mark.parametrize(
    ("text", "hints"),
    [
        ("北京是中华人民共和国的首都。", 1),
        ("ภาษาไทยเป็นภาษาราชการของประเทศไทย", 1),
        ("北京 是 中华 人民 共和国 的 首都 。", 0),
        ("The country calls itself 中华人民共和国 in official documents.", 0),
    ],
)
def test_text_without_spaces_gets_a_hint(text, hints):
    notes = ReadReport()
    printed([Text(text.encode())] * 2, notes=notes, max_tokens=1)
    assert ["--tokenizer" in hint for hint in notes.hints] == [True] * hints


def test_agreement_with_the_english_web_treebank(data):
    treebank = str(data / "eval/ud/en_ewt-ud-test.conllu.xz")
    assert token_f1(treebank) >= 0.98
    assert sentence_f1(treebank) >= 0.8
