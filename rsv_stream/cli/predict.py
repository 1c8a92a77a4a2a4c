import argparse
import json

from rsv_stream.cli.output import print_table, shown
from rsv_stream.cli.queries import whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="what `rsv tailor` made")
    parser.add_argument("words", nargs="+", metavar="WORD", help="a query: any word that the vectors knew")
    parser.add_argument(
        "-n", "--top", type=whole_number, default=10, metavar="N", help="words to show (default: 10)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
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
