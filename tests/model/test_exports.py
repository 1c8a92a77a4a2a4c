import errno
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pyarrow.parquet
import pytest
import spacy
from gensim.models import KeyedVectors

from rsv_stream import RsvError, load
from rsv_stream.model.exports.formats import FORMATS
from rsv_stream.model.model import open_vectors
from rsv_stream.model.vectors import WordVectors
from rsv_stream.store.run import Run
from tests.model.runs import WORDS, frequencies, random_vectors, write_run


@pytest.fixture(params=["model", "plain vectors"])
def source(request, run):
    return load(run) if request.param == "model" else WordVectors(WORDS, random_vectors())


def assert_same(words, vectors):
    assert list(words) == WORDS
    np.testing.assert_array_equal(np.asarray(vectors, np.float32), random_vectors())


def table(path):
    return [line.split("\t") for line in path.read_bytes().decode().split("\n")[:-1]]


@pytest.mark.parametrize(
    ("name", "to", "options"),
    [
        ("v.txt", None, {}),
        ("v.vec.gz", None, {}),
        ("v.bin", None, {"binary": True}),
        ("v.txt", "glove", {"no_header": True}),
    ],
)
def test_gensim_reads_the_same_floats(source, tmp_path, name, to, options):
    source.export(tmp_path / name, to)
    keyed = KeyedVectors.load_word2vec_format(str(tmp_path / name), **options)
    assert_same(keyed.index_to_key, keyed.vectors)


@pytest.mark.slow
def test_spacy_init_vectors(run, tmp_path):
    load(run).export(tmp_path / "v.txt")
    command = [sys.executable, "-m", "spacy", "init", "vectors", "xx", tmp_path / "v.txt", tmp_path / "spacy"]
    subprocess.run(command, check=True, capture_output=True)
    vocab = spacy.load(tmp_path / "spacy").vocab
    assert_same(WORDS, [vocab.get_vector(word) for word in WORDS])


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compression_follows_the_name(run, tmp_path, suffix):
    load(run).export(path := tmp_path / f"v.txt{suffix}")
    assert not path.read_bytes().startswith(b"300 8")
    assert_same(open_vectors(path).words, open_vectors(path).vectors)


def test_text_keeps_every_bit_at_any_magnitude(tmp_path):
    bits = np.random.default_rng(0).integers(0, 2**32, 4000, np.uint32).view(np.float32)
    values = bits[np.isfinite(bits)].reshape(-1, 1)
    WordVectors(map(str, range(len(values))), values).export(tmp_path / "v.txt")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "v.txt", np.float32, skiprows=1)[:, 1:], values)


def test_npz_loads_without_pickle(source, tmp_path):
    source.export(tmp_path / "v.npz")
    with np.load(tmp_path / "v.npz", allow_pickle=False) as archive:
        assert_same(archive["words"], archive["vectors"])
        np.testing.assert_array_equal(archive["unknown"], source.unknown)


def test_parquet(source, tmp_path):
    source.export(tmp_path / "v.parquet")
    columns = pyarrow.parquet.read_table(tmp_path / "v.parquet").to_pydict()
    assert_same(columns["word"], columns["vector"])


def test_frequencies(run, tmp_path):
    for name, to in (("v.tsv", "vocab"), ("v.npz", None), ("v.parquet", None)):
        load(run).export(tmp_path / name, to)
    expected = frequencies(300).tolist()
    assert table(tmp_path / "v.tsv") == [
        [word, str(count)] for word, count in zip(WORDS, expected, strict=True)
    ]
    assert np.load(tmp_path / "v.npz")["frequencies"].tolist() == expected
    assert pyarrow.parquet.read_table(tmp_path / "v.parquet")["frequency"].to_pylist() == expected


def test_the_projector_replaces_only_its_own_folder(source, tmp_path):
    folder = tmp_path / "logs"
    for _ in range(2):
        source.export(folder, "projector")
    assert_same([word for (word,) in table(folder / "metadata.tsv")], table(folder / "vectors.tsv"))
    assert 'tensor_path: "vectors.tsv"' in (folder / "projector_config.pbtxt").read_text()
    (folder / "notes").write_text("mine")
    with pytest.raises(RsvError, match="holds something else"):
        source.export(folder, "projector")
    assert (folder / "notes").read_text() == "mine"


