"""Text that every installation has: small jobs that compile the kernels, and the corpus of `rsv demo`."""

import bz2
import importlib.util
import random
import re
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rsv_stream.api.train import train
from rsv_stream.limits import Limits
from rsv_stream.messages import inform
from rsv_stream.settings import PRESETS

# Small tasks, so that a little text is merged as a large corpus is.
_LIMITS = Limits(segment_tokens=3000, fan_in=2, block_words=64)
_SMALL: dict[str, Any] = {
    "min_count": 1,
    "dim": 4,
    "quiet": True,
    "scheduler": "threads",
    "workers": 1,
    "limits": _LIMITS,
}
_PROSE = (
    "Dr. Éva's “well-known” cafe\u0301 in New York isn't $4.50, e.g. at https://example.org. It was 1999."
)

_PACKAGES = ("numpy", "scipy", "sklearn", "pandas", "dask", "distributed", "numba", "zarr", "rich")
_NOT_DOCUMENTATION = {"test", "tests", "site-packages", "dist-packages"}
_TRIPLE_QUOTED = re.compile(r'"""(.*?)"""', re.DOTALL)
_PLAIN_WORD = re.compile(r"(?<!\S)[A-Za-z]+[.,;]?(?!\S)")


def compile_kernels() -> None:
    """Compile the kernels of every preset and of the built-in readers, so that no later job waits for that.

    They are cached beside the package, in the user's cache folder if that is read-only, or in
    `NUMBA_CACHE_DIR`. The cache serves processors of the same model.

    Examples
    --------
    >>> import rsv_stream
    >>> rsv_stream.compile_kernels()  # doctest: +SKIP
    """
    with tempfile.TemporaryDirectory() as folder:
        for number, (what, name, content, settings) in enumerate(_jobs()):
            inform(f"compiling for {what}")
            corpus = Path(folder, name)
            corpus.write_bytes(content)
            model = train(corpus, Path(folder, f"run-{number}"), **_SMALL | settings)
            model.encode([_PROSE])


def _jobs() -> Iterator[tuple[str, str, bytes, dict[str, Any]]]:
    """Real jobs, so that Numba's cache gets just the versions of each kernel that jobs call."""
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefgh", k=draw.randint(2, 12))) for _ in range(150)]
    sentences = [draw.choices(words, k=10) for _ in range(600)]
    lines = [*(" ".join(each) + " ." for each in sentences), *[_PROSE] * 20]
    text = "\n".join(lines).encode()
    for preset in PRESETS:
        yield f"--preset {preset}", "a.txt", text, {"preset": preset}
    yield "--dedupe and --phrases", "a.txt", text, {"dedupe": True, "phrases": "auto"}
    yield "wrapped text", "a.txt", text.replace(b"\n", b"\r\n\r\n"), {"unwrap": True, "document": "paragraph"}
    yield "tokenised text", "a.txt", text, {"format": "tokens"}
    table = "year,text\n" + "".join(f'{number % 2},"{line}"\n' for number, line in enumerate(lines))
    yield "tables and --where", "a.csv", table.encode(), {"fields": "year", "where": "year=1"}
    pages = "".join(f"<page><ns>0</ns><revision><text>{line}</text></revision></page>" for line in lines)
    yield "Wikipedia", "a.bz2", bz2.compress(f"<mediawiki>{pages}</mediawiki>".encode()), {}
    yield "treebanks", "a.conllu", "".join(map(_conllu, sentences)).encode(), {"context": "tree"}
    trees = "".join(f"(S (NP {' '.join(f'(NN {word})' for word in each)}))\n" for each in sentences)
    yield "bracketed trees", "a.mrg", trees.encode(), {}


def _conllu(words: list[str]) -> str:
    rows = (f"{head + 1}\t{word}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for head, word in enumerate(words))
    return "".join(rows) + "\n"


def docstring_paragraphs() -> Iterator[str]:
    """The paragraphs in the docstrings of Python and its scientific packages. Nothing is imported."""
    seen: set[str] = set()
    for path in _source_files():
        for docstring in _TRIPLE_QUOTED.findall(path.read_text("utf-8", errors="replace")):
            for paragraph in re.split(r"\n\s*\n", docstring):
                prose = " ".join(
                    word for line in paragraph.splitlines() if _is_prose(line) for word in line.split()
                )
                if prose.count(" ") >= 4 and prose not in seen:
                    seen.add(prose)
                    yield prose


def _source_files() -> Iterator[Path]:
    folders = [sysconfig.get_path("stdlib")]
    for spec in filter(None, map(importlib.util.find_spec, _PACKAGES)):
        folders += spec.submodule_search_locations or []
    for folder in folders:
        yield from _python_files(Path(folder))


def _python_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_dir() and path.name not in _NOT_DOCUMENTATION:
            yield from _python_files(path)
        elif path.suffix == ".py":
            yield path


def _is_prose(line: str) -> bool:
    """Not an example, a parameter's type or a formula."""
    if line.lstrip().startswith((">>>", "...")) or " : " in line:
        return False
    return len(_PLAIN_WORD.findall(line)) >= 0.7 * len(line.split())
