"""Turns a model of NumPy arithmetic into a formula, by calling it on symbols.

A symbol refuses all but arithmetic and the functions that a formula has. So a model that branches,
indexes or reduces raises an exception, and is then called on real arrays instead.
"""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

LONGEST = 6000  # characters of a formula

SAME_NAME = "sqrt exp log log10 sin cos tan arcsin arccos arctan sinh cosh tanh"
FORMS = {
    **{name: name + "({})" for name in SAME_NAME.split()},
    "add": "({}+{})",
    "subtract": "({}-{})",
    "multiply": "({}*{})",
    "divide": "({}/{})",
    "true_divide": "({}/{})",
    "power": "({}^{})",
    "float_power": "({}^{})",
    "negative": "(-{})",
    "positive": "{}",
    "square": "({}^2)",
    "absolute": "abs({})",
    "fabs": "abs({})",
    "exp2": "(2^{})",
    "log2": "(log({})/log(2))",
    "arctan2": "atan2({},{})",
    "minimum": "min({},{})",
    "maximum": "max({},{})",
}


def text_of(operand: Any) -> str:
    if isinstance(operand, Symbol):
        return operand.text
    if isinstance(operand, numbers.Real) and math.isfinite(operand):
        return f"({float(operand)!r})"
    raise TypeError("a formula holds only finite numbers")


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, text: str) -> None:
        if len(text) > LONGEST:
            raise ValueError("the formula is too long")
        self.text = text

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **keywords: Any) -> Any:
        (into,) = keywords.pop("out", (None,))  # as in `total += term`
        if method != "__call__" or keywords or not isinstance(into, (Symbol, type(None))):
            return NotImplemented
        return Symbol(FORMS[ufunc.__name__].format(*map(text_of, operands)))

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a symbol is not an array")

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no value")


def formula_of(model: Callable[..., Any], inputs: Any, parameters: list[str]) -> str | None:
    """`inputs` is what the model takes first, with symbols in place of arrays."""
    model = getattr(model, "py_func", model)  # the source of a function that Numba compiles
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return text_of(model(inputs, *(Symbol(f"`{name}`") for name in parameters)))
    except Exception:  # noqa: BLE001 - A real fault is raised again when it gets arrays.
        return None
