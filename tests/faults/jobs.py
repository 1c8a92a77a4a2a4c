"""One small job that the tests of faults break in their different ways."""

import hashlib
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import rsv_stream
from rsv_stream.settings import flag
from rsv_stream.store.run import Run

RSV = [sys.executable, "-m", "rsv_stream"]
SETTINGS = {"preset": "paper", "format": "tokens", "shard_size": 12_000, "dim": 6, "theta": 0.5}


def flags(**settings):
    return [str(word) for name, value in (SETTINGS | settings).items() for word in (flag(name), value)]


def train(corpus, run, **settings):
    return rsv_stream.train(corpus, run, **{**SETTINGS, "quiet": True, "workers": 1, **settings})


def at_step(label, action):
    """A progress callback that acts once, as the step of that name begins."""
    pending = [action]
    return lambda progress: progress.step == label and pending and pending.pop()()


def contents(location, part="model"):
    """A digest of each array of the run's model, or of a part that the model names."""
    run = Run.open(location)
    model = run.root()["model"]
    key = model if part == "model" else run.need(model)[part]
    return {path: hashlib.sha256(run.read(path).tobytes()).hexdigest() for path in run.arrays_below(key)}


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


@dataclass
class Finished:
    corpus: Path
    run: Path

    @property
    def model(self):
        return contents(self.run)


def wait_until(condition, process=None):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert process is None or process.poll() is None, f"{process.args} has ended"
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found
