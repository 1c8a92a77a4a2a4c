"""Analogy questions in the layout of Google's set: four words a line, and `: name` above each section."""

import csv
import re
from pathlib import Path

from rsv_stream.errors import RsvError
from rsv_stream.evaluation.data.text import named_files, numbered_lines

Question = tuple[str, str, str, str]  # a is to b as c is to d
_HEADER = re.compile(r"(\w+[ _]?)1 \1[2] \1[3] (\1[4]|target|answer|expected)", re.IGNORECASE)


def read_analogies(*paths: Path) -> dict[str, list[Question]]:
    """The questions in files or folders by section. With several files, a section is `file/section`."""
    files = named_files(*paths)
    sections: dict[str, list[Question]] = {}
    for name, file in files.items():
        section, found = name, False
        for number, line in numbered_lines(file):
            line = line.strip()
            if line.startswith(":"):
                section = (f"{name}/" if len(files) > 1 else "") + line.strip(":,; \t")
            elif line.strip(",;") and not line.startswith("#"):
                question = _question(file, number, line)
                if found or not _HEADER.fullmatch(" ".join(question)):
                    sections.setdefault(section, []).append(question)
                    found = True
        if not found:
            raise RsvError(f"{file} holds no analogy; each line needs four words")
    return sections


def _question(path: Path, number: int, line: str) -> Question:
    words = line.split()
    for delimiter in "\t;,":
        if line.count(delimiter) == 3 and len(line) < csv.field_size_limit():
            words = [word.strip() for word in next(csv.reader([line], delimiter=delimiter))]
            break
    if len(words) != 4 or not all(words):
        raise RsvError(f"{path}, line {number}: expected four words or `: section`, found {line[:60]!r}")
    return words[0], words[1], words[2], words[3]
