"""Reads the arguments of SciPy's optimisers, and gives its kind of result, without SciPy."""

from __future__ import annotations

import functools
import inspect
import numbers
import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

SEED_LIMIT = 2**53

# Keywords of differential_evolution: the values that say what gpuea's DE does anyway, and advice.
NO_TOLERANCE = (0,), "a search ends at a limit: give target, stall, evaluations or seconds"
FIXED_RATES = (
    (),
    "DE has the weights 0.4 to 0.9 and the crossover 0.9; algorithm='lshade' adapts them",
)
FIXED = {
    "tol": NO_TOLERANCE,
    "atol": NO_TOLERANCE,
    "mutation": FIXED_RATES,
    "recombination": FIXED_RATES,
    "strategy": (("rand1bin",), "DE is 'rand1bin'; algorithm='lshade' or 'auto' is greedier"),
    "init": (("random",), "a first population is 'random'; give a first guess as x0"),
    "updating": (("deferred",), "a whole batch is evaluated at once, which is 'deferred'"),
}


class OptimizeResult(dict):
    """A search's result, whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return "\n".join(f"{key:>16}: {value}" for key, value in self.items() if key != "history")


class Constraint(NamedTuple):
    """lower <= function(x) <= upper. A function that `takes_rows` is ours, and wants NumPy's."""

    name: str
    function: Callable[..., Any]
    lower: Any
    upper: Any
    takes_rows: bool = False


def call_with(function: Callable[..., Any], args: tuple[Any, ...], x: Any) -> Any:
    return function(x, *args)


def with_arguments(function: Any, args: tuple[Any, ...], name: str) -> Callable[..., Any]:
    """Unlike a closure, the result can be pickled for workers."""
    if not callable(function):
        raise TypeError(f"{name}: expected a function, got {type(function).__name__}")
    return functools.partial(call_with, function, args) if args else function


def read_arguments(args: Any) -> tuple[Any, ...]:
    return () if args is None else tuple(args) if isinstance(args, (tuple, list)) else (args,)


def floats(given: Any, name: str) -> np.ndarray:
    try:
        return np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: expected an array of numbers: {error}") from None


def stretched(given: Any, count: int, name: str) -> np.ndarray:
    found = floats(given, name)
    if found.shape not in ((), (1,), (count,)):
        raise ValueError(f"{name}: expected the shape ({count},) or one value, got {found.shape}")
    return np.broadcast_to(found, count).copy()


def read_bounds(bounds: Any, dim: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """With `dim`, one pair may stand for all variables."""
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):
        bounds = np.column_stack(np.broadcast_arrays(np.atleast_1d(bounds.lb), bounds.ub))
    pairs = floats(list(bounds) if isinstance(bounds, Iterator) else bounds, "bounds")
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError("bounds: expected a (min, max) pair for each variable, or a Bounds")
    for j in np.flatnonzero(~(np.isfinite(pairs).all(axis=1) & (pairs[:, 0] <= pairs[:, 1]))):
        low, high = pairs[j]
        raise ValueError(f"bounds[{j}]: expected finite numbers in order, got ({low}, {high})")
    lower, upper = (stretched(side, dim or len(pairs), "bounds") for side in pairs.T)
    return lower, upper


