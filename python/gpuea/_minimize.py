"""`minimize`, its adapter for SciPy, and `Optimizer`."""

from __future__ import annotations

import contextlib
import ctypes
import numbers
import os
import threading
import warnings
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from typing import Any

import numpy as np

from . import _compiled
from . import _scipy_forms as forms
from ._batches import FP32, FUNCTION, Evaluator, Function
from ._dlpack import LIBRARIES, Jax, SharingEvaluator
from ._engine import Context, Object, declare
from ._front import FrontResult, read_front
from ._genome import Genome
from ._scipy_forms import OptimizeResult
from ._variables import Point, Variables

MONITOR = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)

_set_objective = declare("gpuea_set_objective", c_void_p, FUNCTION, c_void_p, c_uint)
_add_constraint = declare(
    "gpuea_add_constraint", c_void_p, FUNCTION, c_void_p, c_uint, c_void_p, c_void_p, c_size_t
)
_set_monitor = declare("gpuea_set_monitor", c_void_p, MONITOR, c_void_p)
_minimize = declare("gpuea_minimize", c_void_p, c_void_p)
_optimizer = declare("gpuea_optimizer", c_void_p, c_void_p)
_unfinished_result = declare("gpuea_unfinished_result", c_void_p, c_void_p)
_ask = declare("gpuea_ask", c_void_p, c_void_p, c_void_p)
_tell = declare("gpuea_tell", c_void_p, c_char_p, c_size_t)
_result = declare("gpuea_optimizer_result", c_void_p, c_void_p)

# The engine's options that have another form in Python.
IN_PYTHON = {
    **dict.fromkeys(("objective", "command", "timeout"), "fun"),
    **dict.fromkeys(("dim", "lower", "upper"), "bounds"),
    **dict.fromkeys(("inequalities", "equalities"), "constraints"),
    "integer": "integrality",
    "start": "x0",
    "data": "args",
}

MOST_WORKERS = 1024

HISTORY = 'return require("gpuea.api.minimize").history(...)'
FIRST_POINT = 'return require("gpuea.api.minimize").first_point(...)'

MESSAGES = {
    None: "in progress",
    "callback": "callback function requested stop early",
    "converged": "The method has nothing left to try.",
    "error": "An exception ended the search.",
    "evaluations": "The limit on evaluations has been reached.",
    "generations": "The limit on generations has been reached.",
    "interrupted": "Ctrl-C ended the search.",
    "seconds": "The limit on seconds has been reached.",
    "stall": "The best value has stopped improving.",
    "target": "The target has been reached.",
}

_latest = threading.local()


def count_objectives(given: Any) -> int:
    """The engine is the one to refuse a bad value."""
    return int(float(given)) if isinstance(given, numbers.Real) and 1 < float(given) < 1e3 else 1


