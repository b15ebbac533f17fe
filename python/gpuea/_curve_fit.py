"""`curve_fit`, with the forms of SciPy's."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from ctypes import c_uint, c_void_p
from typing import Any

import numpy as np

from . import _scipy_forms as forms
from ._batches import FUNCTION, Batch, Function, Memory
from ._engine import Context, Object, declare
from ._tracing import Symbol, formula_of

_set_objective = declare("gpuea_set_objective", c_void_p, FUNCTION, c_void_p, c_uint)

API = 'return require("gpuea.api.fit").{}(...)'

# These tune SciPy's solvers. Here a fit always runs to full precision, with its own derivatives.
IGNORED = {"maxfev", "max_nfev", "ftol", "xtol", "gtol", "x_scale", "epsfcn", "diff_step"}

AT_BOUND, UNIDENTIFIED = 1, 2


def as_rows(given: Any, name: str) -> np.ndarray:
    try:
        return np.ascontiguousarray(np.atleast_2d(given), dtype=float)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: expected an array of numbers: {error}") from None


class Columns(dict):
    """Inputs by name, which a model may also take as attributes, as it could from a DataFrame."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Data:
    """The points of a fit. `y` has a row for each data set, and each input has one or as many."""

    def __init__(self, xdata: Any, ydata: Any, nan_policy: str | None) -> None:
        self.y, self.batch = as_rows(ydata, "ydata"), np.ndim(ydata) == 2
        if self.y.ndim > 2 or not self.y.size:
            raise ValueError(f"ydata: expected a list or a row for each data set: {self.y.shape}")
        if self.batch and self.y.shape[1] == 1 < len(self.y):
            raise ValueError("ydata: each row is a data set, so flatten a column of outputs")
        if nan_policy not in (None, "raise", "omit"):
            raise ValueError(f"nan_policy: expected None, 'raise' or 'omit', got {nan_policy!r}")
        self.xdata, self.inputs = xdata, self.read_inputs(xdata)
        for name, values in [("ydata", self.y), *(("xdata", x) for x in self.inputs.values())]:
            if np.isfinite(values).all():
                continue
            if nan_policy != "omit" or np.isinf(values).any():
                raise ValueError(f"{name} must not contain infs, or NaNs without nan_policy='omit'")
            self.y = np.where(np.isnan(values), np.nan, self.y)

    def read_inputs(self, xdata: Any) -> dict[str, np.ndarray]:
        """By name. There are none if only the model can make sense of `xdata`."""
        sets, points = self.y.shape
        self.named = isinstance(xdata, Mapping) or hasattr(xdata, "columns")
        try:
            if self.named:
                names = getattr(xdata, "columns", xdata)
                inputs = {k: as_rows(xdata[k], k) for k in names if is_numeric(xdata[k])}
            elif self.is_one_input(xdata):
                inputs = {"x": as_rows(xdata, "xdata")}
            else:
                inputs = {f"x{k}": as_rows(x, "xdata") for k, x in enumerate(xdata, 1)}
        except (TypeError, ValueError, LookupError):
            return {}
        fitting = all(x.shape in ((1, points), (sets, points)) for x in inputs.values())
        return inputs if fitting and all(isinstance(name, str) for name in inputs) else {}

    def is_one_input(self, xdata: Any) -> bool:
        if isinstance(xdata, tuple):
            return np.ndim(xdata[0]) == 0
        return np.ndim(xdata) == 1 or np.shape(xdata) in self.shapes()

    def shapes(self) -> list[tuple[int, ...]]:
        """That something with a number for each point may have."""
        return [self.y.shape[1:], self.y.shape] if self.batch else [self.y.shape[1:]]

    def arranged(self, columns: dict[str, Any], stack: Callable[[list[Any]], Any]) -> Any:
        """The columns in the form of `xdata`."""
        if self.named:
            return Columns(columns)
        return columns["x"] if "x" in columns else stack(list(columns.values()))

    def argument(self, row: int) -> Any:
        """What the model gets for one data set."""
        if not self.inputs or self.named and not self.batch:
            plain = isinstance(self.xdata, (list, tuple)) and is_numeric(self.xdata)
            return np.asarray(self.xdata, float) if plain else self.xdata
        return self.arranged({k: x[row % len(x)] for k, x in self.inputs.items()}, np.array)


def is_numeric(column: Any) -> bool:
    try:
        return np.asarray(column).dtype.kind in "fiub"
    except ValueError:
        return False


