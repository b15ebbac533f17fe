"""Has Numba compile a call of an objective, as an ea_native_function of kernels/optim/native.h."""

from __future__ import annotations

import contextlib
import math
import re
import warnings
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from ._compiled_survey import Copier, Refusal, is_jitted

ALIGNMENT = 16  # bytes, for each array
SIGNATURE = types.int32(
    *(types.voidptr, types.voidptr, types.CPointer(types.float64)),
    *(types.int32, types.uint32, types.uint32),
)
ENTRY = """
def entry(genes, arrays, results, phase, lane, team):
    try:
        {} = function({})
    except Exception:
        return 1
    return 0
"""
TEAM_ARGUMENTS = {
    "results": types.CPointer(types.float64),
    **{f"int64({name})": types.int64 for name in ("phase", "lane", "team")},
}


@intrinsic
def _advance(_: Any, address: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.gep(given[0], [given[1]])

    return types.voidptr(types.voidptr, types.intp), generate


def _raising(function: Callable[[float], float]) -> Any:
    def checked(value: float) -> float:
        result = function(value)
        if not math.isfinite(result) and math.isfinite(value):
            raise ValueError
        return result

    return numba.njit(checked)


@numba.njit
def _raising_pow(base: float, exponent: float) -> float:
    result = math.pow(base, exponent)
    if not math.isfinite(result) and math.isfinite(base) and math.isfinite(exponent):
        raise ValueError
    return result


# Python's math raises an exception where Numba's gives NaN or infinity.
PARTIAL_FUNCTIONS = "sqrt log log2 log10 log1p exp expm1 asin acos acosh atanh sinh cosh".split()
STAND_INS = {getattr(math, name): _raising(getattr(math, name)) for name in PARTIAL_FUNCTIONS}
STAND_INS.update({math.pow: _raising_pow, math: ModuleType("math")})
vars(STAND_INS[math]).update(
    (name, STAND_INS.get(value, value)) for name, value in vars(math).items() if name[0] != "_"
)


def jit(copy: FunctionType, original: Any) -> Any:
    """A point's items are NumPy's numbers, so in Python too a division by 0 gives infinity."""
    options = original.targetoptions if is_jitted(original) else {"error_model": "numpy"}
    return numba.njit(copy, boundscheck=True, error_model=options.get("error_model", "python"))


def jitting_copier() -> Copier:
    return Copier(jit, lambda value: STAND_INS.get(value, value))


def checking_copier() -> Copier:
    """Its copies run in Python, but for those that the user jitted, which get checks of bounds."""
    return Copier(lambda copy, original: jit(copy, original) if is_jitted(original) else copy)


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """Numba and LLVM decline with exceptions of many kinds. Their warnings are about our copies."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except Refusal:
        raise
    except Exception as error:
        plain = re.sub(r"\x1b\[[0-9;]*m|Failed in nopython mode pipeline.*\n", "", str(error))
        raise Refusal(f"Numba cannot compile it: {plain.strip()}") from error


class Arguments:
    """How an entry gets the function's arguments. Arrays are packed in one block, which a card can
    be given. All else is a constant. `values` has None at `position`, which is the point's."""

    def __init__(self, values: list[Any], position: int, dim: int, real: np.dtype[Any]) -> None:
        self.scope: dict[str, Any] = {"carray": numba.carray, "advance": _advance}
        self.scope["int64"] = np.int64
        self.types: dict[str, Any] = {}  # by the text of each argument
        offsets, size = {}, 0
        for k, value in enumerate(values):
            if k == position:
                self._add_array(f"type{k}", "genes", (dim,), real)
            elif isinstance(value, np.ndarray) and value.ndim:
                self._add_array(f"type{k}", f"advance(arrays, {size})", value.shape, value.dtype)
                offsets[k], size = size, size - value.nbytes // -ALIGNMENT * ALIGNMENT
            else:
                self.scope[f"value{k}"] = value[()] if isinstance(value, np.ndarray) else value
                self.types[f"value{k}"] = numba.typeof(self.scope[f"value{k}"])
        self.block = np.zeros(size, np.uint8)
        for k, offset in offsets.items():
            packed = values[k].reshape(-1).view(np.uint8)
            self.block[offset : offset + len(packed)] = packed

    def _add_array(self, name: str, address: str, shape: Any, kind: np.dtype[Any]) -> None:
        self.scope[name] = kind
        readable = types.Array(numba.from_dtype(kind), len(shape), "C", readonly=True)
        self.types[f"carray({address}, {shape}, {name})"] = readable

    def entry(self, function: Any, shared: bool = False, width: int = 1) -> Any:
        """Compiles a call of a jitted function. A `shared` one also takes a team's arguments."""
        passed = {**(TEAM_ARGUMENTS if shared else {}), **self.types}
        scope = {**self.scope, "function": function, "__name__": __name__}
        source = ENTRY.format(", ".join(f"results[{m}]" for m in range(width)), ", ".join(passed))
        exec(source, scope)  # noqa: S102 - it holds none of the user's text
        function.compile(tuple(passed.values()))
        function.disable_compile()  # or it would be compiled again, for writable arrays
        return numba.cfunc(SIGNATURE)(scope["entry"])
