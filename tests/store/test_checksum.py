import google_crc32c


def test_the_checksum_is_compiled():
    """Every stored byte goes through it, and version 1.5 falls back to Python where setuptools is absent."""
    assert google_crc32c.implementation == "c"
