"""The scratch store in which tasks leave their vectors for the client, since these may not fit in memory."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np

from rsv_stream import remote
from rsv_stream.corpus.sources import Source
from rsv_stream.errors import RsvError
from rsv_stream.model.documents import Sums
from rsv_stream.outputs import STANDARD_OUTPUT
from rsv_stream.runtime.tasks import Tasks
from rsv_stream.runtime.threads import ThreadTasks
from rsv_stream.runtime.visibility import seen_by_workers
from rsv_stream.store.run import Record, Run

_PART_BYTES = 1 << 22


@contextmanager
def scratch_beside(target: str, tasks: Tasks, sources: Sequence[Source]) -> Iterator[Run]:
    """Beside the target, which a cluster's workers can see and whose disk has room for the vectors."""
    name = f".rsv-{uuid.uuid4().hex}.partial"
    if remote.is_url(target):
        parent = target.rpartition("/")[0]
    elif target == STANDARD_OUTPUT or target.startswith("/dev/"):
        parent = tempfile.gettempdir()
    else:
        parent = str(Path(remote.local_path(target)).absolute().parent)
    scratch = Run(f"{parent}/{name}")
    try:
        with nullcontext() if isinstance(tasks, ThreadTasks) else seen_by_workers(tasks, scratch, sources):
            yield scratch
    finally:
        with suppress(RsvError):
            Run(parent).folder.remove(name)


def write_parts(scratch: Run, key: str, sums: Iterable[Sums]) -> list[str]:
    """Store one task's sums, with small ones joined. Returns the keys of the parts."""
    keys: list[str] = []
    for part in _joined(sums):
        fields = np.frombuffer(b"\n".join(part.fields), np.uint8)
        keys.append(f"{key}/part-{len(keys):06}")
        scratch.write_arrays(keys[-1], {"sums": np.vstack([part.rest, part.sums]), "fields": fields})
    return keys


def read_parts(scratch: Run, records: Sequence[Record]) -> Iterator[Sums]:
    """Each part is removed once it is read, so the scratch shrinks as the target grows."""
    for key in (key for record in records for key in record["parts"]):
        sums, fields = scratch.read(f"{key}/sums"), scratch.read(f"{key}/fields")
        scratch.folder.remove(key)
        yield Sums(sums[0], sums[1:], fields.tobytes().splitlines())


def _joined(sums: Iterable[Sums]) -> Iterator[Sums]:
    waiting: list[Sums] = []
    size = 0
    for part in sums:
        if waiting:
            (waiting[-1].sums[-1] if len(waiting[-1].sums) else waiting[-1].rest)[:] += part.rest
        if len(part.sums) or not waiting:
            waiting.append(part)
        size += part.sums.nbytes + sum(map(len, part.fields))
        if size >= _PART_BYTES:
            yield _concatenated(waiting)
            waiting, size = [], 0
    if waiting:
        yield _concatenated(waiting)


def _concatenated(parts: list[Sums]) -> Sums:
    fields = [line for part in parts for line in part.fields]
    return Sums(parts[0].rest, np.concatenate([part.sums for part in parts]), fields)
