"""nDCG@10 of pipelines/search.py, beside stemmed BM25 and the vectors alone.

    python benchmarks/search.py FOLDER

The folder holds, at any depth, clones of three repositories on GitHub: oussbenk/cranfield-trec-dataset,
eduseiti/bm25_explore (CISI) and AhmadSandouk20/irProject (CACM).
"""

import argparse
import re
import runpy
import sys
from collections import defaultdict
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from results import markdown

RECIPE = runpy.run_path(str(Path(__file__).parents[1] / "pipelines" / "search.py"))


def read(folder: Path, name: str) -> str:
    paths = sorted(folder.rglob(name))
    return paths[0].read_text("latin-1") if paths else sys.exit(f"there is no {name} in {folder}")


def smart(text: str, fields: str) -> dict[int, str]:
    """These fields of each record, in the SMART system's format."""
    records = {}
    for record in re.split(r"^\.I ", text, flags=re.MULTILINE)[1:]:
        number, *parts = re.split(r"^\.([A-Z]) *$", record, flags=re.MULTILINE)
        pairs = zip(parts[::2], parts[1::2], strict=True)
        records[int(number)] = " ".join(" ".join(part for name, part in pairs if name in fields).split())
    return records


def tagged(text: str, tag: str) -> dict[int, str]:
    """Numbered by position, as Cranfield's judgements number its queries."""
    found = re.findall(f"<{tag}>(.*?)</{tag}>", text, re.DOTALL)
    return {number: " ".join(each.split()) for number, each in enumerate(found, 1)}


def judgements(text: str, trec: bool = False) -> dict[int, set[int]]:
    relevant = defaultdict(set)
    for row in filter(None, map(str.split, text.splitlines())):
        if not trec or int(row[3]) > 0:
            relevant[int(row[0])].add(int(row[2 if trec else 1]))
    return relevant


def collections(folder: Path) -> dict[str, tuple]:
    """Each has documents, queries, and each query's relevant documents."""
    return {
        "Cranfield": (
            tagged(read(folder, "cran.all.1400.xml"), "text"),
            tagged(read(folder, "cran.qry.xml"), "title"),
            judgements(read(folder, "cranqrel.trec.txt"), trec=True),
        ),
        "CISI": (
            smart(read(folder, "CISI.ALL"), "TW"),
            smart(read(folder, "CISI.QRY"), "TW"),
            judgements(read(folder, "CISI.REL")),
        ),
        "CACM": (
            smart(read(folder, "cacm.mm"), "TWAK"),
            smart(read(folder, "query.text"), "W"),
            judgements(read(folder, "qrels.text")),
        ),
    }


def ndcg(
    scores_of, documents: dict[int, str], queries: dict[int, str], relevant: dict[int, set[int]]
) -> float:
    ids, discounts, values = list(documents), 1 / np.log2(np.arange(2, 12)), []
    for number, wanted in relevant.items():
        best = np.argsort(-scores_of(queries[number]), kind="stable")[:10]
        values.append(discounts[[ids[row] in wanted for row in best]].sum() / discounts[: len(wanted)].sum())
    return float(np.mean(values))


def rankers(texts: list[str]) -> list:
    options = {"stemmer": Stemmer.Stemmer("english"), "return_ids": False, "show_progress": False}
    bm25 = bm25s.BM25(k1=1.2, b=0.75)
    bm25.index(bm25s.tokenize(texts, **options), show_progress=False)
    search = RECIPE["Search"](texts, RECIPE["trained"](texts))
    return [
        lambda query: bm25.get_scores(bm25s.tokenize(query, **options)[0]),
        lambda query: search.vectors @ search.model.encode(query),
        search.scores,
    ]


def main(folder: str) -> None:
    rows = [
        [name, *(ndcg(each, *collection) for each in rankers(list(collection[0].values())))]
        for name, collection in collections(Path(folder)).items()
    ]
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    print(markdown(["collection", "stemmed BM25", "vectors alone", "pipelines/search.py"], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    main(parser.parse_args().folder)
