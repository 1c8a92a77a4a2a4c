import lzma
from collections import Counter

import pytest

from rsv_stream import RsvError
from rsv_stream.bilexical.pairs import count_pairs
from rsv_stream.settings import Settings
from tests.bilexical.problems import as_dict

SENTENCES = [
    "Big/ADJ/2/amod dogs/NOUN/3/nsubj chase/VERB/0/root running/VERB/5/amod cats/NOUN/3/obj",
    "Cats/NOUN/3/nsubj:pass are/AUX/3/aux chased/VERB/0/root often/ADV/3/advmod",
    "They/PRON/2/nsubj chase/VERB/0/root cats/NOUN/2/obj",
    "Kim/NNP/2/nsubj saw/VBD/0/root older/JJR/4/amod dogs/NNS/2/dobj",
]


def conllu(sentences):
    lines = []
    for sentence in sentences:
        for number, word in enumerate(sentence.split(), 1):
            form, tag, head, label = word.split("/")
            lines.append(f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


@pytest.fixture
def count(tmp_path):
    def count(relation, text=None, **settings):
        (tmp_path / "trees").write_text(text or conllu(SENTENCES), encoding="utf-8")
        return as_dict(count_pairs([tmp_path / "trees"], relation, Settings(quiet=True, **settings)).pairs)

    return count


@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ("noun-adjective", {("dogs", "Big"): 1, ("dogs", "older"): 1}),
        ("adjective-noun", {("Big", "dogs"): 1, ("older", "dogs"): 1}),
        ("verb-object", {("chase", "cats"): 2, ("saw", "dogs"): 1}),
        ("object-verb", {("cats", "chase"): 2, ("dogs", "saw"): 1}),
        ("verb-subject", {("chase", "dogs"): 1, ("saw", "Kim"): 1}),
        ("subject-verb", {("dogs", "chase"): 1, ("Kim", "saw"): 1}),
        ("nsubj", {("chase", "dogs"): 1, ("saw", "Kim"): 1, ("chase", "They"): 1}),
        ("nsubj:pass", {("chased", "Cats"): 1}),
    ],
)
def test_a_relation_takes_its_own_arcs(count, relation, expected):
    assert count(relation) == expected


@pytest.mark.parametrize(
    ("relation", "text", "cause"),
    [
        ("noun-adjectives", None, "never occurs.*did you mean 'noun-adjective'"),
        ("root", None, "never occurs.*commonest there are 'amod'"),
        ("noun-adjective", conllu(["big/_/2/amod dog/_/0/root"]), "--relation amod takes words of any class"),
        ("amod", conllu(["big/ADJ/_/_ dog/NOUN/_/_"]), "no word there has a head"),
        ("amod", "city\tbig\n", "holds no dependency trees"),
        ("amod", conllu([*SENTENCES, "big/ADJ/9/amod"]), "line 21"),
        (None, None, "is a treebank: give --relation"),
    ],
)
def test_no_pairs_come_with_the_cause(count, relation, text, cause):
    with pytest.raises(RsvError, match=cause):
        count(relation, text)


def test_a_real_treebank_in_shards_gives_the_counts_of_a_plain_loop(count, data):
    text = lzma.decompress((data / "eval/ud/en_ewt-ud-dev.conllu.xz").read_bytes()).decode()
    expected = Counter()
    for sentence in text.split("\n\n"):
        words = {row[0]: row for row in (line.split("\t") for line in sentence.split("\n")) if len(row) == 10}
        for word in words.values():
            if word[7] == "obj" and word[3] in ("NOUN", "PROPN") and words[word[6]][3] == "VERB":
                expected[words[word[6]][1], word[1]] += 1
    assert len(expected) > 500
    assert count("verb-object", text, shard_size=200_000, workers=2) == expected
