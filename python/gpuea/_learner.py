"""What all estimators share: taking tables, learning, predicting, saving and showing a model."""

from __future__ import annotations

import copy
import html
import importlib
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
from ._notebook import framed
from ._sklearn import BaseEstimator, DataConversionWarning, NotFittedError

_learn = declare("gpuea_learn", c_void_p, c_void_p, c_void_p)

COLUMN_LISTS = ("ignore", "nominal", "numeric")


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


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def column_names(option: str, given: Any, names: Sequence[str]) -> list[str]:
    """Columns are given by name, by position from 0, or by a boolean for each."""
    items = as_list(given)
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


def _rows_checked(argument: str, column: Column, rows: int) -> Column:
    if (own := _frames.rows_of(column)) != rows:
        raise ValueError(f"{argument} has {own} rows, but X has {rows}")
    return column


def data_frame(library: str, columns: dict[str, Any]) -> Any:
    if library not in ("pandas", "polars"):
        raise ValueError(f'library: expected "pandas" or "polars", got {library!r}')
    return importlib.import_module(library).DataFrame(columns)


def _show_progress(line: str) -> None:
    print(f"\r{line:79}", end="", file=sys.stderr, flush=True)


class Learner(BaseEstimator):
    """The base of the estimators. A subclass has the parameters that are named here, and any others,
    which go to the engine as they are unless it overrides `_options`."""

    _algorithm: str
    _target_name: str  # if y has none
    _least_rows = 1
    random_state: Any
    threads: int | None
    verbose: bool

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores the arguments of `__init__` as they are, which is what `clone` needs."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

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
            options[option] = column_names(option, options[option], names)
        if "missing" in options:
            options["missing"] = [text_of(word) for word in as_list(options["missing"])]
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

    def _target_cells(self, y: Any, rows: int) -> Column:
        with _frames.blaming("y"):
            cells = self._target_column(y)
        return _rows_checked("y", cells, rows)

    def _learn(self, X: Any, y: Any, sample_weight: Any, groups: Any, order: Any) -> dict[str, int]:
        """Learns the model, and returns the first row that has each of its classes."""
        frame = _frames.frame_of(X)
        for count, noun, least in (
            (frame.rows, "sample", self._least_rows),
            (frame.width, "feature", 1),
        ):
            if count < least:
                found = f"X has {count} {noun}(s) (shape={(frame.rows, frame.width)})"
                raise ValueError(f"{found} while a minimum of {least} is required.")
        if groups is not None and order is not None:
            raise ValueError("give groups or order, not both")
        cells = self._target_cells(y, frame.rows)
        names = _filled(frame.names)
        target = _unused_name(_name_of(y) or self._target_name, names)
        options = self._options(names, target, cells)
        option, argument, splitter = (
            ("group", "groups", groups) if order is None else ("order", "order", order)
        )
        if isinstance(splitter, str):
            options[option] = splitter.strip()
        ignored = set(options.get("ignore", ())) - {options.get(option)}
        columns = [
            (given, [Piece(rows=frame.rows)] if name in ignored else frame.column(c, name))
            for c, (given, name) in enumerate(zip(frame.names, names))
        ]
        columns.append((target, cells))
        if sample_weight is not None:
            options["weights"] = _unused_name("sample_weight", [*names, target])
            columns.append((options["weights"], _weights_column(sample_weight, frame.rows)))
        if splitter is not None and option not in options:
            with _frames.blaming(argument):
                column = _frames.column_of(splitter)
            options[option] = _unused_name(argument, [*names, target])
            columns.append((options[option], _rows_checked(argument, column, frame.rows)))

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
        self._names, self._by_name, self._stored = names, labels is not None, page is None
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if _are_names(labels):
            self.feature_names_in_ = np.array(labels, object)
        self._set_model(model, page)

    def _set_model(self, model: Model, page: str | None) -> None:
        self._model, self._page = model, page
        importance = dict(zip(model.attributes, model.importance))
        shares = np.array([importance.get(name, 0) for name in self._names], np.float64)
        self.feature_importances_ = shares / (shares.sum() or 1)

    def _copy_with(self, model: Model) -> Any:
        """The figures and the report of the fit would not be true of a changed model."""
        changed = copy.copy(self)
        changed._set_model(model, None)
        changed.__dict__.pop("result_", None)
        return changed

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
        stored = self._stored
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

    def _ask_about(self, call: str, X: Any, y: Any = None, **request: Any) -> Object:
        model, frame = self._fitted_model(), _frames.frame_of(X)
        names, more = self._names_in(frame), {}
        if y is not None:
            request["target"] = _unused_name(_name_of(y) or "y", names)
            more[request["target"]] = self._target_cells(y, frame.rows)
        return model.ask_about(
            call, frame, names, more, options={"threads": self.threads}, **request
        )

    def explain(self, X: Any, library: str = "pandas") -> Any:
        """The rules behind each prediction, as a DataFrame of "pandas" or "polars" with the columns
        `row` (from 0), `rule`, `contribution` and `text`. A sum's base is rule 0."""
        found = self._ask_about("explain", X)
        reasons = found.numbers("reason").astype(np.intp)
        columns = {
            "row": found.numbers("row").astype(np.intp),
            "rule": np.array(found.get("rules"), object)[reasons].tolist(),
            "contribution": found.numbers("contribution"),
            "text": np.array(found.get("texts"), object)[reasons].tolist(),
        }
        return data_frame(library, columns)

    # Measuring

    def _evaluation(self, X: Any, y: Any, html: bool) -> Object:
        seed = self.random_state if isinstance(self.random_state, numbers.Integral) else None
        return self._ask_about("evaluate", X, y, seed=seed, html=html)

    def evaluate(self, X: Any, y: Any) -> dict[str, Any]:
        """Measures the model on these rows. The keys are those of `gpuea run evaluate --json`, such
        as `auc` and `log_loss`, or `r2` and `rmse`, and `permutation_importance`."""
        return self._evaluation(X, self._as_target(y), html=False).get()

    def recount(self, X: Any, y: Any) -> Any:
        """A copy with the same rules, whose counts come from these rows. So do the probabilities of
        a list, while a sum keeps its weights."""
        return self._copy_with(Model(self._ask_about("recount", X, self._as_target(y))))

    # Saving and showing

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model's file, which `gpuea.load_model` and the command line read."""
        self._fitted_model().save(path)

    def _class_of(self, label: Any) -> str:
        raise ValueError("label: a numeric target has no classes")

    def export(self, format: str = "sql", result: str = "prediction", label: Any = None) -> str:
        """The model as source text: "sql", "python", "c", "lua" or "biohel", and for a formula
        "latex" or "sympy". The code gives the "prediction", its "confidence", the "rule", or the
        "score", which is the probability of `label`, or by default of the positive one of two
        classes."""
        if not isinstance(format, str):
            raise TypeError(f"format: expected text, got {format!r}")
        model = self._fitted_model()
        return model.export(format, result, None if label is None else self._class_of(label))

    def to_html(self, X: Any = None, y: Any = None) -> str:
        """The report on these rows, or else on the fit, as a page of its own. A loaded model has no
        report on its fit, and gives only its rules."""
        if X is not None:
            return self._evaluation(X, self._as_target(y), html=True).text()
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
        return framed(self._page)

    def _repr_mimebundle_(self, **keywords: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**keywords)
        return {"text/plain": str(self), "text/html": self._repr_html_()}
