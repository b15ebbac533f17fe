"""Objectives that Numba compiles: against Python's values, on the CPU and on a card."""

import functools
import math
import os
import random
import warnings

import gpuea
import numpy as np
import pytest
from gpuea import _compiled, _compiled_loops, _compiled_survey
from gpuea._engine import Context

numba = pytest.importorskip("numba", minversion="0.62")

DIM = 12
BOUNDS = [(-2, 2)] * DIM
WEIGHTS = np.linspace(1, 2, DIM)
SHIFT = np.linspace(-1, 1, DIM)
TABLE = np.arange(6, dtype=np.int32).reshape(2, 3)
ARGS = (SHIFT, 3, TABLE)
METHODS = "auto cmaes de ga islands pso lshade openai-es hopping polish line".split()
LONG = {"evaluations": 10**9, "target": 1e300}  # Compiling would pay, yet it ends at once.


def bump(value):
    return math.sqrt(abs(value)) % 0.3 if value > 1 else 0.0


def landscape(x, shift, power, table):
    total, outside = 0, 0
    for i in range(len(x) - 1, -1, -1):
        away = x[i] - shift[i]
        if away > 1:
            outside += 1
        total = total + WEIGHTS[i] * away**2 + bump(away) - table[i % 2, i % 3]
    damping = 1.0
    for k, (gene, centre) in enumerate(zip(x, shift)):
        damping *= math.cos((gene - centre) / (k + power + total * 0))
    return total + outside - damping


def cluster(x):
    atoms, energy = x.reshape(-1, 3), 0.0
    older, old = np.zeros(3), np.ones(3)
    for atom in atoms:
        older, old = old, np.sin(older) + atom
        energy += np.sum((old - older) ** 2)
    return energy + np.abs(x).max()


