"""The peer of discrete.lua: pymoo's GA for permutations, set up as its manual does for these two
problems. It reads a job from a file of JSON, and prints each seed's result."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.sampling.rnd import PermutationRandomSampling
from pymoo.optimize import minimize

POPULATION = 100


class Tour(Problem):  # type: ignore[misc]
    """A TSPLIB file of the type EUC_2D."""

    def __init__(self, text: str) -> None:
        words = text.split("NODE_COORD_SECTION")[1].split("EOF")[0].split()
        points = np.array(words, float).reshape(-1, 3)[:, 1:]
        self.distances = np.floor(np.linalg.norm(points[:, None] - points, axis=2) + 0.5)
        super().__init__(n_var=len(points), xl=0, xu=len(points) - 1, vtype=int)

    def _evaluate(self, orders: np.ndarray, out: dict[str, Any], **_: Any) -> None:
        out["F"] = self.distances[orders, np.roll(orders, 1, axis=1)].sum(axis=1)


class FlowShop(Problem):  # type: ignore[misc]
    """One of Taillard's files."""

    def __init__(self, text: str) -> None:
        self.times = np.loadtxt(text.splitlines()[3:])
        jobs = self.times.shape[1]
        super().__init__(n_var=jobs, xl=0, xu=jobs - 1, vtype=int)

    def _evaluate(self, orders: np.ndarray, out: dict[str, Any], **_: Any) -> None:
        ends = np.zeros(orders.shape)
        for machine in self.times:
            busy = np.cumsum(machine[orders], axis=1)
            ends = busy + np.maximum.accumulate(ends - busy + machine[orders], axis=1)
        out["F"] = ends[:, -1]


def run(problem: Problem, evaluations: int, seed: int) -> dict[str, Any]:
    method = GA(
        pop_size=POPULATION,
        sampling=PermutationRandomSampling(),
        crossover=OrderCrossover(),
        mutation=InversionMutation(),
        eliminate_duplicates=True,
    )
    started = time.process_time()
    found = minimize(problem, method, ("n_eval", evaluations), seed=seed)
    seconds = time.process_time() - started
    return {"x": (found.X + 1).tolist(), "best": float(found.F[0]), "seconds": seconds}


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    path = Path(job["path"])
    made = (Tour if path.suffix == ".tsp" else FlowShop)(path.read_text())
    print(json.dumps([run(made, job["evaluations"], k + 1) for k in range(job["seeds"])]))
