"""Makes parts survive a power cut. The text is large and ready early, so it goes while the job goes on."""

import threading
from collections.abc import Sequence

from rsv_stream.errors import RsvError
from rsv_stream.store.run import Run


class Flusher:
    def __init__(self) -> None:
        self._outcomes: dict[str, RsvError | None] = {}  # by part

    def begin(self, run: Run, parts: Sequence[str]) -> None:
        def flush(outcomes: dict[str, RsvError | None]) -> None:
            for part in parts:
                try:
                    run.folder.flush(part)
                    outcomes[part] = None
                except RsvError as error:  # the system reports a failed write only once
                    outcomes[part] = error

        threading.Thread(target=flush, args=[self._outcomes], daemon=True).start()

    def forget(self) -> None:
        """Before parts are written again: a flush that is under way may miss that."""
        self._outcomes = {}

    def finish(self, run: Run, parts: Sequence[str]) -> None:
        """Flush those of these parts that are not flushed yet, and raise any failure."""
        for part in parts:
            if part not in self._outcomes:
                run.folder.flush(part)
            if failure := self._outcomes.get(part):
                raise failure
