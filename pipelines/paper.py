"""Redo the studies of Basirat and Nivre (2020) on any corpus and treebank.

    python pipelines/paper.py corpus/ -o results --treebank ud/en_ewt-ud-train.conllu \\
        --similarity wordsim/ --ner ner/ --glove GloVe/build

Each study prints its tables, and writes them and its figures into the folder. Every result is saved as it is
finished, so the same command goes on where it stopped. Only `methods` takes times: give it a quiet machine.
"""

import argparse
from pathlib import Path

from common import one_line_on_failure
from paper_studies import counts, methods, vectors
from paper_studies.lab import FREE_SETTINGS, GRIDS, Lab

from rsv_stream.cli.options import add_settings, given_corpus, given_settings
from rsv_stream.settings import names_in

# Those without the parser come first, and the one that is timed last.
STUDIES = {
    "contexts": counts.contexts,
    "entropy": counts.entropy,
    "theta": counts.theta,
    "selection": vectors.selection,
    "scale": vectors.scale,
    "weighting": vectors.weighting,
    "dimensions": vectors.dimensions,
    "baselines": methods.baselines,
    "test-set": vectors.test_set,
    "methods": methods.methods,
}


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("corpus", nargs="+", help="files, folders, globs or URLs")
    add("-o", "--output", type=Path, required=True, help="the folder for the results and the runs")
    add(
        "--treebank",
        type=Path,
        required=True,
        metavar="FILE",
        help="CoNLL-U to train on, beside dev and test",
    )
    add("--similarity", type=Path, metavar="PATH", help="rated word pairs: a file or a folder")
    add("--ner", type=Path, metavar="PATH", help="entity-tagged text: a file or a folder")
    add("--grid", choices=GRIDS, default="full", help="how many points, and how long the networks train")
    add("--study", choices=STUDIES, action="append", help="run only this one; may be repeated")
    add("--skip", choices=STUDIES, action="append", default=[], help="leave this one out; may be repeated")
    add("--glove", type=Path, metavar="FOLDER", help="GloVe's binaries, to train and time it too")
    add("--vectors", type=methods.given_vectors, action="append", default=[], metavar="NAME=FILE[:SECONDS]",
        help="another method's vectors; CBOW, skip-gram or GloVe given so is not trained")  # fmt: skip
    fixed = names_in("method")
    add_settings(parser, "method", "input", "tokens", "running", without=set(fixed) - set(FREE_SETTINGS))
    args = parser.parse_intermixed_args()
    args.corpus = given_corpus(args)
    if chosen := given_settings(args).keys() & set(fixed) - set(FREE_SETTINGS):
        parser.error(f"the studies choose {', '.join(sorted(chosen))}: take that out of the recipe")
    return args


def main():
    args = arguments()
    names = [name for name in STUDIES if name in (args.study or STUDIES) and name not in args.skip]
    if "methods" in names:
        methods.check(args)
    lab = Lab(args, GRIDS[args.grid], given_settings(args))
    args.output.mkdir(parents=True, exist_ok=True)
    for name in names:
        lab.say(f"study: {name}")
        text = "\n".join(STUDIES[name](lab))
        (args.output / f"{name}.md").write_text(text, encoding="utf-8")
        print(text, flush=True)


if __name__ == "__main__":
    with one_line_on_failure("paper.py"):
        main()
