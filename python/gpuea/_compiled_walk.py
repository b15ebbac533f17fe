"""A compiled objective and its move functions, in the form that the engine's local search calls.

They share one ea_native_function, whose phase chooses among them: see kernels/optim/walk_native.h.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types

from . import _compiled_numba, _compiled_ptx, _compiled_view
from ._compiled_survey import Refusal

if TYPE_CHECKING:
    from ._compiled import Call
    from ._compiled_native import Native

RESULTS = 1 + _compiled_view.PARTS  # The value comes first, and then the parts of the move.
ENTRY = """
def entry(genes, arrays, results, phase, lane, team):
    try:
        view = view_of(genes, results)
        if phase == 0:
            point = carray(stack(), {length}, point_type)
            if max(view._parts) < 0:  # The CPU has made the move, so this loop can be quick.
                whole(carray(genes, {length}, int32), point, {first})
            else:
                for j in range({length}):
                    point[j] = view[j]
            results[0] = function({arguments})
{branches}
    except Exception:
        return 1
    return 0
"""
BRANCH = "        elif phase == {0}:\n            results[0] = move{0}({1})"

_entries: dict[Any, Any] = {}  # Numba never frees its code.


def operands_of(name: str, i: Any, j: Any) -> tuple[Any, ...]:
    return (i,) if name == "flip" else (i, j)


class Walk:
    def __init__(self, native: Native, moves: dict[str, Call], costs: list[float]) -> None:
        self.native, self.moves, self.costs = native, moves, costs
        self.length, genome = native.points.shape[1], native.genome
        self.view = _compiled_view.View(self.length, bool(genome and genome.is_order))
        key, functions = [native.key, self.view], []
        for name, call in moves.items():
            copier = _compiled_numba.jitting_copier()
            function, values = call.copied(copier)
            passed = native.arguments.listed(values, self._leading(name, call.position))
            key += [name, native.key_of(copier, values, passed)]
            functions.append((name, function, passed))
        if tuple(key) not in _entries:
            _entries[tuple(key)] = self._compile(functions)
        self.entry = _entries[tuple(key)]

    def _leading(self, name: str, position: int) -> dict[int, tuple[str, Any]]:
        operands = operands_of(name, "int64(int32(lane))", "int64(int32(team))")
        listed = [("view", self.view), *((text, types.int64) for text in operands)]
        return dict(enumerate(listed, position))

    def _compile(self, functions: list[tuple[str, Any, list[tuple[str, Any]]]]) -> Any:
        native, branches = self.native, []
        scope = {"view_of": _compiled_view.maker(self.view), "function": native.build.function}
        for phase, (name, function, passed) in enumerate(functions, 1):
            try:
                with _compiled_numba.refusing():
                    _compiled_numba.compile_for(function, passed)
            except Refusal as refusal:
                raise Refusal(f"moves[{name!r}]: {refusal}") from None
            scope[f"move{phase}"] = function
            branches.append(BRANCH.format(phase, ", ".join(text for text, _ in passed)))
        texts = [text for text, _ in native.arguments.passed]
        texts[native.call.position] = "point"
        source = ENTRY.format(
            length=self.length,
            first=int(self.view.is_order),
            arguments=", ".join(texts),
            branches="\n".join(branches),
        )
        with _compiled_numba.refusing():
            return native.arguments.compile_entry(source, scope)

    def card_obstacle(self) -> str | None:
        for phase, name in enumerate(self.moves, 1):
            try:
                with _compiled_numba.refusing():
                    _compiled_ptx.check(self.entry, RESULTS, phase)
            except Refusal as refusal:
                return f"moves[{name!r}]: {refusal}"
        return None

    @functools.cached_property
    def card_source(self) -> bytes:
        return _compiled_ptx.functions_of(self.entry, len(self.moves) + 1, RESULTS).encode()

    def give_source(self, source: Any) -> int:
        source[0] = self.card_source
        return 0

    def explain(self, failed: Any) -> int:
        """Takes the genes, the phase and the operands, and has Python raise the exception."""
        phase, i, j = (int(each) for each in failed[self.length : self.length + 3])
        if not phase:
            return self.native.explain(failed)
        name, call = list(self.moves.items())[phase - 1]
        function, values = call.copied(_compiled_numba.checking_copier())
        point, operands = (
            self.native.as_given(np.array(failed[: self.length])),
            operands_of(name, i, j),
        )
        values[call.position : call.position + 1 + len(operands)] = point.astype(int), *operands
        function(*values)
        raise RuntimeError(f"moves[{name!r}] failed at {operands} when compiled, but not in Python")

    def option(self) -> dict[str, Any]:
        """The fields that lua/gpuea/optim/walk/native.lua reads, but for the two callbacks."""
        return {"_native": self.entry.address, "moves": list(self.moves), "costs": self.costs}
