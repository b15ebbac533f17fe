"""The estimators that learn rule sums."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from ._estimators import Classifier, Regressor, class_name
from ._frames import Column
from ._learner import Learner, as_list, column_names, data_frame

TRENDS: dict[Any, str | None] = {
    1: "up",
    -1: "down",
    0: None,
    "up": "up",
    "down": "down",
    None: None,
}

PARAMETERS = """
    max_rules, max_conditions : int
        The most terms, and the most conditions in one.
    monotone : dict or list
        By column, "up" or 1 if the sum must never fall as the column rises, and "down" or -1 if it
        must never rise. A list has 1, -1 or 0 for each column.
    points : int
        Give each rule a whole number of points, up to this many, and use no linear terms.
    linear : bool
        Whether to allow linear terms.
    ridge : float
        How much to shrink the weights. The default is chosen by validation.
    folds : int
        Also cross-validate, which adds the `cv_` keys and `permutation_importance` to `result_`.
    seconds : float
        Stop learning after so long, and keep the terms so far.
    ignore, nominal, numeric, missing, device, threads, random_state, verbose
        As for `RuleListClassifier`.
    population, generations, repetitions : int
        The settings of the genetic algorithm.

    Attributes
    ----------
    unit_ : float
        The sum times this is the score. It is 1 unless `points` is given.
    n_features_in_, feature_names_in_, feature_importances_
        As for `RuleListClassifier`, where a term counts the rows that meet its conditions.
    result_ : dict
        The figures of the fit, with the keys of `gpuea run rulesum --json`.
"""


def _trends(given: Any, names: Sequence[str]) -> list[str] | None:
    if not isinstance(given, Mapping):
        if isinstance(given, str) or len(trends := as_list(given)) != len(names):
            expected = f"a dict by column, or a value for each of the {len(names)} columns"
            raise ValueError(f"monotone: expected {expected}, got {given!r}")
        given = dict(enumerate(trends))
    items = []
    for name, trend in zip(column_names("monotone", list(given), names), given.values()):
        if not (trend is None or isinstance(trend, (str, numbers.Real))) or trend not in TRENDS:
            raise ValueError(f'monotone: {name}: expected "up", "down", 1, -1 or 0, got {trend!r}')
        if TRENDS[trend]:
            items.append(f"{name}={TRENDS[trend]}")
    return items or None


class RuleSum(Learner):
    """The base of both estimators."""

    _algorithm = "rulesum"
    _least_rows = 2

    @property
    def unit_(self) -> float:
        return self._fitted_model().unit

    def _options(self, names: Sequence[str], target: str, cells: Column) -> dict[str, Any]:
        options = super()._options(names, target, cells)
        if "monotone" in options:
            options["monotone"] = _trends(options["monotone"], names)
        if "positive" in options:
            options["positive"] = class_name(options["positive"], cells)
        return options

    def to_frame(self, library: str = "pandas") -> Any:
        """The weights as a DataFrame of "pandas" or "polars". The base is rule 0. A linear term
        adds `weight * (clip(attribute, min, max) - centre)`, and `label` is whose score gets it."""
        rules = self._fitted_model().rules()
        columns = {"rule": rules["rule"]}
        if isinstance(self, Classifier):
            columns["label"] = self._labels_of(rules["class"])
        columns["weight"] = [float(weight) for weight in rules["weight"]]
        columns["conditions"] = rules["conditions"]
        columns["attribute"] = [a if isinstance(a, str) else None for a in rules["attribute"]]
        for name in ("centre", "min", "max"):
            columns[name] = [float(number) for number in rules[name]]
        return data_frame(library, {**columns, "rows": rules["rows"]})


class RuleSumClassifier(RuleSum, Classifier):
    __doc__ = f"""Learns a scorecard: a base and the weights of the rules that hold add up to the
    log odds of a class, or with more than two classes, to a score for each. Print it to read it.

    A parameter that is None has the default of the flag of that name in `gpuea run rulesum`.

    Parameters
    ----------
    positive : a label
        Of two classes, the one whose log odds the sum gives.
    class_weight, threshold
        As for `RuleListClassifier`. They move the decisions, and not the probabilities.{PARAMETERS}"""

    __module__ = "gpuea"

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        monotone: Mapping[Any, Any] | Sequence[int] | None = None,
        points: int | None = None,
        linear: bool = True,
        ridge: float | None = None,
        positive: Any = None,
        class_weight: str | Mapping[Any, float] | None = None,
        threshold: float | Mapping[Any, float] | None = None,
        folds: int | None = None,
        seconds: float | None = None,
        ignore: Sequence[Any] | None = None,
        nominal: Sequence[Any] | None = None,
        numeric: Sequence[Any] | None = None,
        missing: Sequence[Any] | None = None,
        population: int | None = None,
        generations: int | None = None,
        repetitions: int | None = None,
        device: str = "auto",
        threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())


class RuleSumRegressor(RuleSum, Regressor):
    __doc__ = f"""Learns to predict a number as a base, plus the weights of the rules that hold,
    plus a few linear terms. Print it to read it.

    A parameter that is None has the default of the flag of that name in `gpuea run rulesum`.

    Parameters
    ----------{PARAMETERS}"""

    __module__ = "gpuea"

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        monotone: Mapping[Any, Any] | Sequence[int] | None = None,
        points: int | None = None,
        linear: bool = True,
        ridge: float | None = None,
        folds: int | None = None,
        seconds: float | None = None,
        ignore: Sequence[Any] | None = None,
        nominal: Sequence[Any] | None = None,
        numeric: Sequence[Any] | None = None,
        missing: Sequence[Any] | None = None,
        population: int | None = None,
        generations: int | None = None,
        repetitions: int | None = None,
        device: str = "auto",
        threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())
