"""Word vectors from web-scale text: `train` makes a run, and `load` opens its model.

These names are the public interface. Each is imported on first use, so that opening a model loads neither
Dask nor Numba.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from rsv_stream.errors import RsvError
from rsv_stream.version import VERSION as __version__

if TYPE_CHECKING:
    from rsv_stream.api.encode import encode as encode
    from rsv_stream.api.samples import compile_kernels as compile_kernels
    from rsv_stream.api.slim import slim as slim
    from rsv_stream.api.tokenize import tokenize as tokenize
    from rsv_stream.api.train import merge as merge
    from rsv_stream.api.train import train as train
    from rsv_stream.api.train import update as update
    from rsv_stream.bilexical.tailoring import tailor as tailor
    from rsv_stream.evaluation.evaluate import evaluate as evaluate
    from rsv_stream.model.comparison import compare as compare
    from rsv_stream.model.model import Model as Model
    from rsv_stream.research.contexts import compare_contexts as compare_contexts
    from rsv_stream.studies.study import Study as Study
    from rsv_stream.studies.study import change as change
    from rsv_stream.studies.study import examples as examples

_HOMES = {
    "Model": "model.model",
    "Study": "studies.study",
    "change": "studies.study",
    "compare": "model.comparison",
    "compare_contexts": "research.contexts",
    "compile_kernels": "api.samples",
    "encode": "api.encode",
    "evaluate": "evaluation.evaluate",
    "examples": "studies.study",
    "merge": "api.train",
    "slim": "api.slim",
    "tailor": "bilexical.tailoring",
    "tokenize": "api.tokenize",
    "train": "api.train",
    "update": "api.train",
}
__all__ = ["RsvError", "__version__", "load", *_HOMES]


def load(run: str | os.PathLike[str]) -> "Model | Any":
    """Open a stored model. Its vectors are read when they are needed.

    Parameters
    ----------
    run : path or URL
        The folder that `train` or `tailor` wrote.

    Returns
    -------
    Model or TailoredModel
        The model that the folder holds now.

    Examples
    --------
    >>> import rsv_stream
    >>> model = rsv_stream.load("wiki.zarr")
    >>> neighbors = model.most_similar(model.words[0], topn=3)
    """
    from rsv_stream.bilexical.tailored import is_tailored, load_tailored
    from rsv_stream.model.model import load as load_model

    return load_tailored(run) if is_tailored(run) else load_model(run)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
