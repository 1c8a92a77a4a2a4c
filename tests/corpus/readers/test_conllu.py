import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rsv_stream import RsvError
from rsv_stream.corpus.batches import NO_TREE
from tests.corpus.reading import batches_of, lines_of, skipping, written


def sentence(*heads, form="w", name="s"):
    rows = (f"{n}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, head in enumerate(heads, 1))
    return f"# sent_id = {name}\n{''.join(rows)}\n"


def rows_of(path, **options):
    rows = []
    for batch in batches_of(path, **options):
        words = batch.words.decode().replace("\n", "  ").split(" ")[:-1]
        labels, tags = ([batch.names[i] for i in ids] for ids in (batch.labels, batch.tags))
        rows += zip(words, batch.heads.tolist(), labels, tags, strict=True)
    return rows


@pytest.mark.parametrize("name", ["en_ewt-ud-dev", "fr_sequoia-ud-test"])
def test_a_treebank_agrees_with_plain_python(data, name):
    path = data / f"eval/ud/{name}.conllu.xz"
    expected = []
    for columns in (
        line.split("\t") for line in lzma.decompress(path.read_bytes()).decode().split("\n")[:-1]
    ):
        if columns[0].isdigit():
            head = int(columns[6]) and int(columns[6]) - int(columns[0])
            expected.append(("_".join(columns[1].split()), head, columns[7], columns[3]))
        elif columns == [""]:
            expected.append(("", 0, "", ""))
    assert rows_of(path, context="tree") == expected


@pytest.mark.parametrize(
    ("form", "word"), [("6 000", "6_000"), ("6\u202f000", "6_000"), ("#", "#"), ("_", "_")]
)
def test_forms(tmp_path, form, word):
    assert lines_of(written(tmp_path, sentence(0, form=form))) == [word]


def test_conll_x(tmp_path):
    content = "1\tDogs\t_\tN\tNNS\t_\t2\tSBJ\t2\tSBJ\n2\tbark\t_\tV\tVBP\t_\t0\tROOT\t0\tROOT"
    assert rows_of(written(tmp_path, content))[:2] == [("Dogs", 1, "SBJ", "N"), ("bark", 0, "ROOT", "V")]


def is_tree(heads):
    rooted = {0}
    for _ in heads:
        rooted |= {word for word, head in enumerate(heads, 1) if head in rooted}
    return len(rooted) > len(heads)


@given(st.lists(st.lists(st.integers(-1, 4), min_size=1, max_size=5), min_size=1), st.integers(20, 300))
def test_heads_are_kept_only_for_trees(scratch, sentences, shard_size):
    path = written(scratch, "".join(sentence(*heads) for heads in sentences))
    expected = []
    for heads in sentences:
        expected += [(h and h - n) if is_tree(heads) else NO_TREE for n, h in enumerate(heads, 1)] + [0]
    assert [row[1] for row in rows_of(path, shard_size=shard_size)] == expected
    assert skipping(path, context="ancestors")[1] == sum(not is_tree(heads) for heads in sentences)


def test_absent_heads_are_no_error(tmp_path):
    rows = rows_of(written(tmp_path, sentence("_", "_")), context="tree")
    assert [row[1] for row in rows] == [NO_TREE, NO_TREE, 0]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (sentence(0, 3, 2, name="b"), "cycle"),
        (sentence(0, 10**30, name="b"), "a head is not"),
        (sentence(0, form="", name="b"), "form is empty"),
        (sentence(0, name="b")[:-1] + sentence(0), "not numbered"),
        (sentence(0, name="b").replace("\t", " "), "tabs"),
    ],
)
def test_a_bad_sentence(tmp_path, bad, cause):
    path = written(tmp_path, sentence(0, form="one") + bad + sentence(0, form="two"))
    with pytest.raises(RsvError, match=f"corpus, line [4-7]: in sentence b, .*{cause}"):
        lines_of(path, context="tree", shard_size=20)
    assert skipping(path, context="tree") == (["one", "two"], 1)


def test_other_columns_are_refused_once_for_the_file(tmp_path):
    path = written(tmp_path, "# global.columns = ID FORM PARSEME:MWE\n" + sentence(0) * 9)
    with pytest.raises(RsvError, match="CoNLL-U Plus"):
        lines_of(path)
    assert skipping(path, shard_size=50) == ([], 1)
