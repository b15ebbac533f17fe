"""RuleListClassifier as scikit-learn and its users see it."""

import html
import json
import pickle
import re

import gpuea
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::gpuea.Notice")

X = np.random.default_rng(0).integers(10, size=(200, 4)).astype(float)
CLASS = np.select([X[:, 1] >= 7, X[:, 3] <= 2], [0, 1], 2)


def quick(**options):
    settings = {"preset": "classic", "population": 80, "generations": 20, "repetitions": 1}
    return gpuea.RuleListClassifier(**{**settings, "device": "cpu", "threads": 1, **options})


@pytest.fixture(scope="module")
def model():
    return quick().fit(X, CLASS)


def test_scikit_learns_checks():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    pytest.importorskip("sklearn", "1.6")
    reason = "the search is random, so it depends on the order and the number of the rows"
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    results = checks.check_estimator(quick(), expected_failed_checks=expected, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 50


def test_grid_search_over_a_pipeline_in_other_processes():
    pytest.importorskip("sklearn")
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    grid = {"rulelistclassifier__max_rules": [0, 1, 4]}
    search = GridSearchCV(make_pipeline(StandardScaler(), quick()), grid, cv=2, n_jobs=2)
    assert search.fit(X, CLASS).best_params_ == {"rulelistclassifier__max_rules": 4}
    assert search.best_score_ > 0.95


def test_with_numpy_alone(python, model, tmp_path):
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    source = """
        import pickle, sys
        sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas", "polars", "pyarrow"]))
        import gpuea
        X, y = [[n % 10, "ab"[n % 2]] for n in range(40)], ["no"] * 5 + ["yes"] * 5
        model = gpuea.RuleListClassifier(device="cpu").set_params(preset="classic", threads=1)
        try:
            model.predict(X)
        except ValueError as error:
            print(error)
        print(repr(model), model.fit(X, y * 4).score(X, y * 4), model.classes_.dtype)
        print(pickle.loads(open(sys.argv[1], "rb").read()))
    """
    unfitted, fitted, rules = python(source, tmp_path / "model.pickle").split("\n", 2)
    assert "not fitted" in unfitted
    assert fitted == "RuleListClassifier(preset='classic', device='cpu', threads=1) 1.0 <U3"
    assert rules == f"{model}\n"


def test_pandas_and_polars_need_no_pyarrow(python):
    pytest.importorskip("pandas"), pytest.importorskip("polars")
    source = """
        import sys
        sys.modules.update(dict.fromkeys(["sklearn", "pyarrow"]))
        import gpuea, pandas, polars
        for library in pandas, polars:
            frame = library.DataFrame({"a": ["x", "y", "y", None] * 9, "b": list("pqqq") * 9})
            model = gpuea.RuleListClassifier(preset="classic", device="cpu", threads=1)
            print(model.fit(frame[["a"]], frame["b"]).predict(frame)[:2])
    """
    assert python(source) == "['p' 'q']\n" * 2


@pytest.mark.parametrize(
    "labels",
    [
        np.array([10, 9, -1], np.int8),
        np.array([2**63 + 2, 2**63 + 1, 3], np.uint64),
        np.array([2.0, 10.0, 1.0], np.float32),
        np.array([True, False, False]),
        np.array(["NA", " EU", "ü"]),
        np.array([b"b", b"a", b"c"]),
        np.array([10, 9, 8], object),
        np.array(["2026-01-31", "1999-01-01", "2000-02-02"], "datetime64[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back_as_they_came(labels):
    y = labels[CLASS]
    model = quick().fit(X, y)
    predicted = model.predict(X)
    assert predicted.dtype == y.dtype and (predicted == y).all()
    assert list(model.classes_) == sorted(set(labels))
    assert (model.classes_[model.predict_proba(X).argmax(1)] == y).all()


def test_labels_of_frames_and_rows_without_one():
    pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))
    gappy = [None, *(10 * CLASS[1:]).tolist()]
    for y in (
        pd.Series(gappy, range(200, 0, -1), "Int16"),
        pd.Categorical(gappy, [20, 5, 10, 0]),
        pl.Series(gappy),
        pa.array(gappy).dictionary_encode(),
        gappy,
    ):
        with pytest.warns(gpuea.Notice, match="skipped 1 row with no class"):
            model = quick().fit(X, y)
        assert model.classes_.dtype.kind == "i" and list(model.classes_) == [0, 10, 20]
        assert (model.predict(X) == 10 * CLASS).all()


def test_row_weights_shift_the_scores_and_class_weights_do_not():
    y, weights = np.array([1] * 30 + [2] * 10), np.array([1] * 30 + [6] * 10)
    booleans = quick(class_weight={0: 1, 1: 3}, max_rules=0).fit(X[:40], y == 2)
    assert booleans.predict_proba(X[:1])[0, 1] == pytest.approx(1 / 4, abs=0.003)
    for options, sample_weight, share in [
        ({}, None, 1 / 4),
        ({}, weights, 2 / 3),
        ({"class_weight": {2: 6}}, None, 1 / 4),
        ({"class_weight": "balanced"}, weights, 2 / 3),
    ]:
        model = quick(max_rules=0, **options).fit(X[:40], y, sample_weight)
        assert model.predict_proba(X[:1])[0, 1] == pytest.approx(share, abs=0.003)


def test_the_frame_and_the_importances_agree_with_the_predictions(model):
    pytest.importorskip("pandas")
    rules, decided = model.to_frame(), model.apply(X)
    assert list(rules.rows) == list(np.bincount(decided))
    assert list(rules.prediction[decided]) == list(model.predict(X))
    lines = [f"if {r.conditions} then" if r.conditions else "else" for r in rules.itertuples()]
    assert all(map(str.startswith, str(model).split("\n"), lines))
    rows = np.array([rules.rows[rules.conditions.str.contains(f"column{n}")].sum() for n in "1234"])
    np.testing.assert_allclose(model.feature_importances_, rows / rows.sum())
    assert model.feature_importances_[[1, 3]].sum() == pytest.approx(1)


def test_an_ensemble_votes_as_its_export_does():
    noisy = np.where(np.arange(200) % 7, CLASS, 0)
    model, scope = quick(ensemble=4, max_rules=4).fit(X, noisy), {}
    exec(model.export("python"), scope)  # noqa: S102
    expected = [scope["predict"]({f"column{c + 1}": x for c, x in enumerate(row)}) for row in X]
    assert list(model.predict(X).astype(str)) == expected
    assert (model.predict_proba(X).argmax(1) == model.predict(X)).all()
    assert str(model).startswith("an ensemble of 4 lists")


def test_a_notebook_gets_the_report_and_no_markup_of_the_users():
    name = '"><script>alert(1)</script>'
    model = quick().fit({name: X[:, 1]}, np.where(X[:, 1] > 4, "<b>", "&amp;"))
    shown = model._repr_mimebundle_()
    page = re.fullmatch(
        r'<iframe sandbox="" [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>', shown["text/html"]
    )
    assert html.unescape(page[1]) == model.to_html()
    assert "Attribute importance" in model.to_html() and "<script" not in model.to_html()
    assert "--folds" not in model.to_html()
    assert shown["text/plain"] == str(model)
    assert "RuleListClassifier" in quick()._repr_html_()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_models_of_every_version(version, tmp_path):
    kind, bound = ("date", "1970-01-03") if version == 3 else ("numeric", 2)
    counts = [[0, 3], [3, 0]] if version == 1 else [{"<7>": 3}, {"10": 3}]
    rules = [
        {"class": "<7>", "conditions": [{"attribute": "x", "min": bound}], "rows": counts[0]},
        {"class": "10", "conditions": [], "rows": counts[1]},
    ]
    stored = {"format": "gpuea model", "version": version, "target": "y", "classes": ["10", "<7>"]}
    stored["attributes"] = [{"name": "x", "type": kind}]
    stored.update({"rules": rules} if version == 1 else {"lists": [rules]})
    (tmp_path / "m.json").write_text(json.dumps(stored))
    model = pickle.loads(pickle.dumps(gpuea.load_model(tmp_path / "m.json")))
    table = {"other": [0, 0], "x": np.array([1, 2], "datetime64[D]" if version == 3 else int)}
    assert list(model.predict(table)) == ["10", "<7>"]
    assert model.predict_proba(table).tolist() == [[7 / 8, 1 / 8], [1 / 8, 7 / 8]]
    assert "<7>" not in model._repr_html_() and "&lt;7&gt;" in model.to_html()
    with pytest.raises(ValueError, match="pass a table with names"):
        model.predict(X)


def test_saving_and_loading(model, tmp_path):
    model.save(tmp_path / "m.json")
    loaded = gpuea.load_model(tmp_path / "m.json")
    assert loaded.score(X, CLASS) == 1 and str(loaded) == str(model)
    (tmp_path / "thesis.txt").write_text("precious")
    with pytest.raises(ValueError, match="is not a model, so it is left"):
        model.save(tmp_path / "thesis.txt")
    with pytest.raises(ValueError, match="not a model"):
        gpuea.load_model(tmp_path / "thesis.txt")
    with pytest.raises(FileNotFoundError):
        gpuea.load_model(tmp_path / "absent.json")


@pytest.mark.parametrize(
    ("options", "arguments", "error", "words"),
    [
        ({"max_rules": -1}, (), ValueError, "max_rules"),
        ({"ensemble": "many"}, (), TypeError, "ensemble"),
        ({"random_state": 1.5}, (), TypeError, "random_state"),
        ({"class_weight": {7: 1}}, (), ValueError, 'class_weight.*no row has the class "7"'),
        ({"class_weight": {0: -1}}, (), ValueError, "class_weight: 0"),
        ({"nominal": ["colum1"]}, (), ValueError, "nominal: .*did you mean"),
        ({"ignore": [4]}, (), ValueError, "ignore: X has 4 columns"),
        ({}, (X, CLASS[1:]), ValueError, "y has 199 rows, but X has 200"),
        ({}, (X, X[:, 0] / 4), ValueError, "y: Unknown label type: continuous"),
        ({}, (X, CLASS, X[:, 0] - 1), ValueError, "row \\d+: sample_weight: expected a weight"),
        ({}, ("loans.csv", CLASS), TypeError, "X: expected an array or a table"),
    ],
)
def test_a_bad_argument_is_named_and_the_old_model_stays(model, options, arguments, error, words):
    copy = pickle.loads(pickle.dumps(model)).set_params(**options)
    with pytest.raises(error, match=words):
        copy.fit(*arguments or (X, CLASS))
    assert (copy.predict(X) == CLASS).all()