def fragile(x, table):
    """The first variable's range decides how it fails."""
    total = 0.0
    for i in range(len(x)):
        if i == 5 and x[0] < 10.001:
            raise ArithmeticError("too far")
        total += table[int(x[0] // 20)] * x[i] + math.log(abs(x[0] - 15) - 0.001)
    return -total


pytestmark = pytest.mark.usefixtures("without_ptx_in_an_emulator")


def lowered(fun, args=(), context=None, **options):
    box = {"lower": np.full(DIM, -2.0), "upper": np.full(DIM, 2.0)}
    found = _compiled.lower(fun, args, DIM, {**box, **options}, context or Context())
    return found and found["objective"]


@pytest.mark.parametrize("algorithm", METHODS)
def test_each_method_reports_the_value_that_python_gives(algorithm, device):
    options = {"algorithm": algorithm, "device": device, "evaluations": 20000, "seed": 1}
    found = gpuea.minimize(landscape, BOUNDS, ARGS, compile=True, **options)
    assert found.device.startswith(device)
    assert found.fun == pytest.approx(landscape(found.x, *ARGS), abs=1e-9)
    assert found.fun < landscape(np.zeros(DIM), *ARGS)


POPULATION = """
local given = ...
require("gpuea.compute.program").overrides = { team = given.team }
local problem = ea.problem({ objective = given.objective, dim = 12, lower = -2, upper = 2,
  precision = given.precision })
local p = ea.population(problem, { size = 70, device = given.device, layout = given.layout })
p:evaluate()
return { p:genes(), p:fitness() }
"""


def check_population(fun, args, precision="fp64", **options):
    context = Context(private=True)
    objective = lowered(fun, args, context, compile=True, precision=precision)
    given = context.options(options, objective=objective, precision=precision)
    genes, values = context.run(POPULATION, given).get()
    expected = [fun(np.array(point), *args) for point in genes]
    assert values == pytest.approx(expected, abs=1e-10 if precision == "fp64" else 1e-3)


@pytest.mark.parametrize(
    "shape", [{"team": 1}, {"team": 8}, {"team": 64}, {"layout": "s4-float2"}, {"layout": "as3"}]
)
def test_a_card_agrees_in_each_layout(shape, card):
    check_population(landscape, ARGS, device=card, **shape)


def test_fp32(device):
    check_population(lambda x: math.cos(x[0]) + x[1] * x[11], (), "fp32", device=device)


def test_small_arrays(device):
    check_population(cluster, (), device=device)


@pytest.mark.skipif("CUDA_ON_CPU" in os.environ, reason="this needs the real NVRTC")
def test_nvrtc_takes_the_card_source(root):
    context = Context()
    if context.run("return require('gpuea.core').nvrtc_version() == nil").get():
        (pytest.fail if os.environ.get("GPUEA_REQUIRE_NVRTC") else pytest.skip)("no NVRTC")
    settings = (root / "t/specimen/settings.h").read_text().replace("GENES 10", "GENES 12")
    settings = "#define EA_FP64 1\n" + settings.replace("TEAM 1", "TEAM 8")
    build = (
        "local g = ... return require('gpuea.core').compile('de.cu', g.card, g.settings, g.source)"
    )
    for fun, args, phases, card in ((landscape, ARGS, 3, 90), (cluster, (), 1, 75)):
        source = lowered(fun, args, compile=True).alive[0].card_source()
        assert source.startswith(f"#define EA_PHASES {phases}\n")
        given = context.options(card=card, settings=settings, source=source)
        assert context.run(build, given).get() > 0
    source = lowered(trade_off, (SHIFT,), compile=True, objectives=3).alive[0].card_source()
    sizes = f"#define EA_NATIVE_GENES {DIM}\n#define EA_NATIVE_VALUES 3\n"
    given = context.options(card=90, settings=settings, source=sizes + source)
    assert context.run(build.replace("de.cu", "user_kernel.cu"), given).get() > 0


def test_what_a_card_cannot_run_stays_on_the_cpu(device):
    def ragged(x):
        return np.ones(int(abs(x[0])) + 1).sum()

    assert (
        lowered(ragged, compile=True)["cpu_only"] == "ragged: it makes an array whose size varies"
    )
    if device == "cpu":
        options = {"algorithm": "de", "population": 10**5, "target": 1, "evaluations": 10**12}
        assert gpuea.minimize(ragged, BOUNDS, **options).device == "cpu"
    else:
        with pytest.raises(ValueError, match="size varies, so it cannot run on cuda"):
            gpuea.minimize(ragged, BOUNDS, device=device)


@pytest.mark.parametrize("algorithm", ["de", "cmaes", "lshade"])
@pytest.mark.parametrize(
    ("first", "kind", "message"),
    [
        ((10, 11), ArithmeticError, "too far"),
        ((30, 40.01), IndexError, "index 2 is out of bounds"),
        ((14.9995, 15.0005), ValueError, "math domain error|expected a positive"),
    ],
)
def test_an_exception_comes_back_as_itself(first, kind, message, algorithm, device):
    options = {"algorithm": algorithm, "device": device, "evaluations": 10**5, "seed": 1}
    with pytest.raises(kind, match=message) as caught:
        gpuea.minimize(fragile, [first, *BOUNDS[1:]], (np.ones(2),), compile=True, **options)
    assert caught.traceback[-1].name == "fragile"


def test_a_jitted_function_gets_checks_of_bounds(device):
    @numba.njit
    def unchecked(x):
        return -x[0] + WEIGHTS[12 if x[0] > 1.999 else 0]

    with pytest.raises(IndexError):
        gpuea.minimize(unchecked, BOUNDS, algorithm="de", device=device, compile=True, seed=1)


def scaled(factor, x, shift=SHIFT):
    return factor * (x[0] - shift[0]) ** 2 + WEIGHTS[0]


def test_code_is_reused_only_while_what_it_captured_is_the_same(monkeypatch):
    def best(**keywords):
        fun = functools.partial(scaled, 2, **keywords)
        found = gpuea.minimize(fun, BOUNDS[:1], compile=True, evaluations=3000, seed=1)
        return found.x[0], found.fun, lowered(fun, compile=True)["_native"]

    first, moved = best(), best(shift=SHIFT + 1.5)
    assert first[:2] == pytest.approx((-1, 1), abs=1e-5)
    assert moved[:2] == pytest.approx((0.5, 1), abs=1e-5)
    assert moved[2] == first[2]
    monkeypatch.setitem(globals(), "WEIGHTS", WEIGHTS + 1)
    assert best()[1] == pytest.approx(2)


def test_constraints_and_integers(device):
    options = {"integrality": np.arange(DIM) == 3, "device": device, "evaluations": 3000, "seed": 1}
    limit = {"type": "ineq", "fun": lambda x: x[0] - 1}
    found = gpuea.minimize(landscape, BOUNDS, ARGS, constraints=limit, compile=True, **options)
    assert found.x[0] >= 1
    assert found.x[3] == round(found.x[3])
    assert found.fun == pytest.approx(landscape(found.x, *ARGS))


def test_a_checkpoint_resumes_only_the_same_objective(tmp_path, device):
    def search(generations, args=ARGS, **more):
        options = {"algorithm": "de", "device": device, "generations": generations, "seed": 1}
        return gpuea.minimize(landscape, BOUNDS, args, **options, **more)

    search(3, checkpoint=tmp_path / "saved")
    with pytest.raises(ValueError, match="objective"):
        search(6, (SHIFT + 0.1, *ARGS[1:]), checkpoint=tmp_path / "saved")
    with pytest.warns(gpuea.Notice, match="resuming"):
        assert search(6, checkpoint=tmp_path / "saved").fun == search(6, compile=True).fun


def test_only_a_long_search_is_compiled(python):
    script = """
        import sys, gpuea
        gpuea.minimize(lambda x: x[0] ** 2, [(-1, 1)], evaluations=2000)
        print("numba" in sys.modules)
        sys.modules["numba"] = None  # as if it were not installed
        print(gpuea.minimize(lambda x: x[0] ** 2, [(-1, 1)], evaluations=10**9, target=1).stopped)
    """
    assert python(script).split() == ["False", "target"]
    assert not lowered(landscape, ARGS, evaluations=1000)
    assert not lowered(landscape, ARGS, evaluations=10**9, seconds=0.5)
    assert not lowered(landscape, ARGS, evaluations=10**9, compile=False)
    assert not lowered(landscape, ARGS, evaluations=10**9, callback=print)
    assert not lowered(landscape, ARGS, evaluations=10**9, constraints=[{"type": "ineq"}])
    assert lowered(landscape, ARGS, evaluations=10**6)
    assert lowered(landscape, ARGS, seconds=5)


calls, log, counts = 0, [], np.zeros(1)


def counts_in_a_global(x):
    global calls
    calls += 1
    return x[0]


def counts_in_an_array(x):
    counts[0] += 1
    return x[0]


def catches(x):
    try:
        return math.log(x[0])
    except ValueError:
        return 0.0


def overflows(x):
    return (3 ** (40 + len(x))) % 1000 + x[0]


REFUSED = [
    (counts_in_a_global, "changes the global calls"),
    (counts_in_an_array, "Numba cannot compile it(?s:.*)readonly"),
    (lambda x: log.append(x) or 0.0, "log is a list"),
    (lambda x: x[0] + random.gauss(0, 1), "random is a module"),
    (lambda x: x[0] + np.random.rand(), r"uses \.random"),
    (lambda x: print(x) or 0.0, "print is a builtin"),
    (lambda x: counts_in_a_global(x), "changes the global calls"),
    (catches, "has a try"),
    (overflows, "but Python gives"),
    (np.sum, "not a plain function"),
]


@pytest.mark.parametrize(("fun", "reason"), REFUSED)
def test_a_refusal_is_an_error_only_when_compiling_was_asked_for(fun, reason):
    with pytest.raises(ValueError, match=reason):
        gpuea.minimize(fun, BOUNDS, compile=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert math.isfinite(gpuea.minimize(fun, BOUNDS, device="cpu", **LONG).fun)


@pytest.mark.parametrize("fun", [counts_in_a_global, counts_in_an_array])
def test_side_effects_happen_once_an_evaluation(fun):
    before = calls + counts[0]
    found = gpuea.minimize(fun, BOUNDS, **LONG)
    assert calls + counts[0] - before == found.nfev


@pytest.mark.parametrize("given", [2**70, np.ones(1, np.float16), [1.0]])
def test_arguments_that_numba_cannot_take(given):
    found = gpuea.minimize(lambda x, a: x[0] + np.size(a), BOUNDS, (given,), **LONG)
    assert found.fun == found.x[0] + 1


def test_bad_options():
    with pytest.raises(TypeError, match="compile: expected True, False or None"):
        gpuea.minimize(cluster, BOUNDS, compile="yes")
    with pytest.raises(TypeError, match="args: only a Python function"):
        gpuea.minimize("function(x) return x[1] end", BOUNDS, (1,))


@pytest.mark.parametrize(
    "source",
    [
        "function(x) return (x[1] - 1) ^ 2 end",
        "double objective(const double *x, int n) { return (x[0] - 1) * (x[0] - 1); }",
    ],
)
def test_source_text(source, device):
    found = gpuea.minimize(source, BOUNDS[:1], device=device, algorithm="de", generations=200)
    assert found.x[0] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("loop", "after", "shared"),
    [
        ("if x[i] > 0: continue\n  t = x[i]; s -= t * t; p = p * t * 2", "", ["*", "+"]),
        ("for j in range(i):\n   if j > 3: break\n   s += x[j]", "", ["+"]),
        ("t = x[i]; s += t", "t = 1; s += t", ["+"]),
        ("t = x[i]; s += t", "s += t", None),
        ("s += t; t = x[i]", "", None),
        ("if x[i] > 0: t = x[i]\n  s += t", "", None),
        ("s += s * x[i]", "", None),
        ("s = s * x[i] + 1", "", None),
        ("s += x[i]; s *= 2", "", None),
        ("s = x[i] - s", "", None),
        ("s += x[i]", "s += i", None),
        ("s += x[i]\n  if x[i] > 5: break", "", None),
        ("s += x[i]\n  if x[i] > 5: return 0", "", None),
    ],
)
def test_loops_are_shared_only_if_their_iterations_are_independent(loop, after, shared, tmp_path):
    path, scope = tmp_path / "objective.py", {}
    text = (
        f"def f(x):\n s = p = t = 1\n for i in range(len(x)):\n  {loop}\n {after}\n return s + p\n"
    )
    path.write_text(text)
    exec(compile(text, path, "exec"), scope)  # noqa: S102
    profile = _compiled_survey.profile(scope["f"], [SHIFT])
    sharing = _compiled_loops.share(scope["f"].__code__, profile)
    assert sharing.loops == ([shared] if shared else [])
    path.write_text(text.replace("s + p", "s * p + 1"))
    assert not _compiled_loops.share(scope["f"].__code__, profile).loops


def test_long_constrained_search_sees_only_feasible_points():
    def root(x):
        if x[0] < 0:
            raise ArithmeticError("an infeasible point")
        return x[0] ** 0.5

    limit = {"type": "ineq", "fun": lambda x: x[0]}
    found = gpuea.minimize(root, [(-1, 1)], constraints=limit, evaluations=10**9, target=0.1)
    assert found.fun <= 0.1


def trade_off(x, shift):
    near, far = 0.0, 0.0
    for i in range(len(x)):
        near += x[i] ** 2
        far += math.sqrt(x[0] + 2.5) * (x[i] - shift[i]) ** 2
    return near, 1, far


@pytest.mark.filterwarnings("error::gpuea.Notice")
def test_several_objectives(device):
    options = {"objectives": 3, "compile": True, "device": device, "evaluations": 600, "seed": 1}
    front = gpuea.minimize(trade_off, BOUNDS, (SHIFT,), **options).front
    assert len(front) > 3
    np.testing.assert_allclose(front.fun, [trade_off(x, SHIFT) for x in front.x], rtol=1e-12)
    with pytest.raises(ValueError, match="math domain error|expected a nonnegative input"):
        gpuea.minimize(trade_off, [(-2.6, 2)] * DIM, (SHIFT,), **options)
    with pytest.raises(ValueError, match=r"2 numbers, but returned the shape \(3,\)"):
        gpuea.minimize(trade_off, BOUNDS, (SHIFT,), **{**options, "objectives": 2})


def test_several_objectives_without_a_c_compiler(monkeypatch, tmp_path):
    """Bounds this wide get a scale of their own, which LuaJIT must then apply."""
    monkeypatch.setenv("GPUEA_CC", "absent")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    options = {"objectives": 3, "compile": True, "device": "cpu", "evaluations": 200, "seed": 1}
    with pytest.warns(gpuea.Notice, match="LuaJIT runs the objective"):
        front = gpuea.minimize(trade_off, [(0, 1e15)] * 2, (SHIFT,), **options).front
    np.testing.assert_allclose(front.fun, [trade_off(x, SHIFT) for x in front.x], rtol=1e-12)
