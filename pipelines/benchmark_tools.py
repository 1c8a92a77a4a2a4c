"""What the pipelines share with the scripts in ../benchmarks, which import each other by their bare names."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "benchmarks"))

import peers
from measure import RSV, measure
from results import kept, markdown

__all__ = ["RSV", "kept", "markdown", "measure", "peers"]
