"""Settings as a run records them. A record may be older than some of today's settings."""

from collections.abc import Mapping
from typing import Any

from rsv_stream.messages import last_part
from rsv_stream.settings import FIELDS, names_in

# The settings of version 0.2.0, which hashed their values whatever they were. This list never changes.
ORIGINAL = frozenset(
    """format encoding text_field unwrap stories_only on_error shard_size lowercase fold_numbers tokenizer
    preset min_count max_words vocabulary context window subsample select contexts weighting smoothing
    transform theta reduction dim scale singular_power subwords unit_length seed""".split()  # noqa: SIM905
)


def completed(recorded: Mapping[str, Any], *groups: str) -> dict[str, Any]:
    """Today's settings of these groups, as a record means them: one that it lacks is as it was back then.

    Other names are dropped, so that a run cannot slip a reader or a scheduler into a job.
    """
    values = {name: recorded.get(name, FIELDS[name].metadata["before"]) for name in names_in(*groups)}
    return with_file_names({name: tuple(v) if isinstance(v, list) else v for name, v in values.items()})


def with_file_names(values: Mapping[str, Any]) -> dict[str, Any]:
    """Runs and reports are shared, so a setting that names a file keeps only the file's own name."""
    return {
        name: _file_name(value) if name in ("vocabulary", "phrases", "start_from") and value else value
        for name, value in values.items()
    }


def _file_name(path: str) -> str:
    place = path.partition("?")[0] if "://" in path else path  # a query may hold a token
    name = last_part(place)
    return f"./{name}" if name != path and name in ("auto", "none", "") else name


def fingerprinted(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that go into a part's name. One newer than 0.2.0 does only if it changes the result."""
    return {
        name: value
        for name, value in values.items()
        if name in ORIGINAL or (value != FIELDS[name].metadata["before"] and _in_use(name, values))
    }


def _in_use(name: str, values: Mapping[str, Any]) -> bool:
    needs = FIELDS[name].metadata.get("needs")
    return needs is None or bool(values[needs])
