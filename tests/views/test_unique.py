import numpy as np
import pytest

import rsv_stream
from rsv_stream.method.phrases import combined
from tests.conftest import SMALL_TASKS
from tests.growth.runs import QUICK, assert_same, train
from tests.stored import model_record
from tests.synthetic import sentences
from tests.views.texts import assert_same_model, counted_documents, counted_sentences, write


def with_copies(seed, count=400):
    """Draws from one pool, in which some sentences differ only in their order, their end or their length."""
    pool = sentences(0, 250)
    pool += [each[::-1] for each in pool[:40]] + [[*each, "wb"] for each in pool[:40]]
    return [pool[number] for number in np.random.default_rng(seed).integers(len(pool), size=count)]


def first_of_each(text):
    firsts = {}
    return [each for at, each in enumerate(text) if len(each) < 8 or firsts.setdefault(tuple(each), at) == at]


@pytest.mark.parametrize("cut", [{}, {"shard_size": 997, "limits": SMALL_TASKS}], ids=["whole", "cut"])
def test_the_model_is_that_of_a_file_without_the_copies(tmp_path, capfd, cut):
    text = with_copies(1, 800)
    unique, options = first_of_each(text), {"context": "window", "window": 3, **cut}
    model = train(write(tmp_path / "all.txt", text), tmp_path / "run", dedupe=True, quiet=False, **options)
    assert counted_sentences(tmp_path / "run") == unique
    expected = train(write(tmp_path / "unique.txt", unique), tmp_path / "unique", **options)
    assert_same_model(model, tmp_path / "run", expected, tmp_path / "unique")
    gone = {"sentences": len(text) - len(unique), "tokens": sum(map(len, text)) - sum(map(len, unique))}
    assert model_record(tmp_path / "run")["duplicates"] == gone
    assert (
        f"{gone['sentences']:,} duplicate sentences with {gone['tokens']:,} tokens" in capfd.readouterr().err
    )


def test_a_sentence_may_fill_many_segments(tmp_path):
    long = [word for each in sentences(5, 60) for word in each]
    text = [long, *with_copies(2, 30), long, long[:-1], long, *with_copies(2, 30), long]
    corpus = write(tmp_path / "all.txt", text)
    train(corpus, tmp_path / "run", dedupe=True, shard_size=400, format="tokens", limits=SMALL_TASKS, dim=2)
    assert counted_sentences(tmp_path / "run") == first_of_each(text)


def test_documents_stay_even_if_nothing_is_left_of_them(tmp_path):
    text = [each for each in first_of_each(with_copies(3)) if len(each) >= 8]
    paths = [write(tmp_path / f"{name}.txt", part) for name, part in enumerate((text, text[5:], [["end"]]))]
    train(paths, tmp_path / "run", dedupe=True)
    assert [part for _, part in counted_documents(tmp_path / "run")] == [text, [], [["end"]]]


@pytest.mark.slow
def test_an_update_and_a_merge_equal_training_on_everything(tmp_path):
    paths = [write(tmp_path / f"{seed}.txt", with_copies(seed)) for seed in range(2)]
    whole = train(paths, tmp_path / "whole", dedupe=True, workers=3)
    for number, path in enumerate(paths):
        train(path, tmp_path / f"run{number}", dedupe=True)
    assert_same(rsv_stream.merge([tmp_path / "run1", tmp_path / "run0"], tmp_path / "merged", **QUICK), whole)
    assert_same(rsv_stream.update(tmp_path / "run1", paths[0], **QUICK), whole)


def test_where_trees_count_a_copy_must_have_the_same_tree(tmp_path):
    def parsed(words, root):
        heads = [0 if number == root else root for number in range(1, len(words) + 1)]
        rows = enumerate(zip(words, heads, strict=True), 1)
        return "".join(f"{n}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, (word, head) in rows) + "\n"

    text = [each for each in sentences(4, 200) if len(each) >= 8]
    trees = [[parsed(each, root) for each in text] for root in (1, 2)]
    (tmp_path / "all.conllu").write_text("".join(trees[0][:20] + trees[0] + trees[1]))
    (tmp_path / "unique.conllu").write_text("".join(trees[0] + trees[1]))
    model = train(tmp_path / "all.conllu", tmp_path / "run", dedupe=True, context="tree")
    expected = train(tmp_path / "unique.conllu", tmp_path / "unique", context="tree")
    assert_same_model(model, tmp_path / "run", expected, tmp_path / "unique")
    train(None, tmp_path / "run", dedupe=True)
    assert counted_sentences(tmp_path / "run") == text


def test_rows_that_share_half_of_their_hash_stay_apart():
    rows = np.array([[7, 1, 30], [7, 2, 20], [3, 1, 50], [7, 1, 10], [7, 2, 40]], np.uint64)
    assert sorted(combined(rows, add=False).tolist()) == [[3, 1, 50], [7, 1, 10], [7, 2, 20]]
