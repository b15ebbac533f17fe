"""The engine's batches, and how a function of NumPy arrays evaluates them."""

from __future__ import annotations

import ctypes
import numbers
from collections.abc import Callable
from ctypes import c_int, c_size_t, c_uint, c_void_p
from typing import Any

import numpy as np

FUNCTION = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)  # gpuea_function
ON_DEVICE, FP32, DENSE = 1, 2, 4


class Batch(ctypes.Structure):
    """A gpuea_batch."""

    _fields_ = (
        ("points", c_void_p),
        ("values", c_void_p),
        ("rows", c_size_t),
        ("columns", c_size_t),
        ("stride", c_size_t),
        ("width", c_size_t),
        ("stream", c_void_p),
        ("card", c_int),
        ("flags", c_uint),
    )


_BatchBytes = ctypes.c_char * ctypes.sizeof(Batch)


class Memory:
    """A batch's points or values, as NumPy can view them. Such a view keeps `owner` alive."""

    def __init__(self, batch: Batch, part: str, owner: Any = None) -> None:
        dtype = np.dtype(np.float32 if batch.flags & FP32 else np.float64)
        columns, stride = (batch.columns, batch.stride) if part == "points" else (batch.width,) * 2
        rank = 1 if part == "values" and columns == 1 else 2
        shape, steps = (batch.rows, columns)[:rank], (stride, 1)[:rank]
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (getattr(batch, part), False),
            "typestr": dtype.str,
            "shape": shape,
            "strides": tuple(step * dtype.itemsize for step in steps),
        }


class Function:
    """A user's function, with the form of its arguments: a "point", "rows" or "columns"."""

    def __init__(self, name: str, call: Callable[..., Any], form: str) -> None:
        self.name, self.call, self.form = name, call, form
        self.map: Callable[..., Any] = map
        self.column_stack: Callable[..., Any] | None = None  # if it may return a tuple of columns
        self.unfinished: list[tuple[Any, Any]] = []  # what a batch had found before an exception

    def __call__(self, points: Any) -> Any:
        if self.form != "point":
            found = self.call(points if self.form == "rows" else points.T)
            if not (self.column_stack and isinstance(found, tuple)):
                return found
            return self.column_stack(found) if self.form == "rows" else self.column_stack(found).T
        values: list[Any] = []
        try:
            values.extend(self.map(self.call, points))
        except BaseException:
            self.unfinished = list(zip(points, values))
            raise
        return values

    def shaped(self, values: Any, wanted: tuple[int, ...]) -> Any:
        """An array of any library, with a row for each point."""
        given = tuple(values.shape)
        expected = wanted[::-1] if self.form == "columns" else wanted
        if [n for n in given if n != 1] != [n for n in expected if n != 1]:
            if self.form == "point":
                given, expected = given[1:], expected[1:]
            what = f"an array of shape {expected}" if expected else "one number"
            several = self.name == "fun" and not expected and len(given) == 1 and given[0] > 1
            hint = f"; for a front of so many, pass objectives={given[0]}" if several else ""
            raise ValueError(
                f"{self.name} must return {what}, but returned the shape {given}{hint}"
            )
        values = values.reshape(expected)
        return values.T if self.form == "columns" and len(wanted) > 1 else values

    def as_numbers(self, values: Any) -> np.ndarray:
        """NumPy alone would take None for NaN, and drop an imaginary part."""
        try:
            found = np.asarray(values)
        except ValueError as error:
            raise ValueError(f"{self.name} must return the same shape for each point") from error
        if found.dtype.kind in "fiub":
            return found
        for item in found.ravel().tolist():
            if isinstance(item, complex) or not isinstance(item, numbers.Number):
                raise TypeError(f"{self.name} must return real numbers, but returned {item!r}")
        return found.astype(float)


class Evaluator:
    """The gpuea_function for a function of NumPy arrays. It gets a copy of each batch, to keep."""

    flags = 0
    most_views = 256

    def __init__(self, function: Function) -> None:
        self.function = function
        self.evaluations = 0
        self.views: dict[bytes, Any] = {}  # a search uses the same few places again and again

    def __call__(self, address: int, _: Any) -> int:
        key = _BatchBytes.from_address(address).raw
        views = self.views.get(key)
        if views is None:
            if len(self.views) >= self.most_views:
                self.views.clear()
            views = self.views[key] = self.view(Batch.from_buffer_copy(key), address)
        self.evaluate(*views)
        return 0

    def view(self, batch: Batch, address: int) -> tuple[Any, ...]:
        return np.asarray(Memory(batch, "points")), np.asarray(Memory(batch, "values"))

    def evaluate(self, points: Any, values: Any, /) -> None:
        function = self.function
        self.evaluations += len(points)
        found = function.as_numbers(function(points.copy()))
        fits = found.shape == values.shape and function.form != "columns"
        values[...] = found if fits else function.shaped(found, values.shape)

    def at(self, x: np.ndarray) -> np.ndarray:
        """The function's values at one point."""
        return self.function.as_numbers(self.function(x[np.newaxis].copy())).ravel()

    def column_stack(self, columns: tuple[Any, ...]) -> Any:
        return np.column_stack(columns)

    def close(self) -> None:
        self.views.clear()
