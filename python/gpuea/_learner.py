"""What all estimators share: taking tables, learning, predicting, saving and showing a model."""

from __future__ import annotations

import html
import numbers
import os
import re
import sys
import warnings
from collections.abc import Iterable, Sequence
from ctypes import c_void_p
from typing import Any

import numpy as np

from . import _frames
from ._columns import Piece, text_of
from ._engine import Context, Object, declare
from ._frames import Column, Frame, Table
from ._model import Model
from ._sklearn import BaseEstimator, DataConversionWarning, NotFittedError

_learn = declare("gpuea_learn", c_void_p, c_void_p, c_void_p)

COLUMN_LISTS = ("ignore", "nominal", "numeric")
# The sandbox keeps the page's styles and the notebook's apart, and lets nothing run.
IFRAME = (
    '<iframe sandbox="" title="gpuea report" srcdoc="{}" '
    'style="width: 100%; height: 48em; border: 0; resize: vertical"></iframe>'
)


def _seed_of(random_state: Any) -> int | None:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None:
        return None
    if not isinstance(random_state, numbers.Integral):
        raise TypeError(f"random_state: expected an integer or a generator, got {random_state!r}")
    if not 0 <= int(random_state) <= 2**53:
        raise ValueError(f"random_state: expected an integer from 0 to 2**53, got {random_state}")
    return int(random_state)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _column_names(option: str, given: Any, names: Sequence[str]) -> list[str]:
    """Columns are given by name, by position from 0, or by a boolean for each."""
    items = _as_list(given)
    if items and all(isinstance(item, (bool, np.bool_)) for item in items):
        if len(items) != len(names):
            raise ValueError(f"{option}: got {len(items)} booleans for {len(names)} columns")
        return [name for name, chosen in zip(names, items) if chosen]
    for item in items:
        if isinstance(item, numbers.Integral) and not -len(names) <= int(item) < len(names):
            raise ValueError(f"{option}: X has {len(names)} columns, so none has the index {item}")
    return [names[int(i)] if isinstance(i, numbers.Integral) else str(i).strip() for i in items]


def _name_of(series: Any) -> str:
    name = getattr(series, "name", None)
    return name.strip() if isinstance(name, str) else ""


def _unused_name(wanted: str, taken: Iterable[str]) -> str:
    names = set(taken)
    while wanted in names:
        wanted += "_"
    return wanted


def _are_names(labels: Sequence[Any] | None) -> bool:
    """pandas labels the columns of an array with their positions."""
    return labels is not None and all(isinstance(label, str) for label in labels)


def _filled(names: Sequence[str]) -> list[str]:
    return [name or numbered for name, numbered in zip(names, _frames.numbered_names(len(names)))]


def _weights_column(sample_weight: Any, rows: int) -> Column:
    with _frames.blaming("sample_weight"):
        weights = np.asarray(sample_weight)
        weights = weights if weights.dtype.kind == "f" else weights.astype(np.float64)
        weights = np.broadcast_to(weights, rows) if weights.ndim == 0 else weights
        if weights.shape != (rows,):
            raise ValueError(f"expected the shape {(rows,)}, got {weights.shape}")
        if not weights.any():
            raise ValueError("every weight is zero")
        return _frames.column_of(weights)


def _show_progress(line: str) -> None:
    print(f"\r{line:79}", end="", file=sys.stderr, flush=True)


