"""Times gpuea.minimize against pycma, with a NumPy objective, and against EvoX, with PyTorch's.

A peer that is not installed is left out.
"""

from __future__ import annotations

import argparse
import importlib.util
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import gpuea
import numpy as np

LOWER, UPPER = -5.0, 10.0
REPEATS = 5
GRAPH_GENERATIONS = 25


def rosenbrock(x: Any) -> Any:
    head = x[..., :-1]
    return (100 * (x[..., 1:] - head * head) ** 2 + (head - 1) ** 2).sum(-1)


class Timed:
    """An objective that counts its own time and its points."""

    def __init__(self) -> None:
        self.seconds, self.points = 0.0, 0

    def __call__(self, x: np.ndarray) -> Any:
        start = time.perf_counter()
        values = rosenbrock(x)
        self.seconds += time.perf_counter() - start
        self.points += values.size
        return values


def own_microseconds(search: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """The time for each evaluation that is not the objective's, with all setting up."""
    samples = []
    for _ in range(REPEATS):
        objective, start = Timed(), time.perf_counter()
        search(objective, *arguments, **options)
        samples.append((time.perf_counter() - start - objective.seconds) / objective.points * 1e6)
    return min(samples)


def with_gpuea(objective: Timed, dim: int, evaluations: int, **options: Any) -> None:
    """It runs as with the default budget. So few evaluations would say that they are costly."""
    bounds = [(LOWER, UPPER)] * dim
    gpuea.minimize(objective, bounds, evaluations=evaluations, costly=False, seed=1, **options)


def with_pycma(objective: Timed, dim: int, evaluations: int) -> None:
    """Its bare loop, without the bounds and the logging that would make it slower."""
    import cma

    strategy = cma.CMAEvolutionStrategy([2.5] * dim, 3, {"seed": 1, "verbose": -9})
    while objective.points < evaluations and not strategy.stop():
        points = strategy.ask()
        strategy.tell(points, [objective(x) for x in points])


def compare_with_pycma(scale: float) -> None:
    print("Own microseconds for each evaluation of a NumPy objective (target: a tenth of pycma's)")
    print(f"{'variables':>9} {'algorithm':>9} {'form':>6} {'gpuea':>7} {'pycma':>7} {'ratio':>6}")
    evaluations = max(round(5000 * scale), 200)
    for dim in (2, 10, 100):
        peer = own_microseconds(with_pycma, dim, evaluations)
        for algorithm in ("cmaes", "auto"):
            for form in ("point", "batch"):
                options = {"algorithm": algorithm, "batch": form == "batch"}
                own = own_microseconds(with_gpuea, dim, evaluations, **options)
                print(f"{dim:9} {algorithm:>9} {form:>6} {own:7.2f} {peer:7.2f} {own / peer:6.3f}")


def now(torch: Any) -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def median_microseconds(times: list[float], generations: int) -> float:
    """Of a generation, from times that are so many apart."""
    return statistics.median(np.diff(times).tolist()) / generations * 1e6


def replayed(torch: Any, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The function as CUDA graphs, one for each place in which batches arrive."""
    graphs: dict[int, Any] = {}

    def objective(x: Any) -> Any:
        if x.data_ptr() not in graphs:
            function(x)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                graphs[x.data_ptr()] = graph, function(x)
        graph, values = graphs[x.data_ptr()]
        graph.replay()
        return values

    return objective


def time_gpuea(torch: Any, mode: str, size: int, dim: int, generations: int) -> float:
    objective = rosenbrock if mode == "eager" else torch.compile(rosenbrock, dynamic=False)
    objective = replayed(torch, objective) if mode == "graph" else objective
    calls, times = itertools.count(1), []

    def timed(x: Any) -> Any:
        if next(calls) % generations == 0:  # The first ones have built the kernels.
            times.append(now(torch))
        return objective(x)

    gpuea.minimize(
        timed,
        [(LOWER, UPPER)] * dim,
        arrays="torch",
        precision="fp32",
        algorithm="de",
        population=size,
        generations=(REPEATS + 1) * generations,
        seed=1,
    )
    return median_microseconds(times, generations)


def time_evox(torch: Any, mode: str, size: int, dim: int, generations: int) -> float:
    """In a graph, EvoX runs 25 whole generations with no Python between them."""
    from evox.algorithms import DE
    from evox.core import Problem
    from evox.workflows import StdWorkflow

    class Rosenbrock(Problem):
        def evaluate(self, x: Any) -> Any:
            return rosenbrock(x)

    flow = StdWorkflow(DE(size, torch.full((dim,), LOWER), torch.full((dim,), UPPER)), Rosenbrock())
    flow.init_step()
    flow.step()
    step = flow.step if mode == "eager" else torch.compile(flow.step, dynamic=False)
    homes = {name: value.clone() for name, value in flow.algorithm.named_buffers()}

    def steps() -> None:
        # A step replaces the population's tensors, but a graph must find them where it left them.
        for name, home in homes.items():
            setattr(flow.algorithm, name, home)
        for _ in range(GRAPH_GENERATIONS):
            step()
        for name, home in homes.items():
            home.copy_(getattr(flow.algorithm, name))

    steps()
    if mode == "graph":
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            steps()

    advance, times = graph.replay if mode == "graph" else steps, []
    for _ in range(REPEATS + 1):
        for _ in range(generations // GRAPH_GENERATIONS):
            advance()
        times.append(now(torch))
    return median_microseconds(times, generations)


def compare_with_evox(scale: float, modes: list[str]) -> None:
    import torch

    on_card = torch.cuda.is_available()
    size, dim = 16384 if on_card else max(round(1024 * scale), 16), 100
    generations = GRAPH_GENERATIONS * max(round((20 if on_card else 1) * scale), 1)
    place = torch.cuda.get_device_name() if on_card else "the CPU"
    torch.set_grad_enabled(False)
    print(f"Microseconds for a generation of DE, {size} x {dim} in fp32, on {place}")
    print(f"{'PyTorch':>9} {'gpuea':>8} {'EvoX':>8} {'ratio':>6}")
    for mode in modes if on_card else [mode for mode in modes if mode != "graph"]:
        own = time_gpuea(torch, mode, size, dim, generations)
        torch.set_default_device("cuda" if on_card else None)  # which slows every call of PyTorch
        peer = time_evox(torch, mode, size, dim, generations)
        torch.set_default_device(None)
        print(f"{mode:>9} {own:8.1f} {peer:8.1f} {own / peer:6.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = ["eager", "compiled", "graph"]
    parser.add_argument("--scale", type=float, default=1, help="multiplies the work")
    parser.add_argument("--peers", nargs="+", choices=["cma", "evox"], default=["cma", "evox"])
    parser.add_argument("--modes", nargs="+", choices=modes, default=modes, help="of PyTorch")
    given = parser.parse_args()
    for peer in given.peers:
        if not importlib.util.find_spec(peer):
            print(f"{peer} is not installed")
        elif peer == "cma":
            compare_with_pycma(given.scale)
        else:
            compare_with_evox(given.scale, given.modes)


if __name__ == "__main__":
    main()
