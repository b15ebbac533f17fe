"""The peer of `bench --suite costly`: usage: lq_cma.py COCO_LIBRARY DIM BUDGET INSTANCES SEED.

It runs pycma's lq-CMA-ES on BBOB as its paper does (Hansen, 2019): from a random point with a
step size of 2, and with restarts that double the population. It prints each function's share of
the targets.
"""

import contextlib
import ctypes
import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Threads only slow its small matrices.

import cma
import numpy as np

coco = ctypes.CDLL(sys.argv[1])
coco.coco_get_bbob_problem.restype = ctypes.c_void_p
coco.coco_problem_get_best_value.restype = ctypes.c_double
dim, budget, instances, seed = map(int, sys.argv[2:])
TARGETS = 10 ** np.linspace(2, -8, 51)


class Finished(Exception):
    pass


def share(number: int, instance: int) -> float:
    sizes = map(ctypes.c_size_t, (number, dim, instance))
    problem = ctypes.c_void_p(coco.coco_get_bbob_problem(*sizes))
    optimum, value = coco.coco_problem_get_best_value(problem), ctypes.c_double()
    errors: list[float] = []

    def objective(x: np.ndarray) -> float:
        coco.coco_evaluate_function(problem, np.array(x, float).ctypes, ctypes.byref(value))
        errors.append(value.value - optimum)
        if len(errors) == budget or errors[-1] <= TARGETS[-1]:
            raise Finished
        return value.value

    random = np.random.default_rng(seed + 1000 * instance)
    options = {"verbose": -9, "seed": seed + 1000 * instance}
    with contextlib.suppress(Finished):
        cma.fmin_lq_surr2(objective, lambda: random.uniform(-4, 4, dim), 2, options, restarts=9)
    return float(np.mean(min(errors) <= TARGETS))


for number in range(1, 25):
    print(np.mean([share(number, k + 1) for k in range(instances)]), flush=True)