def read_start(x0: Any, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    start = np.atleast_1d(floats(x0, "x0"))
    if start.shape != lower.shape:
        raise ValueError(f"x0: expected the shape {lower.shape} of the bounds, got {start.shape}")
    for j in np.flatnonzero(~((lower <= start) & (start <= upper))):
        raise ValueError(f"x0[{j}]: {start[j]} is outside the bounds ({lower[j]}, {upper[j]})")
    return start


def read_integrality(integrality: Any, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    whole = stretched(integrality, len(lower), "integrality") != 0
    for j in np.flatnonzero(whole & (np.ceil(lower) > np.floor(upper))):
        raise ValueError(f"integrality: bounds[{j}] hold no integer")
    return whole


def read_seed(seed: Any, rng: Any) -> int:
    if seed is not None and rng is not None:
        raise TypeError("give seed or rng, not both")
    name, given = ("seed", seed) if rng is None else ("rng", rng)
    if given is None:
        return secrets.randbelow(SEED_LIMIT)
    if isinstance(given, numbers.Integral) and 0 <= int(given) < SEED_LIMIT:
        return int(given)
    if isinstance(given, np.random.RandomState):
        return int(given.randint(SEED_LIMIT, dtype=np.int64))
    try:
        return int(np.random.default_rng(given).integers(SEED_LIMIT))
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None


def read_constraints(given: Any, dim: int) -> list[Constraint]:
    if given is None:
        return []
    if isinstance(given, (list, tuple)):
        return [read_constraint(each, dim, f"constraints[{k}]") for k, each in enumerate(given)]
    return [read_constraint(given, dim, "constraints")]


def keeps_feasible(given: Any) -> bool:
    listed = given if isinstance(given, (list, tuple)) else [given]
    return any(np.any(getattr(each, "keep_feasible", False)) for each in listed)


def read_constraint(given: Any, dim: int, name: str) -> Constraint:
    if isinstance(given, Mapping):
        kind = str(given.get("type")).lower()
        if kind not in ("eq", "ineq"):
            raise ValueError(f"{name}: type: expected 'eq' or 'ineq', got {given.get('type')!r}")
        args = read_arguments(given.get("args"))
        function = with_arguments(given.get("fun"), args, f"{name}: fun")
        return Constraint(name, function, 0, 0 if kind == "eq" else np.inf)
    if not (hasattr(given, "lb") and hasattr(given, "ub")):
        kinds = "a LinearConstraint, a NonlinearConstraint, a Bounds or a dict"
        raise TypeError(f"{name}: expected {kinds}, got {type(given).__name__}")
    if hasattr(given, "fun"):
        return Constraint(name, with_arguments(given.fun, (), name), given.lb, given.ub)
    if not hasattr(given, "A"):
        return Constraint(name, lambda rows: rows, given.lb, given.ub, True)
    matrix = given.A if hasattr(given.A, "nnz") else np.atleast_2d(floats(given.A, name))
    if matrix.shape[1] != dim:
        raise ValueError(f"{name}: A has {matrix.shape[1]} columns, but there are {dim} variables")
    return Constraint(name, lambda rows: (matrix @ rows.T).T, given.lb, given.ub, True)


def takes_result(callback: Any) -> bool:
    if not callable(callback):
        raise TypeError(f"callback: expected a function, got {type(callback).__name__}")
    try:
        return set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:  # a built-in function
        return False


def translate_keywords(options: dict[str, Any], free_variables: int) -> None:
    """Replaces the keywords of differential_evolution by gpuea's own, or refuses them."""

    def pass_as(name: str, own: str, value: Any) -> None:
        if options.setdefault(own, value) != value:
            raise ValueError(f"{name} does not go with {own}={options[own]!r}")

    def count(name: str, least: int) -> int:
        value = options.pop(name)
        if not isinstance(value, numbers.Real) or value % 1 or value < least:
            raise ValueError(f"{name}: expected an integer of at least {least}, got {value!r}")
        return int(float(value))

    if "strategy" in options:
        pass_as("strategy", "algorithm", "de")
    for name in FIXED.keys() & options.keys():
        (allowed, advice), value = FIXED[name], options.pop(name)
        if not (np.isscalar(value) and value in allowed):
            raise ValueError(f"{name}={value!r} is not supported: {advice}")
    if "maxiter" in options:
        pass_as("maxiter", "generations", count("maxiter", 0))
    if "popsize" in options:
        pass_as("popsize", "population", max(5, count("popsize", 1) * max(free_variables, 1)))
        options.setdefault("algorithm", "de" if options.get("objectives", 1) == 1 else "auto")
    if "polish" in options:
        polish = options.pop("polish")
        algorithm = options.setdefault("algorithm", "auto" if polish else "de")
        if callable(polish) or bool(polish) != (algorithm in ("auto", "polish", "hopping")):
            advice = "'auto' polishes by itself; after another, run algorithm='polish' from x0"
            raise ValueError(f"polish={polish!r} does not go with {algorithm=}: {advice}")
