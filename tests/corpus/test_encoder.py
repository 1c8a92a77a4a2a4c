import random
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.corpus.batches import Parsed, Text
from rsv_stream.corpus.normalise import Spelling
from rsv_stream.corpus.tokens.tokeniser import MAX_TOKEN_BYTES
from rsv_stream.io.faults import ReadReport
from rsv_stream.settings import Settings
from tests.corpus.encoded import VERBATIM, checked_segments, cut, printed

PARTS = [
    *"aZ@[`{09+-.,:/ \t\n\r\v\f\0\x1c\x85\xa0\u2028éÉΣİẞ\u212a\u0301\u0323한😀",
    *["<s>", "</s>", "<S>", "<unk>", "<num>", "ABCDEFGH", "12", " ", " "],
]
texts = st.lists(st.sampled_from(PARTS) | st.characters(codec="utf-8"), max_size=80).map("".join)
all_settings = st.builds(Settings, lowercase=st.booleans(), fold_numbers=st.booleans())
SKIP = replace(VERBATIM, on_error="skip")


def oracle(text, settings):
    sentences = []
    for line in text.encode().splitlines():
        sentences.append([])
        for token in line.split():
            word = Spelling.of(vars(settings)).of_token(token.decode())
            if word in ("<s>", "</s>"):
                sentences.append([])
            else:
                sentences[-1].append(word)
    return [" ".join(words) for words in sentences if words]


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ("-1,000.5", "<num>"),
        ("12:30/4", "<num>"),
        ("1.", "1."),
        ("1..2", "1..2"),
        ("٣", "٣"),
        ("CAFE\u0301", "café"),
        ("ΟΔΟΣ", "οδος"),
        ("6 000", "6_000"),
        ("1\n", "1_"),
    ],
)
def test_normal_forms(token, expected):
    assert Spelling().of_token(token) == expected


def test_long_runs_of_marks_are_composed_as_unicode_says():
    token = "".join(
        random.Random(0).choices("ae한\u0301\u0323\u0f73\u0344", [1, 1, 1, 30, 30, 30, 30], k=3000)
    )
    assert Spelling(lowercase=False).of_token(token) == unicodedata.normalize("NFC", token)


@given(texts, all_settings, st.sets(st.integers(0, 200), max_size=60), st.integers(1, 20))
def test_tokenised_text_equals_the_definition_however_it_is_cut(text, settings, places, max_tokens):
    assert printed(cut(text, places, True), settings, max_tokens=max_tokens) == oracle(text, settings)


def test_many_similar_strings_of_every_length_stay_apart():
    rng = random.Random(1)
    stems = ["x" * size for size in [*range(24), 63, 64, 1023, 2100]]
    words = []
    for _ in range(40_000):
        stem = rng.choices(stems, [100] * 26 + [1, 1])[0]
        place = rng.randint(0, len(stem))
        words.append(stem[:place] + "".join(rng.choices("ab\0Éя1", k=rng.randint(1, 3))) + stem[place:])
    text = " ".join(words * 2)
    assert printed(cut(text, range(0, len(text), 9973), True), Settings()) == oracle(text, Settings())


@pytest.mark.parametrize("tokenised", [True, False])
@pytest.mark.parametrize(
    ("limit", "word", "count"),
    [({"max_tokens": 20}, "w", 5), ({"max_types": 20}, "w", 5), ({"max_types": 20}, "w" * 50, 10)],
)
def test_a_segment_ends_at_each_limit(tokenised, limit, word, count):
    lines = ["".join(f"{word}{i}x{j} " for j in range(10)) for i in range(10)]
    batches = [Text(line.encode(), tokenised, b"w") for line in lines]
    assert len(checked_segments(batches, **limit)) == count
    assert printed(batches, **limit) == ["".join(lines).strip()]


def test_a_boundary_alone_closes_the_sentence_of_the_segment_before():
    batches = [Text(b"a ", True, b"</s>"), Text(b"</s> ", True, b"b"), Text(b"b", True)]
    assert printed(batches, max_tokens=1) == ["a", "b"]


def test_nothing_gives_no_segment():
    assert checked_segments([]) == checked_segments([Text(b" ", True, b"a")]) == []


def tree(words, relation):
    heads, labels, tags = np.int32([1, 0, 0]), np.uint16([1, 2, 0]), np.uint16([3, 3, 0])
    return Parsed(words + b"\n", heads, labels, tags, ("", relation, "root", "X"))


def test_trees_keep_their_rows_and_stay_apart_from_text():
    batches = [Text(b"a"), tree(b"<s> Go", "nsubj"), tree(b"2 go", "obj"), Text(b"b", True)]
    before, trees, after = checked_segments(batches, Settings())
    assert before.syntax is after.syntax is None
    assert printed(batches, Settings()) == ["a", "<s> go", "<num> go", "b"]
    names = np.array(trees.syntax.names)
    assert trees.syntax.heads.tolist() == [1, 0, 0] * 2
    assert names[trees.syntax.labels].tolist() == ["nsubj", "root", "", "obj", "root", ""]
    assert names[trees.syntax.tags].tolist() == ["X", "X", ""] * 2


@pytest.mark.parametrize(("tokenised", "remains"), [(True, ["a b"]), (False, ["a", "b"])])
def test_the_limit_on_a_token(tokenised, remains):
    longest = "x" * MAX_TOKEN_BYTES
    assert printed([Text(f"a\t{longest} b".encode(), tokenised)]) == [f"a {longest} b"]
    batches, notes = [Text(f"a {longest}y b {longest}é".encode(), tokenised)], ReadReport()
    with pytest.raises(RsvError, match=r"1,000,000 bytes.*'xxx.*--on-error skip"):
        printed(batches)
    assert printed(batches, SKIP, notes) == remains
    assert notes.skipped == len(notes.problems) == 2


def test_a_skipped_word_of_a_tree_keeps_its_row():
    assert printed([tree(b"x" * (MAX_TOKEN_BYTES + 1) + b" go", "obj")], SKIP) == ["<unk> go"]


def test_output_longer_than_one_piece():
    text = "one two three\n" * 200_000
    assert printed([Text(text.encode(), True)]) == text.splitlines()
