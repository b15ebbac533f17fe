"""Evolutionary learning and optimisation on CPUs and GPUs."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._curve_fit import curve_fit
    from ._engine import Notice, run_lua
    from ._estimators import RuleListClassifier
    from ._formula import FormulaRegressor
    from ._loading import load_model
    from ._minimize import Optimizer, minimize, scipy_method, unfinished_result
    from ._sums import RuleSumClassifier, RuleSumRegressor

# Each is imported when it is first used, as an estimator brings all of scikit-learn with it.
_HOMES = {
    "FormulaRegressor": "_formula",
    "Notice": "_engine",
    "Optimizer": "_minimize",
    "RuleListClassifier": "_estimators",
    "RuleSumClassifier": "_sums",
    "RuleSumRegressor": "_sums",
    "curve_fit": "_curve_fit",
    "load_model": "_loading",
    "minimize": "_minimize",
    "run_lua": "_engine",
    "scipy_method": "_minimize",
    "unfinished_result": "_minimize",
}

__all__ = [
    "FormulaRegressor",
    "Notice",
    "Optimizer",
    "RuleListClassifier",
    "RuleSumClassifier",
    "RuleSumRegressor",
    "curve_fit",
    "load_model",
    "minimize",
    "run_lua",
    "scipy_method",
    "unfinished_result",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        value = __getattr__("run_lua")("return ea.version")
    elif name in _HOMES:
        value = getattr(importlib.import_module("." + _HOMES[name], __name__), name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
