"""The peer of fronts.lua. It reads a job from a file of JSON, and prints its results."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np


def problem_of(job: dict[str, Any]) -> Any:
    from pymoo.problems import get_problem

    sizes = {"n_var": job["dim"], "n_obj": job["objectives"]} if job["objectives"] > 2 else {}
    problem = get_problem(job["name"], **sizes)
    for sample in job["samples"]:
        values, limits = problem.evaluate(np.array(sample["x"]), return_values_of=["F", "G"])
        assert np.allclose(values, sample["values"]), "the objectives differ"
        assert np.all(limits <= 1e-9) == sample["feasible"], "the constraints differ"
    return problem


def method_of(job: dict[str, Any]) -> Any:
    if job["objectives"] == 2:
        from pymoo.algorithms.moo.nsga2 import NSGA2

        return NSGA2(pop_size=job["size"])
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.util.ref_dirs import get_reference_directions

    return NSGA3(get_reference_directions("das-dennis", job["objectives"], n_points=job["size"]))


def fronts(job: dict[str, Any]) -> list[Any]:
    """The feasible members of each seed's last population."""
    from pymoo.optimize import minimize

    problem, found = problem_of(job), []
    for seed in range(1, job["seeds"] + 1):
        last = minimize(problem, method_of(job), ("n_eval", job["evaluations"]), seed=seed).pop
        found.append(last.get("F")[last.get("CV")[:, 0] <= 0].tolist())
    return found


if __name__ == "__main__":
    print(json.dumps(fronts(json.loads(Path(sys.argv[1]).read_text()))))
