import pytest

import rsv_stream
from rsv_stream.limits import Limits
from tests.model.english import documents
from tests.model.runs import WORDS, random_vectors, write_run


@pytest.fixture
def run(tmp_path):
    """A run of `WORDS` and `random_vectors()`, with the vectors in five chunks."""
    write_run(tmp_path / "run.zarr", WORDS, random_vectors(), {(1, 0): 3}, limits=Limits(chunk_bytes=2048))
    return tmp_path / "run.zarr"


@pytest.fixture(scope="session")
def english_run(tmp_path_factory):
    """A trained run that has character n-grams."""
    run = tmp_path_factory.mktemp("english") / "run.zarr"
    rsv_stream.train(iter(documents()), run, subsample=None, dim=24, quiet=True)
    return run


@pytest.fixture
def english(english_run):
    return rsv_stream.load(english_run)
