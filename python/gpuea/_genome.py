"""Orders and strings of bits. Python has them as integers, and counts an order's items from 0."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._scipy_forms import floats

MOST_GENES = 10**7


def _call_whole(genome: Genome, function: Callable[..., Any], x: Any) -> Any:
    return function(genome.whole(x))


class Genome:
    """What `permutation=n` or `binary=n` asks for. The engine's orders count from 1."""

    def __init__(self, option: str, length: Any) -> None:
        self.is_order = option == "permutation"
        self.first = int(self.is_order)
        if isinstance(length, bool) or not isinstance(length, numbers.Integral):
            noun = "items" if self.is_order else "bits"
            raise TypeError(f"{option}: expected the number of {noun}, got {length!r}")
        self.length = int(length)
        if not self.first < self.length <= MOST_GENES:
            raise ValueError(f"{option}: expected a number from {self.first + 1} up, got {length}")

    def options(self) -> dict[str, Any]:
        if self.is_order:
            return {"permutation": self.length}
        return {"binary": True, "dim": self.length}

    def whole(self, points: Any) -> Any:
        """The engine's points as the user has them, in an array of the same library."""
        shifted = points - self.first
        return shifted.long() if hasattr(shifted, "long") else shifted.astype(int)

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Unlike a closure, the result can be pickled for workers."""
        return functools.partial(_call_whole, self, function)

    def samples(self, count: int) -> np.ndarray:
        """Points for the engine that are the same in each run."""
        shares = np.random.default_rng(0).random((count, self.length))
        return shares.argsort(axis=1) + 1.0 if self.is_order else shares.round()

    def start(self, x0: Any) -> np.ndarray:
        start, n = floats(x0, "x0"), self.length
        wanted = f"an order of 0 to {n - 1}" if self.is_order else f"{n} bits"
        if start.shape != (n,):
            raise ValueError(f"x0: expected {wanted}, got the shape {start.shape}")
        for j in np.flatnonzero(~np.isin(start, np.arange(n if self.is_order else 2))):
            raise ValueError(f"x0: expected {wanted}, but x0[{j}] is {start[j]:g}")
        for item in np.flatnonzero(self.is_order & (np.bincount(start.astype(int)) > 1)):
            raise ValueError(f"x0: expected {wanted}, but it has {item} more than once")
        return start + self.first

    def neighbours(self, given: Any) -> list[np.ndarray]:
        lists = list(given) if isinstance(given, Iterable) else []
        if len(lists) != self.length:
            raise ValueError(f"neighbours: expected a list for each of the {self.length} items")
        lists = [floats(each, f"neighbours[{k}]") for k, each in enumerate(lists)]
        for k, each in enumerate(lists):
            if each.ndim != 1 or ((each % 1 != 0) | (each < 0) | (each >= self.length)).any():
                raise ValueError(f"neighbours[{k}]: expected items from 0 to {self.length - 1}")
        return [each + self.first for each in lists]
