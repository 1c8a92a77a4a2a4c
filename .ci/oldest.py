"""Prints each dependency pinned to its lower bound."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"].values()
for requirement in (*project["dependencies"], *(each for extra in extras for each in extra)):
    if ">=" in requirement:
        name, _, bound = requirement.partition(">=")
        print(f"{name.partition('[')[0]}=={bound}")
