"""usage: peers.py evox|evosax ALGORITHM:ISLANDS:SIZE:GENES...

Prints the microseconds that a generation takes on Rosenbrock in [-5, 10], in fp32, for each case
that the library has. Each runs at its best, with no Python between generations: evosax in an
unrolled scan, and EvoX compiled and, on a card, replayed from a CUDA graph.
"""

import os
import statistics
import sys
import time

LOWER, UPPER = -5.0, 10.0


def rosenbrock(x):
    head = x[..., :-1]
    return (100 * (x[..., 1:] - head * head) ** 2 + (head - 1) ** 2).sum(-1)


def evox_case(algorithm, _islands, size, genes):
    if algorithm != "pso":  # it has no GA for one objective, and no peer's DE is timed
        return None
    import torch
    from evox.algorithms import PSO
    from evox.problems.numerical import Rosenbrock
    from evox.workflows import StdWorkflow

    on_card, generations = torch.cuda.is_available(), 25
    torch.set_default_device("cuda" if on_card else "cpu")
    torch.set_grad_enabled(False)
    torch.compiler.reset()
    flow = StdWorkflow(
        PSO(size, torch.full((genes,), LOWER), torch.full((genes,), UPPER)), Rosenbrock()
    )
    flow.init_step()
    flow.step()
    step, swarm = torch.compile(flow.step, dynamic=False), flow.algorithm
    homes = {name: value.clone() for name, value in swarm.named_buffers(remove_duplicate=False)}

    def batch():
        # A step replaces the swarm's tensors, but a graph must find them where it left them.
        for name, home in homes.items():
            setattr(swarm, name, home)
        for _ in range(generations):
            step()
        for name, home in homes.items():
            home.copy_(getattr(swarm, name))

    batch()
    if not on_card:
        return batch, lambda: None, generations
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        batch()
    return graph.replay, lambda keep=(flow, homes): torch.cuda.synchronize(), generations


def evosax_case(algorithm, islands, size, genes):
    if algorithm == "de":
        return None
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp
    import optax
    from evosax.algorithms import CMA_ES, PSO, Open_ES, Sep_CMA_ES, SimpleGA

    strategies = {"cmaes": CMA_ES, "diagonal-cmaes": Sep_CMA_ES, "openai-es": Open_ES}
    if algorithm != "ga":
        strategy = strategies.get(algorithm, PSO)(size, jnp.zeros(genes))
        settings = strategy.default_params
    else:
        strategy = SimpleGA(size, jnp.zeros(genes), std_schedule=optax.constant_schedule(0.05))
        settings = strategy.default_params.replace(crossover_rate=0.5)  # it is 0 by default

    def begin(key):
        x = jax.random.uniform(key, (size, genes), minval=LOWER, maxval=UPPER)
        start = (x[0],) if algorithm in strategies else (x, rosenbrock(x))
        state = strategy.init(key, *start, settings)
        return jax.tree.map(lambda leaf: jnp.array(leaf, dtype=jnp.result_type(leaf)), state)

    def advance(state, key):
        x, state = strategy.ask(key, state, settings)
        return strategy.tell(key, x, rosenbrock(x), state, settings)[0], None

    shape, generations = (
        ((islands,) if islands > 1 else ()),
        48 if size * genes > 1e7 or algorithm == "cmaes" else 400,
    )
    if shape:
        begin, advance = jax.vmap(begin), jax.vmap(advance)
    keys = jax.random.split(jax.random.key(1), (generations, *shape))
    scan = jax.jit(lambda state: jax.lax.scan(advance, state, keys, unroll=8)[0], donate_argnums=0)
    state = jax.jit(begin)(keys[0])

    def batch():
        nonlocal state
        state = scan(state)

    return batch, lambda: jax.block_until_ready(state), generations


def microseconds(batch, wait, generations, batches=8):
    samples = []
    for _ in range(4):  # the first one compiles
        start = time.perf_counter()
        for _ in range(batches):
            batch()
        wait()
        samples.append((time.perf_counter() - start) / batches / generations * 1e6)
        batches = max(1, min(8, int(1e5 / samples[-1] / generations))) if samples[1:] else batches
    return statistics.median(samples[1:])


for case in sys.argv[2:]:
    name, *sizes = case.split(":")
    runner = {"evox": evox_case, "evosax": evosax_case}[sys.argv[1]](name, *map(int, sizes))
    if runner:
        print(f"{case} {microseconds(*runner):.2f}", flush=True)
