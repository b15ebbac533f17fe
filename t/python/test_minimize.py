"""gpuea.minimize, its adapter for SciPy, and Optimizer, with functions of NumPy arrays."""

import fractions
import gc
import math
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import gpuea
import numpy as np
import pytest

BOX = [(-5, 5)] * 3
CENTRE = np.array([1.0, -2.0, 0.5])
ALGORITHMS = "auto cmaes openai-es de lshade line polish hopping ga islands pso".split()


@pytest.fixture
def optimize():
    return pytest.importorskip("scipy.optimize")


def bowl(x, centre=CENTRE):
    return ((x - centre) ** 2).sum(axis=-1)


class Logged:
    """An objective that keeps its arguments. Being an object, it is never compiled."""

    def __init__(self, function=bowl):
        self.function, self.calls = function, []

    def __call__(self, x, *args):
        self.calls.append(x)
        return self.function(x, *args)


def search(fun=None, bounds=BOX, **options):
    limit = {} if {"generations", "maxiter"} & options.keys() else {"evaluations": 600}
    seed = {} if "rng" in options else {"seed": 1}
    return gpuea.minimize(Logged() if fun is None else fun, bounds, **{**limit, **seed, **options})


def test_result():
    logged = Logged()
    found = search(logged)
    assert np.allclose(found.x, CENTRE, atol=1e-6) and found.fun == bowl(found.x)
    assert found.fun == min(map(bowl, logged.calls)), "the arguments are the caller's to keep"
    assert found.nfev == len(logged.calls) <= 600 and found.nit > 0
    assert found.success is True and found["x"] is found.x and "evaluations" in found.message
    assert list(found.history[-1]) == [found.nfev, found.fun, 0]
    assert pickle.loads(pickle.dumps(found)).fun == found.fun and "nfev" in repr(found)
    assert not hasattr(found, "jac")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_searches_as_lua_does(algorithm):
    """All three forms and ask and tell give what ea.optimizer gives."""
    options = {"algorithm": algorithm, "evaluations": 1100, "seed": 3}
    expected = gpuea.run_lua(
        """local optimizer = ea.optimizer(...)
        for points in optimizer.ask, optimizer do
          local values = {}
          for i, x in ipairs(points) do values[i] = math.abs(x[1] - 1) + math.abs(x[2] * x[3]) end
          optimizer:tell(values)
        end
        return optimizer:result()""",
        dim=3,
        lower=-5,
        upper=5,
        **options,
    )
    columns = Logged(lambda x: abs(x[0] - 1) + abs(x[1] * x[2]))
    optimizer = gpuea.Optimizer(BOX, **options)
    while (points := optimizer.ask()) is not None:
        optimizer.tell(columns(points.T))
    for found in (
        optimizer.result(),
        search(columns, **options),
        search(columns, vectorized=True, **options),
        search(lambda rows: columns(rows.T), batch=True, **options),
    ):
        assert (list(found.x), found.nfev) == (expected["x"], expected["evaluations"])


def test_argument_may_be_changed():
    def shifting(x):
        x -= CENTRE
        return (x * x).sum(axis=-1)

    assert np.allclose(search(shifting, batch=True).x, CENTRE, atol=1e-6)


def test_args_start_and_integers():
    logged = Logged()
    found = search(logged, args=(CENTRE + 0.3,), x0=[4, 4, 4], integrality=[True, False, True])
    assert list(logged.calls[0]) == [4, 4, 4]
    assert np.allclose(found.x, [1, -1.7, 1], atol=1e-4)
    assert all(x[0] % 1 == 0 == x[2] % 1 for x in logged.calls)


def test_seeds():
    def first(**seed):
        return search(algorithm="de", generations=1, **seed).fun

    assert first(seed=5) == first(rng=5) != first(seed=6)
    assert first(seed=None) != first(seed=None)
    assert first(rng=np.random.default_rng(1)) == first(seed=np.random.default_rng(1))
    assert first(seed=np.random.RandomState(1)) == first(seed=np.random.RandomState(1))


