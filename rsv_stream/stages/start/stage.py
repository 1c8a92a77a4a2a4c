"""given vectors → those of the vocabulary's words, in the model's order."""

from functools import partial

import numpy as np

from rsv_stream.corpus.normalise import Spelling
from rsv_stream.errors import RsvError
from rsv_stream.runtime import memory
from rsv_stream.runtime.job import Job
from rsv_stream.runtime.stage import Keep, Parts, Stage
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import offsets_of
from rsv_stream.stages.start.given import piece_key
from rsv_stream.stages.start.matching import Start, match
from rsv_stream.store.run import Record, Run
from rsv_stream.store.words import pack, unpack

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
