"""Reads a model's file as the estimator of its kind."""

from __future__ import annotations

import os

from ._estimators import RuleListClassifier
from ._formula import FormulaRegressor
from ._model import Model
from ._sums import RuleSumClassifier, RuleSumRegressor


def load_model(
    path: str | os.PathLike[str],
) -> RuleListClassifier | RuleSumClassifier | RuleSumRegressor | FormulaRegressor:
    """Reads a model's file, from Python or from the command line, as a fitted estimator."""
    model = Model.load(path)
    estimator: RuleListClassifier | RuleSumClassifier | RuleSumRegressor | FormulaRegressor
    if model.kind == "formula":
        estimator = FormulaRegressor()
    elif model.kind != "sum":
        estimator = RuleListClassifier()
    else:
        estimator = RuleSumClassifier() if model.classes else RuleSumRegressor()
    estimator._adopt_stored(model)
    return estimator