def test_maximum_nan_and_other_numbers():
    def peak(x):
        return math.nan if x[0] < 0 else fractions.Fraction(-bowl(x))

    assert np.allclose(search(Logged(peak), maximize=True).x, CENTRE, atol=1e-3)
    assert search(Logged(lambda x: np.array([bowl(x)]))).fun < 1e-9


@pytest.mark.parametrize("algorithm", ["auto", "de", "openai-es"])
def test_fp32(algorithm):
    logged, box = Logged(lambda rows: rows.sum(axis=1)), [(0.7, 1.1)] * 5
    found = search(logged, box, batch=True, precision="fp32", algorithm=algorithm, x0=[0.7] * 5)
    seen = np.concatenate(logged.calls)
    assert seen.dtype == np.float32 and 0.7 <= float(seen.min()) and float(seen.max()) <= 1.1
    assert found.fun == found.x.astype(np.float32).sum() == seen.sum(axis=1).min()


@pytest.mark.filterwarnings("ignore::gpuea.Notice")
@pytest.mark.parametrize("algorithm", ["de", "pso", "islands"])
def test_population_in_fp32(algorithm, tmp_path):
    options = {"algorithm": algorithm, "precision": "fp32", "batch": True}
    search(generations=3, checkpoint=tmp_path / "search", **options)
    resumed = search(generations=12, checkpoint=tmp_path / "search", **options)
    assert list(resumed.x) == list(search(generations=12, **options).x)
    assert (resumed.x == resumed.x.astype(np.float32)).all() and resumed.fun < 1


def test_search_on_a_card_with_function_on_the_host(card):
    limit = {"type": "ineq", "fun": lambda rows: -rows[:, 0]}
    options = {"algorithm": "de", "evaluations": 1500, "constraints": limit, "batch": True}
    found = search(device=card, **options)
    assert found.device == "cuda:0" and found.x[0] <= 0 and found.fun == bowl(found.x) < 1.1


def test_callbacks(capsys):
    seen = []

    def old(x, convergence):
        seen.append(bowl(x))
        return len(seen) == 4

    def new(intermediate_result):
        assert intermediate_result.fun == bowl(intermediate_result.x)
        if intermediate_result.nit == 3:
            raise StopIteration

    found = search(callback=old, algorithm="de")
    assert (found.nit, found.success, found.fun) == (4, False, seen[-1])
    assert search(callback=new, algorithm="de", disp=True).nit == 3
    assert capsys.readouterr().out.count("f(x)=") == 3


@pytest.mark.parametrize("place", ["fun", "constraints", "callback"])
@pytest.mark.parametrize("checkpoint", [False, True])
def test_exception_comes_back(place, checkpoint, tmp_path):
    error, calls = KeyError("mine"), []

    def failing(x, *_):
        calls.append(x)
        if len(calls) == 2:
            raise error
        return 0

    given = {"type": "ineq", "fun": failing} if place == "constraints" else Logged(failing)
    with pytest.raises(KeyError) as caught:
        search(**{place: given}, checkpoint=tmp_path / "search" if checkpoint else None)
    assert caught.value is error and len(calls) == 2
    assert search().success


def test_checkpoint(tmp_path):
    line = {"type": "eq", "fun": lambda x: x[0] + x[1]}
    options = {"algorithm": "de", "constraints": line, "checkpoint": tmp_path / "search"}
    search(generations=3, **options)
    with pytest.warns(gpuea.Notice, match="resuming"):
        resumed = search(generations=6, **options)
    assert resumed.fun == search(generations=6, **{**options, "checkpoint": None}).fun
    with pytest.raises(ValueError, match="objective"):
        search(Logged(lambda x: x[0]), generations=9, **options)


def test_nothing_outlives_the_search():
    logged = Logged()
    alive = weakref.ref(logged)
    gc.disable()
    try:
        search(logged, callback=lambda x, convergence: False)
        del logged
        assert alive() is None
    finally:
        gc.enable()


def test_nested_search():
    def outer(y):
        return search(bounds=[(y[0], 9)] * 3, algorithm="polish", evaluations=60).fun

    assert search(Logged(outer), [(-4, 0)], evaluations=12).fun < 1e-6