class Learner(BaseEstimator):
    """The base of the estimators. A subclass has the parameters that are named here, and any others,
    which go to the engine as they are unless it overrides `_options`."""

    _algorithm: str
    random_state: Any
    threads: int | None
    verbose: bool

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _fitted_model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")
        return self._model

    # Learning

    def _options(self, names: Sequence[str], target: str, cells: Column) -> dict[str, Any]:
        """The engine's options, for attributes of these names, and a target with these cells."""
        options = {k: v for k, v in self.get_params(deep=False).items() if v is not None}
        options.pop("verbose", None)
        options["seed"] = _seed_of(options.pop("random_state", None))
        for option in options.keys() & COLUMN_LISTS:
            options[option] = _column_names(option, options[option], names)
        if "missing" in options:
            options["missing"] = [text_of(word) for word in _as_list(options["missing"])]
        return {**options, "algorithm": self._algorithm, "target": target, "html": True}

    def _target_column(self, y: Any) -> Column:
        return _frames.column_of(y)

    def _as_target(self, y: Any) -> Any:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        with _frames.blaming("y"):
            vector = _frames.as_vector(y)
        if isinstance(vector, np.ndarray) and vector.ndim == 2 and vector.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
            return vector[:, 0]
        return vector

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> dict[str, int]:
        """Learns the model, and returns the first row that has each of its classes."""
        frame = _frames.frame_of(X)
        if not (frame.rows and frame.width):
            shape, noun = (frame.rows, frame.width), "feature(s)" if frame.rows else "sample(s)"
            raise ValueError(f"X has 0 {noun} (shape={shape}) while a minimum of 1 is required.")
        with _frames.blaming("y"):
            cells = self._target_column(y)
        if (rows := _frames.rows_of(cells)) != frame.rows:
            raise ValueError(f"y has {rows} rows, but X has {frame.rows}")
        names = _filled(frame.names)
        target = _unused_name(_name_of(y) or "class", names)
        options = self._options(names, target, cells)
        ignored = set(options.get("ignore", ()))
        columns = [
            (given, [Piece(rows=frame.rows)] if name in ignored else frame.column(c, name))
            for c, (given, name) in enumerate(zip(frame.names, names))
        ]
        columns.append((target, cells))
        if sample_weight is not None:
            options["weights"] = _unused_name("sample_weight", [*names, target])
            columns.append((options["weights"], _weights_column(sample_weight, frame.rows)))

        result = self._run(columns, frame.rows, options)
        figures = result.get()
        self._adopt(Model(result.field("model")), names, frame.labels, figures["html"])
        self.result_ = {
            k: v for k, v in figures.items() if k not in ("html", "model", "first_rows")
        }
        return figures.get("first_rows", {})

    def _run(self, columns: list[tuple[str, Column]], rows: int, options: dict[str, Any]) -> Object:
        context = Context(progress=_show_progress if self.verbose else None)
        table, result = Table(context, columns, rows), Object(context)
        context.call(_learn, table, context.options(options), result.out)
        if self.verbose:
            print(f"\r{'':79}\r", end="", file=sys.stderr, flush=True)
        return result

    def _adopt(
        self, model: Model, names: list[str], labels: Sequence[Any] | None, page: str | None
    ) -> None:
        """Takes a model of a table whose columns have these names, and these labels for its user."""
        self._model, self._page, self._names, self._by_name = model, page, names, labels is not None
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if _are_names(labels):
            self.feature_names_in_ = np.array(labels, object)
        importance = dict(zip(model.attributes, model.importance))
        shares = np.array([importance.get(name, 0) for name in names], np.float64)
        self.feature_importances_ = shares / (shares.sum() or 1)

    def _adopt_stored(self, model: Model) -> None:
        """A file has only the attributes that are used. Numbered ones are positions in an array."""
        matches = [re.fullmatch(r"column([1-9]\d{0,5})", name) for name in model.attributes]
        if all(matches):
            width = max((int(match[1]) for match in matches if match), default=0)
            self._adopt(model, _frames.numbered_names(width), None, None)
        else:
            self._adopt(model, model.attributes, model.attributes, None)

    # Predicting

    def _names_in(self, frame: Frame) -> list[str]:
        """What the model calls the columns of a table to predict."""
        names = _filled(frame.names)
        stored = self._page is None
        if frame.labels is not None and set(self._model.attributes) <= set(names):
            return names
        if self._by_name and _are_names(frame.labels):
            return names
        if frame.width == len(self._names):
            return self._names
        if stored and not self._by_name and frame.width > len(self._names):
            return _frames.numbered_names(frame.width)
        hint = ". A stored model knows only the columns that it uses, so pass a table with names"
        raise ValueError(
            f"X has {frame.width} features, but {type(self).__name__} is expecting "
            f"{len(self._names)} features as input{hint if stored and self._by_name else ''}"
        )

    def _predict(self, X: Any, output: str) -> np.ndarray:
        model, frame = self._fitted_model(), _frames.frame_of(X)
        return model.predict(frame, self._names_in(frame), output, threads=self.threads)

    # Saving and showing

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model's file, which `gpuea.load_model` and the command line read."""
        self._fitted_model().save(path)

    def export(self, format: str = "sql") -> str:
        """The model as source text: "sql", "python", "c", "lua" or "biohel"."""
        if not isinstance(format, str):
            raise TypeError(f"format: expected text, got {format!r}")
        return self._fitted_model().export(format)

    def to_html(self) -> str:
        """The report on the fit, as a page of its own. A loaded model has only its rules."""
        text = self.export("text")
        return (
            self._page or f'<!DOCTYPE html>\n<meta charset="utf-8"><pre>{html.escape(text)}</pre>'
        )

    def __str__(self) -> str:
        return self.export("text") if self.__sklearn_is_fitted__() else repr(self)

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return (
                self._repr_mimebundle_().get("text/html") or f"<pre>{html.escape(repr(self))}</pre>"
            )
        if self._page is None:
            return f"<pre>{html.escape(str(self))}</pre>"
        return IFRAME.format(html.escape(self._page))

    def _repr_mimebundle_(self, **keywords: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**keywords)
        return {"text/plain": str(self), "text/html": self._repr_html_()}
