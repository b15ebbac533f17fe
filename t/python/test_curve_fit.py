"""`gpuea.curve_fit`, against SciPy's."""

import math

import gpuea
import numpy as np
import pytest
from numpy.testing import assert_allclose

optimize = pytest.importorskip("scipy.optimize")
pytestmark = pytest.mark.filterwarnings("error", "ignore:b is on a bound")

X = np.linspace(0, 4, 30)
NOISE = np.random.default_rng(1).normal(0, 0.03, (5, 30))
Y = 2.5 * np.exp(-1.3 * X) + 0.5 + NOISE[0]
TIGHT = {"xtol": 1e-14, "ftol": 1e-14}


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def looped(x, a, b, c):
    return [a * math.exp(-b * t) + c for t in x]


def agree(found, expected):
    assert_allclose(found[0], expected[0], rtol=1e-6)
    assert_allclose(found[1], expected[1], rtol=1e-4)


@pytest.mark.parametrize("model", [decay, looped, "a * exp(-b*x) + c"])
def test_needs_no_start(model):
    agree(gpuea.curve_fit(model, X, Y, starts=8), optimize.curve_fit(decay, X, Y, **TIGHT))


@pytest.mark.parametrize(
    "given",
    [
        {"sigma": 0.1 + X},
        {"sigma": 0.1 + X, "absolute_sigma": True},
        {"sigma": 0.5 ** np.abs(np.subtract.outer(range(30), range(30)))},
        {"bounds": (0, [3, 1, 1]), "method": "trf", "gtol": 1e-14},
    ],
)
def test_scipys_arguments(given):
    arguments = decay, list(X), list(Y), (1, 0.5, 0.5)
    found = gpuea.curve_fit(*arguments, **given, **TIGHT, full_output=True)
    expected = optimize.curve_fit(*arguments, **given, **TIGHT, full_output=True)
    agree(found, expected)
    assert_allclose(found[2]["fvec"], expected[2]["fvec"], atol=1e-5)
    assert_allclose(found[2]["residuals"], Y - decay(X, *found[0]), atol=1e-12)


def test_robust_loss_and_missing_points():
    y = np.where(np.arange(30) % 9 == 4, 5, Y)
    y[7] = np.nan
    given = {"p0": (1, 1, 1), "loss": "soft_l1", "f_scale": 0.1, "nan_policy": "omit"}
    expected = optimize.curve_fit(decay, X, y, method="trf", **given, **TIGHT)[0]
    assert_allclose(gpuea.curve_fit(decay, X, y, **given)[0], expected, rtol=1e-6)


def test_only_arithmetic_is_traced():
    calls = []

    def plane(x, a, b):
        calls.append(x)
        return a * x[0] + np.sqrt(b * x[1])

    def disguised(x, a, b):
        return plane(x, a, b) * (1 if isinstance(x, np.ndarray) else 2)

    x = np.array([X, 1 + X**2])
    y = plane(x, 2, 3) + NOISE[0]
    found = gpuea.curve_fit(plane, x, y, (1, 1))
    assert len(calls) == 3  # for the data, on symbols, and for the check
    agree(found, optimize.curve_fit(plane, x, y, **TIGHT))
    frame = pytest.importorskip("pandas").DataFrame({"u": x[0], "v": x[1], "note": "text"})
    calls.clear()
    agree(gpuea.curve_fit(lambda d, a, b: plane((d.u, d["v"]), a, b), frame, y, (1, 1)), found)
    assert len(calls) == 2
    agree(gpuea.curve_fit(disguised, x, y, (1, 1)), found)
    agree(gpuea.curve_fit("a*u + sqrt(b*v)", {"u": x[0], "v": x[1]}, y, (1, 1)), found)


@pytest.mark.parametrize("model", [decay, looped])
def test_many_data_sets(model, device):
    x = X * np.arange(1, 6)[:, None]
    y = decay(x, np.arange(1, 6)[:, None], 0.7, 1) + NOISE
    found = gpuea.curve_fit(model, x, y, np.ones((5, 3)), 1 + x, device=device)
    for k in range(5):
        expected = optimize.curve_fit(decay, x[k], y[k], sigma=1 + x[k], **TIGHT)
        agree((found[0][k], found[1][k]), expected)


def test_notices_name_the_parameter():
    with pytest.warns(gpuea.Notice, match="(gain|size) is not identified"):
        found = gpuea.curve_fit(
            lambda x, gain, size: gain * size * x, X, Y, (1, 1), full_output=True
        )
    assert found[2]["unidentified"].all() and np.isinf(found[1]).all()


def broken(x, a):
    raise ValueError("my own")


@pytest.mark.parametrize(
    ("kind", "message", "arguments"),
    [
        (ValueError, "too few points", (decay, X[:2], Y[:2])),
        (ValueError, "flatten", (decay, X, Y[:, None])),
        (ValueError, "unknown name", ("a * t", X, Y)),
        (ValueError, "ydata must not contain", (decay, X, Y * np.nan)),
        (ValueError, r"must return the shape \(30,\)", (decay, X[1:], Y)),
        (ValueError, "number of fit parameters", (lambda x, *p: x, X, Y)),
        (ValueError, "sigma: expected numbers above 0", (decay, X, Y, None, X)),
        (ValueError, "my own", (broken, X, Y)),
        (TypeError, "must return real numbers", (lambda x, a: None, X, Y)),
    ],
)
def test_errors(kind, message, arguments):
    with pytest.raises(kind, match=message):
        gpuea.curve_fit(*arguments)