def test_workers(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)  # The search depends on the workers' number.
    with ThreadPoolExecutor(2) as pool:
        assert search(workers=pool.map).fun == search().fun
    options = {"args": (CENTRE,), "algorithm": "de", "generations": 2}
    assert search(bowl, workers=2, **options).fun == search(**options).fun


def test_costly_objective(tmp_path):
    path, logged = tmp_path / "points.csv", Logged(bowl)
    options = {"points": path, "start_from": path, "evaluations": 20}
    first, second = search(logged, **options), search(logged, **options)
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    assert len(np.unique(table, axis=0)) == first.nfev + second.nfev == 40
    assert (table[:, 3] == bowl(table[:, :3])).all() and second.fun == table[:, 3].min()


def test_costly_batches_fill_the_workers():
    sizes = []

    def rows(x):
        sizes.append(len(x))
        return bowl(x) + x[:, 0] * x[:, 1]

    search(rows, batch=True, workers=5, evaluations=100)
    assert sum(sizes) == 100 and all(size % 5 == 0 for size in sizes)
    assert len(gpuea.Optimizer(BOX, workers=6, evaluations=60).ask()) == 6


def test_scipy_keywords():
    found = search(bounds=[(-5, 5), (1, 1), (0, 2)], popsize=7, maxiter=4, polish=False, tol=0)
    assert (found.algorithm, found.nit, found.nfev) == ("de", 4, 5 * 7 * 2)
    assert search(strategy="rand1bin", init="random", updating="deferred").algorithm == "de"


def test_target():
    assert search(target=1e-3).stopped == "target" and search(target=1e-3).success
    assert not search(target=-1).success


@pytest.mark.parametrize("form", [{}, {"vectorized": True}, {"batch": True}])
def test_constraints_against_slsqp(optimize, form):
    def by_form(function):
        return (lambda rows, *args: function(rows.T, *args).T) if "batch" in form else function

    def curved(x):
        return np.array([x[0] ** 2 + x[1] ** 2, x[2] * x[0]])

    def limits(adapt):
        return [
            optimize.NonlinearConstraint(adapt(curved), [2, -np.inf], [2, 0.2]),
            optimize.LinearConstraint([[1, 1, 1]], -0.5, np.inf),
            {"type": "ineq", "fun": adapt(lambda x, least: x[0] - least), "args": (0.7,)},
        ]

    with pytest.warns(optimize.OptimizeWarning):  # about both kinds in one constraint
        best = optimize.minimize(bowl, [1, -1, 0], bounds=BOX, constraints=limits(lambda f: f))
    logged = Logged(by_form(lambda x: bowl(x.T)))
    found = search(logged, constraints=limits(by_form), evaluations=1500, algorithm="cmaes", **form)
    assert found.success and found.maxcv <= 1e-8 and len(found.constr) == 3
    assert found.fun == pytest.approx(best.fun, abs=1e-3)
    seen = np.vstack([x.T if "vectorized" in form else x for x in logged.calls])
    assert len(seen) == found.nfev and (seen[:, 0] >= 0.7).all(), "fun gets only feasible points"


def test_equalities_cost_few_calls():
    sphere, dim = Logged(lambda rows: (rows**2).sum(axis=1) - 4), 20
    options = {"batch": True, "algorithm": "de", "population": 50, "generations": 3}
    logged = Logged(lambda rows: rows.sum(axis=1))
    found = search(logged, [(-3, 3)] * dim, constraints={"type": "eq", "fun": sphere}, **options)
    assert found.nfev == 200, "every point has reached the sphere"
    assert len(sphere.calls) < 4 * 25 and sum(map(len, sphere.calls)) < 200 * 2 * dim


def test_bounds_and_sparse_constraints(optimize):
    matrix = pytest.importorskip("scipy.sparse").csr_matrix([[1.0, 1, 0]])
    limits = [optimize.Bounds(-np.inf, [0.5, 9, 9]), optimize.LinearConstraint(matrix, 1, 1)]
    found = search(bounds=optimize.Bounds([-5] * 3, 5), constraints=limits, evaluations=2500)
    assert np.allclose(found.x, [0.5, 0.5, 0.5], atol=0.02)


