"""Decides, without Numba, whether compiling a function keeps its meaning and what it would save."""

from __future__ import annotations

import builtins
import cmath
import collections
import contextlib
import dis
import functools
import math
import operator
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

MODULES = (math, cmath, operator, np, np.linalg)
BUILTINS = """abs all any bool complex divmod enumerate float int isinstance len list map max min pow
    range reversed round sorted sum tuple zip""".split()
NUMPY_EFFECTS = """random save savez savez_compressed savetxt load loadtxt genfromtxt fromfile tofile
    dump memmap seterr set_printoptions""".split()
REFUSED_OPCODES = {
    "STORE_GLOBAL": "changes the global {}",
    "DELETE_GLOBAL": "deletes the global {}",
    "STORE_ATTR": "sets the attribute {}",
    "IMPORT_NAME": "imports {}",
    **dict.fromkeys(("PUSH_EXC_INFO", "SETUP_FINALLY", "SETUP_WITH"), "has a try or a with"),
}
CONSTANTS = (int, float, complex, str, type(None), np.number, np.bool_, np.dtype)

# These weigh a line of Python, in seconds there and in the engine's operations once it is compiled.
OPCODE_SECONDS, NUMPY_CALL_SECONDS = 2e-8, 2e-6
OPCODES_AN_OPERATION, SLOW_CALL_OPERATIONS = 3, 25
SLOW_CALLS = "sin cos tan asin acos atan atan2 sinh cosh tanh exp log log2 log10 pow erf".split()
MOST_LINES = 100_000  # that a profile follows


class Refusal(Exception):
    """Says why a function is not compiled."""


def is_jitted(value: Any) -> bool:
    return type(value).__module__.startswith("numba.") and hasattr(value, "py_func")


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from instructions(constant)


def _is_library(value: Any) -> bool:
    name = getattr(value, "__name__", None)
    if not isinstance(name, str) or name in NUMPY_EFFECTS:
        return False
    if isinstance(value, ModuleType):
        return value in MODULES or name == "numba"
    if isinstance(value, type) and issubclass(value, Exception):
        return True
    homes = [*MODULES, *([builtins] if name in BUILTINS else [])]
    return any(vars(home).get(name) is value for home in homes) or name == "prange"


def _check_effects(function: FunctionType) -> None:
    for step in instructions(function.__code__):
        cause = REFUSED_OPCODES.get(step.opname)
        if step.opname == "STORE_DEREF" and step.argval in function.__code__.co_freevars:
            cause = "changes {}, a variable of the function around it"
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in NUMPY_EFFECTS:
            cause = "uses .{}, so its value may not depend on the point alone"
        if cause:
            raise Refusal(f"{function.__name__} {cause.format(step.argval)}")


def _outline(value: Any) -> Any:
    if is_jitted(value):
        return value.py_func.__code__, value.targetoptions.get("error_model")
    if isinstance(value, FunctionType):
        return value.__code__
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape
    if isinstance(value, tuple):
        return type(value), len(value)
    return (type(value), repr(value)) if isinstance(value, CONSTANTS) else value


