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
from llvmlite import ir
from numba import types
from numba.core import cgutils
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


def _stack(size_bytes: int) -> Any:
    """A function for compiled code that gives room on its caller's stack, as a card has no heap."""

    @intrinsic
    def stack(_: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            with builder.goto_entry_block():
                room = builder.alloca(ir.ArrayType(ir.IntType(8), size_bytes))
            room.align = ALIGNMENT
            return builder.bitcast(room, cgutils.voidptr_t)

        return types.voidptr(), generate

    return stack


@numba.njit(inline="always")
def _whole(genes: Any, point: Any, first: int) -> Any:
    for j in range(len(genes)):
        point[j] = genes[j] - first
    return point


def _readable(kind: np.dtype[Any], rank: int) -> Any:
    return types.Array(numba.from_dtype(kind), rank, "C", readonly=True)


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


def compile_for(function: Any, passed: list[tuple[str, Any]]) -> None:
    function.compile(tuple(kind for _, kind in passed))
    function.disable_compile()  # or it would be compiled again, for writable arrays


class Arguments:
    """How an entry gets the function's arguments. Arrays are packed in one block, which a card can
    be given. All else is a constant. `values` has None at `position`, which is the point's.

    With `first`, the point is an array of integers, which are less than the genes by so much.
    """

    def __init__(
        self, values: list[Any], position: int, dim: int, real: np.dtype[Any], first: int | None
    ) -> None:
        kind = real if first is None else np.dtype(np.int64)
        self.scope: dict[str, Any] = {"carray": numba.carray, "advance": _advance, "whole": _whole}
        self.scope.update(int32=np.int32, int64=np.int64, gene_type=real, point_type=kind)
        self.scope.update(stack=_stack(dim * kind.itemsize), __name__=__name__)
        self.block = np.zeros(0, np.uint8)
        self.packed: dict[Any, tuple[str, Any, np.ndarray]] = {}
        point = f"carray(genes, {dim}, gene_type)"
        if first is not None:
            point = f"whole({point}, carray(stack(), {dim}, point_type), {first})"
        self.passed = self.listed(values, {position: (point, _readable(kind, 1))})

    def listed(self, values: list[Any], own: dict[int, tuple[str, Any]]) -> list[tuple[str, Any]]:
        """The text and the type of each argument. `own` has those that are not among the values."""
        return [own.get(k) or self._add(value) for k, value in enumerate(values)]

    def _add(self, value: Any) -> tuple[str, Any]:
        name = f"value{len(self.scope)}"
        if not (isinstance(value, np.ndarray) and value.ndim):
            self.scope[name] = value[()] if isinstance(value, np.ndarray) else value
            return name, numba.typeof(self.scope[name])
        key = value.ctypes.data, value.shape, value.dtype  # Move functions get the same arrays.
        if key not in self.packed:
            self.scope[name], packed = value.dtype, value.reshape(-1).view(np.uint8)
            text = f"carray(advance(arrays, {len(self.block)}), {value.shape}, {name})"
            padding = np.zeros(-len(packed) % ALIGNMENT, np.uint8)
            self.block = np.concatenate([self.block, packed, padding])
            self.packed[key] = text, _readable(value.dtype, value.ndim), value
        return self.packed[key][:2]

    def compile_entry(self, source: str, functions: dict[str, Any]) -> Any:
        scope = {**self.scope, **functions}
        exec(source, scope)  # noqa: S102 - it holds none of the user's text
        return numba.cfunc(SIGNATURE)(scope["entry"])

    def entry(self, function: Any, shared: bool = False, width: int = 1) -> Any:
        """Compiles a call of a jitted function. A `shared` one also takes a team's arguments."""
        passed = [*(TEAM_ARGUMENTS.items() if shared else ()), *self.passed]
        compile_for(function, passed)
        results = ", ".join(f"results[{m}]" for m in range(width))
        source = ENTRY.format(results, ", ".join(text for text, _ in passed))
        return self.compile_entry(source, {"function": function})
