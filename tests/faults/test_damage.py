"""Damage is recomputed where it can be and named where it cannot, and never read as data."""

import bz2
import shutil

import numpy as np
import pytest

import rsv_stream
from rsv_stream import RsvError
from rsv_stream.io.file import CorpusFile
from rsv_stream.limits import Limits
from rsv_stream.store import folders
from rsv_stream.store.folders import LocalFolder
from rsv_stream.store.run import Run
from tests.faults.jobs import at_step, contents, files, flags, train
from tests.growth.runs import interrupt
from tests.stored import pair_counts
from tests.synthetic import sentences, write_corpus

pytestmark = pytest.mark.slow


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def change_shape(path):
    path.write_text(path.read_text().replace('"shape": [', '"shape": [1', 1))


HARMS = {
    "lost": lambda path: shutil.rmtree(path) if path.is_dir() else path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "flipped": flip,
    "reshaped": change_shape,
}
PLACES = {
    "chunk": ("c.*", ["lost", "emptied", "flipped"]),
    "metadata": ("zarr.json", ["lost", "emptied", "reshaped"]),
    "array": ("", ["lost"]),
}
ARRAYS = [
    "text-*/shard-*/segment-*/tokens",
    "vocabulary-*/words",
    "counts-*/block-*/data",
    "selection-*/totals",
    "model-*/vectors",
]
GROUPS = [
    *["text-*", "text-*/shard-*", "text-*/shard-*/segment-*", "corpus-*", "vocabulary-*", "counts-*"],
    *["counts-*/block-*", "selection-*", "tuning-*", "model-*"],
]


def harm(run, pattern, how):
    HARMS[how](min(run.glob(pattern.rstrip("/"))))


def assert_whole(run, finished):
    assert files(run) == files(finished.run)
    for part in ("model", "vocabulary", "counts", "selection"):
        assert contents(run, part) == contents(finished.run, part)


@pytest.mark.parametrize(("name", "how"), [(name, how) for name, hows in PLACES.values() for how in hows])
def test_verify_mends_an_array_of_every_part(finished, run, rsv, name, how):
    for array in ARRAYS:
        harm(run, f"{array}/{name}", how)
    with pytest.raises(RsvError, match=r"model-\w+/vectors.* (is missing|is damaged)"):
        rsv_stream.load(run).most_similar("wa")
    result = rsv("train", finished.corpus, "-o", run, *flags(), "--verify", "--quiet")
    assert result.status == 0 and result.err.count("warning") == len(ARRAYS)
    assert_whole(run, finished)


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize(("name", "how"), [("zarr.json", "flipped"), ("", "lost")])
def test_verify_mends_every_kind_of_group(finished, run, group, name, how):
    harm(run, f"{group}/{name}", how)
    train(finished.corpus, run, verify=True)
    assert_whole(run, finished)
    assert all(Run(run).record(part) is not None for part in Run(run).parts())


def test_damage_that_a_job_meets_is_mended_without_verify(finished, run, tmp_path):
    for array in ARRAYS:
        harm(run, f"{array}/c.*", "flipped")
    train(finished.corpus, run, dim=4)
    train(finished.corpus, tmp_path / "sound", dim=4)
    assert contents(run) == contents(tmp_path / "sound")


def test_a_job_never_ends_well_on_a_damaged_model(finished, run):
    harm(run, "model-*/projection", "lost")
    train(None, run)
    assert_whole(run, finished)


@pytest.mark.parametrize(
    "scratch",
    [
        "partial-*/*/piece/counts/c.*",
        "partial-*/passage-*/*/data/c.*",
        "matrix-*/block-*/data/c.*",
        "matrix-*/means/c.*",
        "sketch-*/axes/c.*",
        "sketch-*/block-*/sketch/c.*",
        "partial-*/block-*/vectors/c.*",
    ],
)
def test_scratch_that_is_damaged_during_the_job_is_made_again(finished, tmp_path, monkeypatch, scratch):
    run, write, harmed = tmp_path / "run", Run.write_arrays, []

    def write_and_harm(*args):
        write(*args)
        if not harmed and any(run.glob(scratch)):
            harmed.append(harm(run, scratch, "flipped"))

    monkeypatch.setattr(Run, "write_arrays", write_and_harm)
    train(finished.corpus, run)
    assert harmed
    assert_whole(run, finished)


