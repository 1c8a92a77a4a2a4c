"""Tokenisers that hold a job at a known place, in whichever process reads the text."""

import os
import time
from pathlib import Path

NAME = "tests.faults.gates:split"


def split(line):
    """Waits at a line that names a gate while that is shut, and leaves its process's id beside it."""
    if not line.startswith("gate "):
        return line.split()
    gate = Path(line.removeprefix("gate "))
    (gate.parent / f"waiting-{os.getpid()}").touch()
    while gate.exists():
        time.sleep(0.01)
    return []


class Gate:
    """A shut gate, at the end of a copy of the corpus."""

    def __init__(self, folder, corpus):
        self.path, self.corpus = folder / "gate", folder / "gated.txt"
        self.path.touch()
        self.corpus.write_text(f"{corpus.read_text()}gate {self.path}\n")
        self.settings = {"format": "text", "tokenizer": NAME}

    def waiting(self):
        return {int(path.name.partition("-")[2]) for path in self.path.parent.glob("waiting-*")}

    def open(self):
        self.path.unlink(missing_ok=True)
