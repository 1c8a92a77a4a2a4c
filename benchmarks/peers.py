"""Commands that run the other programs on a file of tokens, each writing vectors as text."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from measure import CORES, DATA, RSV

_GENSIM = """
import sys
from gensim.models import Word2Vec
tokens, output, *numbers = sys.argv[1:]
skip_gram, window, dim, min_count, epochs, workers = map(int, numbers)
model = Word2Vec(corpus_file=tokens, sg=skip_gram, window=window, vector_size=dim, min_count=min_count,
                 epochs=epochs, workers=workers)
model.wv.save_word2vec_format(output)
"""


def token_file(folder: Path, corpus: Sequence[Path] = (DATA / "corpus",)) -> Path:
    """The corpus as `rsv tokenize` prints it, so that every program counts the same tokens."""
    tokens = folder / "tokens.txt"
    if not tokens.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (draft := folder / "tokens.partial").open("wb") as file:
            subprocess.run([*RSV, "tokenize", *corpus], stdout=file, check=True)
        draft.rename(tokens)
    return tokens


def gensim_command(
    tokens: Path, output: Path, skip_gram: bool, window: int, dim: int, min_count: int, epochs: int = 5
) -> list[str]:
    numbers = (int(skip_gram), window, dim, min_count, epochs, CORES)
    return [sys.executable, "-c", _GENSIM, str(tokens), str(output), *map(str, numbers)]


def glove_command(
    binaries: Path, tokens: Path, output: Path, window: int, dim: int, min_count: int
) -> list[str]:
    """GloVe's four programs in a row, with 15 iterations. `output` ends in .txt."""
    programs, text = shlex.quote(str(binaries.resolve())), shlex.quote(str(tokens.resolve()))
    steps = (
        f"cd {shlex.quote(str(output.resolve().parent))}",
        f"{programs}/vocab_count -min-count {min_count} -verbose 0 < {text} > glove.vocab",
        f"{programs}/cooccur -vocab-file glove.vocab -window-size {window} -verbose 0 < {text} > glove.pairs",
        f"{programs}/shuffle -seed 1 -verbose 0 < glove.pairs > glove.shuffled",
        f"{programs}/glove -vocab-file glove.vocab -input-file glove.shuffled -vector-size {dim} -iter 15 "
        f"-x-max 10 -threads {CORES} -seed 1 -verbose 0 -save-file {shlex.quote(output.stem)}",
        "rm glove.vocab glove.pairs glove.shuffled",
    )
    return ["sh", "-c", " && ".join(steps)]


def plain_command(tokens: Path, output: Path, window: int, dim: int, min_count: int) -> list[str]:
    script = Path(__file__).with_name("in_memory.py")
    return [sys.executable, *map(str, (script, tokens, output, window, dim, min_count))]


def fasttext_command(tokens: Path, output: Path, window: int, dim: int, min_count: int) -> list[str]:
    flags = f"-ws {window} -dim {dim} -minCount {min_count} -epoch 5 -thread {CORES} -verbose 0".split()
    return ["fasttext", "skipgram", "-input", str(tokens), "-output", str(output.with_suffix("")), *flags]