@pytest.mark.parametrize("how", ["lost", "emptied", "flipped"])
def test_a_lost_root_is_named_and_verify_makes_it_anew(finished, run, rsv, how):
    harm(run, "zarr.json", how)
    result = rsv("info", run)
    assert result.status == 2 and "zarr.json is missing or damaged" in result.err
    train(None, run, verify=True)
    assert_whole(run, finished)


def test_text_is_mended_though_it_is_now_cut_otherwise(tmp_path, monkeypatch):
    run, corpus = tmp_path / "run", tmp_path / "text.bz2"
    corpus.write_bytes(bz2.compress(write_corpus(tmp_path / "text", 0, 2000).read_bytes()))
    with monkeypatch.context() as released:  # version 0.2.0 read one stream as one shard
        released.setattr(CorpusFile, "has_bzip2_ranges", False)
        before = train(corpus, run).vectors
    (whole,) = run.glob("text-*/shard-*")
    harm(run, "text-*/shard-*/segment-*/tokens/c.*", "lost")
    assert np.array_equal(train(corpus, run, verify=True).vectors, before)
    assert not whole.exists()
    expected = train(corpus, tmp_path / "fresh", window=3).vectors
    assert np.array_equal(train(None, run, window=3, verify=True).vectors, expected)


def test_text_that_cannot_be_read_again_is_named_and_the_model_stays(tmp_path):
    run = tmp_path / "run"
    before = train(iter(sentences(0, 300, 50)), run).vectors
    harm(run, "text-*/shard-*/segment-*/tokens/c.*", "lost")
    with pytest.raises(RsvError, match=r"tokens/c\.0 is missing\. It held text of text from Python"):
        train(None, run, window=2)
    assert np.array_equal(rsv_stream.load(run).vectors, before)


@pytest.mark.parametrize("record", ["corpus-*", "model-*"])
def test_a_damaged_record_does_not_let_text_be_dropped(run, tmp_path, record):
    harm(run, f"{record}/zarr.json", "emptied")
    other = write_corpus(tmp_path / "other.txt", 1, 300, 50)
    with pytest.raises(RsvError, match="--overwrite"):
        train(other, run)
    assert len(train(other, run, overwrite=True)) == 50


def test_a_model_that_is_being_replaced_is_not_touched_for_its_damage(finished, run):
    harm(run, "model-*/projection/c.*", "lost")
    with pytest.raises(KeyboardInterrupt):
        train(None, run, dim=4, verify=True, progress=at_step("writing vectors", interrupt))
    assert np.array_equal(rsv_stream.load(run).vectors, rsv_stream.load(finished.run).vectors)


def test_damaged_counts_are_not_exported(run, rsv, tmp_path):
    harm(run, "counts-*/block-*/data/c.*", "lost")
    result = rsv("export", run, tmp_path / "counts.tsv", "--to", "counts")
    assert result.status == 2 and "data/c.0 is missing" in result.err
    assert not (tmp_path / "counts.tsv").exists()


@pytest.mark.parametrize("dims", [(4, 5), (5, 4)])
def test_a_restored_root_names_the_current_model_and_the_one_before(run, dims):
    """Both orders, since the names of the two models sort one way."""
    for dim in dims:
        train(None, run, dim=dim)
    before = Run(run).root()
    harm(run, "zarr.json", "lost")
    rsv_stream.train(None, run, verify=True, quiet=True, workers=1)
    assert Run(run).root() == before


def test_a_restored_root_needs_no_times_and_takes_no_text_that_was_refused(run, tmp_path):
    train(None, run, window=2)
    with pytest.raises(RsvError, match="lower --min-count"):
        train(write_corpus(tmp_path / "larger.txt", 1, 1500), run, overwrite=True, min_count=99_999)
    opened = Run(run)
    before = opened.root()
    for part in (before["model"], before["previous"]):
        opened.write(part, {name: value for name, value in opened.need(part).items() if name != "published"})
    harm(run, "zarr.json", "lost")
    rsv_stream.train(None, run, verify=True, quiet=True, workers=1)
    assert opened.root() == before


