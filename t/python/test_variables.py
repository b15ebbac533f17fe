"""Named variables, and bounds that only mean "unbounded"."""

from __future__ import annotations

import math
import pickle
from typing import Any

import gpuea
import numpy as np
import pytest

VARIABLES: list[dict[str, Any]] = [
    {"name": "rate", "lower": 1e-6, "upper": 1, "scale": "log"},
    {"name": "layers", "lower": 1, "upper": 8, "integer": True},
    {"name": "kind", "choices": ["relu", None, math.tanh, 1, True]},
]


def loss(rate: float, layers: int, kind: Any) -> float:
    assert type(layers) is int
    return math.log10(rate / 1e-4) ** 2 + abs(layers - 3) + (kind is not math.tanh)


def test_a_function_gets_names_and_its_own_choices() -> None:
    seen: list[Any] = []
    start = {"rate": 0.0123, "layers": 8, "kind": True}
    found = gpuea.minimize(
        lambda x: seen.append(x) or loss(**x),  # type: ignore[func-returns-value]
        variables=VARIABLES,
        x0=start,
        evaluations=400,
        seed=1,
    )
    assert seen[0] == start and seen[0].kind is True
    assert found.x.kind is math.tanh and found.x["layers"] == 3
    assert found.x.rate == pytest.approx(1e-4, rel=1e-3)
    assert loss(**found.x) == found.fun
    assert pickle.loads(pickle.dumps(found)).x == found.x


def test_constraints_and_callbacks_get_names() -> None:
    seen: list[Any] = []
    found = gpuea.minimize(
        lambda x: loss(**x),
        variables=VARIABLES,
        constraints={"type": "ineq", "fun": lambda x: x.layers - 5},
        callback=lambda intermediate_result: seen.append(intermediate_result.x),
        evaluations=400,
        seed=1,
    )
    assert found.x.layers == 5 and found.maxcv == 0 and seen[-1] == found.x


@pytest.mark.parametrize("form", ["batch", "vectorized"])
def test_a_batch_has_a_column_for_each_name(form: str) -> None:
    variables = [VARIABLES[0], {"name": "kind", "choices": ["relu", "tanh"]}]
    options: dict[str, Any] = {form: True, "evaluations": 150, "seed": 1}
    found = gpuea.minimize(
        lambda x: np.log10(x.rate / 1e-4) ** 2 + (x.kind != "tanh"), variables=variables, **options
    )
    assert found.x == {"rate": pytest.approx(1e-4, rel=1e-3), "kind": "tanh"}


def test_ask_and_tell() -> None:
    optimizer = gpuea.Optimizer(variables=VARIABLES, evaluations=400, seed=1)
    while (points := optimizer.ask()) is not None:
        optimizer.tell([loss(**x) for x in points])
    assert optimizer.result().x.kind is math.tanh


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ({"lower": 0, "upper": 1, "scale": "log"}, "log scale cannot include zero"),
        ({"choices": []}, "list of choices is empty"),
    ],
)
def test_bad_variables(variable: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        gpuea.minimize(lambda x: 0, variables=[{"name": "a", **variable}])


def test_huge_bounds() -> None:
    def valley(x: np.ndarray) -> float:
        return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2

    found = gpuea.minimize(valley, [(-1e12, 1e12)] * 2, evaluations=3000, target=1e-10, seed=1)
    assert found.fun <= 1e-10 and valley(found.x) == found.fun
