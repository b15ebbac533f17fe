"""The result of a search with several objectives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._engine import Context, Object
from ._genome import Genome
from ._notebook import framed
from ._scipy_forms import OptimizeResult
from ._variables import Variables

PAGE = 'local given = ... return require("gpuea.report.front").page(given.result, given.names)'


@dataclass(eq=False)
class Front:
    """The points of a front, in the order of their first objective. Arrays have a row for each."""

    x: Any  # with `variables`, a column for each name
    fun: np.ndarray
    violation: np.ndarray
    names: list[str]  # of the objectives

    def __len__(self) -> int:
        return len(self.fun)

    def __repr__(self) -> str:
        return f"<a front of {len(self)} point{'s' * (len(self) != 1)}: x, fun, violation>"

    def columns(self) -> dict[str, np.ndarray]:
        """The variables and the objectives by name, as `pandas.DataFrame` takes them."""
        named = isinstance(self.x, dict)
        found = dict(self.x) if named else {f"x{j}": each for j, each in enumerate(self.x.T, 1)}
        for name, values in zip(self.names, self.fun.T):
            while name in found:  # as in the CSV file of a front
                name += "_"
            found[name] = values
        return found


class FrontResult(OptimizeResult):
    """Its `x` and `fun` are the knee's. A notebook shows it as a report."""

    def _repr_html_(self) -> str | None:
        if not len(self.front) or "history" not in self:
            return None
        context, names = Context(), list(self.front.x) if isinstance(self.front.x, dict) else None
        page = context.run(PAGE, context.options(result=self._for_report(), names=names))
        return framed(page.text())

    def _for_report(self) -> dict[str, Any]:
        front, x = self.front, self.front.x
        if isinstance(x, dict):  # A choice may be any object.
            x = zip(*(each if each.dtype.kind in "fi" else map(str, each) for each in x.values()))
        points = zip(x, front.fun, front.violation)
        return {
            "front": [{"x": x, "values": fun, "violation": missed} for x, fun, missed in points],
            "history": [
                {"evaluations": count, "violation": missed}
                if missed
                else {"evaluations": count, "hypervolume": volume}
                for count, volume, missed in self.history
            ],
            "knee": self.knee + 1,
            "feasible": not front.violation[self.knee],
            "violation": front.violation[self.knee],
            "objective_names": front.names,
            "evaluations": self.nfev,
            **{key: self[key] for key in ("directions", "algorithm")},
            **{key: self[key] for key in ("hypervolume", "reference_point")},
        }


def read_front(
    found: Object, dim: int, variables: Variables | None, genome: Genome | None
) -> dict[str, Any]:
    """The keys of a result that describe its front, which may still be empty."""
    names, points = found.get("objective_names"), found.get("front")
    listed = [variables.numbers(point["x"]) if variables else point["x"] for point in points]
    rows = np.array(listed, float).reshape(-1, dim)
    x = variables.columns(rows, "rows") if variables else genome.whole(rows) if genome else rows
    fun = np.array([point["values"] for point in points], float).reshape(-1, len(names))
    violation = np.array([point["violation"] for point in points], float)
    knee = int(found.number("knee")) - 1 if len(fun) else None
    measured = bool(found.field("hypervolume"))
    return {
        "fun": np.full(len(names), np.nan) if knee is None else fun[knee].copy(),
        "front": Front(x, fun, violation, names),
        "knee": knee,
        "directions": found.get("directions"),
        "hypervolume": found.number("hypervolume") if measured else None,
        "reference_point": found.numbers("reference_point") if measured else None,
    }
