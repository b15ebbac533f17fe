"""A column in memory must mean what it means in a CSV file. The command line is the reference."""

import ctypes
import datetime
import decimal
import json
import warnings

import gpuea
import numpy as np
import pytest

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore::gpuea.Notice")

QUICK = {"preset": "classic", "population": 60, "generations": 15, "device": "cpu", "threads": 1}
FLAGS = [word for name, value in QUICK.items() for word in (f"--{name}", value)]


def fit(X, y, sample_weight=None, **options):
    return gpuea.RuleListClassifier(**{**QUICK, **options}).fit(X, y, sample_weight)


def saved(model, folder):
    model.save(folder / "python.json")
    return (folder / "python.json").read_text()


def cells(column, **options):
    """What the engine makes of a column, with None for a missing cell."""
    from gpuea import _engine, _frames

    frame = _frames.frame_of(column if hasattr(column, "columns") else {"x": column})
    labels = _frames.column_of(np.zeros(frame.rows))
    context = _engine.Context()
    table = _frames.Table(context, [("x", frame.column(0, "x")), ("y", labels)], frame.rows)
    source = "local t = ... return require('gpuea.api.learn').read(t[1], t[2]):column('x')"
    found = context.run(source, context.options({1: table, 2: {"threads": 2, **options}})).get()
    return [None if cell is False else cell for cell in found]


@pytest.fixture(scope="module")
def awkward():
    """Every attribute has a say in the class, so a column that is misread changes the model."""
    random, n = np.random.default_rng(1), 600

    def some(*values):
        return np.array(values, object)[random.integers(len(values), size=n)]

    moments = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(10**11, size=n), "ms")
    frame = pd.DataFrame(
        {
            "customer_id": random.permutation(n),
            "note": [f"free text that goes on and on, number {i}" for i in range(n)],
            "constant": 7,
            "empty": np.nan,
            "single": random.normal(size=n).round(1).astype(np.float32),
            "double": np.where(random.random(n) < 0.1, np.nan, random.normal(size=n)),
            "count": pd.array(some(1, 2, 3, None), "Int64"),
            "flag": random.random(n) < 0.5,
            "maybe": pd.array(some(True, False, None), "boolean"),
            "answer": some("yes", "Yes", "no", "NO"),
            "city": some("Zürich", "Zu\u0308rich", " Oslo ", "NA", "?", "", "a, b", None),
            "grade": pd.Categorical(some("c", "a", "b", None), ["unused", "c", "b", "a"]),
            "amount": some("1.5", "2", "30", "none", "-"),
            "code": some("038", "38", "007"),
            "serial": some(2**53, 2**53 + 1, 5).astype(np.int64),
            "day": moments.strftime("%Y-%m-%d"),
            "moment": moments[::-1].tz_localize("UTC").tz_convert("Asia/Tokyo"),
        }
    )
    hits = [
        frame.single > 1.2,
        frame.double < -1.3,
        (frame["count"] == 3).fillna(False) & frame.flag,
        frame.maybe.fillna(False) & frame.answer.isin(["yes", "Yes"]) & (frame.grade == "a"),
        frame.city.isin([" Oslo "]) & (frame.amount == "30"),
        (frame.code == "038") & (frame.serial == 2**53 + 1),
        frame.day > "2026-11",
        frame.moment < "2024-04-01",
    ]
    labels = np.select([np.asarray(hit, bool) for hit in hits], list("ABCDEFGH"), "other")
    return frame.assign(outcome=np.where(random.random(n) < 0.03, None, labels))


def on_command_line(command, folder, frame, *flags):
    frame.to_csv(folder / "train.csv", index=False)
    files = ("--train", folder / "train.csv", "--model", folder / "command.json")
    command("run", "biohel", *files, *FLAGS, *flags)
    return (folder / "command.json").read_text()


@pytest.fixture(scope="module")
def reference(awkward, command, tmp_path_factory):
    """The command line's model of the awkward frame, and its predictions."""
    folder = tmp_path_factory.mktemp("reference")
    text = on_command_line(command, folder, awkward, "--seed", 5)
    files = ("--model", folder / "command.json", "--data", folder / "train.csv")
    command("run", "predict", *files, "--scores", "--output", folder / "out.csv")
    return text, pd.read_csv(folder / "out.csv")


