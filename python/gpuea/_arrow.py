"""Takes columns through Arrow's C data interface, which Polars and PyArrow offer, with no copy.

The structs and the letters of the formats are those of the Arrow specification.
"""

from __future__ import annotations

import ctypes
import os
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from typing import Any

import numpy as np

from . import _columns
from ._columns import DAY, TICKS_PER_SECOND, Piece

RELEASE = CFUNCTYPE(None, c_void_p)
FILL = CFUNCTYPE(c_int, c_void_p, c_void_p)

NUMBERS = dict(zip("gfcsilCSIL", _columns.NUMBER_TYPES))
TEXTS = {"u": _columns.UTF8, "U": _columns.LARGE_UTF8, "vu": _columns.UTF8_VIEW}
UNITS = dict(zip("smun", TICKS_PER_SECOND.values()))

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Schema(ctypes.Structure):
    pass


class Array(ctypes.Structure):
    pass


Schema._fields_ = (
    *((name, c_char_p) for name in ("format", "name", "metadata")),
    *((name, c_int64) for name in ("flags", "n_children")),
    ("children", POINTER(POINTER(Schema))),
    ("dictionary", POINTER(Schema)),
    ("release", RELEASE),
    ("private_data", c_void_p),
)
Array._fields_ = (
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(Array))),
    ("dictionary", POINTER(Array)),
    ("release", RELEASE),
    ("private_data", c_void_p),
)


class Stream(ctypes.Structure):
    _fields_ = (
        ("get_schema", FILL),
        ("get_next", FILL),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
        ("release", RELEASE),
        ("private_data", c_void_p),
    )

    def fill(self, function: Any, struct: Any) -> Any:
        code = function(byref(self), byref(struct))
        if code:
            reason = self.get_last_error(byref(self))
            raise ValueError(reason.decode(errors="replace") if reason else os.strerror(code))
        return struct


def is_arrow(value: Any) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")


class Chunks:
    """A table or a column, whose memory is its producer's until this is collected."""

    def __init__(self, source: Any) -> None:
        self.schema = Schema()
        self.arrays: list[Array] = []
        if hasattr(source, "__arrow_c_array__"):
            self.capsules = schema, array = source.__arrow_c_array__()
            self.schema = Schema.from_address(_capsule_pointer(schema, b"arrow_schema"))
            self.arrays.append(Array.from_address(_capsule_pointer(array, b"arrow_array")))
            return
        self.capsules = source.__arrow_c_stream__()
        stream = Stream.from_address(_capsule_pointer(self.capsules, b"arrow_array_stream"))
        stream.fill(stream.get_schema, self.schema)
        while (array := stream.fill(stream.get_next, Array())).release:
            self.arrays.append(array)

    def __del__(self, byref: Any = byref) -> None:  # bound early, for Python's exit
        for struct in (self.schema, *self.arrays):
            if struct.release:
                struct.release(byref(struct))

    @property
    def rows(self) -> int:
        return sum(array.length for array in self.arrays)

    @property
    def names(self) -> list[str] | None:
        """Of a table's columns."""
        if self.schema.format != b"+s":
            return None
        return [
            (child[0].name or b"").decode()
            for child in self.schema.children[: self.schema.n_children]
        ]

    def column(self, index: int | None = None) -> list[Piece]:
        """A table's column, or else the only one."""
        if index is None:
            pieces = [_piece_of(self.schema, array, 0, array.length) for array in self.arrays]
        else:
            schema = self.schema.children[index][0]
            pieces = [
                _piece_of(schema, a.children[index][0], a.offset, a.length) for a in self.arrays
            ]
        return [piece.hold(self) for piece in pieces] or [Piece()]


def _view(piece: Piece, dtype: str, width: int = 1) -> np.ndarray:
    """The piece's cells, each as `width` items."""
    size = np.dtype(dtype).itemsize * width
    memory = (ctypes.c_char * (size * piece.rows)).from_address(piece.cells + size * piece.offset)
    return np.frombuffer(memory, dtype).reshape(piece.rows, width)


def _converted(piece: Piece, cells: np.ndarray) -> Piece:
    """Other cells in place of the piece's, with the same ones missing."""
    made = _columns.piece_of(cells)
    if not piece.valid:
        return made
    end = piece.offset + piece.rows
    packed = np.frombuffer(ctypes.string_at(piece.valid, (end + 7) // 8), np.uint8)
    return made.masked(np.unpackbits(packed, bitorder="little")[piece.offset : end] == 0)


def _decimals(piece: Piece, form: str) -> np.ndarray:
    _, scale, bits = [*map(int, form[2:].split(",")), 128][:3]
    words = _view(piece, "i4" if bits == 32 else "i8", max(bits // 64, 1))
    whole = words[:, 0].astype(np.float64)
    for row in np.flatnonzero((words[:, 1:] != words[:, :1] >> 63).any(axis=1)):
        whole[row] = int.from_bytes(words[row].tobytes(), "little", signed=True)
    return whole / 10.0**scale if scale >= 0 else whole * 10.0**-scale


def _set_type(piece: Piece, form: str, array: Array) -> Piece:
    types = _columns.NUMBER_TYPES
    if form in NUMBERS:
        piece.type = types[NUMBERS[form]]
    elif form in TEXTS:
        piece.type = TEXTS[form]
        piece.buffers = ctypes.addressof(array.buffers.contents) + 2 * ctypes.sizeof(c_void_p)
    elif form == "b":
        piece.type = _columns.BIT
        piece.coded(_columns.booleans())
    elif form == "tdD":
        piece.type, piece.ticks_per_day = types["i4"], 1
    elif form[:2] in ("td", "ts"):
        piece.type, piece.ticks_per_day = types["i8"], DAY * UNITS[form[2]]
    elif form[:2] in ("tD", "tt"):  # a duration or a time of day, as seconds
        ticks = _view(piece, "i4" if form in ("tts", "ttm") else "i8")[:, 0]
        return _converted(piece, ticks / UNITS[form[2]])
    elif form.startswith("d:"):
        return _converted(piece, _decimals(piece, form))
    elif form == "e":
        return _converted(piece, _view(piece, "f2")[:, 0])
    else:
        raise TypeError(f"cannot take cells of Arrow's format {form!r}, such as lists or bytes")
    return piece


def _piece_of(schema: Schema, array: Array, offset: int, rows: int) -> Piece:
    piece = Piece(rows=rows, offset=array.offset + offset)
    if schema.format == b"n" or not rows:
        return piece
    if array.n_buffers > 1:
        piece.valid, piece.cells = array.buffers[0] if array.null_count else None, array.buffers[1]
    piece = _set_type(piece, schema.format.decode(), array)
    if schema.dictionary:
        values = array.dictionary[0]
        categories = _piece_of(schema.dictionary[0], values, 0, values.length)
        categories.categories = 0  # booleans then have the engine's spelling
        piece.coded(categories).nominal = 1
    return piece
