"""scikit-learn's base classes, or where it is not installed, the little of them that users need."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

import numpy as np

__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "DataConversionWarning",
    "NotFittedError",
    "RegressorMixin",
]


class _Estimator:
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Any:
        for name in params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        shown = (f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k]))
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}


class _Classifier:
    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted correctly."""
        predicted, labels = self.predict(X), np.asarray(y).ravel()
        if len(labels) != len(predicted):
            raise ValueError(f"y has {len(labels)} rows, but X has {len(predicted)}")
        return float(np.average(predicted == labels, weights=sample_weight))


class _Regressor:
    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the variance of `y` that the predictions explain."""
        predicted, actual = self.predict(X), np.asarray(y, np.float64).ravel()
        if len(actual) != len(predicted):
            raise ValueError(f"y has {len(actual)} rows, but X has {len(predicted)}")
        mean = np.average(actual, weights=sample_weight)
        missed, spread = (
            np.average((actual - guess) ** 2, weights=sample_weight) for guess in (predicted, mean)
        )
        return float(1 - missed / spread if spread else missed == 0)


class _NotFittedError(ValueError, AttributeError):
    pass


try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.exceptions import DataConversionWarning, NotFittedError
except ImportError:
    if not TYPE_CHECKING:
        BaseEstimator, ClassifierMixin, RegressorMixin = _Estimator, _Classifier, _Regressor
        DataConversionWarning, NotFittedError = UserWarning, _NotFittedError