def as_arrow(frame):
    """With several chunks, an offset, and a dictionary for each chunk."""
    pa = pytest.importorskip("pyarrow")
    parts = (pd.concat([frame[:3], frame[:101]]), frame[101:101], frame[101:])
    schema = pa.Schema.from_pandas(frame, preserve_index=False)
    return pa.concat_tables([pa.Table.from_pandas(p, schema) for p in parts]).slice(3)


def as_polars(frame):
    return pytest.importorskip("polars").from_arrow(as_arrow(frame), rechunk=False)


FORMS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype({c: object for c in frame if c != "single"}),
    "pandas on Arrow": lambda frame: as_arrow(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "Arrow": as_arrow,
    "Polars": as_polars,
    "records": lambda frame: frame.to_records(index=False),
    "dict": lambda frame: {name: frame[name] for name in frame},
}


@pytest.mark.parametrize("form", FORMS)
def test_same_model_and_predictions_as_the_command_line(form, awkward, reference, tmp_path):
    X = FORMS[form](awkward.drop(columns="outcome"))
    y = awkward.outcome if form == "records" else FORMS[form](awkward[["outcome"]])["outcome"]
    model = fit(X, y, random_state=5)
    text = saved(model, tmp_path)
    assert text.replace('"class",', '"outcome",') == reference[0]
    assert len(json.loads(text)["attributes"]) >= 12

    expected = reference[1]
    assert list(model.predict(X)) == list(expected.prediction)
    assert list(model.apply(X) + 1) == list(expected.rule)
    scores = expected[[f"p_{label}" for label in model.classes_]]
    np.testing.assert_allclose(model.predict_proba(X), scores, atol=1e-4)


def test_options_and_weights_as_on_the_command_line(awkward, command, tmp_path):
    weights = np.where(awkward.outcome.isna(), np.nan, np.arange(len(awkward)) % 4)
    model = fit(
        awkward.drop(columns="outcome"),
        awkward.outcome,
        weights,
        class_weight={"A": 2.5},
        nominal=["count"],
        numeric="code",
        ignore=[5],
        missing=["?", 0.1],
        ensemble=3,
    )
    flags = "--weights w --target outcome --class-weights A=2.5 --nominal count --numeric code"
    flags += " --ignore double --missing ?,0.1 --ensemble 3"
    assert saved(model, tmp_path) == on_command_line(
        command, tmp_path, awkward.assign(w=weights), *flags.split()
    )


def test_preset_auto_as_on_the_command_line(root, command, tmp_path, device):
    frame = pd.read_csv(root / "examples" / "loans-train.csv")[:200]
    flags = "--preset auto --population 20 --generations 4 --max-rules 3 --device cpu --threads 1"
    frame.to_csv(tmp_path / "loans.csv", index=False)
    files = ("--train", tmp_path / "loans.csv", "--model", tmp_path / "m.json")
    command("run", "biohel", *files, *flags.split())
    options = {"preset": "auto", "population": 20, "generations": 4, "max_rules": 3}
    model = fit(frame, frame.pop("decision"), device=device, **options)
    assert model.result_["rules"] > 0
    assert saved(model, tmp_path) == (tmp_path / "m.json").read_text()


def test_every_layout_of_a_matrix(command, tmp_path):
    X = np.random.default_rng(2).normal(size=(17000, 70)).round(2)  # past a block and a group
    y = (X[:, 0] + X[:, 69] > 2).astype(int)
    np.savetxt(tmp_path / "x.csv", np.c_[X, y], "%g", ",")
    files = ("--train", tmp_path / "x.csv", "--model", tmp_path / "m.json")
    command("run", "biohel", *files, *FLAGS, "--max-rules", 3)
    expected = gpuea.load_model(tmp_path / "m.json")
    backwards = np.ascontiguousarray(X[::-1, ::-1])[::-1, ::-1]
    for layout in (X, np.asfortranarray(X, np.float32), backwards, X.astype(">f8")):
        model = fit(layout, y, max_rules=3, threads=3)
        assert str(model) == str(expected)
        assert (model.predict(layout) == expected.predict(X)).all()