class Copier:
    """Copies a function with all that it reaches, and refuses whatever could have a side effect.

    The copy sees the present values of its globals, and arrays that cannot be written. `wrap` gets
    each function's copy and its original, and `library` each module or function of a library.
    """

    def __init__(
        self,
        wrap: Callable[[FunctionType, Any], Any] = lambda copy, _: copy,
        library: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        self.wrap, self.library = wrap, library
        self.copies: dict[int, Any] = {}
        self.arrays: list[np.ndarray] = []
        self.parts: list[Any] = []  # These tell two functions apart, but for their arrays' items.
        self.reads_data = False  # which other code could change during a search

    def copy(self, value: Any, name: str, in_jitted: bool = False) -> Any:
        self.parts.append(_outline(value))
        if _is_library(value):
            return value if in_jitted else self.library(value)
        if isinstance(value, FunctionType) or is_jitted(value):
            known = list(self.copies)
            if id(value) not in known:
                return self._copy_function(value)
            self.parts.append(known.index(id(value)))
            return self.copies[id(value)]
        self.reads_data = True
        if isinstance(value, CONSTANTS):
            return value
        if isinstance(value, tuple):
            items = [self.copy(item, name) for item in value]
            return getattr(value, "_make", tuple)(items)
        if type(value) is np.ndarray and value.dtype.kind in "biufc" and value.dtype.isnative:
            view = np.asarray(value, order="C").view()
            view.flags.writeable = False
            self.arrays.append(view)
            return view
        raise Refusal(
            f"{name} is a {type(value).__name__}, but compiled code can use only numbers, tuples, "
            "NumPy arrays of numbers, math, NumPy and functions like itself"
        )

    def _copy_function(self, given: Any) -> Any:
        jitted = is_jitted(given)
        function = given.py_func if jitted else given
        _check_effects(function)
        code, scope = function.__code__, {"__builtins__": builtins, "__name__": function.__module__}
        cells = tuple(CellType() for _ in code.co_freevars)
        defaults = tuple(self.copy(value, "a default") for value in function.__defaults__ or ())
        if code.co_kwonlyargcount:
            raise Refusal(f"{function.__name__} has keyword-only parameters")
        # It is noted before its globals are filled in, as those may lead back to it.
        made = self.wrap(FunctionType(code, scope, function.__name__, defaults, cells), given)
        self.copies[id(given)] = made
        known = collections.ChainMap(function.__globals__, vars(builtins))
        for step in instructions(code):
            name = step.argval
            if step.opname == "LOAD_GLOBAL" and name not in scope:
                if name not in known:
                    raise Refusal(f"{name} is not defined")
                scope[name] = self.copy(known[name], name, jitted)
        for name, cell, original in zip(code.co_freevars, cells, function.__closure__ or ()):
            if original == CellType():
                raise Refusal(f"{name} is not defined")
            cell.cell_contents = self.copy(original.cell_contents, name, jitted)
        return made


@dataclass
class Profile:
    """What one call did. It counts lines and does not time them, so that a seed repeats a run."""

    seconds: float = 0  # that the interpreter spent
    hits: collections.Counter[int] = field(default_factory=collections.Counter)
    costs: collections.Counter[int] = field(default_factory=collections.Counter)  # with callees'
    lines: int = 0


class _Enough(BaseException):
    pass


@functools.lru_cache(maxsize=256)
def _line_weights(code: CodeType) -> dict[int, list[Any]]:
    """The seconds and the operations of each line."""
    starts, line = dict(dis.findlinestarts(code)), code.co_firstlineno
    weights: dict[int, list[Any]] = collections.defaultdict(lambda: [0, 0])
    for step in dis.get_instructions(code):
        line = starts.get(step.offset) or line
        name = step.argval if step.opname.startswith("LOAD_") else None
        in_numpy = step.opname == "LOAD_GLOBAL" and name in ("np", "numpy")
        weights[line][0] += NUMPY_CALL_SECONDS if in_numpy else OPCODE_SECONDS
        weights[line][1] += SLOW_CALL_OPERATIONS if name in SLOW_CALLS else 1 / OPCODES_AN_OPERATION
    return weights


def profile(function: FunctionType, arguments: list[Any]) -> Profile:
    """Follows a call of a `Copier`'s copy, until it ends or fails, or for MOST_LINES."""
    found, own_line = Profile(), 0

    def follow(frame: Any, event: str, _: Any) -> Any:
        nonlocal own_line
        if event == "line":
            if frame.f_code is function.__code__:
                own_line = frame.f_lineno
                found.hits[own_line] += 1
            seconds, operations = _line_weights(frame.f_code)[frame.f_lineno]
            found.seconds, found.lines = found.seconds + seconds, found.lines + 1
            found.costs[own_line] += operations
            if found.lines == MOST_LINES:
                raise _Enough
        # Only copies lack a loader. NumPy's own lines vary with its version.
        return None if "__loader__" in frame.f_globals else follow

    before = sys.gettrace()
    with np.errstate(all="ignore"), contextlib.suppress(Exception, _Enough):
        sys.settrace(follow)
        try:
            function(*arguments)
        finally:
            sys.settrace(before)
    return found