def test_equalities_on_a_simplex(optimize):
    """The nearest point of a simplex is a soft threshold."""
    wanted = np.sin(np.arange(12.0))
    level = optimize.brentq(lambda level: np.maximum(wanted - level, 0).sum() - 1, -1, 1)
    limits = [optimize.LinearConstraint(np.ones(12), 1, 1), optimize.Bounds(-1, np.inf)]
    options = {"constraints": limits, "evaluations": 1000}
    found = search(lambda x: ((x - wanted) ** 2).sum(), [(0, 1)] * 12, **options)
    assert found.success and np.allclose(found.x, np.maximum(wanted - level, 0), atol=1e-6)
    assert found.constr_values[0] == pytest.approx([found.x.sum()], abs=1e-15)
    assert np.array_equal(found.constr_values[1], found.x)


def test_keep_feasible(optimize):
    logged = Logged()
    limit = optimize.LinearConstraint([1, 0, 0], 2, np.inf, keep_feasible=True)
    assert search(logged, constraints=limit, evaluations=300).success
    assert min(x[0] for x in logged.calls) >= 2
    with pytest.raises(ValueError, match="keep_feasible forbids"):
        search(logged, constraints=limit, algorithm="sqp")


def test_sqp_from_an_infeasible_point():
    """With so few evaluations the search remembers its points, and the first was never evaluated."""
    limit = {"type": "ineq", "fun": lambda x: x[0] - 2}
    found = search(lambda x: x @ x, constraints=limit, evaluations=40)
    assert found.success and found.fun == pytest.approx(4, abs=1e-8)


def test_no_infeasible_point_is_salvaged():
    calls = []

    def failing(x):
        calls.append(x)
        return x @ x if len(calls) < 4 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        search(failing, constraints={"type": "ineq", "fun": lambda x: x[0] - 2})
    assert not gpuea.unfinished_result().feasible


def test_integers_on_an_equality():
    coins = np.array([4, 9, 25])
    limit = {"type": "eq", "fun": lambda x: coins @ x - 342}
    options = {"integrality": True, "constraints": limit, "evaluations": 5000, "target": 16}
    found = search(lambda x: x.sum(), [(0, 50)] * 3, **options)
    assert found.success and list(found.x) == [2, 1, 13]


def test_no_feasible_point():
    logged = Logged()
    limit = {"type": "ineq", "fun": lambda x: x[0] - 7}
    found = search(logged, constraints=limit, keep_feasible=True)
    assert not found.success and "constraints" in found.message and not logged.calls
    assert found.maxcv == pytest.approx(2, abs=1e-3) and found.fun == math.inf


def test_constraint_beside_compiled_objective(device):
    limits = [{"type": "eq", "fun": lambda x: x[0] + x[1] - 2}, {"type": "ineq", "fun": min}]
    found = search("sphere", constraints=limits, algorithm="de", device=device, evaluations=1200)
    assert found.success and found.fun == pytest.approx(2, abs=0.01)


def test_scipy_method(optimize):
    seen = []
    found = optimize.minimize(
        Logged(),
        [9, 0, 0],
        args=(CENTRE,),
        bounds=optimize.Bounds(-5, 5),
        constraints={"type": "ineq", "fun": lambda x: x[1]},
        method=gpuea.scipy_method,
        callback=lambda x: seen.append(x) or True,
        options={"seed": 1, "evaluations": 1500},
    )
    assert isinstance(found, optimize.OptimizeResult) and found.success and found.status == 0
    assert np.allclose(found.x, [1, 0, 0.5], atol=0.02) and len(seen) == found.nit > 1
    with pytest.raises(ValueError, match="bounds"):
        optimize.minimize(bowl, [0, 0, 0], method=gpuea.scipy_method)
    with pytest.warns(RuntimeWarning, match="jac"):
        gpuea.scipy_method(Logged(), [0, 0, 0], jac=bowl, bounds=BOX, maxiter=1)