class Search:
    """The engine's options for one search, and the callbacks that they refer to."""

    def __init__(self, bounds: Any, x0: Any, integrality: Any, given: dict[str, Any]) -> None:
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() & IN_PYTHON.keys():
            raise TypeError(f"{name} is not an option in Python: use {IN_PYTHON[name]}")
        self.settings, self.prints = given, given.pop("disp", False)
        self.context = Context()
        self.objectives = count_objectives(given.get("objectives", 1))
        self.variables = Variables(given["variables"]) if "variables" in given else None
        self.genome: Genome | None = None
        kinds = [name for name in ("variables", "permutation", "binary") if name in given]
        if kinds[1:]:
            raise TypeError(f"give {kinds[0]} or {kinds[1]}, not both")
        if kinds and (bounds is not None or integrality is not None):
            raise TypeError(f"{kinds[0]} takes the place of bounds and integrality")
        if self.variables:  # At the sample, constraints show how many values they have.
            self.sample = self.set_variables(self.variables, x0)
        elif kinds:
            self.sample = self.set_genome(Genome(kinds[0], given[kinds[0]]), x0)
        else:
            self.sample = self.set_bounds(bounds, x0, integrality)
        self.dim = len(self.sample)
        given["seed"] = forms.read_seed(given.get("seed"), given.pop("rng", None))
        self.options = self.context.options()
        self.form = "point"
        self.library: type[SharingEvaluator] | None = None
        self.objective: Evaluator | None = None
        self.constraints: list[tuple[Evaluator, np.ndarray, np.ndarray]] = []
        self.kept: list[Any] = []

    def set_bounds(self, bounds: Any, x0: Any, integrality: Any) -> np.ndarray:
        given, (lower, upper) = self.settings, forms.read_bounds(bounds)
        forms.translate_keywords(given, int((lower < upper).sum()))
        given.update(lower=lower, upper=upper)
        sample = lower + (upper - lower) / 2
        if x0 is not None:
            given["start"] = sample = forms.read_start(x0, lower, upper)
        if integrality is None:
            return sample
        whole = forms.read_integrality(integrality, lower, upper)
        given["integer"] = np.flatnonzero(whole) + 1.0 if whole.any() else None
        return np.where(whole, np.clip(np.round(sample), np.ceil(lower), np.floor(upper)), sample)

    def set_variables(self, variables: Variables, x0: Any) -> np.ndarray:
        own = {"variables": variables.option, "start": None if x0 is None else variables.start(x0)}
        forms.translate_keywords(self.settings, len(variables.names))
        self.settings.update(own)
        return variables.numbers(self.context.run(FIRST_POINT, self.context.options(own)).get())

    def set_genome(self, genome: Genome, x0: Any) -> np.ndarray:
        given, self.genome = self.settings, genome
        given.update(genome.options())
        if x0 is not None:
            given["start"] = genome.start(x0)
        if genome.is_order and "neighbours" in given:
            given["neighbours"] = genome.neighbours(given["neighbours"])
        return given.get("start", genome.samples(1)[0])

    def function(self, name: str, call: Callable[..., Any]) -> Function:
        named = self.variables.around(call, self.form) if self.variables else call
        return Function(name, self.for_genome(named), self.form)

    def for_genome(self, call: Callable[..., Any]) -> Callable[..., Any]:
        return self.genome.around(call) if self.genome else call

    def choose_form(self, batch: bool, vectorized: bool, arrays: str = "numpy") -> None:
        if batch and vectorized:
            raise ValueError("give batch (a row for each point) or vectorized (a column), not both")
        if not isinstance(arrays, str) or arrays not in ("numpy", *LIBRARIES):
            raise ValueError(f"arrays: expected 'numpy', 'torch', 'jax' or 'cupy', got {arrays!r}")
        self.library = LIBRARIES.get(arrays)
        self.form = "columns" if vectorized else "rows" if batch or self.library else "point"
        if not self.library:
            return
        usual = self.library.usual_device()
        if self.settings.get("device", "auto") == "auto":
            self.settings["device"] = usual
        device = str(self.settings["device"])
        if device == "cpu" and arrays == "cupy" or device != "cpu" and usual == "cpu":
            raise ValueError(f"device: {arrays} has no arrays on {device} here")
        self.settings["device"] = "cuda:0" if device == "cuda" else device
        if self.lacks_fp64() and self.settings.setdefault("precision", "fp32") == "fp64":
            raise ValueError("precision: JAX has fp64 only if jax_enable_x64 is set")

    def lacks_fp64(self) -> bool:
        return self.library is Jax and not Jax.has_fp64()

    def evaluator(self, function: Function, fp32: bool) -> Evaluator:
        if self.library:
            return self.library(function, self.context, self.settings["device"], fp32)
        made = Evaluator(function)
        made.flags = FP32 if fp32 else 0
        return made

    def callback(self, prototype: Any, function: Callable[..., int]) -> Any:
        self.kept.append(self.context.callback(prototype, function))
        return self.kept[-1]

    def lowered(
        self, fun: Any, args: Any, plain: bool, beside: dict[str, Any]
    ) -> dict[str, Any] | None:
        """The options that stand for an objective which the engine can run by itself."""
        known = {**self.settings, **beside, "objectives": self.objectives, "genome": self.genome}
        wanted = self.settings.pop("compile", None)
        if plain and not self.variables or not callable(fun):
            return _compiled.lower(fun, args, self.dim, known, self.context)
        if wanted:
            raise ValueError("compile is only for a function of one array, without workers")
        return None

    def set_objective(
        self, fun: Any, args: tuple[Any, ...], mapper: Any, beside: dict[str, Any]
    ) -> None:
        if mapper is not map and (self.form != "point" or not callable(fun)):
            raise ValueError("workers is only for a Python function of one point")
        lowered = self.lowered(fun, args, self.form == "point" and mapper is map, beside)
        if lowered:
            self.settings.update(lowered)
            return
        if "moves" in self.settings:
            raise ValueError("moves need a function of one array that is compiled")
        function = self.function("fun", forms.with_arguments(fun, args, "fun"))
        function.map = mapper
        self.objective = made = self.evaluator(function, self.settings.get("precision") == "fp32")
        function.column_stack = made.column_stack if self.objectives > 1 else None
        call = self.callback(FUNCTION, made)
        self.context.call(_set_objective, self.options, call, None, made.flags, quick=True)

    def add_constraints(self, constraints: Any) -> None:
        if forms.keeps_feasible(constraints) and type(self.objective) is Evaluator:
            self.settings.setdefault("keep_feasible", True)
        for name, function, lower, upper, ours in forms.read_constraints(constraints, self.dim):
            if ours:
                made = Evaluator(Function(name, self.for_genome(function), "rows"))
            else:
                made = self.evaluator(self.function(name, function), self.lacks_fp64())
            width = len(made.at(self.sample))
            low = forms.stretched(lower, width, f"{name}: lb")
            high = forms.stretched(upper, width, f"{name}: ub")
            if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
                raise ValueError(f"{name}: no value can lie between lb and ub")
            if made.flags & FP32 and (low == high).any():
                raise ValueError(f"{name}: an equality needs fp64, so set jax_enable_x64")
            if width:
                self.constraints.append((made, low, high))
                arguments = self.callback(FUNCTION, made), None, made.flags, low.ctypes, high.ctypes
                self.context.call(_add_constraint, self.options, *arguments, width, quick=True)

    def set_callback(self, callback: Any) -> None:
        if callback is None and not self.prints:
            return
        takes_result = callback is not None and forms.takes_result(callback)

        def monitor(address: int, _: Any) -> int:
            so_far = Object(self.context)
            so_far._as_parameter_.value = address
            try:
                result = self.read(so_far)
            finally:
                so_far._as_parameter_.value = None  # The engine releases it.
            if self.prints:
                size = f", at the knee of {len(result.front)} points" if "front" in result else ""
                print(f"gpuea step {result.nit}: f(x)= {result.fun}{size}")
            result.convergence = 0.0  # as in SciPy with tol=0
            try:
                if takes_result:
                    return bool(callback(intermediate_result=result))
                return callback is not None and bool(callback(result.x, result.convergence))
            except StopIteration:
                return True

        call = self.callback(MONITOR, monitor)
        self.context.call(_set_monitor, self.options, call, None, quick=True)

    def start(self, function: Any) -> Object:
        for name, value in self.settings.items():
            self.options.set(name, value)
        made = Object(self.context)
        self.context.call(function, self.options, made.out)
        return made

    def named(self, x: np.ndarray) -> Any:
        if self.genome:
            return self.genome.whole(x)
        return self.variables.point(x) if self.variables else x

    def read(self, found: Object) -> OptimizeResult:
        """What the callback and the end have in common. With no value yet, x and fun are NaN."""
        known, feasible = bool(found.field("x")), bool(found.number("feasible"))
        x = np.full(self.dim, np.nan)
        if known:
            x = self.variables.numbers(found.get("x")) if self.variables else found.numbers("x")
        several = self.objectives > 1
        result = (FrontResult if several else OptimizeResult)(
            message=MESSAGES[None],
            success=feasible,
            fun=found.number("best") if known and not several else np.nan,
            x=self.named(x) if known else Point() if self.variables else x,
            nit=int(found.number("generations")),
            nfev=int(found.number("evaluations")),
            seconds=found.number("seconds"),
        )
        if several:
            result.update(read_front(found, self.dim, self.variables, self.genome))
        if found.field("standard_error"):
            result.standard_error = found.number("standard_error")
            result.samples = int(found.number("samples"))
        if self.constraints and type(self.objective) is Evaluator:  # It skips infeasible points.
            result.nfev = self.objective.evaluations
        if self.constraints and known:
            ends = np.cumsum([len(lower) for _, lower, _ in self.constraints])
            point = found.field("front").field(result.knee + 1) if several else found
            result.constr_values = np.split(point.numbers("constraints"), ends[:-1])
            pairs = zip(result.constr_values, self.constraints)
            result.constr = [self.excess(values, low, high) for values, (_, low, high) in pairs]
            result.maxcv = result.constr_violation = float(np.max(np.concatenate(result.constr)))
        return result

    @staticmethod
    def excess(values: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        within = np.clip(values, lower, upper)
        return np.abs(
            np.subtract(values, within, out=np.zeros(len(values)), where=values != within)
        )

    def conclude(self, found: Object) -> OptimizeResult:
        result = self.read(found)
        for name in ("stopped", "algorithm", "device", "seed"):
            result[name] = found.get(name)
        result.history = self.context.run(HISTORY, found).numbers().reshape(-1, 3)
        stopped = result.stopped
        result.message = MESSAGES.get(stopped, stopped)
        if "maxcv" in result and not result.success:
            result.message = (
                f"The solution does not satisfy the constraints, MAXCV = {result.maxcv}"
            )
        elif "target" in self.settings and stopped not in ("target", "callback", None):
            result.success, result.message = False, f"{result.message} The target was not met."
        result.success = result.success and stopped != "callback"
        result.status = int(not result.success)
        return result

    def salvage(self, exception: BaseException) -> OptimizeResult | None:
        """The result so far of a search that has failed. It calls none of the user's functions."""
        found, constraints, self.constraints = Object(self.context), self.constraints, []
        self.context.call(_unfinished_result, self.context, found.out, quick=True)
        result = self.conclude(found) if found else OptimizeResult(nit=0, nfev=0)
        self.constraints = constraints
        result.feasible = bool(found and found.number("feasible"))
        if self.objective and self.objectives == 1:
            mixed = found and found.field("mixed_batch") and found.number("mixed_batch")
            self.add_last_batch(result, self.objective.function.unfinished, not mixed)
        stopped = "interrupted" if isinstance(exception, KeyboardInterrupt) else "error"
        result.update(stopped=stopped, message=MESSAGES[stopped], success=False, status=1)
        return result if "x" in result else None

    def add_last_batch(self, result: OptimizeResult, batch: list[Any], trusted: bool) -> None:
        """The engine never saw its values. Its points are usually all feasible, and so `trusted`."""
        sign = -1 if self.settings.get("maximize") else 1
        least = sign * result.fun if result.feasible else np.inf
        for x, returned in batch:
            value, result.nfev = np.asarray(returned, float).item(), result.nfev + 1
            if trusted and sign * value < least and "standard_error" not in result:
                least = sign * value
                result.update(fun=value, x=self.named(x), feasible=True)

    def close(self) -> None:
        """The callbacks refer to this search, which would otherwise wait for Python's collector."""
        self.kept.clear()
        for made in (self.objective, *(each[0] for each in self.constraints)):
            if made:
                made.close()


def open_workers(workers: Any, stack: contextlib.ExitStack) -> Callable[..., Any]:
    if callable(workers):
        return workers
    if workers == 1:
        return map
    import multiprocessing

    return stack.enter_context(multiprocessing.Pool(None if workers == -1 else int(workers))).map


def count_workers(workers: Any) -> int:
    """How many points can be evaluated at a time. A map is taken to have a worker for each core."""
    if callable(workers) or workers == -1:
        return min(os.cpu_count() or 1, MOST_WORKERS)
    if not isinstance(workers, numbers.Integral) or int(workers) < 1:
        raise ValueError(f"workers: expected a number of processes, -1 or a map, got {workers!r}")
    return min(int(workers), MOST_WORKERS)


def minimize(
    fun: Callable[..., Any] | str,
    bounds: Any = None,
    args: Any = (),
    *,
    x0: Any = None,
    constraints: Any = (),
    integrality: Any = None,
    callback: Callable[..., Any] | None = None,
    batch: bool = False,
    vectorized: bool = False,
    arrays: str = "numpy",
    workers: Any = 1,
    **options: Any,
) -> OptimizeResult:
    """Finds the least value of `fun(x, *args)` within bounds.

    The arguments mean what they do in `scipy.optimize.differential_evolution`. Besides:

    variables: in place of bounds, a list of dicts with a `name`, and either `lower`, `upper` and
        perhaps `scale="log"` or `integer=True`, or else `choices`. Points are then like `x.rate`.
    permutation, binary: in place of bounds, the length of an order of 0 to n - 1, or of a string
        of 0s and 1s. Points are then arrays of integers.
    moves: for those, functions that give the change in `fun` that a move would make. They are
        `reverse`, `swap` and `insert` of `(p, i, j, *args)`, or `flip(x, i, *args)`. Numba must be
        able to compile them and `fun`. `neighbours` lists the items that go well beside each.
    batch: `fun` and the constraints take an array with a row for each point.
    arrays: "torch", "jax" or "cupy". They take such a batch as that library's array, on a card if
        it has one. That is the search's own memory: do not change it, and copy what you keep.
    objectives: `fun` returns so many values. The result's `front` then has the best trade-offs as
        the arrays `x` and `fun`. See also `directions`, `front_size` and `objective_names`.
    points, start_from: a CSV file that gets every point and its value, and one to start from.
    options: `seed` or `rng`; the limits `evaluations`, `generations`, `seconds`, `target` and
        `stall`; and `algorithm`, `population`, `maximize`, `device`, `precision`, `checkpoint`
        and the other options in the manual.

    The result has `x`, `fun`, `nfev`, `nit`, `success` and `message`.

    >>> found = gpuea.minimize(lambda x: abs(x[0] - 2), [(-5, 5)], seed=1)
    """
    _latest.result = None
    search = Search(bounds, x0, integrality, options)
    with contextlib.ExitStack() as stack:
        stack.callback(search.close)
        search.choose_form(batch, vectorized, arrays)
        at_once = count_workers(workers)
        shares_batches = search.form != "point" and not callable(workers)
        mapper = map if shares_batches else open_workers(workers, stack)
        beside = {"callback": callback, "constraints": constraints}
        search.set_objective(fun, forms.read_arguments(args), mapper, beside)
        if at_once > 1 and search.objective:
            search.settings["workers"] = at_once
        search.add_constraints(constraints)
        search.set_callback(callback)
        try:
            found = search.start(_minimize)
        except BaseException as exception:
            with contextlib.suppress(Exception):  # Nothing may take the place of the exception.
                _latest.result = None
                _latest.result = search.salvage(exception)
            raise
        _latest.result = None  # The objective may have run searches of its own.
        return search.conclude(found)


def unfinished_result() -> OptimizeResult | None:
    """The best point so far of this thread's latest `minimize`, if an exception ended that.

    It is None if that search returned, or had found nothing.

    >>> try:
    ...     found = gpuea.minimize(fun, bounds)
    ... except KeyboardInterrupt:
    ...     found = gpuea.unfinished_result()
    """
    return getattr(_latest, "result", None)


def scipy_method(
    fun: Callable[..., Any],
    x0: Any,
    args: Any = (),
    *,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    callback: Callable[..., Any] | None = None,
    **options: Any,
) -> Any:
    """A method for `scipy.optimize.minimize`, whose `options` are those of `gpuea.minimize`.

    >>> scipy.optimize.minimize(fun, x0, bounds=bounds, method=gpuea.scipy_method)
    """
    import scipy.optimize

    for name, given in (("jac", jac), ("hess", hess), ("hessp", hessp)):
        if given is not None:
            warnings.warn(f"gpuea does not use derivatives ({name})", RuntimeWarning, stacklevel=3)
    if bounds is None:
        raise ValueError("bounds: gpuea needs finite bounds for every variable")
    lower, upper = forms.read_bounds(bounds, np.size(x0))
    if callback is not None:
        takes_result = forms.takes_result(callback)

        def report(intermediate_result: OptimizeResult) -> None:
            """Here, only StopIteration stops a search."""
            if takes_result:
                callback(intermediate_result=scipy.optimize.OptimizeResult(intermediate_result))
            else:
                callback(intermediate_result.x)

        options["callback"] = report
    start = np.clip(x0, lower, upper)
    found = minimize(fun, np.column_stack([lower, upper]), args, x0=start, **options)
    return scipy.optimize.OptimizeResult(found)


class Optimizer:
    """A search whose points you evaluate yourself. It takes the options of `gpuea.minimize`.

    >>> optimizer = gpuea.Optimizer([(-5, 5)] * 2, evaluations=500)
    >>> while (points := optimizer.ask()) is not None:
    ...     optimizer.tell((points**2).sum(axis=1))
    >>> found = optimizer.result()
    """

    def __init__(
        self,
        bounds: Any = None,
        *,
        x0: Any = None,
        constraints: Any = (),
        integrality: Any = None,
        callback: Callable[..., Any] | None = None,
        batch: bool = False,
        vectorized: bool = False,
        **options: Any,
    ) -> None:
        self._search = search = Search(bounds, x0, integrality, options)
        search.choose_form(batch, vectorized)
        search.add_constraints(constraints)
        search.set_callback(callback)
        self._handle = search.start(_optimizer)

    def ask(self) -> Any:
        """The next points, a row for each, or None once the search has stopped.

        With `variables` they are a list of points by name.

        It returns the same points until `tell` has their values.
        """
        points, count, search = c_void_p(), c_size_t(), self._search
        with search.context.lock:
            search.context.call(_ask, self._handle, byref(points), byref(count))
            if not count.value:
                return None
            items = (ctypes.c_double * (count.value * search.dim)).from_address(points.value or 0)
            rows = np.frombuffer(items).reshape(count.value, search.dim).copy()
        return [search.named(row) for row in rows] if search.variables else search.named(rows)

    def tell(self, values: Any) -> None:
        """Takes a value for each point of `ask`, in order, with NaN where there is none.

        With several `objectives`, it takes a row of values for each point.
        """
        found, width = forms.floats(values, "values"), self._search.objectives
        fits = (
            found.shape[1:] == (width,) if width > 1 else found.size == max(found.shape, default=1)
        )
        if not fits:
            wanted = f"a row of {width} numbers" if width > 1 else "a number"
            raise ValueError(
                f"values: expected {wanted} for each point, got the shape {found.shape}"
            )
        self._search.context.call(_tell, self._handle, found.tobytes(), found.size // width)

    def result(self) -> OptimizeResult:
        """The best point or the front so far, as `gpuea.minimize` gives it."""
        found = Object(self._search.context)
        self._search.context.call(_result, self._handle, found.out)
        return self._search.conclude(found)

    def __reduce__(self) -> Any:
        raise TypeError("an Optimizer cannot be pickled or copied: give it a checkpoint instead")
