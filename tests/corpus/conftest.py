import pytest


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """A folder that a property test may write to again and again."""
    return tmp_path_factory.mktemp("scratch")
