"""usage: ranking.py JOB.json

The job has a `primitive` and its `points`. This prints the result and median time of moocore.
"""

import json
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import moocore
import numpy as np


def work_of(job: dict[str, Any]) -> Callable[[], Any]:
    points = np.array(job["points"], dtype=float)
    if job["primitive"] == "ranks":
        return lambda: moocore.pareto_rank(points)
    reference = np.array(job["reference"], dtype=float)
    return lambda: moocore.hypervolume(points, ref=reference)


def measure(job: dict[str, Any]) -> dict[str, Any]:
    work = work_of(job)
    result = np.atleast_1d(work())
    if job["primitive"] == "ranks":
        result = result - result.min() + 1
    number = max(1, int(0.01 / timeit.timeit(work, number=1)))
    times = timeit.repeat(work, timer=time.process_time, number=number, repeat=job["repeats"])
    return {"result": result.tolist(), "seconds": statistics.median(times) / number}


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        print(json.dumps(measure(json.load(file))))
