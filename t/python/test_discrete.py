"""Orders and strings of bits, against a search of every one."""

import itertools
import os
import re
from importlib.util import find_spec

import gpuea
import numpy as np
import pytest
from gpuea import _compiled
from gpuea._engine import Context
from gpuea._genome import Genome

N = 7
DISTANCES = np.random.default_rng(1).integers(1, 99, (N, N)).astype(float)
ORDERS = np.array(list(itertools.permutations(range(N))))
LENGTHS = DISTANCES[ORDERS, np.roll(ORDERS, -1, axis=1)].sum(axis=1)
BITS = np.array(list(itertools.product((0, 1), repeat=N)))
SMALL = {"permutation": N, "evaluations": 3000, "seed": 1}

needs_numba = pytest.mark.skipif(not find_spec("numba"), reason="this needs Numba")


def length(p, d=DISTANCES):
    total = 0.0
    for i in range(len(p)):
        total += d[p[i - 1], p[i]]
    return total


def lengths(orders):
    return DISTANCES[orders, np.roll(orders, -1, axis=1)].sum(axis=1)


def reverse(p, i, j, d):
    before, after = p[i - 1], p[(j + 1) % len(p)]
    change = d[before, p[j]] + d[p[i], after] - d[before, p[i]] - d[p[j], after]
    if j - i == p.size - 1:
        change = d[p[i], p[j]] - d[p[j], p[i]]
    for k in range(i, j):
        change += d[p[k + 1], p[k]] - d[p[k], p[k + 1]]
    return change


def energy(x, d):
    total = 0.0
    for i in range(len(x)):
        for j in range(i):
            total += (d[i, j] - 50) * x[i] * x[j]
    return total


def change(x, i, value, d):
    pull = 0.0
    for j in range(len(x)):
        pull += (d[max(i, j), min(i, j)] - 50) * x[j] * (i != j)
    return (value - x[i]) * pull


def flip(x, i, d):
    return change(x, i, 1 - x[i], d)


def check(found):
    assert found.x.dtype == np.int64 and sorted(found.x) == list(range(N))
    assert found.fun == length(found.x) == LENGTHS.min()


def test_every_form_finds_the_shortest_tour():
    check(gpuea.minimize(length, **SMALL))
    check(gpuea.minimize(lengths, batch=True, **SMALL))
    check(gpuea.minimize(lambda columns: lengths(columns.T), vectorized=True, **SMALL))
    optimizer = gpuea.Optimizer(**SMALL)
    assert np.isnan(optimizer.result().x).all()
    while (orders := optimizer.ask()) is not None:
        optimizer.tell(lengths(orders))
    check(optimizer.result())


def test_the_first_guess_and_the_callback_count_from_0():
    best, seen = ORDERS[LENGTHS.argmin()], []
    found = gpuea.minimize(
        length, permutation=N, x0=best, generations=2, callback=lambda x, _: seen.append(x)
    )
    assert found.x.tolist() == seen[0].tolist() == best.tolist()


def test_constraints_get_the_same_order():
    first_is_3 = {"type": "ineq", "fun": lambda p: -abs(p[0] - 3)}
    second_is_small = pytest.importorskip("scipy.optimize").LinearConstraint(np.eye(N)[1], ub=1)
    found = gpuea.minimize(length, constraints=[first_is_3, second_is_small], **SMALL)
    assert found.fun == LENGTHS[(ORDERS[:, 0] == 3) & (ORDERS[:, 1] <= 1)].min()
    assert found.constr_values[1] == found.x[1]


def test_a_knapsack():
    profits, weights = DISTANCES[:2]
    fits = pytest.importorskip("scipy.optimize").LinearConstraint(weights, ub=150)
    found = gpuea.minimize(lambda x: -profits @ x, binary=N, constraints=fits, evaluations=1000)
    assert found.x.dtype == np.int64 and -found.fun == profits @ found.x
    assert -found.fun == (BITS @ profits)[BITS @ weights <= 150].max()


def test_a_front_of_orders():
    found = gpuea.minimize(lambda p: (length(p), p[0] + 2 * p[1]), objectives=2, **SMALL)
    assert (lengths(found.front.x) == found.front.fun[:, 0]).all()
    assert found.front.fun.min(axis=0).tolist() == [LENGTHS.min(), 1]


def test_an_objective_in_lua_counts_from_1():
    source = "function(p, n) local s = 0 for i = 1, n do s = s + p[i] * i end return s end"
    moves = "return { swap = function(p, n, i, j) return (p[i] - p[j]) * (j - i) end }"
    found = gpuea.minimize(source, permutation=4, moves=moves, evaluations=2000)
    assert found.x.tolist() == [3, 2, 1, 0] and found.fun == 20


