"""Lists of words as stored: UTF-8, each word followed by a line feed."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def pack(words: Iterable[str]) -> NDArray[np.uint8]:
    return np.frombuffer(bytearray("".join(word + "\n" for word in words).encode()), np.uint8)


def unpack(text: NDArray[np.uint8]) -> list[str]:
    return text.tobytes().decode().split("\n")[:-1]