def read_sigma(sigma: Any, data: Data) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The weights, or for a covariance matrix, the matrix that makes the errors independent."""
    if sigma is None:
        return None, None
    given, points = forms.floats(sigma, "sigma"), data.y.shape[1]
    if not data.batch and given.shape == (points, points):
        if np.isnan(data.y).any():
            raise ValueError("sigma: a covariance matrix cannot be used with missing points")
        try:
            return None, np.linalg.inv(np.linalg.cholesky(given))
        except np.linalg.LinAlgError:
            raise ValueError("sigma must be positive definite") from None
    if given.size == 1:
        given = np.full(points, given.item())
    if given.shape not in data.shapes():
        raise ValueError(f"sigma: expected the shape {data.shapes()[-1]}, got {given.shape}")
    if not ((given > 0) | np.isnan(data.y)).all():
        raise ValueError("sigma: expected numbers above 0")
    return as_rows(np.where(given > 0, given, np.inf) ** -2.0, "sigma"), None


def parameters_of(f: Callable[..., Any], p0: Any, sides: list[np.ndarray]) -> list[str]:
    """The names of the model's arguments after the first."""
    try:
        listed = inspect.signature(f).parameters.values()
        names = [p.name for p in listed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    except ValueError:
        names = []
    sizes = [side.size for side in sides if side.size > 1] + [len(names) - 1]
    count = sizes[0] if p0 is None else np.atleast_1d(p0).shape[-1]
    if count < 1:
        raise ValueError("Unable to determine number of fit parameters: give p0 or bounds.")
    return names[1 : count + 1] + [f"parameter {k}" for k in range(max(len(names), 1), count + 1)]


class Model:
    """The callback for a model that stays in Python. It is called for one set of parameters at a
    time. Far from the answer it may well fail, so its arithmetic errors only rule out that point."""

    def __init__(self, f: Callable[..., Any], data: Data, whitener: np.ndarray | None) -> None:
        self.function, self.data, self.whitener = Function("f", f, "point"), data, whitener
        self.failure: Exception | None = None
        self.succeeded = False

    def at(self, x: Any, parameters: np.ndarray) -> Any:
        try:
            with np.errstate(all="ignore"):
                values = self.function.call(x, *parameters)
        except (ArithmeticError, ValueError) as error:
            self.failure = self.failure or error
            return np.nan
        values, points = self.function.as_numbers(values), self.data.y.shape[1]
        if values.shape not in ((), (1,), (points,)):
            raise ValueError(f"f must return the shape ({points},), but returned {values.shape}")
        self.succeeded = True
        return values if self.whitener is None else self.whitener @ np.broadcast_to(values, points)

    def __call__(self, address: int, _: Any) -> int:
        batch = Batch.from_buffer_copy(Batch.from_address(address))
        batch.width = self.data.y.shape[1]
        points, values = (np.asarray(Memory(batch, part)) for part in ("points", "values"))
        rows = points[:, -1].astype(int) // max(len(self.data.inputs), 1)
        arguments = {row: self.data.argument(row) for row in set(rows)}
        for k, row in enumerate(rows):
            values[k : k + 1] = self.at(arguments[row], points[k, :-1])
        return 0


class Fitting:
    """One call's data and options, in the engine."""

    def __init__(self, data: Data, weights: np.ndarray | None, options: dict[str, Any]) -> None:
        self.context, self.data, self.weights, self.options = Context(), data, weights, options

    def call(self, name: str, **request: Any) -> Object:
        return self.context.run(API.format(name), self.context.options(request))

    def parameters_in(self, formula: str, declared: list[str] | None) -> list[str]:
        inputs = list(self.data.inputs)
        return self.call("parameters", model=formula, inputs=inputs, parameters=declared).get()

    def upload(self, rows: np.ndarray | None) -> Object | None:
        if rows is None:
            return None
        return self.call("upload", address=rows.ctypes.data, rows=len(rows), columns=rows.shape[1])

    def run(self, model: str | Model, y: np.ndarray, residuals: bool) -> dict[str, np.ndarray]:
        (sets, points), n = y.shape, len(self.options["parameters"])
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("parameters", "errors", "flags"), (n,))
        shapes.update(covariance=(n, n), rss=(), degrees_of_freedom=(), converged=())
        shapes.update({"residuals": (points,)} if residuals else {})
        found = {name: np.empty((sets, *shape)) for name, shape in shapes.items()}
        inputs = self.data.inputs or {"x": as_rows(np.arange(points), "xdata")}
        options = dict(self.options, residuals=residuals, outputs=self.upload(y))
        options["inputs"] = {name: self.upload(x) for name, x in inputs.items()}
        options["start"], options["weights"] = map(self.upload, (options["start"], self.weights))
        options["model"] = model if isinstance(model, str) else None
        into = {name: values.ctypes.data for name, values in found.items()}
        request = self.context.options(options=options, into=into)
        if isinstance(model, Model):
            callback = self.context.callback(FUNCTION, model)
            self.context.call(_set_objective, request, callback, None, 0, quick=True)
        try:
            self.context.run(API.format("fit"), request)
        except ValueError:
            if isinstance(model, Model) and model.failure and not model.succeeded:
                raise model.failure from None
            raise
        return found

    def traced(self, model: Model, residuals: bool) -> dict[str, np.ndarray] | None:
        """The fit of the model's formula, if it has one and that agrees with it at the result."""
        data, names = self.data, self.options["parameters"]
        if not data.inputs or model.whitener is not None or data.inputs.keys() & set(names):
            return None
        symbols = data.arranged({name: Symbol(f"`{name}`") for name in data.inputs}, tuple)
        text = formula_of(model.function.call, symbols, names)
        try:
            self.parameters_in(text or "", names)
        except ValueError:
            return None
        found = self.run(text or "", data.y, residuals)
        row = int(np.argmax(np.isfinite(found["rss"])))
        weights = 1 if self.weights is None else self.weights[row % len(self.weights)]
        misses = data.y[row] - model.at(data.argument(row), found["parameters"][row])
        rss, size = (np.nansum(weights * values**2) for values in (misses, data.y[row]))
        return found if np.isclose(rss, found["rss"][row], 1e-6, 1e-20 * size) else None


