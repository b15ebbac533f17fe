"""The best point so far after an exception, and noisy objectives."""

from __future__ import annotations

from typing import Any

import gpuea
import numpy as np
import pytest


@pytest.mark.parametrize("kind", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("calls", [0, 7, 100])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_exception_keeps_the_best_point(kind: Any, calls: int, sign: int) -> None:
    raised = kind("the user's own")
    seen: list[tuple[float, list[float]]] = []

    def fragile(x: np.ndarray) -> float:
        if len(seen) == calls:
            raise raised
        seen.append((float(x @ x), x.tolist()))
        return sign * seen[-1][0]

    with pytest.raises(kind) as caught:
        gpuea.minimize(fragile, [(-5, 5)] * 2, algorithm="de", maximize=sign < 0, seed=1)
    found = gpuea.unfinished_result()
    assert caught.value is raised
    assert (found is None) == (calls == 0)
    if found is not None:
        assert (sign * found.fun, found.x.tolist()) == min(seen)
        assert found.nfev == calls and not found.success
        assert found.stopped == ("error" if kind is RuntimeError else "interrupted")
    gpuea.minimize(lambda x: x[0], [(0, 1)], evaluations=20)
    assert gpuea.unfinished_result() is None


def test_noise() -> None:
    draws = np.random.default_rng(1)

    def bowl(x: np.ndarray) -> float:
        return x @ x + draws.normal()

    found = gpuea.minimize(bowl, [(-4, 5)] * 2, noisy=True, evaluations=2000, seed=1)
    assert abs(found.fun - found.x @ found.x) < 4 * found.standard_error
    assert found.standard_error == pytest.approx(found.samples**-0.5, rel=0.25)
    with pytest.warns(gpuea.Notice, match="noisy"):
        gpuea.minimize(bowl, [(-4, 5)] * 2, evaluations=3000, seed=1)
