"""Named variables: the points that a user's functions get, in place of the engine's numbers."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np


class Point(dict):
    """The values of the variables, as `x.rate` or `x["rate"]`. In a batch, each is a column."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no variable {name!r}") from None


def _is_plain(choice: Any) -> bool:
    """Whether the engine gives it back as an equal value."""
    if isinstance(choice, numbers.Real):
        number: Any = choice
        return bool(abs(number) <= 2**53 and float(number) == number)
    return isinstance(choice, str) and choice.isprintable()


def _key(choice: Any) -> tuple[bool, Any]:
    """Python takes True for 1, and the engine does not."""
    return isinstance(choice, (bool, np.bool_)), choice


def _call_named(variables: Variables, function: Callable[..., Any], form: str, x: Any) -> Any:
    return function(variables.point(x) if form == "point" else variables.columns(x, form))


class Variables:
    """The engine checks them. It knows a choice such as None or a class by a label."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, Sequence) or not all(isinstance(v, Mapping) for v in given):
            example = '[{"name": "rate", "lower": 0, "upper": 1}]'
            raise TypeError(f"variables: expected a list of dicts, such as {example}")
        self.option = [dict(v) for v in given]
        self.names: list[Any] = [v.get("name") for v in given]
        self.choices: dict[Any, list[Any]] = {}
        self.labels: dict[Any, list[Any]] = {}
        self.whole = {v.get("name") for v in given if v.get("integer")}
        for name, v in zip(self.names, self.option):
            listed = v.get("choices")
            if isinstance(listed, (set, frozenset)):
                raise TypeError(f"variable {name}: choices: expected a list, as a set has no order")
            if isinstance(listed, Iterable) and not isinstance(listed, (str, Mapping)):
                self.choices[name] = choices = list(listed)
                labels = [c if _is_plain(c) else f"#{k}" for k, c in enumerate(choices)]
                self.labels[name] = v["choices"] = labels

    def start(self, x0: Any) -> dict[str, Any]:
        if not isinstance(x0, Mapping):
            raise TypeError(f"x0: expected a dict of values by name, got {type(x0).__name__}")
        start = dict(x0)
        for name in start.keys() & self.choices.keys():
            pairs = zip(self.choices[name], self.labels[name])
            given = start[name]
            found = (label for c, label in pairs if c is given or _key(c) == _key(given))
            start[name] = next(found, given if _is_plain(given) else repr(given))
        return start

    def numbers(self, x: Mapping[str, Any]) -> np.ndarray:
        """A point of the engine's result, as it is in a batch."""
        row = dict(x)
        for name, labels in self.labels.items():
            row[name] = [_key(label) for label in labels].index(_key(x[name]))
        return np.array([row[name] for name in self.names], float)

    def point(self, row: np.ndarray) -> Point:
        x = Point(zip(self.names, row.tolist()))
        for name in self.whole:
            x[name] = int(x[name])
        for name, choices in self.choices.items():
            x[name] = choices[int(x[name])]
        return x

    def columns(self, batch: Any, form: str) -> Point:
        """Another library's arrays cannot hold text, so there a choice stays its position."""
        by_variable = batch.T if form == "rows" else batch
        x = Point((name, by_variable[j]) for j, name in enumerate(self.names))
        if not isinstance(batch, np.ndarray):
            return x
        for name in self.whole:
            x[name] = x[name].astype(np.int64)
        for name, choices in self.choices.items():
            alike = len({type(c) for c in choices}) == 1 and _is_plain(choices[0])
            listed = np.empty(len(choices), np.array(choices).dtype if alike else object)
            for k, choice in enumerate(choices):  # A choice that is a sequence stays one item.
                listed[k] = choice
            x[name] = listed[x[name].astype(np.intp)]
        return x

    def around(self, function: Callable[..., Any], form: str) -> Callable[..., Any]:
        """Unlike a closure, the result can be pickled for workers."""
        return functools.partial(_call_named, self, function, form)
