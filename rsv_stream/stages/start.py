"""given vectors → those of the vocabulary's words, in the model's order."""

import math
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.io.sources import find_sources
from rsv_stream.model.model import names_run
from rsv_stream.model.reading import read_vector_pieces
from rsv_stream.model.stored import StoredModel, open_run
from rsv_stream.runtime import memory
from rsv_stream.runtime.stage import Job, Keep, Parts, Stage
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array, offsets_of
from rsv_stream.store.parts import pack, unpack
from rsv_stream.store.run import Record, Run, part_name

# The vectors to start from, copied into the run so that an update does not need their file.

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


# Finds the given vector of each word, and reads those vectors by the model's rows.


def match(
    vocabulary: list[str], given: Iterable[str], form_of: Callable[[str], str], keep_others: bool
) -> tuple[Array, list[str]]:
    """The model's row for each given word, or -1; and the words that are added after the vocabulary.

    Of several spellings of one word, the model's own wins, and otherwise the first.
    """
    rows = {word: row for row, word in enumerate(vocabulary)}
    chosen, count = dict[int, int](), 0
    for count, word in enumerate(given, 1):
        form = word if word in rows else form_of(word)
        if keep_others:
            rows.setdefault(form, len(rows))
        if form in rows and (form == word or rows[form] not in chosen):
            chosen[rows[form]] = count - 1
    targets = np.full(count, -1, np.int64)
    targets[list(chosen.values())] = list(chosen)
    return targets, list(rows)[len(vocabulary) :]


@dataclass(frozen=True)
class Start:
    """The finished part. Each of its pieces has rising `rows` of the model, and their `vectors`."""

    run: Run
    part: str
    pieces: int
    dim: int
    edges: list[int]  # of the blocks of counts

    def vectors(self, start: int, stop: int) -> Array:
        """Zeros for a word that is not given."""
        vectors = np.zeros((stop - start, self.dim), np.float32)
        for key in (piece_key(self.part, number) for number in range(self.pieces)):
            rows = self.run.read(f"{key}/rows")
            first, last = map(int, np.searchsorted(rows, [start, stop]))
            vectors[rows[first:last] - start] = self.run.read(f"{key}/vectors", first, last)
        return vectors


_LABEL = "matching the given words"


def start_of(parts: Parts) -> Start | None:
    if not parts.job.given:
        return None
    job, edges = parts.job, parts.record("counts")["edges"]
    pieces = parts.record("start")["pieces"]
    return Start(job.run, parts.name("start"), pieces, job.settings.dim, edges)


def _piece_step(settings: Settings) -> Step:
    return Step(_LABEL, memory.verifying(12 * settings.limits.given_values))


def _start(job: Job, part: str, parts: Parts) -> Record:
    assert job.given
    settings, sizes = job.settings, job.run.need(job.given)["sizes"]
    spelling = Spelling.of(settings.group("tokens") | {"language": parts.corpus.language})
    words = parts.record("vocabulary")["words"] + sum(sizes) * settings.keep_given_words
    step = Step(_LABEL, memory.ranking(3 * words) + 8 * sum(sizes) + _piece_step(settings).memory)
    matching = partial(_match, job.run, part, job.given, parts.name("vocabulary"), spelling, settings)
    record = job.tasks.one(matching, step)
    if record["known"] <= settings.dim:
        raise RsvError(
            f"only {record['known']:,} words of the corpus have a vector in {settings.start_from}, too few "
            f"to adapt {settings.dim} dimensions: check that they are of one language, or lower --min-count"
        )
    job.say(f"{record['known']:,} words of the vocabulary start from a given vector")
    job.tasks.map(partial(_write_piece, job.run, part, job.given), range(len(sizes)), _piece_step(settings))
    return {**record, "pieces": len(sizes)}


def _match(
    run: Run, part: str, given: str, vocabulary: str, spelling: Spelling, settings: Settings
) -> Record:
    own, pieces = unpack(run.read(f"{vocabulary}/words")), range(len(run.need(given)["sizes"]))
    words = (word for number in pieces for word in unpack(run.read(f"{piece_key(given, number)}/words")))
    targets, added = match(own, words, spelling.of_word, settings.keep_given_words)
    run.write_arrays(part, {"targets": targets, "added": pack(added)})
    return {"known": int(np.count_nonzero(targets >= 0)) - len(added), "added": len(added)}


def _write_piece(run: Run, part: str, given: str, number: int) -> None:
    first, last = map(int, offsets_of(run.need(given)["sizes"])[number : number + 2])
    targets = run.read(f"{part}/targets", first, last)
    order = np.argsort(targets)[np.count_nonzero(targets < 0) :]
    vectors = run.read(f"{piece_key(given, number)}/vectors")[order]
    run.write(piece_key(part, number), {}, {"rows": targets[order], "vectors": vectors})


START = Stage(
    name="start",
    label="start",
    reads=("vocabulary",),
    settings=("start_from", "keep_given_words", "halfway"),
    keep=Keep.SCRATCH,
    make=_start,
    steps=lambda settings, sizes: [(_piece_step(settings), sizes.blocks)],
    applies=lambda settings: settings.start_from is not None,
    identity=lambda _, parts: [parts.name("vocabulary"), parts.job.given],
)
