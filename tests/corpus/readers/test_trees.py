import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from tests.corpus.reading import batches_of, lines_of, skipping, written


def test_gum(data):
    path = data / "formats/trees/GUM_news_warhol.ptb"
    leaves = [" ".join(re.findall(r"([^\s()]+)\)", tree)) for tree in path.read_text().split("\n\n")]
    assert lines_of(path) == [line.replace("-LRB-", "(").replace("-RRB-", ")") for line in leaves]
    assert len(leaves) == 86
    assert all(batch.tokenised for batch in batches_of(path))


def test_the_penn_treebanks_habits(tmp_path):
    content = r"""*x* Copyright (C) 1995 *x*

( (S (NP-SBJ (-NONE- *T*-1))
    (VP (VB Add) (CD 1\/2) (-LRB- -LCB-) (SYM \*) (-RRB- -RCB-)) (. .) ))
( (X (-NONE- *)) )
((NP (NN one))) ((NP (NN two)))"""
    assert lines_of(written(tmp_path, content)) == ["Add 1/2 { * } .", "one", "two"]


@pytest.mark.parametrize(
    ("bad", "cause"), [("(S (NN a)\n  (NN b)", "never closed"), ("(S (NN a)) (NN b))", "outside any tree")]
)
def test_unbalanced_brackets(tmp_path, bad, cause):
    path = written(tmp_path, f"(S (NN one) (CC and) (NN all))\n{bad}\n(S (NN two))")
    with pytest.raises(RsvError, match=f"line 2: .*{cause}"):
        lines_of(path)
    assert skipping(path) == skipping(path, shard_size=5) == (["one and all", "two"], 1)


def test_any_depth(tmp_path):
    assert lines_of(written(tmp_path, "(S " * 100_000 + "(NN deep)" + ")" * 100_000), format="trees") == [
        "deep"
    ]


def branch(children, gap):
    return f"(NP{gap}{gap.join(text for text, _ in children)})", [w for _, words in children for w in words]


LEAF = st.sampled_from([("(NN é)", ["é"]), ("(# #)", ["#"]), ("(-NONE- 0)", []), ("(-LRB- -LRB-)", ["("])])
TREE = st.recursive(
    LEAF,
    lambda trees: st.builds(branch, st.lists(trees, min_size=1), st.sampled_from(["", " ", "\n  "])),
    max_leaves=8,
)


@given(st.lists(TREE, min_size=1, max_size=5), st.integers(10, 200))
def test_any_trees_give_their_leaves(scratch, trees, shard_size):
    path = written(scratch, "\n".join(f"(ROOT {text})" for text, _ in trees))
    assert lines_of(path, format="trees", shard_size=shard_size) == [" ".join(w) for _, w in trees if w]


@pytest.mark.parametrize("shard_size", [7, 40, 10**6])
def test_only_the_first_of_the_best_parses(tmp_path, shard_size):
    lists = (
        f"2 story_{n}\n4.9 -147.3\n(S1 (NN first) (CD {n}))\n-3.5\n(S1 (NN second) (CD {n}))\n\n"
        for n in range(5)
    )
    assert lines_of(written(tmp_path, "".join(lists)), shard_size=shard_size) == [
        f"first {n}" for n in range(5)
    ]