def test_optimizer():
    limit = {"type": "eq", "fun": lambda x: x[0] - x[1]}
    optimizer = gpuea.Optimizer(BOX, algorithm="de", population=8, constraints=limit, seed=1)
    assert math.isnan(optimizer.result().fun)
    with pytest.raises(ValueError, match="ask comes first"):
        optimizer.tell([1])
    points = optimizer.ask()
    assert points.shape == (8, 3) and np.allclose(points[:, 0], points[:, 1])
    for wrong, message in (([1, 2], "8 values"), (np.ones((2, 4)), "shape"), ("a", "values")):
        with pytest.raises(ValueError, match=message):
            optimizer.tell(wrong)
    assert (optimizer.ask() == points).all()
    optimizer.tell([math.nan, *bowl(points[1:])])
    assert optimizer.result().fun == bowl(points[1:]).min() and optimizer.result().stopped is None


@pytest.mark.parametrize(
    "options, kind, message",
    [
        ({"bounds": [(0, 1), (2, 1)]}, ValueError, r"bounds\[1\]"),
        ({"bounds": [(0, None)]}, ValueError, r"bounds\[0\]"),
        ({"bounds": (0, 1)}, ValueError, "pair"),
        ({"x0": [0, 0]}, ValueError, "x0"),
        ({"x0": [0, 0, 6]}, ValueError, r"x0\[2\]"),
        ({"integrality": [1, 0]}, ValueError, "integrality"),
        ({"bounds": [(0.2, 0.8)], "integrality": True}, ValueError, "no integer"),
        ({"fun": 3}, TypeError, "fun"),
        ({"fun": Logged(lambda x: None)}, TypeError, "fun must return real numbers.*None"),
        ({"fun": Logged(lambda x: 1j)}, TypeError, "real numbers"),
        ({"fun": Logged(lambda x: x)}, ValueError, r"one number.*\(3,\)"),
        ({"fun": np.sum, "batch": True, "algorithm": "de"}, ValueError, r"shape \(30,\)"),
        ({"fun": Logged(lambda x: math.nan)}, ValueError, "no finite value"),
        ({"constraints": [{"type": "less", "fun": min}]}, ValueError, r"constraints\[0\]: type"),
        ({"constraints": min}, TypeError, "constraints"),
        ({"batch": True, "vectorized": True}, ValueError, "not both"),
        ({"batch": True, "workers": abs}, ValueError, "workers"),
        ({"arrays": "dask"}, ValueError, "arrays"),
        ({"callback": 1}, TypeError, "callback"),
        ({"rng": 1, "seed": 1}, TypeError, "not both"),
        ({"seed": -1}, ValueError, "seed"),
        ({"tol": 1e-3}, ValueError, "tol.*stall"),
        ({"mutation": (0.5, 1)}, ValueError, "mutation.*lshade"),
        ({"strategy": "best1bin"}, ValueError, "strategy"),
        ({"init": np.zeros((5, 3))}, ValueError, "x0"),
        ({"polish": True, "algorithm": "de"}, ValueError, "polish"),
        ({"maxiter": 3, "generations": 4}, ValueError, "maxiter"),
        ({"start": [0, 0, 0]}, TypeError, "use x0"),
        ({"evaluation": 5}, TypeError, "evaluations"),
    ],
)
def test_bad_input(options, kind, message):
    with pytest.raises(kind, match=message):
        search(**options)


def test_c_callbacks():
    """What only a program in C can do: fail with a status, or give a bad function or bad flags."""
    from gpuea import _batches, _engine, _minimize

    context, seen = _engine.Context(), []

    @_batches.FUNCTION
    def failing(address, _):
        batch = _batches.Batch.from_address(address)
        seen.append((batch.rows, batch.columns, batch.stride, batch.card, batch.points % 64))
        return 7

    options = context.options(dim=5, lower=0, upper=1, algorithm="de", population=9)
    for flags, stride in ((0, 8), (_batches.DENSE, 5)):
        context.call(_minimize._set_objective, options, failing, None, flags)
        with pytest.raises(RuntimeError, match="objective failed with status 7"):
            context.call(_minimize._minimize, options, _engine.Object(context).out)
        assert seen.pop() == (9, 5, stride, -1, 0) and not seen
    for function, flags, message in ((_batches.FUNCTION(), 0, "NULL"), (failing, 64, "flags")):
        with pytest.raises(ValueError, match=message):
            context.call(_minimize._set_objective, options, function, None, flags)
    with pytest.raises(TypeError, match="expected an optimizer"):
        context.call(_minimize._result, options, _engine.Object(context).out)
