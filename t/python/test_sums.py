"""The estimators of rule sums, and what all estimators can do with a fitted model."""

import json
import os
import pickle

import gpuea
import numpy as np
import pytest

pd = pytest.importorskip("pandas")
metrics = pytest.importorskip("sklearn.metrics")
pytestmark = pytest.mark.filterwarnings("ignore::gpuea.Notice")

QUICK = {"max_rules": 5, "generations": 3, "population": 12, "device": "cpu", "threads": 1}
FLAGS = [word for name, value in QUICK.items() for word in ("--" + name.replace("_", "-"), value)]


def trial(seed, rows=300):
    random = np.random.default_rng(seed)
    dose, site = random.integers(100, size=rows), random.choice(list("abc"), rows)
    frame = pd.DataFrame({"dose": dose, "site": site, "noise": random.integers(9, size=rows)})
    level = (dose / 10 + 3 * (site == "a") + random.normal(size=rows)).round(2)
    return frame, {"number": level, "two": level > 8, "three": np.digitize(level, [4, 8]) + 9}


X, Y = trial(0)
NEW, NEW_Y = trial(1)


def estimator(kind, **options):
    if kind in ("list", "ensemble"):
        lists = 3 if kind == "ensemble" else 1
        return gpuea.RuleListClassifier(preset="classic", ensemble=lists, **{**QUICK, **options})
    made = gpuea.RuleSumRegressor if kind == "number" else gpuea.RuleSumClassifier
    return made(**{**QUICK, **options})


def target(kind, targets=Y):
    return targets.get(kind, targets["two"])


@pytest.fixture(scope="module")
def fitted():
    kinds = ("number", "two", "three", "list", "ensemble")
    return {kind: estimator(kind).fit(X, target(kind)) for kind in kinds}


every_kind = pytest.mark.parametrize("kind", ["number", "two", "three", "list", "ensemble"])


