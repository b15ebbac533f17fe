"""Objectives that the engine runs itself: source text, and functions that Numba can compile."""

from __future__ import annotations

import functools
import inspect
import math
import numbers
import os
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from . import _compiled_survey as survey
from ._compiled_survey import Copier, Refusal
from ._engine import Context, notify

COMPILE_SECONDS = 1.5  # to import Numba and compile a short function
CALL_SECONDS = 1e-6  # that any call of Python costs
USUAL_EVALUATIONS, USUAL_POPULATION = 2000, 10  # for each variable
MOVES = {"reverse": 2, "swap": 2, "insert": 2, "flip": 1, "change": 2}  # with their operands
MOST_VALUES = 256  # of each integer variable, if the engine's local search is to take them
# Two points check compiled code, and more of them within these limits.
SAMPLES, SAMPLED_GENES, SAMPLING_SECONDS = 16, 100_000, 0.05


class Call:
    """A function with all its arguments in order. The point takes the place of one of them."""

    def __init__(self, fun: Any, args: Sequence[Any]) -> None:
        before, keywords = (), {}
        if isinstance(fun, functools.partial):
            fun, before, keywords = fun.func, fun.args, fun.keywords
        plain = fun.py_func if survey.is_jitted(fun) else fun
        if not isinstance(plain, FunctionType):
            raise Refusal(f"it is a {type(fun).__name__}, and not a plain function")
        try:
            signature = inspect.signature(plain, follow_wrapped=False)
            bound = signature.bind(*before, None, *args, **keywords)
        except TypeError as error:
            raise Refusal(f"it does not take these arguments: {error}") from error
        bound.apply_defaults()
        if bound.kwargs:
            raise Refusal("it has keyword-only parameters")
        self.function, self.values, self.position = fun, list(bound.args), len(before)

    def copied(self, copier: Copier) -> tuple[Any, list[Any]]:
        values = [
            None if k == self.position else copier.copy(value, f"argument {k + 1}")
            for k, value in enumerate(self.values)
        ]
        return copier.copy(self.function, "the objective"), values

    def at(self, point: np.ndarray, values: list[Any]) -> list[Any]:
        return [*values[: self.position], point, *values[self.position + 1 :]]


