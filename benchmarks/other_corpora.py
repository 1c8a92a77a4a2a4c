"""The default beside fastText and skip-gram on text that its settings were not chosen on.

python benchmarks/other_corpora.py --work FOLDER

The peers' vectors stay in the work folder, and take about an hour of one core to make.
"""

import argparse
import tempfile
from pathlib import Path

from measure import DATA, measure
from peers import fasttext_command, gensim_command, token_file
from results import markdown

import rsv_stream
from rsv_stream.evaluation import datasets, measures
from rsv_stream.model.model import open_vectors
from rsv_stream.model.vectors import WordVectors

MIN_COUNT, WINDOW = 20, 5
CORPORA = {  # the text, the similarity sets and the analogy questions
    "second": (
        [DATA / "second" / "corpus"],
        DATA / "eval" / "wordsim",
        [DATA / "eval" / "analogy", DATA / "second" / "eval" / "analogy"],
    ),
    "russian": (
        sorted(DATA.glob("tasks/corpora/ru-literature-*")),
        DATA / "tasks" / "similarity" / "ru",
        [DATA / "tasks" / "analogies" / "ru-google.txt"],
    ),
}


def models(corpus: list[Path], tokens: Path, run: Path):
    for dim in (100, 300):
        yield f"rsv best, {dim}", rsv_stream.train(corpus, run, dim=dim, min_count=MIN_COUNT, quiet=True)
    if not (output := tokens.with_name("fasttext.vec")).exists():
        measure(fasttext_command(tokens, output, WINDOW, 100, MIN_COUNT))
    yield "fastText, 100", open_vectors(output)
    for dim in (100, 300):
        if not (output := tokens.with_name(f"skip-gram-{dim}.txt")).exists():
            measure(gensim_command(tokens, output, True, WINDOW, dim, MIN_COUNT))
        yield f"skip-gram, {dim}", open_vectors(output)


def scores(model: WordVectors, sets: Path, analogies: list[Path]) -> list[float]:
    found = [measures.score_analogies(model, datasets.read_analogies(each))["3cosadd"] for each in analogies]
    return [measures.score_similarity(model, datasets.read_similarity(sets))["mean"], *found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path, required=True)
    work = parser.parse_args().work
    for name, (corpus, sets, analogies) in CORPORA.items():
        tokens = token_file(work / name, corpus)
        with tempfile.TemporaryDirectory() as folder:
            rows = [
                [label, *scores(model, sets, analogies)]
                for label, model in models(corpus, tokens, Path(folder, "run"))
            ]
            print(markdown([name, "similarity", "Google's analogies", "MSR's"][: 2 + len(analogies)], rows))


if __name__ == "__main__":
    main()
