import json
import math
import random
import tempfile
from collections import Counter

import pytest

import rsv_stream

QUICK = ("--min-count", 1, "--workers", 1)


@pytest.fixture
def sentences():
    rng = random.Random(0)
    return [rng.choices("abcdefghij", range(10, 0, -1), k=rng.randint(1, 8)) for _ in range(200)]


@pytest.fixture
def corpus(tmp_path, sentences):
    (path := tmp_path / "corpus.txt").write_text("".join(" ".join(words) + "\n" for words in sentences))
    return path


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def entropy(sentences, offsets, keep=None):
    """H(V|C) from its definition, over the `keep` most frequent contexts."""
    pairs, totals = Counter(), Counter()
    for words in sentences:
        padded = ["<s>", *words, "</s>"]
        for place, word in enumerate(words, 1):
            for offset in offsets:
                if 0 <= place + offset < len(padded):
                    pairs[padded[place + offset], word] += 1 / abs(offset)
                    totals[padded[place + offset]] += 1 / abs(offset)
    kept = dict(totals.most_common(keep))
    return -sum(n * math.log(n / kept[c]) for (c, _), n in pairs.items() if c in kept) / sum(kept.values())


def test_entropies_follow_their_definition(rsv, corpus, sentences, scratch):
    options = ("--format", "tokens", "--window", "2,1", "--select", "frequency", "--contexts", 3, "--json")
    rows = json.loads(rsv("contexts", corpus, *options, *QUICK).out)
    offsets = {
        ("left", 1): [-1],
        ("left", 2): [-1, -2],
        ("window", 1): [-1, 1],
        ("window", 2): [-2, -1, 1, 2],
    }
    assert [(row["context"], row["window"]) for row in rows] == list(offsets)
    assert [(row["contexts"], row["selected"]) for row in rows] == [(11, 3), (11, 3), (12, 3), (12, 3)]
    for row, reach in zip(rows, offsets.values(), strict=True):
        assert row["entropy"] == pytest.approx(entropy(sentences, reach))
        assert row["selected_entropy"] == pytest.approx(entropy(sentences, reach, 3))
    assert not list(scratch.iterdir())


def test_a_treebank_adds_the_syntactic_kinds(rsv, tmp_path, sentences):
    """Each word's parent is the word before it, so `ancestors` must equal `left`."""
    lines = [
        "".join(f"{n}\t{word}\t_\tX\t_\t_\t{n - 1}\tdep\t_\t_\n" for n, word in enumerate(words, 1))
        for words in sentences
    ]
    (treebank := tmp_path / "chains.conllu").write_text("\n".join(lines) + "\n")
    header, *rows = map(str.split, rsv("contexts", treebank, "--window", 1, *QUICK).out.splitlines())
    found = {row[0]: row[header.index("H(V|C)")] for row in rows}
    assert list(found) == ["left", "window", "ancestors", "tree"]
    assert found["ancestors"] == found["left"] == f"{entropy(sentences, [-1]):.3f}"


def test_a_named_run_keeps_its_model_and_lends_its_counts(rsv, corpus, tmp_path):
    run = tmp_path / "run"
    vectors = rsv_stream.train(corpus, run, format="tokens", dim=2, min_count=1, workers=1).vectors
    corpus.unlink()
    assert rsv("contexts", "-o", run, "--context", "window", "--window", 2, *QUICK).status == 0
    assert (rsv_stream.load(run).vectors == vectors).all()
    again = rsv("train", "-o", run, "--context", "window", "--window", 2, "--subsample", "none", *QUICK)
    assert "count: reused" in again.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--context", "left,tree"), "needs dependency trees"),
        (("--context", "right"), "--context must be one of"),
        (("--window", "1,x"), "--window must be a whole number"),
        (("--min-count", 10**6), "lower --min-count"),
    ],
)
def test_mistakes_leave_one_message_and_no_files(rsv, corpus, scratch, options, message):
    result = rsv("contexts", corpus, "--quiet", *options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert not list(scratch.iterdir())


def test_it_needs_a_corpus_or_a_run(rsv):
    assert "name a corpus" in rsv("contexts").err
