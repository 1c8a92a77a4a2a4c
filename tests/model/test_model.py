import pickle
import subprocess
import sys

import numpy as np
import pytest

from rsv_stream import RsvError, load
from rsv_stream.store.folders import LocalFolder
from rsv_stream.store.run import Run
from tests.model.runs import WORDS, frequencies, random_vectors, write_run


def test_the_model_is_what_was_stored(run):
    model = load(run)
    np.testing.assert_array_equal(model[WORDS[::-1]], random_vectors()[::-1])
    np.testing.assert_array_equal(model.vectors, random_vectors())
    assert (model.words, model.dim, len(model)) == (WORDS, 8, 300)
    assert model.lookup(["kong"]).tolist() == [[0.25] * 8]


def test_only_the_chunks_asked_for_are_read(run, monkeypatch):
    keys, read = [], LocalFolder.read
    monkeypatch.setattr(LocalFolder, "read", lambda self, key: keys.append(key) or read(self, key))
    model = load(run)
    assert (repr(model), [key for key in keys if "/c." in key]) == ("<Model: 300 words, 8 dimensions>", [])
    model["word283"], model["word282"]
    assert [key.rpartition("/")[2] for key in keys if "vectors/c." in key] == ["c.4.0"]


def test_a_remote_run(tmp_path):
    url = f"memory://{tmp_path.name}/run.zarr"
    write_run(url, WORDS, random_vectors())
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(load(url)))["King"], random_vectors()[1])


def test_a_pickle_refers_to_the_run(run):
    model = load(run)
    neighbours = model.most_similar("king")
    pickled = pickle.dumps(model)
    assert len(pickled) < model.vectors.nbytes / 5
    assert pickle.loads(pickled).most_similar("king") == neighbours


def test_to_gensim_is_a_copy_with_counts(run):
    model = load(run)
    keyed = model.to_gensim()
    assert keyed.most_similar("king")[0][0] == model.most_similar("king")[0][0]
    assert keyed.get_vecattr("king", "count") == frequencies(2)[1]
    keyed.unit_normalize_all()
    np.testing.assert_array_equal(model.vectors, random_vectors())


def test_a_replaced_model_says_to_load_again(run):
    model = load(run)
    write_run(run, WORDS, random_vectors(seed=1))
    with pytest.raises(RsvError, match=r"trained again .* load it again"):
        model["king"]


def test_a_lost_chunk_is_damage(run):
    next(run.glob("model-*/vectors/c.0.0")).unlink()
    with pytest.raises(RsvError, match=r"c\.0\.0 is missing"):
        load(run)["king"]


def test_a_run_without_a_model(tmp_path):
    Run(tmp_path).publish()
    with pytest.raises(RsvError, match="no training has finished"):
        load(tmp_path)


def test_queries_import_nothing_heavy(run):
    script = (
        "import sys, rsv_stream.cli.main as cli; cli.main(['neighbors', sys.argv[1], 'king', 'kong']);"
        "print({'dask', 'numba', 'rich', 'scipy', 'sklearn'} & sys.modules.keys())"
    )
    out = subprocess.run(
        [sys.executable, "-c", script, run], capture_output=True, text=True, check=True
    ).stdout
    assert (out.split()[0], out.split()[-1]) == ("king", "set()")
