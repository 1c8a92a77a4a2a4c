"""The families of functions that spread values out (equation 4). Each rises, and keeps zero at zero."""

from dataclasses import dataclass

import numpy as np

from rsv_stream.sparse import Array

FAMILIES = ("power", "log", "tanh", "box-cox")


@dataclass(frozen=True)
class Transform:
    family: str
    theta: float | None = None
    smallest: float = 1.0  # the matrix's smallest value above zero, which box-cox takes as its scale

    def apply(self, values: Array) -> Array:
        if self.theta is None:
            return values
        match self.family:
            case "power":
                return values**self.theta
            case "log":
                return np.log1p(values / self.theta)
            case "tanh":
                return np.tanh(values / self.theta)
        return np.expm1(self.theta * np.log1p(values / self.smallest)) / self.theta

    def invert(self, values: Array) -> Array:
        if self.theta is None:
            return values
        match self.family:
            case "power":
                return values ** (1 / self.theta)
            case "log":
                return np.expm1(values) * self.theta
            case "tanh":
                return np.arctanh(values) * self.theta
        return np.expm1(np.log1p(values * self.theta) / self.theta) * self.smallest
