"""Commands that look at a model: info, neighbors, analogy, explain, phrases, report and evaluate."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rsv_stream.cli.options import add_json, add_top, whole_number
from rsv_stream.cli.studying import add_groups, open_study, print_estimates
from rsv_stream.cli.terminal import print_table, shown, tell
from rsv_stream.errors import RsvError

if TYPE_CHECKING:
    from rsv_stream.model.vectors import WordVectors

_EVALUATION_TASKS = {
    "similarity": "rated word pairs: a file or a folder; may be repeated",
    "analogy": "analogy questions: a file or a folder; may be repeated",
    "pos": "a treebank to tag: its folder, its train file, or one file to be split",
    "ner": "entity-tagged text: likewise",
    "parse": "a treebank to parse: likewise",
}


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run, a tailored model, or a word2vec or GloVe file")
    parser.add_argument(
        "--side", choices=("query", "candidate"), help="a tailored model's vectors to use (default: query)"
    )


def open_source(args: argparse.Namespace) -> "WordVectors":
    from rsv_stream.bilexical.tailored import is_tailored, load_tailored
    from rsv_stream.model.model import names_run, open_vectors

    if names_run(args.run) and is_tailored(args.run):
        tailored = load_tailored(args.run)
        return tailored.candidates if args.side == "candidate" else tailored.queries
    if args.side:
        raise RsvError("--side chooses between a tailored model's two sets of vectors: leave it out here")
    return open_vectors(args.run)


def add_ranking(parser: argparse.ArgumentParser) -> None:
    add_top(parser, "words", 10)
    parser.add_argument(
        "--among", type=whole_number, metavar="N", help="search only the N most frequent words"
    )
    add_json(parser)


def add_no_guess(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-guess",
        action="store_true",
        help="refuse a word outside the vocabulary, instead of guessing its vector from its spelling",
    )


def print_ranking(ranking: list[tuple[str, float]], indent: int = 0) -> None:
    print_table(((word, f"{cosine:.3f}") for word, cosine in ranking), "<>", indent)


def info_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN")
    add_json(parser)


def info_command(args: argparse.Namespace) -> None:
    from rsv_stream.model.description import describe

    facts = describe(args.run)
    if args.json:
        print(json.dumps(facts, indent=2))
        return
    fields, documents = facts.pop("fields", {}), facts.get("fields_sampled_from", facts.get("documents"))
    rows = [(name.replace("_", " "), _as_text(value)) for name, value in facts.items() if value != []]
    for name, field in fields.items():
        count = field["documents"]
        share = f" (in {count:,} document{'s' * (count != 1)})" * (count != documents)
        rows.append((f"field {name}", field["range"] + share))
    print_table(rows)


def _as_text(value: object) -> str:
    match value:
        case dict():
            return ", ".join(f"{name} {_as_text(item)}" for name, item in value.items() if item is not None)
        case list():
            return "; ".join(map(_as_text, value))
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}"
    return "none" if value is None else str(value)


def neighbors_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("words", nargs="+", metavar="WORD")
    add_ranking(parser)
    add_no_guess(parser)
    parser.add_argument(
        "--intervals",
        action="store_true",
        help="give intervals; --by, --where, --cluster and --level imply it",
    )
    add_groups(parser)


def neighbors_command(args: argparse.Namespace) -> None:
    """Answer for every known word, and only then complain of the others."""
    from rsv_stream.model.vectors import UnknownWordError

    if args.intervals or args.by or args.where or args.cuts or args.cluster or args.level is not None:
        return _print_by_group(args)
    vectors = open_source(args)
    rankings, unknown = {}, []
    for word in dict.fromkeys(args.words):
        try:
            if args.no_guess:
                vectors.index(word)
            rankings[word] = vectors.most_similar(word, topn=args.top, restrict_vocab=args.among)
        except UnknownWordError as error:
            unknown.append(str(error))
    if args.json:
        print(json.dumps(rankings))
    else:
        for number, (word, ranking) in enumerate(rankings.items()):
            print("\n" * bool(number) + shown(word) + " (guessed from spelling)" * vectors.is_guessed(word))
            print_ranking(ranking, indent=2)
    for message in unknown[:-1]:
        tell(f"rsv: {message}")
    if unknown:
        raise RsvError(unknown[-1])


def _print_by_group(args: argparse.Namespace) -> None:
    if args.side:
        raise RsvError("a tailored model has no documents to group or resample: leave out --side")
    found = open_study(args).neighbors(args.words, top=args.top, among=args.among)
    print_estimates(found, args, ["of", "group", "word"], "cosine")


def analogy_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    for name, example in (("a", "man"), ("b", "king"), ("c", "woman")):
        parser.add_argument(name, metavar=name.upper(), help=f"such as {example}")
    add_ranking(parser)
    add_no_guess(parser)


def analogy_command(args: argparse.Namespace) -> None:
    vectors = open_source(args)
    for word in (args.a, args.b, args.c) if args.no_guess else ():
        vectors.index(word)
    ranking = vectors.most_similar([args.b, args.c], [args.a], args.top, restrict_vocab=args.among)
    if args.json:
        print(json.dumps(ranking))
    else:
        print_ranking(ranking)


def explain_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A lift of 5 means five times as often as chance would give."
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("word", metavar="WORD")
    parser.add_argument("other", nargs="?", metavar="WORD", help="show the contexts that the two share")
    add_top(parser, "contexts", 15)
    add_json(parser)


def explain_command(args: argparse.Namespace) -> None:
    from rsv_stream.model.model import load

    model = load(args.run)
    found = model.explain(args.word, args.other, topn=args.top)
    rows = [model.index(word) for word in (args.word, args.other) if word is not None]
    words, frequencies = [model.words[row] for row in rows], model.frequencies[rows].tolist()
    cosine = model.similarity(*words) if len(words) == 2 else None
    if args.json:
        contexts = [evidence._asdict() for evidence in found]
        print(
            json.dumps({"words": words, "occurrences": frequencies, "cosine": cosine, "contexts": contexts})
        )
        return
    heading = " and ".join(
        f"{word} ({count:,} occurrences)" for word, count in zip(words, frequencies, strict=True)
    )
    print(shown(heading) + ("" if cosine is None else f": cosine {cosine:.3f}"))
    if not found:
        print("  no context that the model uses" + " is shared" * (len(words) - 1))
        return
    table = [["context", *(cell for word in words for cell in (f"with {word}", "lift"))]]
    for context, counts, lifts in found:
        figures = (
            (f"{count:,.2f}".rstrip("0").rstrip("."), f"{lift:,.1f}")
            for count, lift in zip(counts, lifts, strict=True)
        )
        table.append([context, *(cell for pair in figures for cell in pair)])
    print_table(table, "<>>>>", indent=2)


def phrases_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Sent to a file, the list has tabs and no header, so that --phrases FILE takes it."
    parser.add_argument("run", metavar="RUN")
    add_top(parser, "phrases", None)
    parser.add_argument(
        "--by", choices=("count", "score"), default="count", help="the order (default: count)"
    )
    add_json(parser)


def phrases_command(args: argparse.Namespace) -> None:
    from rsv_stream.io.outputs import as_cell
    from rsv_stream.model.model import load

    model = load(args.run)
    if not model.settings["phrases"]:
        raise RsvError(f"{args.run} has no phrases: train it with --phrases auto, or --phrases FILE")
    phrases = model.phrases
    if args.by == "score":
        phrases = sorted(phrases, key=lambda phrase: -(phrase.score or 0))
    phrases = phrases[: args.top]
    rows = [
        (word, "-" if count is None else str(count), "-" if score is None else f"{score:.3f}")
        for word, count, score in phrases
    ]
    if args.json:
        print(json.dumps([phrase._asdict() for phrase in phrases]))
    elif sys.stdout.isatty():
        print_table([("phrase", "occurrences", "score"), *rows], "<>>")
    else:
        sys.stdout.writelines(f"{as_cell(shown(word))}\t{count}\t{score}\n" for word, count, score in rows)


def report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's folder or URL")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE.html", help="a file, a URL, or - for standard output"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace any file of that name")
    for task, about in (("similarity", "rated word pairs"), ("analogy", "analogy questions")):
        about = f"score the vectors on {about}: a file or a folder; may be repeated"
        parser.add_argument(f"--{task}", action="append", default=[], type=Path, metavar="PATH", help=about)


def report_command(args: argparse.Namespace) -> None:
    from rsv_stream.evaluation.report import write_report

    write_report(args.run, args.output, args.similarity, args.analogy, args.overwrite)


def evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", metavar="RUN|VECTORS", help="runs, or word2vec or GloVe files")
    for task, about in _EVALUATION_TASKS.items():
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


def evaluate_command(args: argparse.Namespace) -> None:
    from rsv_stream.evaluation.evaluate import evaluate, tables

    results = evaluate(**{name: value for name, value in vars(args).items() if name != "json"})
    if args.json:
        print(json.dumps(results))
        return
    for number, (title, rows) in enumerate(tables(results)):
        print("\n" * (number > 0) + shown(title))
        print_table(rows, "<" + ">" * len(rows[0]), indent=2)
