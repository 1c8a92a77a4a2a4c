"""Each token's neighbours within its sentence."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rsv_stream.evaluation.data.sentences import Sentence

REACH = 2  # words on each side


def word_windows(sentences: Sequence[Sentence]) -> tuple[list[str], NDArray[np.int64]]:
    """The distinct words, and a window for each token: word i is i + 1, and 0 lies beyond the sentence."""
    numbers: dict[str, int] = {}
    padded = [0] * REACH
    for sentence in sentences:
        padded += [numbers.setdefault(word, len(numbers) + 1) for word in sentence.words] + [0] * REACH
    windows = np.lib.stride_tricks.sliding_window_view(np.array(padded), 2 * REACH + 1)
    return list(numbers), windows[windows[:, REACH] > 0]
