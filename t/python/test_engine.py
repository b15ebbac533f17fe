"""Values, failures and objects between Python and the engine."""

import errno
import math
import struct
import threading

import gpuea
import numpy as np
import pytest
from gpuea import _engine

EXTREMES = [0.1, 1 / 3, 5e-324, 1.7976931348623157e308, 2.0**53, math.inf, -math.inf, math.nan]


def test_numbers_pass_exactly():
    given = np.array([*EXTREMES, -0.0])
    options = _engine.Context().options(array=given[::-1], listed=given.tolist())
    assert repr(options.numbers("array").tolist()) == repr(given[::-1].tolist())
    assert repr(options.numbers("listed").tolist()) == repr(given.tolist())
    assert options.field("listed").number(2) == 1 / 3
    np.testing.assert_array_equal(options.get("listed"), given)


def test_every_nan_is_a_number():
    """LuaJIT keeps its other types in the bits of a NaN."""
    odd = struct.unpack("d", b"\xff" * 8)[0]
    chunk = "local v = ... return { type(v.one), type(v.many[1]) }"
    assert gpuea.run_lua(chunk, one=odd, many=np.array([odd])) == ["number", "number"]


def test_plain_data_comes_back(tmp_path):
    given = {"flag": False, "text": 'é"\n]]', "rows": [[1, 2.5], ["a", True], []], "in": {"a": 1}}
    assert gpuea.run_lua("return ...", **given, absent=None) == given
    more = {"path": tmp_path, "grid": np.eye(2, dtype=int), "on": np.True_, "n": np.array(2)}
    expected = {"path": str(tmp_path), "grid": [[1, 0], [0, 1]], "on": True, "n": 2}
    assert gpuea.run_lua("return ...", **more) == expected
    assert gpuea.run_lua("mine = 1") is None
    assert gpuea.run_lua("return mine") is None


@pytest.mark.parametrize(
    ("value", "kind"),
    [(object(), TypeError), ([1, None], TypeError), ("a\0", ValueError), (2**53 + 1, ValueError)],
)
def test_values_that_cannot_pass_are_named(value, kind):
    with pytest.raises(kind, match="^seed: "):
        gpuea.run_lua("", seed=value)


SEARCH = "ea.minimize { objective = function() return 0 end, dim = 1, lower = 0, upper = 1, %s }"


@pytest.mark.parametrize(
    ("chunk", "kind", "message"),
    [
        (SEARCH % "generations = -1", ValueError, "^minimize: generations: expected a whole"),
        (SEARCH % "generations = 'many'", TypeError, "^minimize: generations: expected a whole"),
        (SEARCH % "sead = 1", TypeError, "did you mean seed"),
        ("ea.load('/nowhere/a.csv')", FileNotFoundError, "/nowhere/a.csv"),
        ("ea.load_model('/nowhere/a.json')", FileNotFoundError, "/nowhere/a.json"),
        ("require('gpuea.base.output').write_file('.')", OSError, "cannot write"),
        (
            "ea.array { rows = 99, device = ea.device('cpu', { memory = 9 }) }",
            MemoryError,
            "^out of",
        ),
        (SEARCH % "device = 'cuda:99'", RuntimeError, "no CUDA device"),
        ("x = = 1", ValueError, "^chunk:1: unexpected symbol"),
        ("error('mine')", RuntimeError, "^chunk:1: mine$"),
        ("require('gpuea.base.text').trim()", RuntimeError, "^attempt to index"),
    ],
)
def test_failures_have_their_kind(chunk, kind, message):
    with pytest.raises(kind, match=message) as caught:
        _engine.Context().run(chunk)
    assert type(caught.value) is kind
    assert kind is not FileNotFoundError or caught.value.errno == errno.ENOENT


def test_fields_are_checked():
    options = _engine.Context().options(word="a", flag=True)
    assert (options.number("flag"), options.get("none", 7)) == (1, 7)
    with pytest.raises(TypeError, match='word: expected a number, got "a"'):
        options.number("word")
    with pytest.raises(ValueError, match='no field "none"'):
        options.text("none")
    with pytest.raises(ValueError, match="another context"):
        _engine.Context().options(other=options)


def test_objects_are_released_on_any_thread():
    context = _engine.Context(private=True)
    context.run("alive = setmetatable({}, { __mode = 'k' })")
    objects = [context.run("local t = {} alive[t] = true return t") for _ in range(300)]
    count = "collectgarbage() local n = 0 for _ in pairs(alive) do n = n + 1 end return n"
    assert context.run(count).number() == 300
    dropper = threading.Thread(target=objects.clear)
    dropper.start()
    while dropper.is_alive():
        context.run(count)
    assert context.run(count).number() == 0


def test_version(command):
    assert command("--version") == f"gpuea {gpuea.__version__}\n"