@pytest.mark.parametrize("dtype", "i1 i2 i4 i8 u1 u2 u4 u8 >i2 f2 f4 f8 g".split())
def test_numbers_of_every_width(dtype):
    limits = np.iinfo(dtype) if np.dtype(dtype).kind in "iu" else None
    values = [max(limits.min, -(2**52)), 0, min(limits.max, 2**52)] if limits else [-2.5, 0.1, 900]
    packed = np.zeros(3, [("odd", "u1"), ("x", dtype)])
    packed["x"] = values
    assert cells(packed["x"]) == values


def test_a_float32_is_the_number_that_numpy_prints():
    bits = np.random.default_rng(3).integers(2**32, size=20000, dtype=np.uint32)
    singles = np.r_[bits.view(np.float32), np.float32(2) ** np.arange(-80, 80, dtype=np.float32)]
    singles = singles[np.isfinite(singles)]
    assert cells(singles) == [float(str(x)) for x in singles]


def test_dates_of_every_unit():
    for unit in ("D", "h", "s", "ms", "us", "ns", "10s"):
        days = np.array(["1969-12-31", "NaT", "2026-01-31"], f"datetime64[{unit}]")
        assert cells(days) == [-86400, None, 1769817600]
    texts = ["1969-12-31T23:59:59.999999", "2026-01-31T14:05:09.123456789"]
    assert cells(np.array(texts, "datetime64[ns]")) == cells(texts)
    assert cells([datetime.date(1970, 1, 2), None]) == [86400, None]


def test_rarer_types():
    assert cells(np.ma.masked_equal([1, 2, 3], 2)) == [1, None, 3]
    assert cells(np.broadcast_to(2.0, 3)) == [2, 2, 2]
    assert cells(np.array([b"a", b"NA"])) == ["a", None]
    assert cells(np.array([90, "NaT"], "timedelta64[m]")) == [5400, None]
    assert cells([decimal.Decimal("1.25"), pd.NA]) == [1.25, None]
    assert cells(pd.cut([1, 9], [0, 5, 10])) == ["(0, 5]", "(5, 10]"]
    assert cells(pd.Categorical([2.0, None, 0.5])) == ["2", None, "0.5"]
    assert cells(pd.Series([0, 1.5], dtype="Sparse[float]")) == [0, 1.5]
    assert cells([1.0, np.inf, -999], missing=["inf", "-999"]) == [1, None, None]


def test_rarer_types_of_arrow():
    pa = pytest.importorskip("pyarrow")
    amounts = [None, decimal.Decimal("-1.25"), None, decimal.Decimal(10**20)]
    long = "longer than a view holds"
    for array, expected in [
        (pa.array(amounts, pa.decimal128(30, 2)), [-1.25, None, 1e20]),
        (pa.array([0, 1, None], pa.date32()), [86400, None]),
        (pa.array([0, 1500, None], pa.duration("ms")), [1.5, None]),
        (pa.array([0, 60], pa.time32("s")), [60]),
        (pa.array(np.array([0, 0.1], np.float16)), [0.1]),
        (pa.array(["", "a", None, long], pa.string()), ["a", None, long]),
        (pa.array(["", "a", None, long], pa.string_view()), ["a", None, long]),
        (pa.nulls(3), [None, None]),
    ]:
        assert cells(pa.record_batch({"x": array}).slice(1)) == expected


def test_arrow_gets_its_memory_back():
    pa = pytest.importorskip("pyarrow")
    before = pa.total_allocated_bytes()
    fit(pa.table({"x": list(range(100))}), pa.array([0] * 50 + [1] * 50))
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    ("column", "error", "words"),
    [
        ([1.0] * 29 + [np.inf], ValueError, "row 29: x: expected a finite number, got inf"),
        (["1"] * 29 + ["1O"], ValueError, 'row 29: x: expected a finite number, got "1O"'),
        (["a\0b"] * 30, ValueError, "x: a value has a NUL"),
        (["\udc80"] * 30, ValueError, "x: .*surrogates"),
        (np.full(30, "12000-01-01", "datetime64[s]"), ValueError, "row 0: x: expected a date"),
        (pd.Series([[1]] * 30), TypeError, "x: each cell"),
        (np.ones(30, complex), ValueError, "x: Complex"),
        (np.ones(29), ValueError, "x: expected 30 rows, got 29"),
    ],
)
def test_a_bad_column_is_named_unless_it_is_ignored(column, error, words):
    X, y = {"fine": np.arange(30) % 2, "x": column}, np.arange(30) % 2
    with pytest.raises(error, match=words):
        fit(X, y)
    assert fit(X, y, ignore="x").score(X, y) == 1


