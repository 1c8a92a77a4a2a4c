import pytest

from rsv_stream.store import arrays
from tests.model.runs import WORDS, random_vectors, write_run


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A run of `WORDS` and `random_vectors()`, with the vectors in five chunks."""
    monkeypatch.setattr(arrays, "CHUNK_BYTES", 2048)
    write_run(tmp_path / "run.zarr", WORDS, random_vectors(), {(1, 0): 3})
    return tmp_path / "run.zarr"
