"""Times a search on an objective that Numba compiles, and on the same objective in Lua.

The target is that on a card Numba's takes at most 1.5 times as long. Compiling is timed apart.
"""

from __future__ import annotations

import argparse
import math
import time
from typing import Any

import gpuea
import numpy as np

REPEATS = 3
TIMES = np.arange(1, 1001) / 100
HEIGHTS = 2 * np.exp(-0.3 * TIMES) * np.cos(1.5 * TIMES)


def rastrigin(x: np.ndarray) -> float:
    total = 0.0
    for gene in x:
        total += gene * gene + 10 - 10 * math.cos(2 * math.pi * gene)
    return total


def rosenbrock(x: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x) - 1):
        total += 100 * (x[i + 1] - x[i] ** 2) ** 2 + (x[i] - 1) ** 2
    return total


def curve(x: np.ndarray, times: np.ndarray, heights: np.ndarray) -> float:
    total = 0.0
    for i in range(len(times)):
        miss = x[0] * math.exp(-x[1] * times[i]) * math.cos(x[2] * times[i]) - heights[i]
        total += miss * miss if abs(miss) < 1 else 2 * abs(miss) - 1
    return total


def pendulum(x: np.ndarray) -> float:
    angle, speed, cost = 3.0, 0.0, 0.0
    for _ in range(200):
        push = x[0] * angle + x[1] * speed
        if abs(push) > 2:
            push = 2.0 if push > 0 else -2.0
        speed += 0.05 * (math.sin(angle) - push)
        angle += 0.05 * speed
        cost += angle * angle
    return cost


IN_LUA = {
    "rastrigin": """function(x, n)
      local total = 0
      for i = 1, n do total = total + x[i] * x[i] + 10 - 10 * math.cos(2 * math.pi * x[i]) end
      return total
    end""",
    "rosenbrock": """function(x, n)
      local total = 0
      for i = 1, n - 1 do total = total + 100 * (x[i + 1] - x[i] ^ 2) ^ 2 + (x[i] - 1) ^ 2 end
      return total
    end""",
    "curve": """local times, heights = {}, {}
    for i = 1, 1000 do
      times[i], heights[i] = i / 100, 2 * math.exp(-0.3 * i / 100) * math.cos(1.5 * i / 100)
    end
    return function(x)
      local total = 0
      for i = 1, #times do
        local miss = x[1] * math.exp(-x[2] * times[i]) * math.cos(x[3] * times[i]) - heights[i]
        total = total + (math.abs(miss) < 1 and miss * miss or 2 * math.abs(miss) - 1)
      end
      return total
    end""",
    "pendulum": """function(x)
      local angle, speed, cost = 3, 0, 0
      for _ = 1, 200 do
        local push = x[1] * angle + x[2] * speed
        if math.abs(push) > 2 then push = push > 0 and 2 or -2 end
        speed = speed + 0.05 * (math.sin(angle) - push)
        angle = angle + 0.05 * speed
        cost = cost + angle * angle
      end
      return cost
    end""",
}

# Each has a function, its arguments, its bounds, a method and a population.
CASES: list[tuple[Any, ...]] = [
    (rastrigin, (), [(-5, 5)] * 100, "de", 16384),
    (rastrigin, (), [(-5, 5)] * 1000, "pso", 1024),
    (rosenbrock, (), [(-2, 2)] * 100, "de", 16384),
    (curve, (TIMES, HEIGHTS), [(0, 4)] * 3, "de", 4096),
    (pendulum, (), [(0, 5)] * 2, "de", 16384),
]


def measure(fun: Any, bounds: Any, args: Any, generations: int, **options: Any) -> list[Any]:
    """The seconds of a first short search, and of one generation without any setting up."""

    def search(count: int) -> tuple[float, Any]:
        start = time.perf_counter()
        found = gpuea.minimize(fun, bounds, args, generations=count, seed=1, **options)
        return time.perf_counter() - start, found

    first, found = search(1)
    short, long = (min(search(count)[0] for _ in range(REPEATS)) for count in (1, 1 + generations))
    return [first, (long - short) / generations, found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the generations")
    parser.add_argument("--device", help="the default is a card if there is one")
    given = parser.parse_args()
    device = given.device or gpuea.run_lua("return ea.device('cuda') and 'cuda' or 'cpu'")
    generations = max(round(given.scale * (20 if device == "cpu" else 3000)), 1)
    print(f"On {device}: microseconds a generation, and seconds until the first has ended")
    print(f"{'':34}{'Lua':>10}{'Numba':>10}{'ratio':>7}{'Lua first':>11}{'Numba first':>13}")
    for fun, args, bounds, algorithm, population in CASES:
        options = {"algorithm": algorithm, "population": population, "device": device}
        lua = measure(IN_LUA[fun.__name__], bounds, (), generations, **options)
        numba = measure(fun, bounds, args, generations, compile=True, **options)
        for found in (lua[2], numba[2]):
            np.testing.assert_allclose(found.fun, fun(found.x, *args), rtol=1e-6)
        name = f"{fun.__name__}, {algorithm}, {population} x {len(bounds)}"
        times = f"{lua[1] * 1e6:10.1f}{numba[1] * 1e6:10.1f}{numba[1] / lua[1]:7.2f}"
        print(f"{name:34}{times}{lua[0]:11.2f}{numba[0]:13.2f}", flush=True)


if __name__ == "__main__":
    main()
