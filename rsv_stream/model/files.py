"""Open vectors wherever they are: in a run, or in a file of word2vec, GloVe or fastText."""

import os
from pathlib import PurePath

from rsv_stream.io import remote
from rsv_stream.model.model import load
from rsv_stream.model.vectors import WordVectors

_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")


def open_vectors(path: str | os.PathLike[str]) -> WordVectors:
    """A run's model, or a file's vectors. A file's format and compression are told from its content."""
    name = os.fspath(path)
    if names_run(name):
        return load(name)
    from rsv_stream.model.reading import read_vectors  # a run has no need of the corpus readers' imports

    vectors = read_vectors(name)
    vectors._file = name
    return vectors


def names_run(name: str) -> bool:
    """Whether a run is meant, not a file. Where the disk cannot tell, the name's ending does."""
    name = name.removeprefix("file://")
    if not remote.is_url(name) and (path := remote.local_path(name)).exists():
        return path.is_dir()
    return name != "-" and PurePath(remote.redact(name)).suffix.lower() not in _FILE_SUFFIXES
