"""Opens the archives that write.py makes."""

import json
import pickle
import tarfile
from pathlib import Path

from tests.releases.write import HOME

_FOLDER = Path(__file__).parent
VERSIONS = sorted(path.name.removesuffix(".tar.xz") for path in _FOLDER.glob("*.tar.xz"))


class Release:
    def __init__(self, version, folder):
        with tarfile.open(_FOLDER / f"{version}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        self.folder, self.answers = folder, json.loads((folder / "answers.json").read_text())
        self.grown = [name for name, answers in self.answers.items() if "updated" in answers]
        self.presets = [name for name in self.grown if name not in ("viewed", "started")]

    def unpickled(self, name):
        """A model's pickle names its run, which is no longer where it was written."""
        folder = self.folder

        def moved(*parts):
            path = Path(*parts)
            return folder / path.relative_to(HOME) if path.is_relative_to(HOME) else path

        class Unpickler(pickle.Unpickler):
            def find_class(self, module, name):
                return moved if name == "PosixPath" else super().find_class(module, name)

        with (folder / f"{name}.pickle").open("rb") as file:
            value = Unpickler(file).load()
        if name == "model":
            state = value.__getstate__()
            value.__setstate__(state | {"location": str(moved(state["location"]))})
        return value
