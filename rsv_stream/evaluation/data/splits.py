"""Works out from one path what to train on and what to score on."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rsv_stream.errors import RsvError
from rsv_stream.evaluation.data.sentences import Sentence
from rsv_stream.evaluation.data.text import data_files, plain_name

_ROLES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "testa"), "dev"),
    **dict.fromkeys(("test", "testb"), "test"),
}
_ANNOTATED = re.compile(r"conll|\.iob|\.bio")  # UD keeps raw text as NAME-train.txt beside NAME-train.conllu

Family = dict[str, Path]  # one data set's files by role; a file whose name shows none has the role ""


@dataclass(frozen=True)
class Split:
    train: list[Sentence]
    test: list[Sentence]
    description: str  # what was chosen, for the user


def load_split(path: Path, read: Callable[[Path], list[Sentence]], score_on: str = "test") -> Split:
    """`path` is a folder, one of a data set's train, dev and test files, or a file by itself.

    `score_on` is "test" or "dev"; naming a dev file that has a train file beside it also asks for dev.
    Where no file is left to score on, the last fifth of the training sentences is held out.
    """
    family, passed_over = _choose(path)
    if path == family.get("dev") and "train" in family:
        score_on = "dev"
    source = next(family[role] for role in ("train", "dev", "test", "") if role in family)
    wanted = ("test", "dev") if score_on == "test" else ("dev",)
    scored = next((family[role] for role in wanted if family.get(role, source) != source), None)
    train = read(source)
    if scored:
        test, chosen = read(scored), f"training on {source.name}, scoring on {scored.name}"
    else:
        train, test = _hold_out(source, train)
        chosen = f"training on {source.name}, scoring on its last fifth"
        if score_on == "dev" and family.get("test", source) == source:  # that fifth is the test set
            train, test = _hold_out(source, train)
            chosen = f"setting aside the last fifth of {source.name}, scoring on the last fifth of the rest"
    chosen += f" ({len(train):,} and {len(test):,} sentences)"
    if passed_over:
        chosen += f"; to use another set, such as {passed_over.name}, name its file"
    return Split(train, test, chosen)


def _hold_out(source: Path, sentences: list[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """One stretch from the end, so that the two parts share at most one document."""
    if len(sentences) < 2:
        raise RsvError(f"{source} has too few sentences to train and score on; a blank line ends each")
    cut = len(sentences) * 4 // 5
    return sentences[:cut], sentences[cut:]


def _choose(path: Path) -> tuple[Family, Path | None]:
    """The data set that the path means, and a file of the runner-up if there was a choice."""
    files = data_files(path)
    if not path.is_dir():
        pattern, role = _pattern_and_role(path)
        siblings = _families([file for file in sorted(path.parent.iterdir()) if file.is_file()])
        return (siblings.get(pattern, {}) if role else {}) | {role: path}, None
    best, *others = sorted(_families(files).values(), key=_merit, reverse=True)
    return best, max(others[0].values()) if others else None


def _families(files: list[Path]) -> dict[str, Family]:
    families: dict[str, Family] = {}
    for file in files:
        pattern, role = _pattern_and_role(file)
        families.setdefault(pattern, {}).setdefault(role, file)
    return families


def _pattern_and_role(file: Path) -> tuple[str, str]:
    """`en-dev.conllu.xz` is the "dev" of `en-*.conllu`."""
    name = plain_name(file).lower()
    for word in reversed(list(re.finditer("[a-z]+", name))):
        if word[0] in _ROLES:
            return f"{name[: word.start()]}*{name[word.end() :]}", _ROLES[word[0]]
    return name, ""


def _merit(family: Family) -> tuple[bool, int, bool, int]:
    annotated = any(_ANNOTATED.search(file.name.lower()) for file in family.values())
    return "train" in family, len(family), annotated, sum(file.stat().st_size for file in family.values())
