"""Times importing gpuea, taking in a frame, and a fit beside the command line's learning.

python scripts/bench/python_learning.py [--scale 0.1] [--device cpu] [--threads N] [--cpu-time]
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gpuea
import numpy as np
import pandas as pd
from gpuea import _engine, _frames

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("GPUEA") or str(ROOT / "build" / "gpuea")
REPEATS, COLUMNS = 3, 40

IMPORT = """
import sys, time, numpy
clock = getattr(time, sys.argv[1])
started = clock()
import gpuea
print(clock() - started, "libcuda" in open("/proc/self/maps").read())
"""
# Like the fit in Python, it is timed in a process that has learned before, and so has its card ready.
LEARN = """
local options = require("gpuea.core").read_json(os.getenv("OPTIONS"))
local clock, least = options.cpu_time and os.clock or ea.clock, math.huge
local model
options.train, options.cpu_time = ea.load(options.train), nil
for _ = 1, tonumber(os.getenv("REPEATS")) do
  local started = clock()
  model = ea.learn(options)
  least = math.min(least, clock() - started)
end
io.write(least, "\\n", tostring(model))
"""
READ = "local given = ... require('gpuea.api.learn').read(given.table, given.options):free()"


def least_time(work: Callable[[], Any], clock: str) -> float:
    def once() -> float:
        started = getattr(time, clock)()
        work()
        return getattr(time, clock)() - started

    return min(once() for _ in range(REPEATS))


def show(name: str, own: float, peer: float | None, note: str) -> None:
    beside = f"{peer:9.3f} {own / peer:6.2f}" if peer else " " * 16
    print(f"{name:44} {own:9.3f} {beside}  {note}", flush=True)


def time_import(clock: str) -> None:
    command = [sys.executable, "-c", IMPORT, clock]
    runs = [subprocess.check_output(command, text=True).split() for _ in range(REPEATS)]
    assert all(cuda == "False" for _, cuda in runs), "the import has started CUDA"
    show("import gpuea, after NumPy", min(float(run[0]) for run in runs), None, "target: 0.050")


def take_in(X: Any, y: np.ndarray, threads: int | None) -> None:
    """Does all that a fit does before it learns."""
    frame, context = _frames.frame_of(X), _engine.Context()
    columns = [(name, frame.column(c, name)) for c, name in enumerate(frame.names)]
    table = _frames.Table(context, [*columns, ("class", _frames.column_of(y))], frame.rows)
    context.run(READ, context.options(table=table, options={"threads": threads}))


def time_intake(rows: int, threads: int | None, clock: str) -> None:
    matrix = np.random.default_rng(1).random((rows, COLUMNS))
    y = (matrix[:, 0] > 0.5).astype(np.int64)
    forms: dict[str, Callable[[], Any]] = {
        "pandas, float64": lambda: pd.DataFrame(np.asfortranarray(matrix), copy=False),
        "pandas, float32": lambda: pd.DataFrame(np.asfortranarray(matrix, np.float32), copy=False),
        "NumPy by rows, float64": lambda: matrix,
    }
    for name, make in forms.items():
        X = make()
        own = least_time(lambda X=X: take_in(X, y, threads), clock)  # type: ignore[misc]
        copy = least_time(lambda X=X: np.array(X, np.float64, order="K"), clock)  # type: ignore[misc]
        note = "peer: NumPy's copy; target: 1 s for 10,000,000 rows on 16 cores"
        show(f"take in {rows:,} x {COLUMNS}, {name}", own, copy, note)


def time_fit(frame: pd.DataFrame, options: dict[str, Any], clock: str) -> None:
    estimator = gpuea.RuleListClassifier(**options)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    own = least_time(lambda: estimator.fit(X, y), clock)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.to_csv(file.name, index=False)
        given = {**options, "train": file.name, "cpu_time": clock == "process_time"}
        variables = {**os.environ, "OPTIONS": json.dumps(given), "REPEATS": str(REPEATS)}
        printed = subprocess.check_output([PROGRAM, "-e", LEARN], text=True, env=variables)
    seconds, rules = printed.split("\n", 1)
    assert rules == str(estimator), "the two have learned different rules"
    name = f"fit {len(X):,} x {X.shape[1]} on {estimator.result_['device']}"
    show(
        name[:44], own, float(seconds), "peer: the program, without its reading; target: 1.1 times"
    )


def mixed_frame(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.random((rows, 16)).round(3)).add_prefix("x")
    for c in range(4):
        frame[f"word{c}"] = random.choice(["north", "south", "east", "west"], rows)
    risky = (frame.x0 + frame.x1 > 1.4) | (frame.word0 == "east") & (frame.x2 < 0.3)
    return frame.assign(outcome=np.where(risky ^ (random.random(rows) < 0.05), "bad", "good"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of rows")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    given = parser.parse_args()
    clock = "process_time" if given.cpu_time else "perf_counter"
    options = {"device": given.device, **({"threads": given.threads} if given.threads else {})}
    print(f"{'':44} {'seconds':>9} {'peer':>9} {'ratio':>6}")
    time_import(clock)
    time_intake(max(int(1e7 * given.scale), 100), given.threads, clock)
    time_fit(pd.read_csv(ROOT / "examples" / "loans-train.csv"), options, clock)
    time_fit(mixed_frame(max(int(2e5 * given.scale), 100)), options, clock)


if __name__ == "__main__":
    main()
