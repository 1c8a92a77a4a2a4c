"""Grows a real corpus into a synthetic one, whose vocabulary and non-zero counts grow with it."""

import dataclasses
from pathlib import Path

import numpy as np

from rsv_stream.corpus.batches import Segment
from rsv_stream.corpus.reading import plan_shards, read_shard
from rsv_stream.corpus.tokens.tokeniser import render, tokenise
from rsv_stream.io.faults import ReadReport
from rsv_stream.io.sources import find_sources
from rsv_stream.settings import Settings
from rsv_stream.store.parts import pack, unpack

SHARED_WORDS = 2_000  # all rarer ones are respelt in each copy


def grown(tokens: Path, folder: Path, copies: int) -> list[Path]:
    """Files of tokens: the original, and copies in which `otter` is `otter_1`, `otter_2`, and so on."""
    paths = [folder / f"copy-{number:03}.txt" for number in range(1, copies)]
    missing = [(number, path) for number, path in enumerate(paths, 1) if not path.exists()]
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
        whole = _encoded(tokens)
        types, shared = unpack(whole.types), set(np.argsort(-whole.counts)[: SHARED_WORDS + 1].tolist())
        for number, path in missing:
            respelt = pack(word if row in shared else f"{word}_{number}" for row, word in enumerate(types))
            with (draft := path.with_suffix(".partial")).open("wb") as file:
                file.writelines(render([dataclasses.replace(whole, types=respelt)]))
            draft.rename(path)
    return [tokens, *paths]


def _encoded(tokens: Path) -> Segment:
    settings, notes = Settings(format="tokens", shard_size=2**40), ReadReport()
    (shard,) = plan_shards(find_sources([tokens], settings)[0][0], settings)
    (whole,) = tokenise(read_shard(shard, settings, notes), settings, notes, 2**31, 2**26)
    return whole
