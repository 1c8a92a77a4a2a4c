import json
import math
from collections import Counter

import pytest

import rsv_stream
from tests.growth.runs import train
from tests.synthetic import sentences


def test_counts_lifts_and_order_match_a_plain_count(first):
    model = rsv_stream.load(first)
    pairs = Counter(
        (word, context)
        for line in sentences(0, 500, 600)
        for context, word in zip(["<s>", *line], line, strict=False)
        if word in model and (context in model or context == "<s>")
    )
    word, contexts = model.words[5], Counter(context for _, context in pairs.elements())
    own = {context: count for (each, context), count in pairs.items() if each == word}
    lifts = {
        context: count / sum(own.values()) / (contexts[context] / pairs.total())
        for context, count in own.items()
    }
    found = model.explain(word.upper(), topn=1000)
    assert {context: counts[0] for context, counts, _ in found} == own
    assert {context: each[0] for context, _, each in found} == pytest.approx(lifts)
    strengths = [round(own[context] * math.log(lifts[context]), 9) for context, *_ in found]
    assert strengths == sorted(strengths, reverse=True)


def test_two_words_are_explained_by_what_they_share(tmp_path, rsv):
    planted = [["drink", "wa", "tea"]] * 9 + [["drink", "wb", "coffee"]] * 6 + [["green", "tea"]] * 20
    train(iter(sentences(0, 300) + planted), tmp_path / "run", context="positional", window=2)
    answer = json.loads(rsv("explain", tmp_path / "run", "tea", "coffee", "--json").out)
    assert [(each["context"], each["counts"]) for each in answer["contexts"]] == [
        ("</s>@+1", [29, 6]),
        ("drink@-2", [4.5, 3]),
    ]
    assert rsv("explain", tmp_path / "run", "tea").out.splitlines()[2].split()[:2] == ["green@-1", "20"]
    assert "did you mean 'coffee'" in rsv("explain", tmp_path / "run", "tea", "cofee").err
    rsv_stream.slim(tmp_path / "run")
    assert "rsv slim" in rsv("explain", tmp_path / "run", "tea").err
