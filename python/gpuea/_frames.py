"""Finds the columns of whatever table a user has, and hands them to the engine.

None of pandas, Polars and PyArrow is imported here: whoever has such a table has loaded it already.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import c_size_t, c_void_p
from typing import Any, NamedTuple

import numpy as np

from . import _arrow, _columns
from ._columns import Piece
from ._engine import Context, Object, declare, encode

_table = declare("gpuea_table", c_void_p, c_void_p, c_size_t, c_size_t, c_void_p)

Column = list[Piece]


class Frame(NamedTuple):
    rows: int
    width: int
    labels: Sequence[Any] | None  # of the columns, as the user has them
    read: Callable[[int], Column]

    @property
    def names(self) -> list[str]:
        """As a CSV file's header would give them. An unnamed column has an empty one."""
        if self.labels is None:
            return numbered_names(self.width)
        return [str(label).strip(" \t") for label in self.labels]

    def column(self, index: int, name: str) -> Column:
        with blaming(f"X: {name}"):
            return self.read(index)


def numbered_names(count: int) -> list[str]:
    """The names of the columns of a file with no header."""
    return [f"column{n}" for n in range(1, count + 1)]


@contextlib.contextmanager
def blaming(place: str) -> Iterator[None]:
    """Puts the name of a column or an argument in front of a complaint about it."""
    try:
        yield
    except (TypeError, ValueError) as cause:
        kind = TypeError if isinstance(cause, TypeError) else ValueError
        raise kind(f"{place}: {cause}") from None


def is_pandas(value: Any, *classes: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, c) for c in classes))


def as_array(value: Any) -> np.ndarray:
    """NumPy would turn a list of both numbers and text into text."""
    if isinstance(value, np.ma.MaskedArray):
        return value
    array = np.asarray(value)
    mixed = isinstance(value, (list, tuple)) and array.dtype.kind in "US"
    return np.asarray(value, object) if mixed else array


def _nullable_type(dtype: Any) -> np.dtype | None:
    """NumPy's type for pandas' Int64, boolean and the like."""
    return dtype.numpy_dtype if hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf" else None


def _pandas_column(series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return [_columns.piece_of(series.to_numpy())]
    if is_pandas(dtype, "CategoricalDtype"):
        values = dtype.categories
        if values.dtype.kind in "iuf":
            categories = _columns.piece_of(np.asarray(values))
        else:
            categories = _columns.texts_piece([_columns.text_of(value) for value in values])
        piece = _columns.numbers_piece(series.array.codes).coded(categories)
        piece.nominal = 1
        return [piece]
    if is_pandas(dtype, "DatetimeTZDtype"):
        return [_columns.piece_of(series.dt.tz_convert(None).to_numpy())]
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return _arrow.Chunks(series.array.__arrow_array__()).column()
    if (plain := _nullable_type(dtype)) is not None:
        cells = series.to_numpy(plain, na_value=plain.type(0))
        return [_columns.piece_of(cells).masked(series.isna().to_numpy())]
    return [_columns.piece_of(np.asarray(series))]


def as_vector(value: Any) -> Any:
    """A pandas Series, an Arrow column, or else a NumPy array of any shape."""
    if is_pandas(value, "Index") or is_pandas(getattr(value, "dtype", None), "CategoricalDtype"):
        return sys.modules["pandas"].Series(value)
    if is_pandas(value, "Series") or (_arrow.is_arrow(value) and not hasattr(value, "columns")):
        return value
    return as_array(value)


def column_of(value: Any) -> Column:
    vector = as_vector(value)
    if is_pandas(vector, "Series"):
        return _pandas_column(vector)
    if not isinstance(vector, np.ndarray):
        return _arrow.Chunks(vector).column()
    if vector.ndim != 1:
        raise ValueError(f"expected one value for each row, got the shape {vector.shape}")
    return [_columns.piece_of(vector)]


def rows_of(column: Column) -> int:
    return sum(piece.rows for piece in column)


def take(vector: Any, rows: list[int]) -> np.ndarray:
    """Some cells of what `as_vector` returned, in the type that they have there."""
    taken = vector.gather(rows) if hasattr(vector, "gather") else vector.take(rows)
    return np.asarray(taken, _nullable_type(getattr(taken, "dtype", None)))


def _array_frame(array: np.ndarray, kind: str) -> Frame:
    fields = array.dtype.names
    if fields and array.ndim == 1:
        return Frame(len(array), len(fields), fields, lambda c: column_of(array[fields[c]]))
    if array.ndim == 0:
        raise TypeError(f"expected an array or a table, got a value of type {kind}")
    if array.ndim != 2:
        raise ValueError(
            f"expected a table of rows and columns, got the shape {array.shape}. Reshape your data "
            "with reshape(-1, 1) if it is one column, or with reshape(1, -1) if it is one row"
        )
    return Frame(len(array), array.shape[1], None, lambda c: [_columns.piece_of(array[:, c])])


def _mapping_frame(columns: Mapping[Any, Any]) -> Frame:
    vectors = [as_vector(value) for value in columns.values()]
    if any(getattr(vector, "ndim", 1) == 0 for vector in vectors):
        raise ValueError("expected a column for each key. If this is one row, put it in a list")
    rows = len(vectors[0]) if vectors else 0
    return Frame(rows, len(vectors), list(columns), lambda c: column_of(vectors[c]))


def frame_of(table: Any) -> Frame:
    with blaming("X"):
        if is_pandas(table, "DataFrame"):
            rows, width = table.shape
            return Frame(rows, width, list(table.columns), lambda c: column_of(table.iloc[:, c]))
        if hasattr(table, "toarray"):
            raise TypeError("a sparse matrix is not supported, so pass X.toarray()")
        if isinstance(table, Mapping):
            return _mapping_frame(table)
        if isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
            keys = dict.fromkeys(key for row in table for key in row)
            return _mapping_frame({key: [row.get(key) for row in table] for key in keys})
        if _arrow.is_arrow(table) and not is_pandas(table, "Series"):
            chunks = _arrow.Chunks(table)
            if (names := chunks.names) is not None:
                return Frame(chunks.rows, len(names), names, chunks.column)
        return _array_frame(as_array(table), type(table).__name__)


class Table(Object):
    """The engine's table of some named columns, whose memory it keeps alive."""

    def __init__(self, context: Context, columns: Sequence[tuple[str, Column]], rows: int) -> None:
        super().__init__(context)
        self.pieces: Column = []
        for name, column in columns:
            column[0].name = encode(name, "a column's name")
            self.pieces += column
        count = len(self.pieces)
        context.call(
            _table, context, (Piece * count)(*self.pieces), count, rows, self.out, quick=True
        )
