"""Several objectives, on Binh and Korn's problem, whose best points have x = y until y reaches 3."""

import html
import pickle

import gpuea
import numpy as np
import pytest

BOUNDS = [(0, 5), (0, 3)]
SMALL = {"objectives": 2, "evaluations": 1200, "front_size": 12, "seed": 1}


def both(x):
    return 4 * x[0] ** 2 + 4 * x[1] ** 2, (x[0] - 5) ** 2 + (x[1] - 5) ** 2


def check(found, tolerance=1e-12):
    x, fun = found.front.x, found.front.fun
    assert x.shape == fun.shape == (12, 2) and len(found.front) == 12
    np.testing.assert_allclose(fun, np.column_stack(both(x.T)), rtol=tolerance, atol=tolerance)
    assert (np.diff(fun[:, 0]) > 0).all() and (np.diff(fun[:, 1]) < 0).all()
    assert np.abs(np.minimum(x[:, 0], 3) - x[:, 1]).max() < 0.7
    assert (found.x == x[found.knee]).all() and (found.fun == fun[found.knee]).all()


def test_the_result():
    found = gpuea.minimize(both, BOUNDS, **SMALL)
    check(found)
    (first, second), far = found.front.fun.T, found.reference_point
    area = np.sum(np.diff(first, append=far[0]) * (far[1] - second))
    assert found.hypervolume == pytest.approx(area)
    assert found.history[-1].tolist() == [1200, found.hypervolume, 0]
    assert found.success and found.nfev == 1200 and not found.front.violation.any()
    assert list(found.front.columns()) == ["x1", "x2", "value1", "value2"]
    assert "a front of 12 points" in repr(found)
    check(pickle.loads(pickle.dumps(found)))
    found.front.names[0] = "x1"
    assert list(found.front.columns()) == ["x1", "x2", "x1_", "value2"]


def test_every_form_gives_the_same_front():
    expected = gpuea.minimize(both, BOUNDS, **SMALL).front.x
    for fun, form in (
        (lambda x: np.array(both(x)), {}),
        (lambda x: np.column_stack(both(x.T)), {"batch": True}),
        (lambda x: both(x.T), {"batch": True}),
        (lambda x: np.array(both(x)), {"vectorized": True}),
        (both, {"vectorized": True}),
    ):
        np.testing.assert_array_equal(
            gpuea.minimize(fun, BOUNDS, **form, **SMALL).front.x, expected
        )
    optimizer = gpuea.Optimizer(BOUNDS, **SMALL)
    empty = optimizer.result()
    assert empty.front.fun.shape == (0, 2) and empty.knee is None and np.isnan(empty.fun).all()
    assert empty._repr_html_() is None
    points = optimizer.ask()
    with pytest.raises(ValueError, match="a row of 2 numbers for each point"):
        optimizer.tell(points[:, 0])
    with pytest.raises(ValueError, match=f"expected {len(points)} rows, got 1"):
        optimizer.tell(points[:1])
    while (points := optimizer.ask()) is not None:
        optimizer.tell(np.column_stack(both(points.T)))
    np.testing.assert_array_equal(optimizer.result().front.x, expected)


@pytest.mark.parametrize(
    "source",
    [
        "function(x) return 4 * x[1] ^ 2 + 4 * x[2] ^ 2, (x[1] - 5) ^ 2 + (x[2] - 5) ^ 2 end",
        """void objective(const double *x, int n, double *values) {
            values[0] = 4 * x[0] * x[0] + 4 * x[1] * x[1];
            values[1] = (x[0] - 5) * (x[0] - 5) + (x[1] - 5) * (x[1] - 5); }""",
    ],
    ids=["lua", "c"],
)
def test_source_text(source):
    check(gpuea.minimize(source, BOUNDS, **SMALL))


@pytest.mark.parametrize(
    ("fun", "form", "message"),
    [
        (lambda x: (1, 2, 3), {}, r"shape \(2,\), but returned the shape \(3,\)"),
        (lambda x: 1.0, {}, r"shape \(2,\), but returned the shape \(\)"),
        (lambda x: x[:, 0], {"batch": True}, r", 2\), but returned the shape \(\d+,\)"),
    ],
)
def test_another_number_of_values(fun, form, message):
    with pytest.raises(ValueError, match=message):
        gpuea.minimize(fun, BOUNDS, **form, **SMALL)


def test_a_user_of_scipy():
    with pytest.raises(ValueError, match="pass objectives=2"):
        gpuea.minimize(both, BOUNDS)
    assert gpuea.minimize(both, BOUNDS, objectives=2, popsize=10, maxiter=3).nfev == 60


def test_constraints():
    found = gpuea.minimize(
        both,
        BOUNDS,
        constraints=pytest.importorskip("scipy.optimize").NonlinearConstraint(np.sum, 2, 9),
        **SMALL,
    )
    assert 2 <= found.front.x.sum(axis=1).min() < 2.2 and found.maxcv == 0
    assert found.constr_values[0] == pytest.approx(found.x.sum())
    found = gpuea.minimize(
        both,
        BOUNDS,
        constraints=pytest.importorskip("scipy.optimize").NonlinearConstraint(np.sum, 9, 10),
        **SMALL,
    )
    assert not found.success and found.hypervolume is None and "not satisfy" in found.message
    np.testing.assert_allclose(found.front.violation, 9 - found.front.x.sum(axis=1))
    assert "No point is feasible" in found._repr_html_()


def test_names_directions_and_the_notebook():
    variables = [
        {"name": "<i>", "lower": 1e-3, "upper": 10, "scale": "log"},
        {"name": "kind", "choices": [None, "<script>"]},
    ]
    found = gpuea.minimize(
        lambda x: (x["<i>"], x["<i>"] * (2 if x.kind else 1)),
        variables=variables,
        directions=["min", "max"],
        objective_names=["cost", "<b>"],
        **SMALL,
    )
    columns = found.front.columns()
    assert list(columns) == ["<i>", "kind", "cost", "<b>"] and found.x.kind == "<script>"
    np.testing.assert_array_equal(columns["<i>"], columns["cost"])
    shown = found._repr_html_()
    page = html.unescape(shown)
    assert shown.count("<") == 2 and "<script>" not in page and "<i>" not in page
    assert "&lt;b&gt; (max)" in page and page.count("<circle") == 13


def test_a_callback_and_an_exception():
    seen = []

    def callback(intermediate_result):
        seen.append(intermediate_result.front.fun)
        if len(seen) == 3:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        gpuea.minimize(both, BOUNDS, callback=callback, **SMALL)
    found = gpuea.unfinished_result()
    assert found.stopped == "error" and found.feasible and found.nit == 3
    assert found.front.fun[:, 0].min() <= seen[0][:, 0].min()