def _sample_points(dim: int, options: Mapping[str, Any]) -> np.ndarray:
    """Points in the box that are the same in each run, with whole numbers where those belong."""
    count = min(SAMPLES, 2 + SAMPLED_GENES // dim)
    if options.get("genome"):
        return options["genome"].samples(count)
    shares = np.random.default_rng(0).random((count, dim))
    lower, upper = np.asarray(options.get("lower", 0)), np.asarray(options.get("upper", 1))
    points = lower + shares * (upper - lower)
    if options.get("integer") is not None:
        whole = np.asarray(options["integer"], int) - 1
        points[:, whole] = np.clip(points.round(), np.ceil(lower), np.floor(upper))[:, whole]
    return points.astype(np.float32 if options.get("precision") == "fp32" else np.float64)


def _seconds_in_python(each: float, dim: int, options: Mapping[str, Any]) -> float:
    """Guesses how long the interpreter would spend on the search, at `each` second a call."""

    def limit(name: str, default: float = math.inf) -> float:
        given = options.get(name)  # The engine is the one to refuse a bad value.
        return float(given) if isinstance(given, numbers.Real) else default

    population = limit("population", USUAL_POPULATION * dim) * limit("islands", 1)
    evaluations = min(limit("evaluations"), limit("generations") * population)
    seconds = min(evaluations * each, limit("seconds"))
    usual = USUAL_EVALUATIONS * dim * (dim if options.get("genome") else 1)  # with a local search
    return seconds if seconds < math.inf else usual * each


def _names_card(options: Mapping[str, Any]) -> bool:
    return str(options.get("device")).startswith("cuda")


def _pays(each: float, dim: int, options: Mapping[str, Any]) -> bool:
    if options.get("compile") or _names_card(options):
        return True
    if options.get("precision") == "fp32":  # Only some methods take compiled code in fp32.
        return False
    # A checkpoint must resume in the same form, whatever the limits are by then.
    return (
        bool(options.get("checkpoint")) or _seconds_in_python(each, dim, options) >= COMPILE_SECONDS
    )


def _check_company(copier: Copier, options: Mapping[str, Any]) -> None:
    """Refuses where only the user can know that compiling keeps the meaning."""
    if options.get("constraints"):
        raise Refusal(
            "it would also be called at infeasible points; to allow that, pass compile=True"
        )
    if copier.reads_data and options.get("callback"):
        raise Refusal("the callback could change what it reads; if it does not, pass compile=True")


def _read_moves(given: Any, args: Sequence[Any]) -> dict[str, Call]:
    """The engine is the one to refuse a move of another kind of genome."""
    if not isinstance(given, Mapping):
        raise TypeError(f"moves: expected a dict of functions, got {type(given).__name__}")
    calls = {}
    for name, function in given.items():
        if name not in MOVES:
            raise ValueError(f"moves: expected {', '.join(MOVES)}, got {name!r}")
        try:
            calls[name] = Call(function, (*range(MOVES[name]), *args))
        except Refusal as refusal:
            raise Refusal(f"moves[{name!r}]: {refusal}") from None
    return calls


def _is_discrete(dim: int, options: Mapping[str, Any]) -> bool:
    if options.get("genome"):
        return True
    whole = options.get("integer")
    if whole is None or len(whole) < dim:
        return False
    return bool((np.floor(options["upper"]) - np.ceil(options["lower"])).max() < MOST_VALUES)


def _walk(native: Any, moves: dict[str, Call], cost: float) -> Any:
    from ._compiled_walk import Walk

    costs, point = [cost], native.as_given(native.points[0]).astype(int)
    for call in moves.values():
        function, values = call.copied(Copier())
        costs.append(sum(survey.profile(function, call.at(point, values)).costs.values()) + 1)
    return Walk(native, moves, costs)


def _compile(
    call: Call, moves: dict[str, Call], dim: int, options: Mapping[str, Any], context: Context
) -> Any:
    """Returns the engine's objective, or None if compiling would not pay."""
    copier = Copier()
    function, values = call.copied(copier)
    if not options.get("compile"):
        _check_company(copier, options)
    points, genome = _sample_points(dim, options), options.get("genome")
    first = genome.whole(points[0]) if genome else points[0].astype(float)
    profile = survey.profile(function, call.at(first, values))
    each = profile.seconds + CALL_SECONDS
    if not _pays(each, dim, options):
        return None
    try:
        from ._compiled_native import Native
    except ImportError as error:
        if options.get("compile"):
            raise
        raise Refusal(f"it needs Numba: {error}") from error
    from ._compiled_loops import Sharing, share

    points = points[: max(int(SAMPLING_SECONDS / each), 2)]
    width = options.get("objectives", 1)
    sharing = share(function.__code__, profile) if width == 1 and not genome else Sharing()
    native = Native(call, points, sharing, width, genome)
    cost: float = sum(profile.costs.values())
    if profile.lines == survey.MOST_LINES:
        cost = max(cost, native.measured_cost())
    elif profile.lines < dim or max(profile.hits.values(), default=0) < 2:  # NumPy has the loops
        cost += sum(array.size for array in copier.arrays) + cost * dim / 4
    walks = width == 1 and not options.get("constraints") and _is_discrete(dim, options)
    walk = _walk(native, moves, cost + dim) if walks else None
    obstacle = None
    if options.get("device") != "cpu":
        obstacle = native.build.card_obstacle or (walk.card_obstacle() if walk else None)
    return native.option(context, cost + 1, obstacle, walk)


def lower(
    fun: Any,
    args: Sequence[Any],
    dim: int,
    options: Mapping[str, Any],
    context: Context,
) -> dict[str, Any] | None:
    """Returns the engine's options that stand for the objective, or None if Python must call it.

    `options` are the engine's, with `lower` and `upper`, and the user's `callback`, `constraints`
    and `compile`. Keep the result alive during the search, which must run in `context`.
    """
    wanted = options.get("compile")
    if wanted is not None and not isinstance(wanted, (bool, np.bool_)):
        raise TypeError(f"compile: expected True, False or None, got {wanted!r}")
    given = options.get("moves")
    if isinstance(fun, (str, os.PathLike)):
        if len(args):
            raise TypeError("args: only a Python function can take them")
        if given is not None and not isinstance(given, str):
            raise TypeError("moves: with an objective in Lua, expected Lua that returns them")
        return {"objective": fun, "moves": given and context.run(given)}
    has_moves = given is not None
    if wanted is not None and not wanted:
        return None
    if has_moves and (options.get("constraints") or options.get("objectives", 1) > 1):
        raise ValueError("moves: Python's go with neither constraints nor several objectives")
    try:
        moves = {} if given is None else _read_moves(given, args)
        settings = {**options, "compile": wanted or has_moves}
        objective = _compile(Call(fun, args), moves, dim, settings, context)
    except Refusal as refusal:
        if has_moves:
            raise ValueError(f"moves need functions that compile: {refusal}") from None
        if wanted:
            raise ValueError(f"compile: the objective is not compiled: {refusal}") from None
        if _names_card(options):
            notify(f"Python runs the objective, as it is not compiled: {refusal}")
        return None
    return objective and {"objective": objective, "moves": dict.fromkeys(moves, True) or None}
