"""The estimator that learns a formula."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._engine import notify
from ._estimators import Regressor
from ._frames import Column
from ._learner import as_list, data_frame


class FormulaRegressor(Regressor):
    """Learns to predict a number by a short formula of the columns. Print it to read it.

    A parameter that is None has the default of the flag of that name in `gpuea run formula`.

    Parameters
    ----------
    operators : list of str
        Those that a formula may use, such as `["+", "*", "sqrt"]`.
    define : dict
        Operators of your own by name, each a formula of x, or of x and y: `{"bell": "exp(-x^2)"}`.
    max_size, max_nesting : int
        The most nodes, and the most functions and powers inside each other.
    generations : int
        How long to search. With it, a seed gives the same formula on the same kind of device.
    seconds : float
        Search for so long.
    folds : int
        Also cross-validate, which adds the `cv_` keys and `permutation_importance` to `result_`.
    ignore, nominal, numeric, missing, device, threads, random_state, verbose
        As for `RuleListClassifier`.

    Attributes
    ----------
    formula_ : str
        The formula, which is exactly what `predict` works out.
    size_ : int
        Its number of nodes.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    feature_importances_ : array
        How often the formula uses each column, scaled to sum to 1.
    result_ : dict
        The figures of the fit, with the keys of `gpuea run formula --json`.
    """

    __module__ = "gpuea"
    _algorithm = "formula"
    _least_rows = 2

    def __init__(
        self,
        *,
        operators: Sequence[str] | None = None,
        define: Mapping[str, str] | None = None,
        max_size: int | None = None,
        max_nesting: int | None = None,
        generations: int | None = None,
        seconds: float | None = None,
        folds: int | None = None,
        ignore: Sequence[Any] | None = None,
        nominal: Sequence[Any] | None = None,
        numeric: Sequence[Any] | None = None,
        missing: Sequence[Any] | None = None,
        device: str = "auto",
        threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    @property
    def formula_(self) -> str:
        return self._fitted_model().formula

    @property
    def size_(self) -> int:
        return self._fitted_model().size

    def _options(self, names: Sequence[str], target: str, cells: Column) -> dict[str, Any]:
        options = super()._options(names, target, cells)
        if isinstance(options.get("operators"), str):
            options["operators"] = [name.strip() for name in options["operators"].split(",")]
        elif "operators" in options:
            options["operators"] = as_list(options["operators"])
        return options

    def predict(self, X: Any) -> np.ndarray:
        """The number for each row. A table's columns are found by name, and an array's by position.
        Where the formula is undefined or infinite, it warns and gives the model's saved number."""
        values, otherwise = super().predict(X), self._fitted_model().otherwise
        if (values == otherwise).any() and (count := int(self._predict(X, "rule").sum())):
            where = f"{count} of {len(values)} rows, where it predicts {otherwise:.15g} instead"
            notify(f"the formula is undefined or infinite in {where}")
        return values

    def to_sympy(self) -> Any:
        """The formula as an expression of SymPy, with a symbol for each column or indicator."""
        return importlib.import_module("sympy").parse_expr(self.export("sympy"))

    def to_frame(self, library: str = "pandas") -> Any:
        """The front of error against size, as a DataFrame of "pandas" or "polars". A loaded model
        has only its own formula."""
        own = {"formula": self.formula_, "size": self.size_, "chosen": True}
        front = getattr(self, "result_", {}).get("front", [own])
        columns: dict[str, Any] = {"size": [int(entry["size"]) for entry in front]}
        for name in ("train_rmse", "validation_rmse"):
            columns[name] = [float(entry.get(name, np.nan)) for entry in front]
        columns["chosen"] = [bool(entry.get("chosen")) for entry in front]
        return data_frame(library, {**columns, "formula": [entry["formula"] for entry in front]})
