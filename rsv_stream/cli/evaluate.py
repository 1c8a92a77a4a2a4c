import argparse
import json

from rsv_stream.cli.output import print_table, shown

_TASKS = {
    "similarity": "rated word pairs: a file or a folder; may be repeated",
    "analogy": "analogy questions: a file or a folder; may be repeated",
    "pos": "a treebank to tag: its folder, its train file, or one file to be split",
    "ner": "entity-tagged text: likewise",
    "parse": "a treebank to parse: likewise",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", metavar="RUN|VECTORS", help="runs, or word2vec or GloVe files")
    for task, about in _TASKS.items():
        action = "append" if task in ("similarity", "analogy") else "store"
        add(f"--{task}", action=action, metavar="PATH", help=about)
    add("--split", choices=("test", "dev"), default="test", help="what networks are scored on (default test)")
    add("--upos", action="store_true", help="--pos predicts universal tags even where there is XPOS")
    add("--tags", choices=("gold", "predicted"), default="gold", help="what the parser reads (default gold)")
    add("--hidden", type=int, default=200, metavar="N", help="the parser's units (default 200)")
    add("--epochs", type=int, metavar="N", help="passes over the training set, for each network")
    add("--keep-scale", action="store_true", help="start the parser from the vectors without rescaling them")
    add("--no-random", dest="random", action="store_false", help="leave out the row for random vectors")
    add("--seed", type=int, default=0, metavar="N", help="for all that is random (default 0)")
    add("--json", action="store_true", help="print the figures by argument, then task")
    add("--quiet", action="store_true", help="print no progress")


def run(args: argparse.Namespace) -> None:
    from rsv_stream.evaluation.comparison import evaluate
    from rsv_stream.evaluation.table import tables

    results = evaluate(**{name: value for name, value in vars(args).items() if name != "json"})
    if args.json:
        print(json.dumps(results))
        return
    for number, (title, rows) in enumerate(tables(results)):
        print("\n" * (number > 0) + shown(title))
        print_table(rows, "<" + ">" * len(rows[0]), indent=2)
