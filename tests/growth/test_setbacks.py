"""Updates, merges and slimming that meet a pipe, an interruption, a refusal or bad input."""

import shutil
import subprocess

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.corpus import reading as loop
from rsv_stream.store.run import Run
from tests.faults.jobs import at_step
from tests.growth.runs import QUICK, assert_same, interrupt, train
from tests.stored import model_record
from tests.synthetic import sentences

pytestmark = pytest.mark.slow


def update(run, corpus=None, **settings):
    return rsv_stream.update(run, corpus, **QUICK, **settings)


@pytest.mark.parametrize("piped_is_the_old_version", [False, True])
def test_a_pipe_is_read_once_beside_a_changed_file(texts, both, tmp_path, piped_is_the_old_version):
    changing = shutil.copy(texts[1 if piped_is_the_old_version else 2], tmp_path / "changing.txt")
    train(changing, tmp_path / "run")
    shutil.copy(texts[0], changing)
    with subprocess.Popen(["cat", texts[1]], stdout=subprocess.PIPE) as cat:
        model = update(tmp_path / "run", [changing, f"/dev/fd/{cat.stdout.fileno()}"], overwrite=True)
    assert_same(model, both)


def test_shards_that_were_read_outlast_a_bare_update(first, texts, both, monkeypatch):
    read, read_shard = [], loop.read_shard

    def reading(shard, *rest):
        read.append(shard.start)
        return interrupt() if len(read) == 3 else read_shard(shard, *rest)

    monkeypatch.setattr(loop, "read_shard", reading)
    with pytest.raises(KeyboardInterrupt):
        update(first, texts[1], shard_size=4000)
    with pytest.raises(RsvError, match="repeat that command"):
        update(first)
    assert_same(update(first, texts[1], shard_size=4000), both)
    assert [read.count(start) for start in read[:3]] == [1, 1, 2]


def test_a_file_that_was_skipped_whole_can_be_added_later(texts, both, tmp_path):
    wide, run = tmp_path / "wide.txt", tmp_path / "run"
    wide.write_text(texts[1].read_text(), "utf-16-le")
    train([texts[0], wide], run, on_error="skip")
    with pytest.raises(RsvError, match="gave no text with these input options"):
        update(run, wide)
    assert_same(update(run, wide, encoding="utf-16-le"), both)
    assert model_record(run)["skipped"] == 0


def test_a_file_that_was_skipped_in_part_is_read_again_with_overwrite(texts, tmp_path):
    latin, run = tmp_path / "latin.txt", tmp_path / "run"
    latin.write_text(texts[0].read_text() + "wa café wb\n" * 5, "latin-1")
    assert "café" not in train(latin, run, on_error="skip")
    with pytest.raises(RsvError, match="--overwrite reads it again"):
        update(run, latin, encoding="latin-1")
    assert "café" in update(run, latin, encoding="latin-1", overwrite=True)


def test_slim_keeps_the_text_of_an_interrupted_update(first, texts, both):
    with pytest.raises(KeyboardInterrupt):
        update(first, texts[1], progress=at_step("counting contexts", interrupt))
    with pytest.raises(RsvError, match="slimming would drop it"):
        rsv_stream.slim(first)
    assert_same(update(first), both)


def test_a_theta_belongs_to_its_transform(first, texts):
    train(None, first, transform="log", theta=3)
    assert update(first, texts[1], theta=5).settings["theta"] == 5
    assert update(first, texts[2], preset="syntactic").settings["theta"] is None


def write_trees(path, seed, cycle=False):
    """Chains in which each word hangs on the one before."""
    trees = [[(word, head) for head, word in enumerate(words)] for words in sentences(seed, 150, 60)]
    trees += [[("round", 2), ("about", 1)]] * cycle
    rows = (
        "".join(f"{n}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, (word, head) in enumerate(tree, 1))
        for tree in trees
    )
    path.write_text("\n".join(rows))
    return path


def test_stored_sentences_without_a_tree_stay_left_out(tmp_path, rsv):
    bad, run, other = write_trees(tmp_path / "bad.conllu", 0, True), tmp_path / "run", tmp_path / "other"
    train(bad, run)
    result = rsv("merge", run, "-o", other, "--context", "tree", "--on-error", "skip", "--workers", 1)
    assert result.status == 0
    expected = train(None, run, context="tree", on_error="skip")
    assert_same(rsv_stream.train(None, run, verify=True, **QUICK), expected)
    next(run.glob("text-*/*/*/tokens/c.0")).unlink()
    assert_same(train(bad, run, verify=True, context="tree", on_error="skip"), expected)

    good = write_trees(tmp_path / "good.conllu", 1)
    train(good, tmp_path / "good", context="tree")
    merged = rsv_stream.merge([tmp_path / "good", other], tmp_path / "merged", **QUICK)
    with pytest.raises(RsvError, match=r"worse\.conllu.*--on-error skip"):
        update(run, write_trees(tmp_path / "worse.conllu", 2, True))
    assert_same(update(run, good), merged)


def test_verify_reads_a_treebank_again_without_the_trees_that_were_skipped(tmp_path):
    bad, run = write_trees(tmp_path / "bad.conllu", 0, True), tmp_path / "run"
    expected = train(bad, run, context="tree", on_error="skip")
    next(run.glob("text-*/*/*/tokens/c.0")).unlink()
    assert_same(train(bad, run, verify=True, context="tree", on_error="skip"), expected)
    assert Run(run).root()["method"]["skips_trees"]
