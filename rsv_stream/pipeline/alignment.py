"""`update --align`: the new model, rotated onto the one before."""

from rsv_stream.errors import RsvError
from rsv_stream.pipeline import run_state
from rsv_stream.runtime.job import Job
from rsv_stream.settings import Settings
from rsv_stream.stages.align import align
from rsv_stream.store.arrays import DamageError
from rsv_stream.store.run import Record, Run, part_name


def refuse_unalignable(run: Run, settings: Settings) -> None:
    dim = run_state.model_record(run).get("dim")
    if dim is None:
        raise RsvError(f"{run.name} has no model yet, so there is nothing to align to: leave out --align")
    if dim != settings.dim:
        raise RsvError(
            f"--align needs the {dim} dimensions of the old vectors, not {settings.dim}: keep --dim"
        )


def unsound_target(run: Run, damage: DamageError) -> RsvError:
    """The model to align to can be mended only while the run's text is its own."""
    verify = f"mend it first with `rsv train -o {run.name} --verify`"
    mend = "restore the run from a copy" if run_state.awaits_model(run) else verify
    other = (
        f"get other axes with `rsv train -o {run.name}`"
        if run_state.awaits_alignment(run)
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

    def make() -> Record:  # the record must be complete at once: a model under repair is already published
        try:
            align(job, old, new, part)
        except DamageError as damage:
            if damage.key.startswith(old):  # or mending would clear it away, and no stage makes it again
                raise unsound_target(job.run, damage) from None
            raise
        return record

    seconds = record["stage_seconds"] | {"align": job.stage("align", part, make)["seconds"]}
    job.run.write(part, record | {"stage_seconds": seconds})
    return part
