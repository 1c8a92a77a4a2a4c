"""`update --align`: rotates the new model onto the old, so that what was built on that keeps working."""

import operator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.method.finishing import best_rotation, cross_product
from rsv_stream.method.strings import Index, Strings
from rsv_stream.model.stored import spatial_arrays
from rsv_stream.run import state
from rsv_stream.runtime import memory
from rsv_stream.runtime.stage import Job
from rsv_stream.runtime.tasks import Step
from rsv_stream.settings import Settings
from rsv_stream.sparse import Array
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.run import Record, Run, part_name

_COPIES = 6  # of a task's rows, counted in float32

RowRange = tuple[str, int, int]  # an array's name, and whole chunks of its rows


def align(job: Job, old: str, new: str, part: str) -> None:
    """Write the arrays of the model `new` to `part`, turned onto those of `old`."""
    run, aligner, spans = job.run, _Aligner(job.run, old, new, part), list[RowRange]()
    chunks = 4 * run.limits.chunks_a_task  # turning is quicker than making
    for path in run.arrays_below(aligner.new):
        name, array = path.removeprefix(f"{aligner.new}/"), run.array(path)
        rows = run.create(f"{aligner.part}/{name}", array.shape, array.dtype).chunk_rows
        starts = range(0, array.shape[0], rows * chunks)
        spans += [(name, start, min(start + starts.step, starts.stop)) for start in starts]
    words = sum(run.need(part)["words"] for part in (aligner.old, aligner.new))
    needs = memory.ranking(words) + _COPIES * chunks * run.limits.chunk_bytes
    vectors = [span for span in spans if span[0] == "vectors"]
    step = Step(
        "aligning the vectors",
        needs,
        [stop - start for _, start, stop in vectors],
        "words",
        8 * job.settings.dim**2,
    )
    rotation = job.tasks.fold(aligner.cross, vectors, operator.add, step, _rotation)
    job.tasks.map(partial(aligner.write, rotation), spans, step.alone())


def _rotation(cross: Array) -> Array:
    if not cross.any():
        raise RsvError("the new vocabulary shares no word with the old one: leave out --align")
    return best_rotation(cross)


@dataclass(frozen=True)
class _Aligner:
    """The tasks of this stage."""

    run: Run
    old: str
    new: str
    part: str

    def cross(self, span: RowRange) -> Array:
        """The cross product of the new and old vectors, over the words of this span that both models have."""
        _, start, stop = span
        old_words, new_words = (Strings.of(self.run.read(f"{part}/words")) for part in (self.old, self.new))
        rows = Index(old_words).find(new_words)[start:stop]
        moving, old = self.run.read(f"{self.new}/vectors", start, stop), self.run.array(f"{self.old}/vectors")
        numbers, offsets = np.divmod(rows, old.chunk_rows)
        cross = np.zeros((moving.shape[1], moving.shape[1]))
        for number in map(int, np.unique(numbers[rows >= 0])):
            chunk = old.read(number * old.chunk_rows, (number + 1) * old.chunk_rows)
            within = numbers == number
            cross += cross_product(moving[within], chunk[offsets[within]])
        return cross

    def write(self, rotation: Array, span: RowRange) -> None:
        """Whatever lies in the vectors' space turns with them. The rest is copied."""
        name, start, stop = span
        values = self.run.read(f"{self.new}/{name}", start, stop)
        if name in spatial_arrays(bool(self.run.need(self.new).get("given"))):
            values = (values @ rotation).astype(values.dtype)
        self.run.array(f"{self.part}/{name}").write(values, start)


def refuse_unalignable(run: Run, settings: Settings) -> None:
    dim = state.model_record(run).get("dim")
    if dim is None:
        raise RsvError(f"{run.name} has no model yet, so there is nothing to align to: leave out --align")
    if dim != settings.dim:
        raise RsvError(
            f"--align needs the {dim} dimensions of the old vectors, not {settings.dim}: keep --dim"
        )


def unsound_target(run: Run, damage: DamageError) -> RsvError:
    """The model to align to can be mended only while the run's text is its own."""
    verify = f"mend it first with `rsv train -o {run.name} --verify`"
    mend = "restore the run from a copy" if state.awaits_model(run) else verify
    other = (
        f"get other axes with `rsv train -o {run.name}`"
        if state.awaits_alignment(run)
        else "leave out --align"
    )
    return RsvError(
        f"{run.name}/{damage.key} {damage.fault}, and --align needs that model: {mend}, or {other}"
    )


def aligned_part(old: str, new: str) -> str:
    return part_name("model", "aligned", new, old)


def aligned_model(job: Job, old: str, new: str) -> str:
    """Writes the rotated model as a new part, which is not yet published. `new` itself is not changed."""
    part = aligned_part(old, new)
    record: Record = job.run.need(new) | {"aligned": True}

    def make() -> Record:  # returns the whole record, since a model under repair is already published
        try:
            align(job, old, new, part)
        except DamageError as damage:
            if damage.key.startswith(old):  # a repair would remove the old model for good
                raise unsound_target(job.run, damage) from None
            raise
        return record

    seconds = record["stage_seconds"] | {"align": job.stage("align", part, make)["seconds"]}
    job.run.write(part, record | {"stage_seconds": seconds})
    return part