def test_notices_name_options_and_not_flags(awkward):
    with pytest.warns(gpuea.Notice) as caught:
        fit(awkward.drop(columns="outcome"), awkward.outcome, max_rules=0)
    said = "\n".join(str(notice.message) for notice in caught)
    assert '"customer_id" (identifier), "note" (free text): nominal= or numeric=' in said
    assert f"skipped {awkward.outcome.isna().sum()} rows with no class" in said
    assert "--" not in said
    assert {notice.filename for notice in caught} == {__file__}


def test_tables_to_predict_are_matched_by_name():
    X = pd.DataFrame({"Zip Code": ["038", "38", "7"] * 20, "on": [0, 1] * 30, "unused": 1.0})
    y = (X["Zip Code"] == "7") & (X.on == 1)
    model = fit(X, y)
    other = pd.DataFrame({"junk": [[]] * 60, "on": X.on == 1, "zip_code": [38.0, np.nan, 7.0] * 20})
    assert (model.predict(other[other.zip_code.notna()]) == y[other.zip_code.notna()]).all()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (model.predict(X.to_numpy()) == y).all()
        assert (model.predict(pd.DataFrame(X.to_numpy())) == y).all()
        assert list(model.predict([{"on": 1, "Zip Code": "7"}, {"on": 0}])) == [True, False]
        assert model.predict_proba(X[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match='the column "on" is missing'):
        model.predict(X.drop(columns="on"))
    with pytest.raises(ValueError, match='row 0: on: expected a finite number, got "soon"'):
        model.predict(X.assign(on="soon"))
    with pytest.raises(ValueError, match='two columns are named "on"'):
        model.predict(pd.concat([X, X.on], axis=1))


def c_column(kind, values, **fields):
    from gpuea._columns import Piece

    return Piece(None, kind, ctypes.addressof(values), len(values), **fields).hold(values)


def test_columns_and_outputs_that_only_c_has():
    from gpuea import _columns, _engine, _frames, _learner, _model

    words = c_column(_columns.STRING, (ctypes.c_char_p * 40)(*[b"a", None, b"b", b"b"] * 10))
    flags = c_column(_columns.BOOL, (ctypes.c_uint8 * 40)(*[9, 0, 0, 0] * 10))
    context = _engine.Context()
    table, result = (
        _frames.Table(context, [("word", [words]), ("flag", [flags])], 40),
        _engine.Object(context),
    )
    context.call(
        _learner._learn, table, context.options(QUICK, test=table, preset="auto"), result.out
    )
    assert result.get("test_accuracy") == 1 and result.get("first_rows") == {"true": 0, "false": 1}
    values, model = np.zeros(40), result.field("model")
    context.call(_model._predict, model, table, None, b"confidence", values.ctypes, 40)
    scores = np.zeros((40, 2))
    context.call(_model._predict, model, table, None, b"scores", scores.ctypes, 80)
    assert (values == scores.max(1)).all() and 0.9 < values[0] < values[1] < 1
    with pytest.raises(ValueError, match="expected room for 80 values, got 40"):
        context.call(_model._predict, model, table, None, b"scores", values.ctypes, 40)
    with pytest.raises(TypeError, match="expected a table, got a model"):
        context.call(_learner._learn, model, None, None)

    codes = (ctypes.c_int32 * 2)(0, 2)
    for column, problem in [
        (c_column(99, codes), "x: its type is unknown"),
        (c_column(_columns.UTF8, codes), "x: its text has no buffers"),
        (c_column(4, codes, ticks_per_day=7), "x: ticks_per_day must divide"),
        (c_column(4, codes).coded(_columns.booleans()), "row 1: x: there is no category 2"),
    ]:
        with pytest.raises(ValueError, match=problem):
            table = _frames.Table(context, [("x", [column]), ("y", [c_column(4, codes)])], 2)
            context.call(_learner._learn, table, context.options(nominal=["y"]), None)
