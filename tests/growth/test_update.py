import gzip
import shutil

import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.corpus import reading as loop
from tests.growth.runs import QUICK, assert_same, counts_of, interrupt, train
from tests.synthetic import sentences, write_corpus


def update(run, corpus=None, **settings):
    return rsv_stream.update(run, corpus, **QUICK, **settings)


def test_update_equals_training_at_once_and_reads_only_the_new_text(
    first, texts, both, tmp_path, monkeypatch
):
    before, read, read_shard = rsv_stream.load(first).words, [], loop.read_shard
    monkeypatch.setattr(
        loop, "read_shard", lambda shard, *rest: read.append(shard.source.name) or read_shard(shard, *rest)
    )
    model = update(first, texts[:2])
    assert read == [str(texts[1])]
    assert set(model.words) > set(before)
    assert_same(model, both)
    assert counts_of(model, tmp_path) == counts_of(both, tmp_path)


def test_settings_and_word_list_outlive_their_files(texts, both, tmp_path):
    old, listed = shutil.copy(texts[0], tmp_path), tmp_path / "words.txt"
    listed.write_text("\n".join(both.words[:100]))
    settings = {"context": "window", "window": 2, "subsample": 0.01, "weighting": "pmi", "vocabulary": listed}
    expected = train(texts[:2], tmp_path / "expected", lowercase=False, **settings)
    train(old, tmp_path / "run", lowercase=False, **settings)
    listed.unlink()
    (tmp_path / texts[0].name).unlink()
    assert_same(update(tmp_path / "run", iter(sentences(1, 500, 600))), expected)


def test_text_that_is_held_is_noticed_under_any_name(first, texts, both, tmp_path, rsv):
    packed, twin = tmp_path / "packed.gz", shutil.copy(texts[1], tmp_path / "twin.txt")
    packed.write_bytes(gzip.compress(texts[0].read_bytes()))
    parts = sorted(first.iterdir())
    for again in (texts[0], packed):
        result = rsv("update", first, again)
        assert result.status == 2 and f"already in the run: {again}" in result.err
    assert sorted(first.iterdir()) == parts
    result = rsv("update", first, packed, texts[1], twin, "--quiet")
    assert result.status == 0 and f"{packed} (as {texts[0]}), {twin} (as {texts[1]})" in result.err
    assert_same(rsv_stream.load(first), both)


@pytest.mark.slow
def test_small_files_that_share_a_part(tmp_path):
    files = [write_corpus(tmp_path / "many" / f"{seed:02}.txt", seed, 8) for seed in range(70)]
    start = write_corpus(tmp_path / "start.txt", 100, 200)
    train(start, tmp_path / "run")
    shutil.copy(start, tmp_path / "many" / "copy.txt")
    assert_same(update(tmp_path / "run", tmp_path / "many"), train([start, *files], tmp_path / "expected"))
    write_corpus(files[3], 101, 8)
    with pytest.raises(RsvError, match="give those files too"):
        update(tmp_path / "run", files[3], overwrite=True)
    replaced = update(tmp_path / "run", tmp_path / "many", overwrite=True)
    assert_same(replaced, train([start, *files], None))


def test_a_changed_file_replaces_its_earlier_text_only_when_asked(texts, both, tmp_path):
    changing = shutil.copy(texts[2], tmp_path / "changing.txt")
    train([texts[0], changing], tmp_path / "run")
    shutil.copy(texts[1], changing)
    with pytest.raises(RsvError, match=r"would drop: .*changing.txt.*--overwrite"):
        update(tmp_path / "run", changing)
    assert_same(update(tmp_path / "run", changing, overwrite=True), both)


@pytest.mark.parametrize("stage", ["build.look_ahead", "state.publish_model"])
@pytest.mark.parametrize("from_file", [True, False])
def test_an_interrupted_update_loses_nothing(first, texts, both, monkeypatch, stage, from_file):
    before = rsv_stream.load(first).vectors
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"rsv_stream.run.{stage}", interrupt)
        update(first, texts[1] if from_file else iter(sentences(1, 500, 600)))
    assert (rsv_stream.load(first).vectors == before).all()
    assert_same(update(first, texts[1] if from_file else None), both)
    with pytest.raises(RsvError, match="no interrupted update"):
        update(first)


def test_tokenised_text_stays_tokenised(texts, tmp_path):
    train(texts[0], tmp_path / "run", format="tokens")
    (tmp_path / "more.txt").write_text("wa end. wb\n" * 5)
    assert "end." in update(tmp_path / "run", tmp_path / "more.txt").words


def test_a_recorded_tokeniser_must_be_named(texts, both, tmp_path):
    train(texts[0], tmp_path / "run", tokenizer="shlex:split")
    with pytest.raises(RsvError, match="give --tokenizer shlex:split"):
        update(tmp_path / "run", texts[1])
    assert (update(tmp_path / "run", texts[1], tokenizer="shlex:split").vectors == both.vectors).all()


def test_text_without_trees_is_kept_out_of_a_syntactic_run(data, texts, tmp_path):
    train(data / "eval/ud/fr_sequoia-ud-dev.conllu.xz", tmp_path / "run", context="ancestors")
    with pytest.raises(RsvError, match="needs dependency trees"):
        update(tmp_path / "run", texts[0])
    with pytest.raises(RsvError, match="no interrupted update"):
        update(tmp_path / "run")


def test_refusals_name_their_cause(first, texts, tmp_path, rsv):
    def refusal(*args):
        result = rsv("update", *args)
        assert result.status == 2
        return result.err

    (tmp_path / "blank.txt").write_text("\n \n")
    assert "--lowercase" in refusal(first, texts[1], "--no-lowercase")
    assert "no text in" in refusal(first, tmp_path / "blank.txt")
    assert "8 dimensions" in refusal(first, texts[1], "--align", "--dim", 4)
    assert "no run at" in refusal(tmp_path / "absent", texts[1])
    rsv_stream.slim(first)
    assert "rsv slim" in refusal(first, texts[1])
