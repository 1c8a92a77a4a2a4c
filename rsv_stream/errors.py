"""The errors a user can cause or mend. The command prints their message and exits with status 2."""

import importlib
from types import ModuleType


class RsvError(Exception):
    """Bad input, a bad setting or a failing store. The message names the cause and the way out."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RsvError(
            f'this needs {module.partition(".")[0]}: in the rsv-stream folder, run pip install ".[{extra}]"'
        ) from error
