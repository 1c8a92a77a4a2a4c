"""Imports dask-ml's SVD without the two thirds of dask-ml that it never calls.

The rest is then out of reach, so this is for a process that does nothing else. Should a later dask-ml need
any of it, that process fails, and the job imports all of dask-ml itself.
"""

import gc
import sys
from types import ModuleType

_UNCALLED = (
    "dask_ml.decomposition.incremental_pca",
    "dask_ml.decomposition.pca",
    "dask_ml.model_selection",
    "dask_ml.utils",
    "distributed",
    "pandas",
    "scipy.stats",
)


class _Empty(ModuleType):
    """Any name can be imported from it, and none can be called."""

    __version__ = "0"

    def __getattr__(self, name: str) -> None:
        if name.startswith("__"):
            raise AttributeError(name)


def import_svd() -> None:
    gc.disable()  # collections would add a quarter to the import
    _make_absent("sparse")  # optional for Dask, and it would import Numba
    sys.modules.update({name: _Empty(name) for name in _UNCALLED})
    import dask_ml.decomposition  # noqa: F401

    _make_absent(*_UNCALLED)  # Dask looks for some of them as it computes
    gc.freeze()
    gc.enable()


def _make_absent(*names: str) -> None:
    sys.modules.update(dict.fromkeys(names))  # type: ignore[arg-type]
