"""The vectors to start from, copied into the run so that an update does not need their file."""

import math
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from rsv_stream.corpus.sources import find_sources
from rsv_stream.errors import RsvError
from rsv_stream.model.files import names_run
from rsv_stream.model.reading import read_vector_pieces
from rsv_stream.model.stored import StoredModel, open_run
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.store.run import Record, Run, part_name
from rsv_stream.store.words import pack, unpack

Piece = tuple[list[str], Array]


def piece_key(part: str, number: int) -> str:
    return f"{part}/piece-{number:06}"


@dataclass(frozen=True)
class Given:
    name: str  # without credentials
    part: str
    pieces: Callable[[], Iterator[Piece]]

    @classmethod
    def named(cls, settings: Settings) -> Self | None:
        """Only looks that they are there, so that a wrong name is refused before the corpus is read."""
        if (location := settings.start_from) is None:
            return None
        values = settings.limits.given_values
        if names_run(location):
            model = StoredModel(open_run(location))
            return cls(model.run.name, part_name("given", model.part), partial(_of_model, model, values))
        source = find_sources([location], Settings())[0][0]
        identity = [source.name, source.size, source.stamp or uuid.uuid4().hex]
        return cls(source.name, part_name("given", identity), partial(_of_file, location, values))

    @classmethod
    def held(cls, run: Run, name: str, part: str | None) -> Self:
        """Those of a run's model. A run's own record never makes a job open a file."""
        if part is None or run.record(part) is None:
            raise RsvError(
                f"{run.name} no longer holds the vectors that it started from: give --start-from again"
            )
        return cls(name, part, partial(_of_part, run, part))

    def store(self, run: Run) -> Record:
        return run.once(self.part, partial(self._write, run))

    def _write(self, run: Run) -> Record:
        sizes, letters, length, dim = list[int](), 0, 0.0, 0
        for words, vectors in self.pieces():
            text = pack(words)
            run.write(piece_key(self.part, len(sizes)), {}, {"words": text, "vectors": vectors})
            sizes.append(len(words))
            letters, dim = letters + len(text), vectors.shape[1]
            length += float(np.linalg.norm(vectors, axis=1).sum(dtype=np.float64))
        if not length:
            raise RsvError(f"all the vectors of {self.name} are zero: start from others")
        return {"sizes": sizes, "letters": letters, "dim": dim, "scale": length / sum(sizes) / math.sqrt(dim)}


def _of_file(location: str, values: int) -> Iterator[Piece]:
    return ((piece.words, piece.vectors) for piece in read_vector_pieces(location, values))


def _of_model(model: StoredModel, values: int) -> Iterator[Piece]:
    for first in range(0, model.size, rows := max(1, values // model.record["dim"])):
        yield model.words[first : first + rows], model.vectors(first, first + rows)


def _of_part(run: Run, part: str) -> Iterator[Piece]:
    for key in (piece_key(part, number) for number in range(len(run.need(part)["sizes"]))):
        yield unpack(run.read(f"{key}/words")), run.read(f"{key}/vectors")
