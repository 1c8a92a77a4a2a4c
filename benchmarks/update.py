"""Adding 5% to a Wikipedia dump with `rsv update`, beside training afresh on all of it.

python benchmarks/update.py [--megabytes 200]
"""

import argparse
import tempfile
from pathlib import Path

from measure import CORES, RSV, measure
from wikipedia import write_dump

import rsv_stream

SHARE = 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=200, help="of XML in the first dump (default 200)")
    megabytes = parser.parse_args().megabytes
    options = ["--workers", str(CORES), "--quiet"]
    with tempfile.TemporaryDirectory() as name:
        old, new, grown, fresh = (Path(name, part) for part in ("old.bz2", "new.bz2", "grown", "fresh"))
        size = write_dump(old, megabytes)
        added = write_dump(new, size * SHARE / 1e6)
        measure([*RSV, "train", old, "-o", grown, *options])  # which also compiles the kernels
        afresh = measure([*RSV, "train", old, new, "-o", fresh, *options])
        old.unlink()
        update = measure([*RSV, "update", grown, new, *options])
        same = rsv_stream.load(grown).vectors.tobytes() == rsv_stream.load(fresh).vectors.tobytes()

    print(f"{size / 1e6:.0f} MB of XML and {added / 1e6:.0f} MB more ({added / size:.1%}), {CORES} cores\n")
    print("| command | seconds | peak MB |\n| --- | --- | --- |")
    for command, run in (("rsv train, on both", afresh), ("rsv update", update)):
        print(f"| {command} | {run.seconds:.1f} | {run.peak_bytes / 1e6:.0f} |")
    verdict = "equal bit for bit" if same else "DIFFERENT"
    print(
        f"\nThe update takes {update.seconds / afresh.seconds:.0%} of the time, and the vectors are {verdict}"
    )


if __name__ == "__main__":
    main()