def test_verify_with_a_corpus_makes_the_model_that_the_command_describes(finished, tmp_path):
    train(finished.corpus, tmp_path / "run", context="window")
    train(finished.corpus, tmp_path / "run", verify=True)
    assert contents(tmp_path / "run") == finished.model


def test_a_damaged_word_list_is_asked_for_again(run, tmp_path):
    (listed := tmp_path / "words.txt").write_text("\n".join(rsv_stream.load(run).words[:50]))
    train(None, run, vocabulary=listed)
    before = contents(run)
    harm(run, "wordlist-*/words/c.*", "flipped")
    with pytest.raises(RsvError, match="give --vocabulary FILE again"):
        train(None, run, verify=True)
    train(None, run, verify=True, vocabulary=listed)
    assert len(train(None, run, verify=True)) == 50 and contents(run) == before


@pytest.mark.parametrize("array", ["model-*/projection", "selection-*/totals"])
def test_slim_keeps_the_means_to_mend_a_damaged_model(run, array):
    harm(run, f"{array}/c.*", "flipped")
    before = files(run)
    with pytest.raises(RsvError, match=r"nothing is removed.*--verify"):
        rsv_stream.slim(run)
    assert files(run) == before


def test_fewer_tokens_than_the_text_promises_are_damage(run):
    key = str(next(run.glob("text-*/*/*/tokens")).relative_to(run).parent)
    Run(run).write_arrays(key, {"tokens": Run(run).read(f"{key}/tokens")[:-5]})
    with pytest.raises(RsvError, match="too short"):
        rsv_stream.train(None, run, window=3, dim=2, quiet=True)


def test_text_that_is_read_again_is_flushed_again(finished, run, monkeypatch):
    chunk, flushed = next(run.glob("text-*/*/*/tokens/c.0")), []
    chunk.unlink()
    monkeypatch.setattr(LocalFolder, "flush", lambda _, key: flushed.append((key, chunk.exists())))
    train(finished.corpus, run, verify=True)
    assert [mended for key, mended in flushed if key == chunk.parts[-5]] == [True]


@pytest.fixture
def failed_flush(monkeypatch):
    failures = [RsvError("the disk failed")]

    def flush(_, key):
        if key.startswith("text-") and failures:
            raise failures.pop()

    monkeypatch.setattr(LocalFolder, "flush", flush)


def test_a_failed_flush_stops_the_publishing(finished, tmp_path, failed_flush):
    with pytest.raises(RsvError, match="the disk failed"):
        train(finished.corpus, tmp_path / "new")
    assert not Run(tmp_path / "new").root().get("model")


def test_a_file_that_goes_during_a_flush_is_no_failure(tmp_path, monkeypatch):
    folder, synced, sync = Run(tmp_path).folder, [], folders.sync
    for name in "abc":
        folder.write(f"part/{name}", b"")

    def after_a_repair(path):
        (tmp_path / "part" / "b").unlink(missing_ok=True)
        sync(path)
        synced.append(path.rpartition("/")[2])

    monkeypatch.setattr(folders, "sync", after_a_repair)
    folder.flush("part")
    assert sorted(synced) == ["", "a", "c"]


@pytest.mark.parametrize("before", [7, 40])
@pytest.mark.parametrize("stopped", ["choosing contexts", "projecting words"])
def test_mended_counts_may_be_cut_elsewhere_as_by_another_release(finished, tmp_path, stopped, before):
    progress = at_step(stopped, interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(finished.corpus, tmp_path, limits=Limits(block_words=before), progress=progress)
    harm(tmp_path, "counts-*/block-*/data", "lost")
    mended = train(finished.corpus, tmp_path, limits=Limits(block_words=16), verify=True)
    assert pair_counts(tmp_path) == pair_counts(finished.run)
    assert len(list(tmp_path.glob("counts-*/block-*"))) == -(-len(mended.words) // 16)
    np.testing.assert_allclose(mended.vectors, rsv_stream.load(finished.run).vectors, atol=1e-4)
