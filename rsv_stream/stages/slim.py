"""run → its model alone."""

import os

from rsv_stream.stages import holdings
from rsv_stream.store.locks import writing
from rsv_stream.store.run import Run


def slim(run: str | os.PathLike[str], force: bool = False) -> None:
    """Remove a run's text and counts. Its model still answers, but can no longer be retrained or updated."""
    opened = Run.open(run)
    with writing(opened, force):
        holdings.keep_only_model(opened)
