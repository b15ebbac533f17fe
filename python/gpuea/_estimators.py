"""The estimators, in scikit-learn's style."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _frames
from ._columns import BIT, BOOL, NUMBER_TYPES, text_of
from ._frames import Column
from ._learner import Learner, data_frame
from ._model import Model
from ._sklearn import ClassifierMixin, RegressorMixin


def class_name(label: Any, cells: Column) -> str:
    """What the engine calls a label. As in a dict, 1 stands for True among booleans."""
    is_flag = cells[0].type in (BOOL, BIT) and isinstance(label, numbers.Real) and label in (0, 1)
    return text_of(bool(label) if is_flag else label).strip(" \t")


def _class_weights(given: Any, cells: Column) -> list[str] | None:
    if isinstance(given, str) and given == "balanced":
        return [given]
    if not isinstance(given, Mapping):
        kind = ValueError if isinstance(given, str) else TypeError
        raise kind(f'class_weight: expected "balanced" or a dict, got {given!r}')
    for label, weight in given.items():
        if not (isinstance(weight, numbers.Real) and 0 <= float(weight) < np.inf):
            raise ValueError(f"class_weight: {label!r}: expected at least 0, got {weight!r}")
    return [f"{class_name(k, cells)}={float(w)!r}" for k, w in given.items()] or None


def _threshold(given: Any, name_of: Callable[[Any], str]) -> str:
    """As the flag takes it."""
    named = isinstance(given, Mapping) and len(given) == 1
    label, least = next(iter(given.items())) if named else (None, given)
    if not isinstance(least, numbers.Real):
        raise TypeError(
            f"threshold: expected a probability or {{label: probability}}, got {given!r}"
        )
    return f"{name_of(label)}={float(least)!r}" if named else repr(float(least))


def _stored_labels(classes: list[str]) -> np.ndarray:
    """A model's file has its classes as text. Integers and booleans are recognised."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes):
        return np.array([int(name) for name in classes])
    if set(classes) <= {"True", "False"} or set(classes) <= {"true", "false"}:
        return np.array([name.lower() == "true" for name in classes])
    return np.array(classes, object)


class Classifier(ClassifierMixin, Learner):
    """The base of the classifiers, which also have the parameters `class_weight` and `threshold`."""

    _target_name = "class"

    def _options(self, names: Sequence[str], target: str, cells: Column) -> dict[str, Any]:
        options = super()._options(names, target, cells)
        if "class_weight" in options:
            options["class_weights"] = _class_weights(options.pop("class_weight"), cells)
        if "threshold" in options:
            options["threshold"] = _threshold(options["threshold"], lambda k: class_name(k, cells))
        return {**options, "nominal": [*options.get("nominal", ()), target]}

    def _target_column(self, y: Any) -> Column:
        column = super()._target_column(y)
        if any(piece.cells and piece.type <= NUMBER_TYPES["f4"] for piece in column):
            labels = np.asarray(y) if column[0].floats is None else column[0].floats
            labels = labels if labels.dtype.kind == "f" else labels.astype(np.float64)
            if (strange := labels[np.isinf(labels) | (labels > np.floor(labels))]).size:
                raise ValueError(
                    f"Unknown label type: continuous. It has values such as {strange[0]}, but a "
                    "classifier needs classes. If these are classes, give them as text"
                )
        return column

    def _set_classes(self, labels: np.ndarray) -> None:
        """`labels` has one for each of the model's classes, which are in the order of their text."""
        try:
            self._class_order = np.argsort(labels, kind="stable")
        except TypeError:  # numbers among text have no order
            self._class_order = np.arange(len(labels))
        self._labels, self.classes_ = labels, labels[self._class_order]

    def _labels_of(self, classes: Sequence[str]) -> list[Any]:
        labels = dict(zip(self._model.classes, self._labels.tolist()))
        return [labels[name] for name in classes]

    def _class_of(self, label: Any) -> str:
        for name, own in zip(self._model.classes, self._labels):
            if own == label:
                return name
        raise ValueError(f"{label!r} is not among the classes, {self.classes_.tolist()}")

    def _adopt_stored(self, model: Model) -> None:
        super()._adopt_stored(model)
        self._set_classes(_stored_labels(model.classes))

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Any:
        """Learns from a table or an array, and a label for each row. Rows without one are skipped.

        Validation keeps rows with the same `groups` together, or tests on rows that are later in
        `order`. Either is a value for each row, or the name of a column of `X`.
        """
        labels = self._as_target(y)
        first_rows = self._learn(X, labels, sample_weight, groups, order)
        found = _frames.take(labels, [first_rows[name] for name in self._model.classes])
        if isinstance(y, (list, tuple)) and len(set(map(type, found))) == 1:
            found = np.array(list(found))  # as a list has no type, NumPy may choose one
        self._set_classes(found)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row. A table's columns are found by name, and an array's by position."""
        classes = self._predict(X, "prediction").astype(np.intp)
        return self._labels[classes]

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row, the probability of each of `classes_`."""
        scores = self._predict(X, "scores")
        in_order = (np.diff(self._class_order) > 0).all()
        return scores if in_order else scores.take(self._class_order, axis=1)

    def with_threshold(self, threshold: float | Mapping[Any, float]) -> Any:
        """A copy with this `threshold`, for which nothing is learned again."""
        model = self._fitted_model().with_threshold(_threshold(threshold, self._class_of))
        return self._copy_with(model).set_params(threshold=threshold)


