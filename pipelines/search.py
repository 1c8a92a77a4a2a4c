"""Search a collection with BM25 and with word vectors that are trained on it.

    python pipelines/search.py DOCUMENTS.jsonl QUERIES.txt > run.txt

A document has a `text`, an `id` and perhaps a `title`. A query is a line. The output is a TREC run: the
query's line number, Q0, the document's id, its rank, its score, and a name. It needs the extra `search`.
"""

import argparse
import json
import re
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import bm25s
import numpy as np
import Stemmer

import rsv_stream


def stems(texts: list[str]) -> list[list[str]]:
    options = {"token_pattern": r"\w+", "stopwords": "en", "return_ids": False, "show_progress": False}
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    return bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), **options)


def standardised(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / (scores.std() or 1)


class Search:
    def __init__(self, texts: list[str], model: rsv_stream.Model | None) -> None:
        documents = stems(texts)
        self.bm25 = bm25s.BM25(k1=1.2, b=0.75)
        self.bm25.index(documents, show_progress=False)
        # A term that recurs within its documents is more likely to be their topic.
        occurrences = Counter(term for terms in documents for term in terms)
        holders = Counter(term for terms in documents for term in set(terms))
        self.weights = {term: (count / holders[term]) ** 0.5 for term, count in occurrences.items()}
        self.model, self.size = model, len(texts)
        self.vectors = model.encode(texts) if model else None

    def scores(self, query: str) -> np.ndarray:
        """A score for each document. All are 0 if the query says nothing about them."""
        lexical = np.zeros(self.size)
        for term in filter(self.weights.get, stems([query])[0]):
            lexical += self.weights[term] * self.bm25.get_scores([term])
        lexical = standardised(lexical)
        if not self.model or not (vector := self.model.encode(query)).any():
            return lexical
        # Move the query towards the five best documents, and rank again.
        best = np.argsort(-lexical - 0.3 * standardised(self.vectors @ vector), kind="stable")[:5]
        feedback = (1 / np.arange(1, len(best) + 1)) @ self.vectors[best]
        vector = vector + feedback / (np.linalg.norm(feedback) or 1)
        return lexical + standardised(self.vectors @ vector)


def trained(texts: list[str]) -> rsv_stream.Model | None:
    try:
        return rsv_stream.train(iter(texts), quiet=True)
    except rsv_stream.RsvError as error:  # such as too little text
        print(f"searching with BM25 alone, since no vectors could be trained: {error}", file=sys.stderr)
        return None


def read_documents(path: Path) -> tuple[list[str], list[str]]:
    """The ids and the texts."""
    ids, texts = [], []
    for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), 1):
        if line.strip():
            try:
                document = json.loads(line)
                ids.append(document["id"] if "id" in document else document["_id"])
                texts.append(f"{document.get('title') or ''}\n{document['text'] or ''}")
            except (ValueError, LookupError, TypeError):
                raise ValueError(f"line {number} of {path} is no JSON object with `id` and `text`") from None
    if None in ids or any(len(str(name).split()) != 1 for name in ids) or len(set(map(str, ids))) < len(ids):
        raise ValueError("a TREC run needs an id of its own for each document, without spaces")
    if not any(stems(texts)):
        raise ValueError(f"no document in {path} has words")
    return ids, texts


def read_queries(path: Path) -> list[str]:
    queries = path.read_text("utf-8-sig").split("\n")
    if any(re.match(r"\{\s*\"|\S+\t+\S", query) for query in queries):
        raise ValueError(f"{path} has ids or JSON: a line must hold just the query, whose id is its number")
    return queries


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("documents", type=Path)
    parser.add_argument("queries", type=Path)
    args = parser.parse_args()
    try:
        (ids, texts), queries = read_documents(args.documents), read_queries(args.queries)
    except UnicodeError:
        parser.error("save both files as UTF-8")
    except (OSError, ValueError) as error:
        parser.error(str(error))
    search = Search(texts, trained(texts))
    for number, query in enumerate(queries, 1):
        scores = search.scores(query)
        if scores.any() or search.weights.keys() & stems([query])[0]:
            for rank, row in enumerate(np.argsort(-scores, kind="stable")[:100], 1):
                print(number, "Q0", ids[row], rank, f"{scores[row]:.6f}", "rsv")


if __name__ == "__main__":
    main()