def test_an_exception_leaves_an_order():
    calls = itertools.count()
    with pytest.raises(ZeroDivisionError):
        gpuea.minimize(lambda p: length(p) + 0 // (100 - next(calls)), **SMALL)
    so_far = gpuea.unfinished_result()
    assert so_far.fun == length(so_far.x)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"permutation": 3, "x0": [1, 2, 3]}, "an order of 0 to 2, but x0[2] is 3"),
        ({"permutation": 3, "x0": [0, 2, 2]}, "it has 2 more than once"),
        ({"permutation": 3, "x0": [0, 1]}, "got the shape (2,)"),
        ({"binary": 2, "x0": [0, 0.5]}, "2 bits, but x0[1] is 0.5"),
        ({"binary": True}, "binary: expected the number of bits, got True"),
        ({"permutation": 1}, "permutation: expected a number from 2 up"),
        ({"permutation": 10**5}, "permutation: expected a whole number from 2 to"),
        ({"permutation": 3, "binary": 3}, "give permutation or binary, not both"),
        ({"permutation": 2, "bounds": [(0, 1)] * 2}, "takes the place of bounds"),
        ({"permutation": 2, "neighbours": [[1], [2]]}, "neighbours[1]: expected items from 0 to 1"),
        ({"permutation": N, "moves": {"turn": reverse}}, "got 'turn'"),
        ({"permutation": N, "moves": {"reverse": length}}, "does not take these arguments"),
        ({"permutation": N, "moves": {"reverse": reverse}, "batch": True}, "that is compiled"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        gpuea.minimize(length, **options)


def test_neighbours_need_no_compiled_objective():
    near = DISTANCES.argsort(axis=1)[:, :3]
    options = {"args": (DISTANCES,), "evaluations": 2000, "seed": 1, "compile": False}
    check(gpuea.minimize(length, permutation=N, neighbours=near, **options))


@needs_numba
@pytest.mark.usefixtures("without_ptx_in_an_emulator")
def test_compiled_moves(device):
    options = {"args": (DISTANCES,), "device": device, "evaluations": 20000, "seed": 1}
    near = DISTANCES.argsort(axis=1)[:, :3]
    found = gpuea.minimize(
        length, permutation=N, moves={"reverse": reverse}, neighbours=near, **options
    )
    check(found)
    assert found.device.startswith(device)
    found = gpuea.minimize(energy, binary=N, moves={"flip": flip}, **options)
    assert found.fun == energy(found.x, DISTANCES) == min(energy(x, DISTANCES) for x in BITS)


@needs_numba
@pytest.mark.skipif("GPUEA_QUICK" in os.environ, reason="Numba takes long")
def test_compiled_moves_that_are_wrong():
    def search(**moves):
        gpuea.minimize(length, permutation=N, args=(DISTANCES,), moves=moves, device="cpu")

    def wrong_at_the_ends(p, i, j, d):
        return 0.5 if (i, j) == (0, 6) else reverse(p, i, j, d)

    with pytest.raises(ValueError, match=r"reverse gives 0\.5 at the positions 0 and 6"):
        search(reverse=wrong_at_the_ends)
    with pytest.raises(IndexError):
        search(swap=lambda p, i, j, d: p[j + N])


CARD_BUILD = """
local given, genome = ..., { kind = "permutation", length = 7, range = { 1, 7 }, lower = {} }
local options = { device = { name = "cuda" } }
require("gpuea.optim.walk.native").adopt(options, given.objective, genome)
local made = require("gpuea.optim.walk.source").compile(options, genome)
return require("gpuea.core").compile("user_kernel.cu", 90, given.settings, made.source)
"""


@needs_numba
@pytest.mark.skipif("GPUEA_QUICK" in os.environ, reason="Numba takes long")
@pytest.mark.skipif("CUDA_ON_CPU" in os.environ, reason="this needs the real NVRTC")
def test_nvrtc_takes_compiled_moves(root):
    context = Context()
    if context.run("return require('gpuea.core').nvrtc_version() == nil").get():
        (pytest.fail if os.environ.get("GPUEA_REQUIRE_NVRTC") else pytest.skip)("no NVRTC")
    options = {"genome": Genome("permutation", N), "moves": {"reverse": reverse}}
    lowered = _compiled.lower(length, (DISTANCES,), N, options, context)
    settings = (root / "t/specimen/settings.h").read_text().replace("TEAM 1", "TEAM 128")
    given = context.options(lowered, settings="#define EA_FP64 1\n" + settings)
    assert context.run(CARD_BUILD, given).get() > 0
