"""An objective that Numba has compiled, checked against Python's and offered to the engine."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import math
import time
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_void_p
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _compiled_numba, _compiled_ptx
from ._compiled_loops import Sharing
from ._compiled_survey import Copier, Refusal

if TYPE_CHECKING:
    from ._compiled import Call
    from ._compiled_walk import Walk
    from ._engine import Context
    from ._genome import Genome

CARD_SOURCE, EXPLAIN = CFUNCTYPE(c_int, POINTER(c_char_p)), CFUNCTYPE(c_int, POINTER(c_double))
TOLERANCES = {8: 1e-7, 4: 1e-3}  # by the bytes of a gene, as a share of the largest value
CHECKED_TEAM = 3
LARGE_ARRAY_BYTES = 10**6  # as Numba has it
OPERATION_SECONDS = 1e-9


class Option(dict):  # type: ignore[type-arg]
    """The fields that lua/gpuea/optim/native.lua reads. It keeps what they point to alive."""

    alive: Any


@dataclass
class Build:
    function: Any  # jitted
    entry: Any
    width: int
    card_sources: dict[Any, bytes] = field(default_factory=dict)  # by the code with shared loops

    @functools.cached_property
    def card_obstacle(self) -> str | None:
        try:
            with _compiled_numba.refusing():
                _compiled_ptx.check(self.entry, self.width)
        except Refusal as refusal:
            return f"{self.function.__name__}: {refusal}"
        return None


# Numba never frees its code, so a function that is searched again must not be compiled again.
_builds: dict[Any, Build] = {}


def _numbers(returned: Any, width: int) -> Any:
    """A number, or an array of several."""
    found = np.asarray(returned)
    if width > 1 and found.shape != (width,):
        raise ValueError(f"fun must return {width} numbers, but returned the shape {found.shape}")
    return found.astype(float) if width > 1 else float(found.item())


def _address(function: Any) -> int | None:
    return ctypes.cast(function, c_void_p).value


class Native:
    """Compiles for the CPU at once, and for a card when the engine has chosen one."""

    def __init__(
        self, call: Call, points: np.ndarray, sharing: Sharing, width: int, genome: Genome | None
    ) -> None:
        self.call, self.points, self.sharing, self.width = call, points, sharing, width
        self.genome = genome
        if width > 1:
            self._check_width()
        copier = _compiled_numba.jitting_copier()
        function, values = call.copied(copier)
        with _compiled_numba.refusing():
            self.arguments = _compiled_numba.Arguments(
                values,
                call.position,
                points.shape[1],
                points.dtype,
                genome.first if genome else None,
            )
            self.key = key = self.key_of(copier, values, self.arguments.passed), width
            if key not in _builds:
                _builds[key] = Build(function, self.arguments.entry(function, width=width), width)
        self.build, self.entry = _builds[key], _builds[key].entry
        started = time.thread_time()
        self.values = [self._value(self.entry, point, []) for point in points]
        self.seconds = (time.thread_time() - started) / len(points)
        self._compare(self._python_value, "Python")

    @staticmethod
    def key_of(copier: Copier, values: list[Any], passed: list[tuple[str, Any]]) -> Any:
        """A captured array is compiled in, by its items or if it is large by its address."""
        given = [id(value) for value in values if isinstance(value, np.ndarray) and value.ndim]
        captured = [array for array in copier.arrays if id(array) not in given]
        items = [hashlib.sha256(array.data).digest() for array in captured]
        large = [array.ctypes.data for array in captured if array.nbytes > LARGE_ARRAY_BYTES]
        return (*copier.parts, *items, *large, *passed)

    def as_given(self, point: np.ndarray) -> np.ndarray:
        """One of the engine's points, as Python's function gets it."""
        return self.genome.whole(point) if self.genome else point.astype(float)

    def _check_width(self) -> None:
        """Numba's own message about a tuple of another length would name none of the user's code."""
        returned = np.zeros(self.width)
        with np.errstate(all="ignore"), contextlib.suppress(Exception):
            returned = self._run_checked(self.as_given(self.points[0]))
        _numbers(returned, self.width)

    def _value(self, entry: Any, point: np.ndarray, loops: list[list[str]]) -> Any:
        """Does what a card's team would, one lane after another. None stands for an exception."""
        results, first = np.zeros(self.width + sum(map(len, loops))), 1
        for phase, operators in enumerate([*loops, []]):
            lanes = np.tile(results, (CHECKED_TEAM if operators else 1, 1))
            for lane, own in enumerate(lanes):
                given = (
                    point.ctypes,
                    self.arguments.block.ctypes,
                    own.ctypes.data_as(POINTER(c_double)),
                )
                if entry.ctypes(*given, phase, lane, len(lanes)):
                    return None
            for k, operator in enumerate(operators, first):
                results[k] = (sum if operator == "+" else math.prod)(lanes[:, k].tolist())
            first += len(operators)
        return _numbers(lanes[0, : self.width], self.width)

    def _run_checked(self, point: np.ndarray) -> Any:
        """Runs the function as Python would, except that jitted code checks its indices."""
        function, values = self.call.copied(_compiled_numba.checking_copier())
        return function(*self.call.at(point, values))

    def _python_value(self, k: int) -> Any:
        point = self.as_given(self.points[k])
        with np.errstate(all="ignore"), contextlib.suppress(Exception):
            if self.values[k] is None:
                return _numbers(self._run_checked(point), self.width)
            return _numbers(self.call.function(*self.call.at(point, self.call.values)), self.width)
        return None

    def _compare(self, value_at: Callable[[int], Any], other: str) -> None:
        found = np.ravel([value for value in self.values if value is not None])
        sizes = [abs(value) for value in found if value and math.isfinite(value)]
        tolerance = TOLERANCES[self.points.itemsize]
        for k, compiled in enumerate(self.values):
            expected = value_at(k)
            same = compiled is expected
            if compiled is not None and expected is not None:
                margin = tolerance * min(sizes, default=0)
                same = bool(np.allclose(compiled, expected, tolerance, margin, equal_nan=True))
            if not same:
                shown = ["an exception" if each is None else each for each in (compiled, expected)]
                raise Refusal(
                    f"at {self.as_given(self.points[k])} it gives {shown[0]}, "
                    f"but {other} gives {shown[1]}"
                )

    def card_source(self) -> str:
        """Shares the loops if that compiles and gives the same values."""
        loops = self.sharing.loops
        with contextlib.suppress(Refusal), _compiled_numba.refusing():
            if loops:
                function = self.sharing.function(self.build.function.py_func)
                entry = self.arguments.entry(
                    _compiled_numba.jit(function, self.call.function), True
                )
                self._compare(lambda k: self._value(entry, self.points[k], loops), "a team")
                return _compiled_ptx.source_of(entry, loops)
        return _compiled_ptx.source_of(self.entry, [], self.width)

    def measured_cost(self) -> float:
        """A power of ten, so that it seldom differs between runs."""
        return 10.0 ** round(math.log10(max(self.seconds / OPERATION_SECONDS, 1)))

    def _give_source(self, source: Any) -> int:
        sources = self.build.card_sources
        if self.sharing.code not in sources:
            sources[self.sharing.code] = self.card_source().encode()
        source[0] = sources[self.sharing.code]
        return 0

    def explain(self, genes: Any) -> int:
        """Compiled code says only where it failed. Python then raises the exception itself."""
        point = self.as_given(np.array(genes[: self.points.shape[1]]))
        _numbers(self._run_checked(point), self.width)
        raise RuntimeError(
            f"the compiled objective failed at {point}, but Python's did not: pass compile=False"
        )

    def option(
        self, context: Context, cost: float, cpu_only: str | None, walk: Walk | None
    ) -> Option:
        alive: list[Any] = [self, walk]

        def callbacks(give_source: Callable[..., int], explain: Callable[..., int]) -> Any:
            alive.append(context.callback(CARD_SOURCE, give_source))
            alive.append(context.callback(EXPLAIN, explain))
            return {"card_source": _address(alive[-2]), "explain": _address(alive[-1])}

        made = Option(
            _native=self.entry.address,
            arrays=self.arguments.block.ctypes.data,
            array_bytes=self.arguments.block.nbytes,
            cost=cost,
            parallelism=self.sharing.parallelism,
            cpu_only=cpu_only,
            walk=walk and walk.option() | callbacks(walk.give_source, walk.explain),
            **callbacks(self._give_source, self.explain),
        )
        made.alive = alive
        return made
