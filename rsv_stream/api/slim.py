"""`slim`: removes everything from a run but its model, and can store that in 8 bits."""

import os

import numpy as np

from rsv_stream.errors import RsvError
from rsv_stream.model.stored import QUANTIZED, Quantized, StoredModel, open_run
from rsv_stream.run import state
from rsv_stream.run.build import parts_kept
from rsv_stream.run.repair import damage_in
from rsv_stream.runtime.stage import Keep
from rsv_stream.runtime.tasks import reporting
from rsv_stream.sparse import Array
from rsv_stream.store.locks import writing
from rsv_stream.store.run import Record, Run, part_name

Location = str | os.PathLike[str]


def slim(
    run: Location,
    force: bool = False,
    *,
    quantize: bool = False,
    output: Location | None = None,
    overwrite: bool = False,
) -> None:
    """Remove a run's text and counts. Its model still answers, but can no longer be retrained or updated.

    Parameters
    ----------
    run : path or URL
        A run with a finished model.
    force : bool
        Break another writer's lease on a remote run.
    quantize : bool
        Keep only what look-up, unseen words and `encode` need, in 8 bits.
    output : path or URL, optional
        Write the result to this new folder, and leave the run as it is.
    overwrite : bool
        Replace a run that `output` holds.

    Examples
    --------
    >>> import rsv_stream
    >>> rsv_stream.slim("wiki.zarr", quantize=True, output="small.zarr")
    """
    source = open_run(run)
    if not source.root().get("model"):
        raise RsvError(
            f"{source.name} has no model yet, so slimming would leave nothing: finish `rsv train` first"
        )
    target = source if output is None else Run(output)
    held = QUANTIZED if target.root().get("kind") == QUANTIZED else "run"
    with writing(target, force, held) as check_lock:
        if target is source and state.awaits_model(source):
            raise RsvError(
                f"{source.name} holds text that is not yet in its model, and slimming would drop it: "
                f"finish with `rsv update {source.name}` first"
            )
        if target is not source and not overwrite and any(map(target.root().get, ("model", "corpus"))):
            raise RsvError(
                f"{target.name} holds a run and is left as it is: choose another name, or give --overwrite"
            )
        model = StoredModel(source)
        quantized = quantize or model.is_quantized
        others = [model.record.get("phrases")] if quantized else parts_kept(model.record, Keep.WITH_MODEL)
        parts = [model.part, *filter(None, others)]
        _check_sound(source, parts)
        if quantize and not model.is_quantized:
            parts[0] = _write_quantized(model, target)
        for part in parts:
            if target is not source and target.record(part) is None:
                _copy(source, target, part)
            if part == model.part and model.shareable_record != model.record:
                target.write(part, model.shareable_record)
            target.folder.flush(part)
        check_lock()
        root: Record = dict.fromkeys(target.root().keys() - {"format", "version", "kind"})
        method = None if quantized else source.root().get("method")
        root |= {
            "model": parts[0],
            "method": method and method | {"settings": model.shareable_record["settings"]},
        }
        target.publish(QUANTIZED if quantized else "run", **root)
        target.sweep(parts)


def _check_sound(run: Run, parts: list[str]) -> None:
    """Checks every chunk first, since the model cannot be rebuilt once the text is gone."""
    with reporting(lambda _: None, 0):
        for part in parts:
            if damage := damage_in(run, (part, [part])):
                raise RsvError(f"nothing is removed, since {damage}")


def _write_quantized(model: StoredModel, target: Run) -> str:
    """Returns the new model's part."""
    arrays: dict[str, Array] = {name: model.read(name) for name in ("words", "frequencies", "unknown")}
    tables = {"word": "vectors"}
    if model.settings.get("subwords"):
        arrays["ngrams"], tables["ngram"] = model.read("ngrams"), "ngram_vectors"
    for name, table in tables.items():
        stored = model.run.array(f"{model.part}/{table}")
        codes, scales = np.empty(stored.shape, np.int8), np.empty(stored.shape[0], np.float32)
        for start in range(0, len(codes), step := stored.chunk_rows):
            chunk = Quantized.of(stored.read(start, start + step))
            codes[start : start + step], scales[start : start + step] = chunk.codes, chunk.scales
        arrays |= {f"{name}_codes": codes, f"{name}_scales": scales}
    part = part_name("model", QUANTIZED, model.part)
    target.write(part, model.shareable_record | {"quantized": True}, arrays)
    return part


def _copy(source: Run, target: Run, key: str) -> None:
    """A group with all that is below it, or an array."""
    if (record := source.record(key)) is None:
        values = source.read(key)
        target.create(key, values.shape, values.dtype).write(values)
        return
    for name in source.members(key):
        _copy(source, target, f"{key}/{name}")
    target.write(key, record)
