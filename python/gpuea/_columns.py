"""Describes a NumPy array's memory to the engine, as `gpuea_column`s.

A column is a list of pieces, each of which keeps its memory alive. Numbers, booleans and dates stay
where they are. Python objects are numbered by their distinct values.
"""

from __future__ import annotations

import collections
import ctypes
import datetime
import functools
import itertools
import numbers
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_ssize_t, c_void_p
from typing import Any

import numpy as np

# The values of gpuea_cell_type. Numbers go by NumPy's kind and size.
NUMBER_TYPES = {code: n for n, code in enumerate("f8 f4 i1 i2 i4 i8 u1 u2 u4 u8".split())}
BOOL, BIT, STRING, UTF8, LARGE_UTF8, UTF8_VIEW = range(10, 16)

DAY = 86400
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
MISSING_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}


class Piece(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("cells", c_void_p),
        ("rows", c_size_t),
        ("stride", c_ssize_t),
        ("offset", c_size_t),
        ("valid", c_void_p),
        ("buffers", c_void_p),
        ("ticks_per_day", c_int64),
        ("categories", c_void_p),
        ("nominal", c_int),
        ("reserved", c_int64 * 4),
    )
    owners: tuple[Any, ...] = ()
    floats: np.ndarray | None = None  # its cells, if NumPy holds them as floats

    def hold(self, *owners: Any) -> Piece:
        self.owners += owners
        return self

    def coded(self, categories: Piece) -> Piece:
        """Makes its cells indices into the categories."""
        self.categories = ctypes.addressof(categories)
        return self.hold(categories)

    def masked(self, missing: np.ndarray) -> Piece:
        valid = np.packbits(~missing, bitorder="little")
        self.valid = valid.ctypes.data
        return self.hold(valid)


def numbers_piece(array: np.ndarray) -> Piece:
    if not array.dtype.isnative or not array.strides[0]:
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    piece = Piece(None, NUMBER_TYPES[array.dtype.str[1:]], array.ctypes.data, len(array))
    piece.stride, piece.floats = array.strides[0], array if array.dtype.kind == "f" else None
    return piece.hold(array)


def texts_piece(texts: Sequence[str]) -> Piece:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = (c_char_p * 1)(b"".join(encoded))
    piece = Piece(None, LARGE_UTF8, offsets.ctypes.data, len(texts))
    piece.buffers = ctypes.addressof(buffers)
    return piece.hold(offsets, buffers)


@functools.cache
def booleans() -> Piece:
    """The categories of a boolean column, as Python spells them."""
    return texts_piece(["False", "True"])


@functools.cache
def _halves() -> np.ndarray:
    """By its bits, the number that each float16 prints as."""
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(str).astype(np.float64)


def is_missing(value: Any) -> bool:
    if isinstance(value, (numbers.Number, np.datetime64)):
        return bool(value != value)  # noqa: PLR0124
    return type(value).__name__ in MISSING_TYPES


def text_of(value: Any) -> str:
    """A cell or a label as a CSV file would have it, except that 1.0 is 1."""
    if isinstance(value, str):
        return str.__str__(value)  # also of an enumeration that is text
    if is_missing(value):
        return ""
    if isinstance(value, bytes):
        return value.decode()
    if (
        isinstance(value, (float, np.floating))
        and float(value).is_integer()
        and abs(value) <= 2**53
    ):
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return text_of(value.total_seconds())
    return str(value)


def _are_numbers(values: Sequence[Any]) -> bool:
    """Whether doubles hold them exactly."""
    kinds = {kind for kind in map(type, values) if kind.__name__ not in MISSING_TYPES}
    if not all(issubclass(kind, (int, float, np.integer)) and kind is not bool for kind in kinds):
        return False
    return all(abs(int(v)) < 2**53 for v in values if isinstance(v, (int, np.integer)))


def _objects_piece(array: np.ndarray) -> Piece:
    index: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(index.__getitem__, array.tolist()), np.int32, len(array))
    except TypeError as cause:
        expected = "a string, a number, a boolean or a date"
        raise TypeError(f"each cell of the argument must be {expected} ({cause})") from None
    distinct = list(index)
    if _are_numbers(distinct):
        floats = [np.nan if type(v).__name__ in MISSING_TYPES else v for v in distinct]
        return numbers_piece(np.array(floats, np.float64)[codes])
    return numbers_piece(codes).coded(texts_piece([text_of(value) for value in distinct]))


def _dates_piece(array: np.ndarray) -> Piece:
    unit, step = np.datetime_data(array.dtype)
    if unit not in TICKS_PER_SECOND or step != 1 or not array.dtype.isnative:
        unit = unit if unit in TICKS_PER_SECOND else "ns" if unit in ("ps", "fs", "as") else "s"
        array = array.astype(f"datetime64[{unit}]")
    piece = numbers_piece(array.view(np.int64))
    piece.ticks_per_day = DAY * TICKS_PER_SECOND[unit]
    return piece


def piece_of(array: np.ndarray) -> Piece:
    """Describes an array of one dimension."""
    if isinstance(array, np.ma.MaskedArray):
        return piece_of(array.data).masked(np.ma.getmaskarray(array))
    kind = array.dtype.kind
    if kind == "f" and array.itemsize == 2:
        return numbers_piece(_halves()[array.astype(np.float16).view(np.uint16)])
    if kind in "fiu":
        return numbers_piece(array.astype(np.float64) if array.itemsize > 8 else array)
    if kind == "b":
        piece = numbers_piece(array.view(np.uint8))
        piece.type = BOOL
        return piece.coded(booleans())
    if kind == "M":
        return _dates_piece(array)
    if kind == "m":
        return numbers_piece(array / np.timedelta64(1, "s"))
    if kind in "OUST":
        return _objects_piece(array)
    if kind == "c":
        raise ValueError("Complex data not supported")
    raise TypeError(f"cannot take cells of the type {array.dtype}")
