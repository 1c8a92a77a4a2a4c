import argparse
import json

from rsv_stream.cli.options import add_settings, given_settings
from rsv_stream.cli.output import shown
from rsv_stream.cli.queries import add_ranking, print_ranking


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    add_settings(
        parser,
        "input",
        "tokens",
        "download",
        without=("shard_size", "lowercase", "fold_numbers", "token_rules"),
    )


def run(args: argparse.Namespace) -> None:
    from itertools import chain

    from rsv_stream.corpus.inputs import Paths
    from rsv_stream.corpus.naming import names_files
    from rsv_stream.model.embedding import embed
    from rsv_stream.model.model import load, stored_model
    from rsv_stream.model.sentences import read_sentences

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