@pytest.mark.skipif("GPUEA_QUICK" in os.environ, reason="GPUEA_QUICK is set")
@pytest.mark.parametrize("kind", ["number", "two"])
def test_scikit_learns_checks(kind):
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    pytest.importorskip("sklearn", "1.6")
    reason = "the search is random, so it depends on the order and the number of the rows"
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    quick = estimator(kind, ridge=1, generations=1, population=4)
    results = checks.check_estimator(quick, expected_failed_checks=expected, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 45


def test_in_a_pipeline_and_without_scikit_learn(python, fitted, tmp_path):
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    pipeline = make_pipeline(StandardScaler(), estimator("number"))
    assert cross_val_score(pipeline, X[["dose"]], Y["number"], cv=2).min() > 0.6
    rows = (fitted["number"], NEW.to_dict("list"), NEW_Y["number"])
    (tmp_path / "pickle").write_bytes(pickle.dumps(rows))
    source = """
        import pickle, sys
        sys.modules.update(dict.fromkeys(["sklearn", "pandas"]))
        model, X, y = pickle.loads(open(sys.argv[1], "rb").read())
        print(model.score(X, y))
    """
    score = fitted["number"].score(NEW, NEW_Y["number"])
    assert float(python(source, tmp_path / "pickle")) == pytest.approx(score)


@pytest.mark.parametrize(
    ("kind", "options", "arguments", "flags"),
    [
        ("number", {"monotone": [1, 0, -1]}, {}, "--monotone dose=up,noise=down"),
        ("three", {"folds": 2}, {"order": "dose"}, "--folds 2 --order dose"),
        (
            "two",
            {"points": 5, "positive": False, "threshold": {True: 0.25}, "folds": 2},
            {"groups": X.noise},
            "--points 5 --positive False --threshold True=0.25 --folds 2 --group noise",
        ),
    ],
)
def test_the_same_model_as_the_command_line(kind, options, arguments, flags, command, tmp_path):
    y = pd.Series(Y[kind], name="y")
    X.assign(y=y).to_csv(tmp_path / "train.csv", index=False)
    files = ("--train", tmp_path / "train.csv", "--model", tmp_path / "command.json")
    result = json.loads(command("run", "rulesum", *files, *FLAGS, *flags.split(), "--json"))
    columns = X.drop(columns="noise") if "groups" in arguments else X
    model = estimator(kind, **options).fit(columns, y, **arguments)
    model.save(tmp_path / "python.json")
    assert (tmp_path / "python.json").read_text() == (tmp_path / "command.json").read_text()
    assert {**model.result_, "seconds": 0} == {**result, "seconds": 0}
    assert ("permutation_importance" in result) == ("folds" in options)


@pytest.mark.parametrize(("kind", "task"), [("number", "regress"), ("three", "classify")])
def test_the_c_interface_tells_the_task_from_the_target(kind, task):
    from gpuea import _engine, _frames, _learner

    context = _engine.Context()
    columns = [("dose", _frames.column_of(X.dose)), ("y", _frames.column_of(Y[kind]))]
    table, result = _frames.Table(context, columns, len(X)), _engine.Object(context)
    context.call(_learner._learn, table, context.options(QUICK, algorithm="rulesum"), result.out)
    assert result.field("model").text("task") == task


@every_kind
def test_loading_gives_the_estimator_of_its_kind(kind, fitted, tmp_path):
    model = fitted[kind]
    model.save(tmp_path / "m.json")
    for other in gpuea.load_model(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert type(other) is type(model) and str(other) == str(model)
        assert (other.predict(NEW) == model.predict(NEW)).all()
    assert ("Scorecard" in model._repr_html_()) == (kind in Y)


@every_kind
def test_evaluate_agrees_with_scikit_learn(kind, fitted):
    model, y = fitted[kind], target(kind, NEW_Y)
    got, predicted = model.evaluate(NEW, y), model.predict(NEW)
    if kind == "number":
        want = {"r2": metrics.r2_score(y, predicted), "rmse": np.mean((y - predicted) ** 2) ** 0.5}
    else:
        p = model.predict_proba(NEW)
        auc = metrics.roc_auc_score(y, p if kind == "three" else p[:, 1], multi_class="ovr")
        want = {"auc": auc, "log_loss": metrics.log_loss(y, p), "accuracy": np.mean(predicted == y)}
    assert {key: got[key] for key in want} == pytest.approx(want)
    assert got["permutation_importance"][0]["attribute"] == "dose"
    assert "Permutation importance" in model.to_html(NEW, y)


@pytest.mark.parametrize("kind", ["number", "two", "three"])
def test_explanations_add_up_to_the_prediction_and_follow_the_frame(kind, fitted):
    model = fitted[kind]
    reasons, weights = model.explain(NEW), model.to_frame()
    sums = reasons.groupby("row").contribution.sum() * model.unit_
    if kind == "number":
        np.testing.assert_allclose(sums, model.predict(NEW))
    elif kind == "two":
        np.testing.assert_allclose(1 / (1 + np.exp(-sums)), model.predict_proba(NEW)[:, 1])
    else:
        reasons["label"] = model.predict(NEW)[reasons.row]
    both = reasons.merge(weights)
    assert len(both) == len(reasons) and both.attribute.notna().any()
    for r in both.itertuples():
        factor = 1
        if pd.notna(r.attribute):
            factor = np.fmin(np.fmax(NEW[r.attribute][r.row], r.min), r.max) - r.centre
        assert r.contribution == pytest.approx(r.weight * factor) and r.conditions in r.text


def test_lists_are_explained_too(fitted):
    model = fitted["list"]
    assert list(model.explain(NEW).rule) == list(model.apply(NEW) + 1)
    votes = fitted["ensemble"].explain(NEW)
    assert list(votes.row[:4]) == [0, 0, 0, 1] and votes.rule[1].startswith("2:")


def test_frames_of_polars(fitted):
    pytest.importorskip("polars")
    for model in fitted.values():
        assert model.to_frame("polars").shape == model.to_frame().shape
        assert model.explain(NEW[:9], "polars").shape == model.explain(NEW[:9]).shape


@pytest.mark.parametrize("kind", ["two", "list", "ensemble"])
def test_a_threshold_moves_the_decisions_and_an_export_gives_the_score(kind, fitted):
    model, scope = fitted[kind], {}
    p, moved = model.predict_proba(NEW), model.with_threshold({True: 0.02})
    assert (moved.predict(NEW) == (p[:, 1] >= 0.02)).all() and (moved.predict_proba(NEW) == p).all()
    assert (model.predict(NEW) != moved.predict(NEW)).any() and not hasattr(moved, "result_")
    with pytest.raises(ValueError, match="are for source code"):
        model.export("text", result="score")
    exec(model.export("python", result="score", label=False), scope)  # noqa: S102
    scores = [scope["predict"](row) for row in NEW.to_dict("records")]
    np.testing.assert_allclose(scores, p[:, 0], rtol=1e-6)


def test_an_edited_model_shows_no_counts_until_it_is_recounted(fitted, tmp_path):
    fitted["list"].save(tmp_path / "m.json")
    stored = json.loads((tmp_path / "m.json").read_text())
    stored["rules"][0]["conditions"] = [{"attribute": "dose", "min": 50}]
    (tmp_path / "m.json").write_text(json.dumps(stored))
    with pytest.warns(gpuea.Notice, match="edited"):
        edited = gpuea.load_model(tmp_path / "m.json")
    assert edited.to_frame().rows.isna().all()
    recounted = edited.recount(NEW, NEW_Y["two"])
    assert recounted.to_frame().rows[0] == (NEW.dose >= 50).sum()
    assert recounted.predict_proba(NEW).shape == (300, 2)
    assert fitted["number"].recount(NEW[:50], NEW_Y["number"][:50]).to_frame().rows[0] == 50


@pytest.mark.parametrize(
    ("options", "arguments", "words"),
    [
        ({"monotone": {"dos": 1}}, {}, "monotone.*dos"),
        ({"monotone": {"dose": 2}}, {}, 'monotone: dose: expected "up"'),
        ({"monotone": [1]}, {}, "each of the 3 columns"),
        ({}, {"y": np.ones(300)}, "constant"),
        ({}, {"y": ["low", *range(299)]}, "row 0.*low"),
        ({"folds": 4}, {"groups": X.site}, "folds.*3"),
        ({}, {"groups": [1, 2]}, "groups has 2 rows"),
        ({}, {"groups": "sight"}, "sight"),
        ({}, {"groups": X.site, "order": X.dose}, "not both"),
    ],
)
def test_a_bad_argument_is_named(options, arguments, words):
    with pytest.raises(ValueError, match=words) as raised:
        estimator("number", **options).fit(X, **{"y": Y["number"], **arguments})
    assert "--" not in str(raised.value)
