"""What each ingredient of the default earns: the default, and then the default with one thing changed.

python benchmarks/ablation.py --work FOLDER [--corpus PATH...] [--seeds N] [--dim K]
"""

import argparse
from pathlib import Path

import scoring
from measure import DATA
from results import kept, markdown

import rsv_stream
from rsv_stream.settings import PRESETS, flag
from rsv_stream.store.run import part_name

# Changes that reuse the counts come first.
CHANGES = [
    {"refine": 0},
    {"refine": 4},
    {"subwords": "none"},
    {"context_weight": 0},
    {"singular_power": 0},
    {"theta": 1},
    {"select": "frequency"},
    {"positional_weight": 0},
    {"bag_words": 10_000},
    {"subsample": "none"},
]
COLUMNS = ("similarity, development", "similarity, held out", "analogy, development", "analogy, held out")
COLUMNS += ("analogy, facts", "tagging")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--work", type=Path, required=True, help="keeps the run and the finished rows, for one corpus")
    add("--corpus", type=Path, nargs="+", default=[DATA / "corpus"])
    add("--min-count", type=int, default=20)
    add("--seeds", type=int, default=1, help="how many seeds the default itself is run with")
    add("--dim", type=int, help="add a row with this many dimensions")
    add("--preset-only", action="store_true", help="leave out the changed ingredients")
    add("--workers", type=int)
    args = parser.parse_args()
    changes = [
        {},
        *([{"dim": args.dim}] if args.dim else []),
        *([] if args.preset_only else CHANGES),
    ]
    changes += [{"seed": seed} for seed in range(1, args.seeds)]
    # The run would keep the change before, unless the preset and the seed are named.
    common = {
        "preset": "best",
        "seed": 0,
        "min_count": args.min_count,
        "workers": args.workers,
        "quiet": True,
    }

    def scored(change: dict) -> scoring.Figures:
        model = rsv_stream.train(args.corpus, args.work / "run.zarr", **common | change)
        return scoring.meaning(model) | {"tagging": scoring.tags(model, "dev", change.get("seed", 0))}

    def row(change: dict) -> list:
        name = part_name("best", PRESETS["best"], args.min_count, change)
        figures = kept(args.work / f"{name}.json", lambda: scored(change))
        label = " ".join(f"{flag(name)} {value}" for name, value in change.items()) or "none"
        return [label, *map(figures.get, COLUMNS)]

    print(markdown(["change", *COLUMNS], map(row, changes)))


if __name__ == "__main__":
    main()
