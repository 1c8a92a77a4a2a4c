"""What the experiments share: the tools of ../benchmarks, and how they end when they cannot finish."""

import sys
from contextlib import contextmanager
from pathlib import Path

from rsv_stream.cli.terminal import showing_messages, tell
from rsv_stream.errors import RsvError

sys.path.append(str(Path(__file__).resolve().parents[1] / "benchmarks"))  # its scripts use bare names

import peers
from measure import RSV, measure
from results import kept, markdown

__all__ = ["RSV", "kept", "markdown", "measure", "one_line_on_failure", "peers"]


@contextmanager
def one_line_on_failure(script):
    """With an exit status like rsv's."""
    try:
        with showing_messages():
            yield
    except (RsvError, OSError) as error:
        tell(f"{script}: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        tell(f"{script}: interrupted; the same command goes on from the finished work")
        sys.exit(130)
