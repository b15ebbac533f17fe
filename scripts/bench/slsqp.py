"""The peer of `bench --suite constraints`: usage: slsqp.py PROBLEM_AS_JSON.

It checks the samples against pymoo's definition. Then SciPy's SLSQP runs on that, from the centre
and then from random points, until the target or the budget is reached. It prints how many seeds
reached the target, and their median evaluations, which include those of finite differences.
"""

from __future__ import annotations

import json
import sys
import warnings
from typing import Any

import numpy as np
from pymoo.problems import get_problem
from scipy.optimize import minimize

given = json.loads(sys.argv[1])
problem = get_problem(f"g{int(given['name'][1:])}")
# pymoo relaxes the equality of g11 to an inequality.
below = 0 if given["name"] == "g11" else problem.n_ieq_constr
band = given["tolerance"] * (1 - 1e-4)


class Stop(Exception):
    """Its argument says whether the target was reached."""


def values_at(x: Any) -> np.ndarray:
    return np.concatenate(problem.evaluate(np.array(x), return_values_of=["F", "G", "H"]))


class Counted:
    """The objective and the constraints at one point count as one evaluation."""

    def __init__(self) -> None:
        self.known: dict[bytes, np.ndarray] = {}

    def values(self, x: np.ndarray) -> np.ndarray:
        if x.tobytes() not in self.known:
            found = self.known[x.tobytes()] = values_at(x)
            level = np.abs(found[1 + below :]) <= given["tolerance"]
            solved = found[0] <= given["target"] and all(found[1 : 1 + below] <= 0) and all(level)
            if solved or len(self.known) >= given["budget"]:
                raise Stop(solved)
        return self.known[x.tobytes()]

    def slack(self, x: np.ndarray) -> np.ndarray:
        """The best known values lie at the edge of the tolerance, so an equality is a band."""
        inequalities, equalities = np.split(self.values(x)[1:], [below])
        return np.concatenate([-inequalities, band - equalities, band + equalities])


def search(seed: int) -> tuple[bool, int]:
    counted, random = Counted(), np.random.default_rng(seed)
    start = (problem.xl + problem.xu) / 2
    try:
        while True:
            minimize(
                lambda x: counted.values(x)[0],
                start,
                method="SLSQP",
                bounds=np.column_stack([problem.xl, problem.xu]),
                constraints={"type": "ineq", "fun": counted.slack},
                options={"ftol": 1e-10, "maxiter": 300},
            )
            start = random.uniform(problem.xl, problem.xu)
    except Stop as stop:
        return stop.args[0], len(counted.known)


warnings.simplefilter("ignore")
for sample in given["samples"]:
    np.testing.assert_allclose(sample["values"], values_at(sample["x"]), rtol=1e-9, atol=1e-9)
solved, counts = zip(*(search(seed) for seed in range(given["repeats"])))
print(sum(solved), np.median(counts))
