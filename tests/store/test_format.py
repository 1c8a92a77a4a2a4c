"""The stored form is public: other programs read it without this package."""

import json

import numpy as np
import pytest
import scipy.sparse
import zarr

import rsv_stream
from rsv_stream.store.run import Run
from tests import oracles, synthetic


@pytest.fixture
def run(tmp_path, small_tasks):
    rsv_stream.train(
        synthetic.sentences(0, 500),
        tmp_path / "run",
        window=2,
        preset="paper",
        dim=4,
        quiet=True,
        limits=small_tasks,
    )
    return tmp_path / "run"


def lines(array):
    return array[:].tobytes().decode().split("\n")[:-1]


def test_plain_zarr_and_scipy_read_the_model_the_counts_and_the_text(run):
    root, sentences = zarr.open_group(run, mode="r"), synthetic.sentences(0, 500)
    model = root[root.attrs["model"]]
    words, counts = lines(model["words"]), root[model.attrs["counts"]]
    assert (model["vectors"][:] == rsv_stream.load(run).vectors).all()

    blocks = [block for _, block in sorted(counts.groups())]
    matrix = scipy.sparse.vstack(
        [
            scipy.sparse.csr_array((b["data"][:], b["indices"][:], b["indptr"][:]), b.attrs["shape"])
            for b in blocks
        ]
    )
    names = [*words, "<s>", "</s>", "<root>"]
    found = {(words[i], names[j]): count / counts.attrs["unit"] for (i, j), count in matrix.todok().items()}
    assert len(blocks) > 1
    assert found == oracles.window_counts(sentences, set(words), "left", 2)

    segments = [
        root[each["key"]] for text in root[root.attrs["corpus"]].attrs["texts"] for each in text["segments"]
    ]
    tokens = [token for each in segments for token in np.array(lines(each["types"]))[each["tokens"][:]]]
    assert tokens == [token for sentence in sentences for token in (*sentence, "")]


def test_a_later_format_is_refused_by_name(run):
    group = json.loads((run / "zarr.json").read_text())
    group["attributes"]["version"] += 1
    (run / "zarr.json").write_text(json.dumps(group))
    with pytest.raises(rsv_stream.RsvError, match="upgrade rsv-stream"):
        rsv_stream.load(run)


def test_chunks_of_zeros_are_stored_so_that_a_missing_one_is_an_error(tmp_path):
    run = Run(tmp_path)
    run.write_arrays("part", {"zeros": np.zeros(500_000, np.uint32)})
    assert not run.read("part/zeros").any()
    (tmp_path / "part" / "zeros" / "c.1").unlink()
    with pytest.raises(rsv_stream.RsvError, match=r"zeros/c\.1 is missing"):
        run.read("part/zeros")
