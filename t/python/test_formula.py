"""FormulaRegressor, and a formula's text for SymPy."""

import json
import os
import pickle

import gpuea
import numpy as np
import pytest

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::gpuea.Notice")

QUICK = {"generations": 3, "max_size": 12, "device": "cpu", "threads": 1}
FLAGS = [word for name, value in QUICK.items() for word in ("--" + name.replace("_", "-"), value)]

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "dose": RANDOM.integers(1, 100, 120) / 10,
        "site": RANDOM.choice(list("abc"), 120),
        "noise": RANDOM.integers(9, size=120),
    }
)
Y = (2 * X["dose"] + 5 * (X["site"] == "a")).round(1).rename("level")


def loaded(folder, formula, names, nominal=()):
    document = {
        "format": "gpuea model",
        "version": 3,
        "kind": "formula",
        "target": "y",
        "attributes": [
            {"name": name, "type": "nominal" if name in nominal else "numeric"} for name in names
        ],
        "fills": dict.fromkeys(set(names) - set(nominal), 4),
        "otherwise": -7,
        "formula": formula,
    }
    (folder / "model.json").write_text(json.dumps(document))
    return gpuea.load_model(folder / "model.json")


def test_a_loaded_formula(tmp_path):
    model = loaded(tmp_path, 'x * sqrt(x) + [site = "a"]', ["x", "site"], ["site"])
    assert isinstance(model, gpuea.FormulaRegressor)
    assert (model.formula_, model.size_) == ('x * sqrt(x) + [site = "a"]', 6)
    assert model.feature_importances_ == pytest.approx([2 / 3, 1 / 3])
    assert model.to_frame()["formula"].tolist() == [model.formula_]
    rows = pd.DataFrame({"site": ["a", "new", None, "a"], "x": [9, np.nan, 1, -1]})
    with pytest.warns(gpuea.Notice, match="undefined or infinite in 1 of 4 rows"):
        assert model.predict(rows).tolist() == [28, 8, 1, -7]
    assert model.explain(rows).groupby("row")["contribution"].sum().tolist() == [28, 8, 1, -7]
    assert model.evaluate(rows, [28, 8, 1, -5])["rmse"] == 1
    assert "<h2>Formula</h2>" in model.to_html(rows, [28, 8, 1, -5])


def test_sympy_gives_the_same_numbers(tmp_path):
    sympy = pytest.importorskip("sympy")
    names = ["x1", "E", "lambda", "gamma", '") + 1/0 #\\', "two\nlines é"]
    a, b, c, d, e, f = (json.dumps(name) for name in names)
    formula = (
        f"-{a}^2 / ({b} * {c}) - log10({d}) * abs({e} - 3)^1.5 + min({f}, 0.5) / 3"
        f" + max(atan2({a}, {b}), tanh({c})) - 2^-{d} * 1e-3 * acos({e} / 9)"
    )
    model = loaded(tmp_path, formula, names)
    rows = pd.DataFrame(RANDOM.uniform(0.1, 2, (5, len(names))), columns=names)
    symbols = [sympy.Symbol(name) for name in names]
    for expression in (model.to_sympy(), sympy.sympify(model.export("sympy"))):
        assert expression.free_symbols == set(symbols)
        values = [float(expression.subs(dict(zip(symbols, row)))) for row in rows.to_numpy()]
        assert values == pytest.approx(model.predict(rows), rel=1e-12)


def test_the_same_model_as_the_command(command, tmp_path):
    model = gpuea.FormulaRegressor(operators=["+", "*"], **QUICK).fit(X, Y)
    assert model.score(X, Y) > 0.8
    X.assign(level=Y).to_csv(tmp_path / "rows.csv", index=False)
    files = ("--train", tmp_path / "rows.csv", "--model", tmp_path / "command.json")
    result = json.loads(command("run", "formula", *files, "--operators", "+,*", *FLAGS, "--json"))
    model.save(tmp_path / "python.json")
    assert (tmp_path / "python.json").read_text() == (tmp_path / "command.json").read_text()
    assert (model.formula_, model.size_) == (result["formula"], result["size"])
    front = model.to_frame()
    assert front["formula"].tolist() == [entry["formula"] for entry in result["front"]]
    assert front[front["chosen"]]["formula"].tolist() == [model.formula_]
    for copy in (pickle.loads(pickle.dumps(model)), gpuea.load_model(tmp_path / "python.json")):
        assert copy.predict(X).tolist() == model.predict(X).tolist()


def test_refusals():
    with pytest.raises(ValueError, match='"bell": its operands are x and y, but it has "z"'):
        gpuea.FormulaRegressor(define={"bell": "exp(-z^2)"}, **QUICK).fit(X, Y)
    with pytest.raises(ValueError, match="nope"):
        gpuea.FormulaRegressor(operators=["nope"], **QUICK).fit(X, Y)
    with pytest.raises(ValueError, match="expected a finite number"):
        gpuea.FormulaRegressor(**QUICK).fit(X[["dose"]], X["site"])
    with pytest.raises(ValueError, match="no usable column"):
        gpuea.FormulaRegressor(**QUICK).fit(np.ones((120, 2)), Y)


@pytest.mark.skipif("GPUEA_QUICK" in os.environ, reason="GPUEA_QUICK is set")
def test_scikit_learns_checks():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    pytest.importorskip("sklearn", "1.6")
    quick = gpuea.FormulaRegressor(**{**QUICK, "generations": 2, "max_size": 7})
    # The others are of what it inherits, and test_sums.py runs those.
    own = ("params", "init", "regressor", "idempotent", "fit2d", "unfitted", "clone")
    ran = 0
    for estimator, check in checks.estimator_checks_generator(quick):
        if any(word in check.func.__name__ for word in own) and not check.keywords:
            check(estimator)
            ran += 1
    assert ran >= 12
