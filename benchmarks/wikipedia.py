"""From a multistream dump to finished vectors, beside gensim's WikiCorpus merely yielding its tokens.

python benchmarks/wikipedia.py [--megabytes 200]
"""

import argparse
import bz2
import itertools
import os
import re
import sys
import tempfile
from pathlib import Path

from measure import DATA, RSV, measure

CORES = 2
PAGES_A_STREAM = 100

# An empty dictionary stops WikiCorpus from reading the dump once more to build one.
GENSIM = f"""
import sys
from gensim.corpora import WikiCorpus
print(sum(map(len, WikiCorpus(sys.argv[1], processes={CORES}, dictionary={{}}).get_texts())))
"""


def write_dump(path: Path, megabytes: float) -> int:
    """Repeat the sample's pages, in streams as Wikimedia writes them. Returns the bytes of XML."""
    (sample,) = (DATA / "formats" / "mediawiki").glob("enwiki-*")
    xml = bz2.decompress(sample.read_bytes())
    header, footer = xml[: xml.index(b"  <page>")], b"</mediawiki>\n"
    pages = itertools.cycle(re.findall(rb"  <page>.*?</page>\n", xml, re.DOTALL))
    size = len(header) + len(footer)
    with path.open("wb") as file:
        file.write(bz2.compress(header))
        while size < megabytes * 1e6:
            stream = b"".join(itertools.islice(pages, PAGES_A_STREAM))
            file.write(bz2.compress(stream))
            size += len(stream)
        file.write(bz2.compress(footer))
    return size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=200, help="of XML (default 200)")
    megabytes = parser.parse_args().megabytes
    if hasattr(os, "sched_setaffinity"):  # both programs inherit it, and gensim runs more than its workers
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dump = folder / "pages-articles-multistream.xml.bz2"
        size = write_dump(dump, megabytes)
        train = [*RSV, "train", str(dump), "--preset", "paper", "--workers", str(CORES), "--quiet", "-o"]
        measure([*train, str(folder / "warm-up")])  # the first run after installing compiles the kernels
        ours = measure([*train, str(folder / "run")])
        theirs = measure([sys.executable, "-c", GENSIM, str(dump)])

    print(f"{size / 1e6:.0f} MB of XML, {CORES} cores\n")
    print("| program | result | seconds | MB/s | peak MB |\n| --- | --- | --- | --- | --- |")
    for program, result, run in (("rsv train", "vectors", ours), ("gensim WikiCorpus", "tokens", theirs)):
        figures = f"{run.seconds:.1f} | {size / 1e6 / run.seconds:.1f} | {run.peak_bytes / 1e6:.0f}"
        print(f"| {program} | {result} | {figures} |")
    print(f"\nrsv is {theirs.seconds / ours.seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
