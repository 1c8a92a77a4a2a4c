"""Commands that put a model to use: encode, embed, export, slim, tailor and predict."""

import argparse
import dataclasses
import json
from functools import partial
from itertools import chain
from typing import Any

import rsv_stream
from rsv_stream.bilexical.options import OWN, SHARED, Options
from rsv_stream.cli.options import add_json, add_settings, add_top, flag_options, given_corpus, given_settings
from rsv_stream.cli.querying import add_ranking, add_source, open_source, print_ranking
from rsv_stream.cli.terminal import print_table, shown
from rsv_stream.model.exports.formats import FORMATS, choose_format
from rsv_stream.settings import FIELDS, flag, names_in


def encode_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run whose model is used")
    parser.add_argument("corpus", nargs="*", metavar="CORPUS", help="files, folders, globs, URLs, or -")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.parquet", help="a file or URL")
    parser.add_argument(
        "--overwrite", action="store_true", default=argparse.SUPPRESS, help="replace any file of that name"
    )
    parser.add_argument("--half", action="store_true", help="write float16")
    parser.add_argument(
        "--document",
        default=argparse.SUPPRESS,
        metavar="file|paragraph|line",
        help="what counts as one document in plain text (default: line)",
    )
    unused = {"document", "overwrite", "force", "verify", *names_in("tokens")} - {"tokenizer"}
    add_settings(parser, "input", "tokens", "download", "running", without=unused)


def encode_command(args: argparse.Namespace) -> None:
    rsv_stream.encode(args.run, given_corpus(args), args.output, half=args.half, **given_settings(args))


def embed_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("word", metavar="WORD")
    parser.add_argument(
        "text",
        nargs="*",
        metavar="TEXT",
        help="sentences in quotes; or files, folders, globs or URLs to search (default: standard input)",
    )
    add_ranking(parser)
    parser.add_argument("--vector", action="store_true", help="print a line of word2vec text instead")
    unused = ("shard_size", "lowercase", "fold_numbers", "token_rules")
    add_settings(parser, "input", "tokens", "download", without=unused)


def embed_command(args: argparse.Namespace) -> None:
    from rsv_stream.corpus.inputs import Paths, names_files
    from rsv_stream.model.documents import read_sentences
    from rsv_stream.model.embedding import embed
    from rsv_stream.model.model import load, stored_model

    model, given = load(args.run), given_settings(args)
    sentences = [text for text in args.text if not names_files(text)]
    files = Paths(filter(names_files, args.text or ([] if "files_from" in given else ["-"])))
    stored, unlisted = stored_model(model), given | {"files_from": None}
    segments = chain(
        read_sentences(stored, sentences, unlisted) if sentences else (),
        read_sentences(stored, files, given) if files or "files_from" in given else (),
    )
    form, vector, seen = embed(stored, args.word, model.find(args.word), segments)
    if args.vector:
        print(shown(form), *(f"{value:.9g}" for value in vector))
        return
    neighbors = model.most_similar(vector, topn=args.top, restrict_vocab=args.among)
    if args.json:
        print(
            json.dumps(
                {"word": args.word, "occurrences": seen, "vector": vector.tolist(), "neighbors": neighbors}
            )
        )
    else:
        print(f"{shown(args.word)} ({seen:,} occurrence{'s' * (seen > 1)})")
        print_ranking(neighbors, indent=2)


def export_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a file or URL (compressed if it ends in .gz, .bz2, .xz or .zst), - for standard output, "
        "or a folder for spacy, model2vec and projector",
    )
    parser.add_argument(
        "--to",
        choices=FORMATS,
        help="the format (default: by the ending .txt or .vec for word2vec, .bin, .npz or .parquet)",
    )
    parser.add_argument("--half", action="store_true", help="write float16, in npz, parquet and model2vec")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a file that is not an earlier export"
    )


def export_command(args: argparse.Namespace) -> None:
    to = choose_format(args.file, args.to, args.half)
    open_source(args).export(args.file, to, half=args.half, overwrite=args.overwrite)


def slim_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="it can then no longer be retrained, updated or merged")
    parser.add_argument(
        "--quantize", action="store_true", help="keep only what look-up and encode need, in 8 bits"
    )
    parser.add_argument("-o", "--output", metavar="COPY", help="write a copy, and leave the run as it is")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that COPY holds")
    parser.add_argument("--force", action="store_true", help="break another writer's lease on a remote run")


def slim_command(args: argparse.Namespace) -> None:
    rsv_stream.slim(
        args.run, args.force, quantize=args.quantize, output=args.output, overwrite=args.overwrite
    )


def tailor_arguments(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, default=argparse.SUPPRESS)
    add("vectors", metavar="VECTORS", help="a run, or a word2vec or GloVe file")
    add(
        "pairs",
        nargs="*",
        default=[],
        metavar="PAIRS",
        help="CoNLL-U, or TSV or CSV of query, candidate and optional count",
    )
    add("-o", "--output", required=True, metavar="MODEL", help="the folder or URL to store the model in")
    for field in dataclasses.fields(Options):
        add(flag(field.name), **flag_options(field, field.default))
    add_json(parser)
    add_settings(parser, "input", "download", "running", without=FIELDS.keys() - set(SHARED))


def tailor_command(args: argparse.Namespace) -> None:
    report = rsv_stream.tailor(args.vectors, args.pairs, args.output, **given_settings(args, OWN)).report
    if args.json:
        print(json.dumps(report))
    else:
        _print_report(report)


def _print_report(report: dict[str, Any]) -> None:
    queries, rank = report["queries"], report["rank"]
    words = f"{sum(queries.values()):,} queries and {report['candidates']:,} candidates"
    print(f"{report['pairs']:,.0f} pairs of {words}")
    print(f"{report['unknown_share']:.1%} of all pairs were dropped for an unknown word")
    if report["rare_share"]:
        print(f"{report['rare_share']:.1%} were dropped for a word beyond --max-words")
    print()
    rows = [
        (f"tailored, rank {rank}", report["accuracy"], f"{report['operations']:,}"),
        ("unsupervised", report["unsupervised_accuracy"], f"{report['unsupervised_operations']:,}"),
        (f"unsupervised, projected to {rank}", report["projected_accuracy"], ""),
        ("candidate frequency", report["frequency_accuracy"], ""),
    ]
    heading = (f"on {queries['test']:,} unseen queries", "accuracy", "operations")
    print_table([heading, *((name, f"{accuracy:.1%}", cost) for name, accuracy, cost in rows)], "<>>")


def predict_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="what `rsv tailor` made")
    parser.add_argument("words", nargs="+", metavar="WORD", help="a query: any word that the vectors knew")
    add_top(parser, "words", 10)
    add_json(parser)


def predict_command(args: argparse.Namespace) -> None:
    from rsv_stream.bilexical.tailored import load_tailored

    model = load_tailored(args.model)
    answers = {word: model.predict(word, args.top) for word in args.words if word in model.queries}
    if args.json:
        print(json.dumps(answers))
    else:
        for number, (word, partners) in enumerate(answers.items()):
            print("\n" * bool(number) + shown(word))
            print_table(
                ((partner, f"{probability:.4f}") for partner, probability in partners), "<>", indent=2
            )
    for word in args.words:
        model.queries.index(word)  # an unknown word is an error, once the others have their answers
