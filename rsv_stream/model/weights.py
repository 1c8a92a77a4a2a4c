"""The weighting that a stored selection of contexts gives, for training and for new words alike."""

from collections.abc import Mapping
from typing import Any

from rsv_stream.method.contexts import Contexts
from rsv_stream.method.weighting import Weighting
from rsv_stream.store.run import Run


def stored_weighting(run: Run, selection: str, contexts: Contexts, settings: Mapping[str, Any]) -> Weighting:
    selected = run.read(f"{selection}/selected")
    totals, words_seen = (run.read(f"{selection}/{array}")[selected] for array in ("totals", "words_seen"))
    name, scale = settings["weighting"], settings["pmi_scale"]
    if scale == "auto":  # the tuned transform takes the logarithm
        name, scale = "ratio" if name == "soft-pmi" else name, 1.0
    return Weighting(name, selected, totals, words_seen, contexts, settings["smoothing"], scale)
