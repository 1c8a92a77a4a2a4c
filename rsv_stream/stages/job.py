"""What every stage is given: the run, the settings, and a way to run tasks."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rsv_stream.settings import Settings
from rsv_stream.stages.progress import tell
from rsv_stream.stages.tasks import Tasks
from rsv_stream.store.run import Record, Run


@dataclass
class Job:
    run: Run
    settings: Settings
    tasks: Tasks
    check_lock: Callable[[], None]
    named_tokenizer: str | None  # what the user asked for; `settings` may only repeat what the run recorded
    seconds: dict[str, float] = field(default_factory=dict)  # by stage, as last computed

    def say(self, message: str) -> None:
        if not self.settings.quiet:
            tell(message)

    def stage(self, label: str, part: str, make: Callable[[], Record]) -> Record:
        """The record of a stage's part, made only if no earlier job has finished it."""
        record = self.run.record(part)
        if record is None:
            with self.timed(label):
                made = make()
            record = self.run.write(part, {**made, "seconds": self.seconds[label]})
        else:
            self.say(f"{label}: reused")
        self.seconds[label] = record["seconds"]
        return record

    @contextmanager
    def timed(self, label: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[label] = round(time.monotonic() - started, 3)


def warn(message: str) -> None:
    tell(f"warning: {message}")