def test_counts_are_named_and_exact(tmp_path):
    counts = {(0, 2): 6 * (2**59 + 1), (0, 7): 63, (2, 20): 2, (2, 27): 6 * 2**50 + 1, (1, 2): 600}
    write_run(tmp_path / "run", list("abc"), random_vectors(3), counts, context="positional", window=3)
    load(tmp_path / "run").export(tmp_path / "counts", "counts")
    *lines, (word, context, count) = table(tmp_path / "counts")
    assert lines == [
        ["a", "a@-1", str(2**59 + 1)],
        ["a", "b@-2", "10.5"],
        ["b", "a@-1", "100"],
        ["c", "<s>@-1", "0.333333333333"],
    ]
    assert (word, context, round(Fraction(count) * 6)) == ("c", "</s>@+1", 6 * 2**50 + 1)


def test_a_slim_run_has_no_counts(run, tmp_path):
    Run(run).publish(corpus=None)
    with pytest.raises(RsvError, match="rsv slim"):
        load(run).export(tmp_path / "counts", "counts")


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.slow
def test_vectors_are_streamed_and_files_repeatable(run, tmp_path, to):
    model = load(run)
    model.export(tmp_path / "first", to)
    assert "vectors" not in vars(model)
    model.export(tmp_path / "second", to)
    first, second = (
        [file.read_bytes() for file in [path, *sorted(path.rglob("*"))] if file.is_file()]
        for path in (tmp_path / "first", tmp_path / "second")
    )
    assert first and first == second


@pytest.mark.parametrize("to", [to for to in FORMATS if to not in ("vocab", "counts")])
def test_damage_midway_leaves_the_earlier_export(run, tmp_path, to):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in (tmp_path / "out").rglob("*")}

    load(run).export(tmp_path / "out" / "v", to)
    before = files()
    next(run.glob("model-*/vectors/c.3.0")).unlink()
    with pytest.raises(RsvError, match="is missing"):
        load(run).export(tmp_path / "out" / "v", to)
    assert files() == before


def test_a_full_disk_leaves_nothing(run, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RsvError, match=r"cannot write .*v\.txt \(No space left"):
        load(run).export(tmp_path / "v.txt")
    assert list(tmp_path.iterdir()) == [run]


@pytest.mark.parametrize("to", ["word2vec", "projector"])
@pytest.mark.parametrize("target", ["run.zarr", "run.zarr/zarr.json", "run.zarr/new/v.txt", "link/v.txt"])
def test_nothing_is_written_into_a_run(run, tmp_path, target, to):
    (tmp_path / "link").symlink_to(run)
    before = sorted(run.rglob("*"))
    with pytest.raises(RsvError, match="a place outside it"):
        load(run).export(tmp_path / target, to)
    assert sorted(run.rglob("*")) == before


def test_a_remote_target(tmp_path):
    bucket = f"memory://{tmp_path.name}"
    write_run(f"{bucket}/run", WORDS, random_vectors())
    load(f"{bucket}/run").export(f"{bucket}/v.txt.gz")
    assert_same(open_vectors(f"{bucket}/v.txt.gz").words, open_vectors(f"{bucket}/v.txt.gz").vectors)
    with pytest.raises(RsvError, match="outside it"):
        load(f"{bucket}/run").export(f"{bucket}/run/v.txt")


def test_a_pipe_is_written_to_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    WordVectors("a", [[0.5, -2]]).export(pipe, "glove")
    assert os.read(reader, 100) == b"a 0.5 -2.0\n"
    os.close(reader)


@pytest.mark.parametrize(
    ("name", "to", "message"),
    [
        ("v.csv", None, "give --to"),
        ("v", "w2v", "must be one of"),
        ("v.npz.gz", None, "leave that ending out"),
        ("", "npz", "is a folder"),
        ("v", "vocab", "needs a trained run"),
        ("v", "counts", "needs a trained run"),
        ("v.txt", None, "cannot hold 'new york'"),
    ],
)
def test_impossible_exports(tmp_path, name, to, message):
    with pytest.raises(RsvError, match=message):
        WordVectors(["new york"], [[1]]).export(tmp_path / name, to)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("to", ["npz", "parquet"])
@pytest.mark.parametrize("target", ["-", "/dev/fd/{}"])
def test_a_container_is_sound_in_a_stream_that_appends(run, tmp_path, monkeypatch, target, to):
    with (tmp_path / "v").open("a") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        load(run).export(target.format(file.fileno()), to)
    if to == "npz":
        with np.load(tmp_path / "v") as arrays:
            assert_same(arrays["words"], arrays["vectors"])
    else:
        columns = pyarrow.parquet.read_table(tmp_path / "v").to_pydict()
        assert_same(columns["word"], columns["vector"])
