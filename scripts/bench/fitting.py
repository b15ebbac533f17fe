"""The Python side of fitting.lua. It reads a job from a file of JSON, and prints its results."""

from __future__ import annotations

import importlib.util
import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.optimize

POINTS, NOISE, START = 100, 0.05, (2, 5, 1, 0.5)
MOST_IN_A_LOOP = 5000  # SciPy's time is that for so many fits, scaled up
NAMES = {"exp": np.exp, "sin": np.sin, "cos": np.cos, "atan": np.arctan, "pi": np.pi}


def nist_fit(options: dict[str, Any], start: Any) -> dict[str, list[float]]:
    code = compile(options["model"].replace("^", "**"), "model", "eval")
    inputs = {name: np.array(values) for name, values in options["inputs"].items()}

    def model(_: Any, *values: float) -> Any:
        return eval(code, {**NAMES, **inputs, **dict(zip(options["parameters"], values))})

    tight = dict.fromkeys(("ftol", "xtol"), 1e-15)
    try:
        found, covariance = scipy.optimize.curve_fit(
            model, inputs["x"], options["outputs"], start, maxfev=5000, **tight
        )
    except (RuntimeError, ValueError):
        found, covariance = np.zeros(len(start)), np.zeros((len(start),) * 2)
    errors = np.nan_to_num(np.sqrt(np.diag(covariance)))
    return {"parameters": np.nan_to_num(found).tolist(), "errors": errors.tolist()}


def nist(problem: dict[str, Any], seeds: int) -> dict[str, Any]:
    options = problem["options"]
    box = options["lower"], options["upper"]
    starts = [np.random.default_rng(seed).uniform(*box) for seed in range(seeds)]
    return {
        "random": [nist_fit(options, start) for start in starts],
        "given": [nist_fit(options, start) for start in problem["starts"]],
    }


def peak(x: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    return a * np.exp(-0.5 * ((x - b) / c) ** 2) + d


def timed(work: Callable[[], Any], repeats: int, factor: float = 1) -> tuple[list[float], Any]:
    """The median time, the median CPU time and the first time, and then the result."""
    samples = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        samples.append((time.perf_counter() - wall, time.process_time() - cpu))
    times = [*map(statistics.median, zip(*samples)), samples[0][0]]
    return [factor * seconds for seconds in times], result


def batch(fits: int, device: str, repeats: int) -> list[list[Any]]:
    random, x = np.random.default_rng(1), np.linspace(0, 10, POINTS)
    truth = random.uniform((1, 4, 0.7, 0), (3, 6, 1.5, 1), (fits, 4))
    y = peak(x, *truth.T[:, :, None]) + random.normal(0, NOISE, (fits, POINTS))
    some = y[:MOST_IN_A_LOOP]
    times, expected = timed(
        lambda: [scipy.optimize.curve_fit(peak, x, row, START)[0] for row in some],
        repeats,
        fits / len(some),
    )
    rows = [["SciPy in a loop", *times]]
    if importlib.util.find_spec("gpuea"):
        import gpuea

        times, found = timed(lambda: gpuea.curve_fit(peak, x, y, START, device=device)[0], repeats)
        assert np.allclose(np.abs(found[: len(some)]), np.abs(expected), atol=1e-4)
        rows.append(["gpuea.curve_fit", *times])
    return rows


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job = json.loads(Path(sys.argv[1]).read_text())
    found = [nist(each, job["seeds"]) for each in job["nist"]] if "nist" in job else batch(**job)
    print(json.dumps(found))
