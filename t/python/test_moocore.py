"""The Pareto primitives agree with moocore."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

moocore = pytest.importorskip("moocore")

SCRIPT = """
local ea, inf, nan = require("gpuea"), math.huge, 0 / 0
ea.options({})
local results = {}
for k, case in ipairs(%s) do
  local values = ea.array({ values = case[1], device = "%s" })
  results[k] = {
    ranks = ea.pareto_ranks(values),
    volume = ea.hypervolume(values, case[2]),
    estimate = ea.hypervolume(values, case[2], { exact = false }),
    igd = ea.igd(values, case[3]),
  }
end
ea.result({ results = results }, "")
"""


def points_of(objectives: int, count: int, generator: np.random.Generator) -> np.ndarray:
    """Points near a sphere, with many ties, some duplicates, and a few values that are not finite."""
    points = np.abs(generator.normal(size=(count, objectives)))
    points *= (1 + 0.2 * generator.random((count, 1))) / np.linalg.norm(points, axis=1)[:, None]
    points[::2] = points[::2].round(1)
    points[-5:] = points[:5]
    points[10:13, 0], points[13:16, -1] = np.inf, np.nan
    return points


def test_ranks_hypervolume_and_igd(
    command: Callable[..., str], device: str, tmp_path: Path
) -> None:
    generator = np.random.default_rng(1)
    cases: list[list[Any]] = [
        [points_of(m, count, generator), np.full(m, 1.1), generator.random((50, m))]
        for m, count in [(2, 700), (3, 700), (4, 600), (5, 200), (8, 40)]
    ]
    listed = repr([[part.tolist() for part in case] for case in cases])
    script = tmp_path / "measure.lua"
    script.write_text(SCRIPT % (listed.replace("[", "{").replace("]", "}"), device))
    results = json.loads(command("run", script, "--json"))["results"]

    for (points, reference, front), got in zip(cases, results, strict=True):
        failed, finite = np.isnan(points).any(axis=1), points[np.isfinite(points).all(axis=1)]
        ranks = np.array(got["ranks"])
        # moocore gives NaN no meaning, and can misrank infinities in three objectives.
        want = moocore.pareto_rank(np.minimum(points[~failed], 1e9))
        assert (ranks[~failed] == want - want.min() + 1).all()
        assert (ranks[failed] == ranks[~failed].max() + 1).all()
        volume = moocore.hypervolume(finite, ref=reference)
        assert got["volume"] == pytest.approx(volume, rel=1e-12)
        assert got["estimate"] == pytest.approx(volume, rel=0.01)
        assert got["igd"] == pytest.approx(moocore.igd(finite, ref=front), rel=1e-12)
