"""A tailored model as it is stored and used. This imports nothing that fitting needs."""

import hashlib
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.model.vectors import Floats, WordVectors
from rsv_stream.sparse import Array
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.parts import unpack
from rsv_stream.store.run import Record, Run, part_name

KIND = "tailored model"


class QueryVectors(WordVectors):
    """Every word that φ knows, the relation's own queries first. Neighbours are sought among those."""

    seen: int

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Any:
        if restrict_vocab is None and topn is not None:
            restrict_vocab = self.seen
        return super().most_similar(positive, negative, topn, restrict_vocab=restrict_vocab)  # type: ignore[arg-type]


class TailoredModel:
    """Pr(candidate | query) is the softmax of the inner products of `queries[query]` with `candidates`."""

    def __init__(self, record: Record, arrays: Mapping[str, Array]) -> None:
        self._arrays, self._spelling = arrays, vars(Spelling.of(record))
        self.report: dict[str, Any] = record["report"]
        self.rank: int = self.report["rank"]

    def __repr__(self) -> str:
        return f"<TailoredModel: {self.report['relation'] or 'a table of pairs'}, rank {self.rank}>"

    @cached_property
    def queries(self) -> WordVectors:
        """φU."""
        vectors = QueryVectors(unpack(self._arrays["query_words"]), self._arrays["queries"], **self._spelling)
        vectors.seen = sum(self.report["queries"].values())
        return vectors

    @cached_property
    def candidates(self) -> WordVectors:
        """φV, for the words that occur as candidates in the relation."""
        return WordVectors(
            unpack(self._arrays["candidate_words"]), self._arrays["candidates"], **self._spelling
        )

    def predict(self, word: str, topn: int | None = 10) -> list[tuple[str, float]]:
        """The likeliest candidates for a query.

        Parameters
        ----------
        word : str
            The query. It may be any word that the general vectors had.
        topn : int or None
            How many candidates to return. None gives all of them.

        Returns
        -------
        list of (str, float)
            Candidates with their probabilities, the likeliest first.

        Examples
        --------
        >>> adjectives = rsv_stream.load("noun-adjective.zarr").predict("city", topn=5)
        """
        if topn is not None and topn < 1:
            raise RsvError(f"topn must be 1 or more, or None for all candidates, not {topn}")
        query: Floats = self.queries.vectors[self.queries.index(word)]
        scores = self.candidates.vectors @ query.astype(np.float64)
        odds = np.exp(scores - scores.max())
        odds /= odds.sum()
        return [
            (self.candidates.words[row], float(odds[row])) for row in np.argsort(-odds, kind="stable")[:topn]
        ]


def write_tailored(run: Run, record: Record, arrays: Mapping[str, Array]) -> str:
    """Write a model beside the present one, and return the name of its part."""
    digests = {
        name: hashlib.sha256(np.ascontiguousarray(array).data).hexdigest() for name, array in arrays.items()
    }
    part = part_name("tailored", record, digests)
    run.write(part, record, arrays)
    run.folder.flush(part)
    return part


def is_tailored(location: str | os.PathLike[str]) -> bool:
    """Whether an existing store is a tailored model rather than a run."""
    return bool(Run.open(location, kind=None).root()["kind"] == KIND)


def load_tailored(location: str | os.PathLike[str]) -> TailoredModel:
    run = Run(location)
    part = run.root().get("model") if run.exists(KIND) else None
    if part is None:
        raise RsvError(f"there is no tailored model at {run.name}: `rsv tailor ... -o {run.name}` makes one")
    names = ("query_words", "queries", "candidate_words", "candidates")
    try:
        return TailoredModel(run.need(part), {name: run.read(f"{part}/{name}") for name in names})
    except DamageError as error:
        raise RsvError(f"{run.name}/{error.key} {error.fault}: give the `rsv tailor` command again") from None