def full_result(found: dict[str, Any], names: list[str], fvec: np.ndarray) -> dict[str, Any]:
    flags = found["flags"].astype(int)
    info = {name: found[name] for name in ("errors", "rss", "residuals")}
    info.update(fvec=fvec, names=names, converged=found["converged"] > 0)
    info.update(at_bound=flags & AT_BOUND > 0, unidentified=flags & UNIDENTIFIED > 0)
    return {**info, "degrees_of_freedom": found["degrees_of_freedom"].astype(int)}


def curve_fit(
    f: Callable[..., Any] | str,
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = (-np.inf, np.inf),
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    loss: str = "linear",
    f_scale: float | None = 1.0,
    parameters: list[str] | None = None,
    starts: int | None = None,
    seed: Any = 1,
    device: str | None = None,
    **ignored: Any,
) -> tuple[Any, ...]:
    """Fits `ydata = f(xdata, *parameters)`, and returns the parameters and their covariance.

    The arguments mean what they do in `scipy.optimize.curve_fit`. Besides:

    f: may be a formula, such as "a * exp(-b * x)". `parameters` can give their order.
    p0: without it the search is global, within the bounds if there are any.
    ydata: with a row for each of many data sets, it fits them all, and so has each result.
    f_scale: None estimates it from the residuals.
    starts: for each round of the global search, which then also takes place with a `p0`.

    >>> popt, pcov = gpuea.curve_fit(lambda t, a, b: a * np.exp(-b * t), times, heights)
    """
    for name in ignored.keys() - IGNORED:
        raise TypeError(f"curve_fit() got an unexpected keyword argument {name!r}")
    data = Data(xdata, ydata, nan_policy)
    weights, whitener = read_sigma(sigma, data)
    pair = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
    sides = [forms.floats(side, "bounds") for side in pair]
    if len(sides) != 2:
        raise ValueError("bounds: expected (lower, upper), or a Bounds")
    options: dict[str, Any] = {"loss": loss, "loss_scale": f_scale}
    options["absolute_weights"] = bool(absolute_sigma)
    options.update(starts=starts, seed=forms.read_seed(seed, None), device=device)
    options["start"] = None if p0 is None else as_rows(p0, "p0")
    fitting = Fitting(data, weights, options)
    if isinstance(f, str):
        if not data.inputs or whitener is not None:
            raise ValueError("a formula needs a number of xdata, and of sigma, for each of ydata")
        names = fitting.parameters_in(f, parameters)
    else:
        names = parameters_of(forms.with_arguments(f, (), "f"), p0, sides)
    options["parameters"] = names
    options["lower"], options["upper"] = (forms.stretched(s, len(names), "bounds") for s in sides)
    if isinstance(f, str):
        found = fitting.run(f, data.y, full_output)
    else:
        model, y = Model(f, data, whitener), data.y if whitener is None else data.y @ whitener.T
        found = fitting.traced(model, full_output) or fitting.run(model, y, full_output)
    one = slice(None) if data.batch else 0
    if not full_output:
        return found["parameters"][one], found["covariance"][one]
    fvec = -found["residuals"] * (1 if weights is None else np.sqrt(weights))
    if whitener is not None:
        found["residuals"] = np.linalg.solve(whitener, found["residuals"].T).T
    info = full_result({name: values[one] for name, values in found.items()}, names, fvec[one])
    status = (
        (1, "The fit converged.") if found["converged"].all() else (5, "A fit did not converge.")
    )
    return found["parameters"][one], found["covariance"][one], info, status[1], status[0]
