"""usage: map_elites.py [--dim N] [--cells N] [--batch N] [--generations N] [--precision fp32|fp64]

Times pyribs on the task of examples/map-elites.lua, with the same operator, and prints one line of
JSON with that example's keys. pyribs runs at its best: one emitter proposes the whole batch, NumPy
evaluates it at once, and nothing is logged.
"""

import argparse
import json
import time
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler

BOUND, OPTIMUM, ISO_SIGMA, LINE_SIGMA = 5.12, 2.048, 0.5, 0.2


def assess(x: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Returns each row's quality, which is 100 at the optimum, and the means of its two halves."""
    dim, offset = x.shape[1], x - OPTIMUM
    cost, worst = np.einsum("ij,ij->i", offset, offset), dim * (BOUND + OPTIMUM) ** 2
    clipped = np.divide(BOUND, x, out=x.copy(), where=np.abs(x) > BOUND)
    halves = clipped[:, : dim // 2].mean(axis=1), clipped[:, dim // 2 :].mean(axis=1)
    return 100 * (1 - cost / worst), np.stack(halves, axis=1)


def run(scheduler: Scheduler, generations: int) -> None:
    for _ in range(generations):
        scheduler.tell(*assess(scheduler.ask()))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    defaults = {"dim": 100, "cells": 100, "batch": 2048, "generations": 300}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--precision", choices=["fp32", "fp64"], default="fp32")
    options = parser.parse_args()

    archive = GridArchive(
        solution_dim=options.dim,
        dims=[options.cells] * 2,
        ranges=[(-BOUND, BOUND)] * 2,
        dtype=np.float32 if options.precision == "fp32" else np.float64,
        seed=1,
    )
    emitter = IsoLineEmitter(
        archive,
        x0=np.zeros(options.dim),
        iso_sigma=ISO_SIGMA,
        line_sigma=LINE_SIGMA,
        batch_size=options.batch,
        seed=1,
    )
    scheduler = Scheduler(archive, [emitter])
    run(scheduler, 1)  # As in the example, the first generation is not timed.
    started = time.perf_counter()
    run(scheduler, options.generations)
    seconds = time.perf_counter() - started
    result = {
        "coverage": float(archive.stats.coverage),
        "qd_score": float(archive.stats.qd_score),
        "evaluations_a_second": options.generations * options.batch / seconds,
        "pyribs": version("ribs"),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