class Regressor(RegressorMixin, Learner):
    """The base of the estimators that predict a number."""

    _target_name = "target"

    def _options(self, names: Sequence[str], target: str, cells: Column) -> dict[str, Any]:
        return {**super()._options(names, target, cells), "task": "regress"}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Any:
        """Learns from a table or an array, and a number for each row. Rows without one are skipped.

        Validation keeps rows with the same `groups` together, or tests on rows that are later in
        `order`. Either is a value for each row, or the name of a column of `X`.
        """
        self._learn(X, self._as_target(y), sample_weight, groups, order)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The number for each row. A table's columns are found by name, and an array's by position."""
        return self._predict(X, "prediction")


class RuleListClassifier(Classifier):
    """Learns an ordered list of if-then rules with BioHEL. Print it to read them.

    A parameter that is None has the default of the flag of that name in `gpuea run biohel`.

    Parameters
    ----------
    preset : "auto" or "classic"
        "auto" tunes itself, and "classic" is the published BioHEL.
    max_rules, max_conditions : int
        The most rules in a list, and the most conditions in a rule.
    ensemble : int
        How many lists vote. Many are more accurate than one, but too long to read.
    class_weight : "balanced" or dict
        A weight by label. Labels that are left out have the weight 1.
    threshold : float, or a dict from one label to a float
        Of two classes, predict the positive one, or this one, wherever it is at least so probable.
    folds : int
        Also cross-validate, which adds the `cv_` keys and `permutation_importance` to `result_`.
    default_class : "major", "minor", "disabled" or a label
        The class after `else`.
    refine : bool
        Whether to clean, prune and swap the rules afterwards.
    seconds : float
        Stop learning after so long, and keep the rules so far.
    ignore, nominal, numeric : list
        Columns to leave out, to use as categories, and to use as numbers. Give their names, their
        positions from 0, or a boolean for each column.
    missing : list
        The values that mean a missing one, such as -999, in place of "NA", "?" and the like.
    population, generations, repetitions, patience, strata, tournament : int
    coverage_breakpoint, crossover, mutation, generalize, specialize : float
        The settings of the genetic algorithm, which "auto" seldom needs.
    device : "auto", "cpu", "cuda" or "cuda:N"
    threads : int
        How many to use on the CPU. The default is all of them.
    random_state : int, or a NumPy generator to draw one from
        The seed. A seed gives the same rules on any device, and None is the seed 1.
    verbose : bool
        Whether to show progress on standard error.

    Attributes
    ----------
    classes_ : array
        The labels, sorted.
    n_features_in_ : int
    feature_names_in_ : array
        The names of the columns, if all were text.
    feature_importances_ : array
        For each column, the training rows that are decided by rules that test it, scaled to sum to 1.
    result_ : dict
        The figures of the fit, with the keys of `gpuea run biohel --json`.
    """

    __module__ = "gpuea"
    _algorithm = "biohel"

    def __init__(
        self,
        *,
        preset: str = "auto",
        max_rules: int | None = None,
        max_conditions: int | None = None,
        ensemble: int = 1,
        class_weight: str | Mapping[Any, float] | None = None,
        threshold: float | Mapping[Any, float] | None = None,
        folds: int | None = None,
        default_class: Any = None,
        refine: bool = False,
        seconds: float | None = None,
        ignore: Sequence[Any] | None = None,
        nominal: Sequence[Any] | None = None,
        numeric: Sequence[Any] | None = None,
        missing: Sequence[Any] | None = None,
        population: int | None = None,
        generations: int | None = None,
        repetitions: int | None = None,
        patience: int | None = None,
        strata: int | None = None,
        tournament: int | None = None,
        coverage_breakpoint: float | None = None,
        crossover: float | None = None,
        mutation: float | None = None,
        generalize: float | None = None,
        specialize: float | None = None,
        device: str = "auto",
        threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def _options(self, names: Sequence[str], target: str, cells: Column) -> dict[str, Any]:
        options = super()._options(names, target, cells)
        if "default_class" in options:
            options["default_class"] = class_name(options["default_class"], cells)
        return options

    def apply(self, X: Any) -> np.ndarray:
        """For each row, the rule that decides it, as a row's index in `to_frame()`."""
        return self._predict(X, "rule").astype(np.intp)

    def to_frame(self, library: str = "pandas") -> Any:
        """The rules as a DataFrame of "pandas" or "polars". A list's last rule is its `else`."""
        rules = self._fitted_model().rules()
        columns = {name: rules[name] for name in ("list", "rule", "conditions")}
        columns["prediction"] = self._labels_of(rules["class"])
        columns["rows"] = rules["rows"]
        columns["precision"] = [float(share) for share in rules["precision"]]
        return data_frame(library, columns)
