"""How the engine behaves in a process that is not its own."""

import ctypes
import gc
import importlib.util
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import gpuea
import numpy as np
import pytest
from gpuea import _engine

# A stuck test must end, but a busy machine must not fail it.
PATIENCE_SECONDS = 120

ENDLESS = """ea.minimize { objective = function(x) return x[1] end, dim = 2, lower = 0, upper = 1,
  algorithm = "ga", seconds = 1e6, device = "cpu" }"""

LEARN = """return tostring((ea.learn { train = "bundled:examples/loans-train.csv", preset = "classic",
  population = 40, generations = 4, max_rules = 2, threads = 2, device = "cpu" }))"""


X = np.random.default_rng(1).random((3000, 3))
Y = X[:, 0] > X[:, 1]
BOUNDS = [(-1, 1)] * 3
QUICK = {"preset": "classic", "population": 20, "generations": 2, "max_rules": 2, "device": "cpu"}


def fit():
    return gpuea.RuleListClassifier(**QUICK, threads=2).fit(X, Y)


def learn(_=None):
    return str(fit())


def sphere(points):
    return (points**2).sum(axis=1)


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A shell starts its background jobs with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def press_ctrl_c(after=0.05):
    threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)).start()


def test_import_loads_nothing(python):
    python(
        """
        import sys, gpuea
        assert not {"sklearn", "scipy", "pandas", "numba"} & set(sys.modules)
        assert "libgpuea" not in open("/proc/self/maps").read()
        assert gpuea.__version__ and "libcuda" not in open("/proc/self/maps").read()
        """
    )


def test_a_notice_is_a_warning_at_the_callers_line():
    with pytest.warns(gpuea.Notice, match="^mind$") as caught:
        assert gpuea.run_lua("ea.notice('mind') return 1") == 1
    assert [warning.filename for warning in caught] == [__file__]


def test_a_notice_that_is_an_error_stops_the_work():
    with warnings.catch_warnings(), pytest.raises(gpuea.Notice, match="mind"):
        warnings.simplefilter("error")
        gpuea.run_lua("ea.notice('mind') " + ENDLESS)


@pytest.mark.parametrize("chunk", [ENDLESS, "while true do end"], ids=["search", "loop"])
def test_ctrl_c(chunk):
    hook = sys.unraisablehook
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c()  # its thread can run only if the call releases the GIL
        gpuea.run_lua(chunk)
    assert gpuea.run_lua("return 1") == 1
    assert (signal.set_wakeup_fd(-1), sys.unraisablehook) == (-1, hook)


@pytest.mark.parametrize("after", [0.01, 0.02, 0.03, 0.04])
def test_ctrl_c_between_callbacks(after):
    options = {"algorithm": "ga", "seconds": PATIENCE_SECONDS, "device": "cpu"}
    gc.collect()  # Python would drop a KeyboardInterrupt in another library's finalizer.
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c(after)
        gpuea.minimize(sphere, BOUNDS, batch=True, **options)


def test_ctrl_c_in_a_finalizer(monkeypatch):
    context = _engine.Context(private=True)
    free = _engine._free

    def interrupted(handle):
        free(handle)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(_engine, "_free", interrupted)
    with pytest.raises(KeyboardInterrupt):
        del context
        for _ in range(100 * PATIENCE_SECONDS):
            time.sleep(0.01)


def test_ctrl_c_in_a_fit():
    endless = gpuea.RuleListClassifier(**{**QUICK, "generations": 10**6}, patience=10**6)
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c()
        endless.fit(X, Y)


def test_an_exception_leaves_nested_searches_as_itself():
    mine = LookupError("mine")

    def inner(points):
        fit()
        raise mine

    def outer(points):
        return gpuea.minimize(inner, BOUNDS, batch=True)

    with pytest.raises(LookupError) as caught:
        gpuea.minimize(outer, BOUNDS, batch=True)
    assert caught.value is mine
    assert {"outer", "inner"} <= {entry.name for entry in caught.traceback}


@pytest.fixture
def handle():
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGUSR1)}
    yield signal.signal
    for number, handler in before.items():
        signal.signal(number, handler)


def test_a_handlers_exception_is_not_lost_as_a_callback_begins(handle):
    def leave(*_):
        raise SystemExit(3)

    handle(signal.SIGUSR1, leave)
    chunk = "local ffi = require('ffi') ffi.cdef('int raise(int)') ffi.C.raise(...) ea.notice('a') "
    with pytest.raises(SystemExit, match="3"):
        gpuea.run_lua(chunk.replace("...", "(...).number") + ENDLESS, number=signal.SIGUSR1)


def test_a_programs_own_handler_gets_the_first_ctrl_c(handle):
    presses = []
    handle(signal.SIGINT, lambda *_: presses.append(1))
    press_ctrl_c()
    assert gpuea.run_lua("repeat until ea.clock() > 0.2 return 1") == 1
    while not presses:
        time.sleep(0.01)
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c(0.2), press_ctrl_c(0.4)
        gpuea.run_lua(ENDLESS)


def test_an_event_loop_still_hears_of_signals():
    reader, writer = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(writer)
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c()
        gpuea.run_lua(ENDLESS)
    assert signal.set_wakeup_fd(-1) == writer
    assert os.read(reader, 9) == bytes([signal.SIGINT])


def test_threads_work_at_once():
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(learn, range(6))) == {learn()}


def test_threads_share_a_model():
    model = fit()
    with ThreadPoolExecutor(3) as pool:
        parts = list(pool.map(model.predict, np.split(X, 12)))
    np.testing.assert_array_equal(np.concatenate(parts), model.predict(X))


def test_beside_scikit_learns_threads():
    cluster = pytest.importorskip("sklearn.cluster")

    def inertia(_=None):
        return cluster.KMeans(2, n_init=1, random_state=1).fit(X).inertia_

    def objective(points):
        assert inertia() == pytest.approx(expected)
        return sphere(points)

    expected, rules = inertia(), learn()
    gpuea.minimize(objective, BOUNDS, batch=True, algorithm="de", generations=2)
    assert learn() == rules


def test_the_limit_on_openmps_threads_is_followed():
    threadpoolctl = pytest.importorskip("threadpoolctl")
    for limit in (3, 1, 2):
        with threadpoolctl.threadpool_limits(limit, "openmp"):
            assert _engine.Context().run("return ea.device('cpu').threads").number() <= limit


@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_forked_after_threads_were_used():
    expected = learn()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(learn, range(2)).get(PATIENCE_SECONDS) == [expected] * 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_goes_on_with_its_parents_optimizer():
    def finish():
        while (points := optimizer.ask()) is not None:
            optimizer.tell(sphere(points))
        return optimizer.result().fun

    optimizer = gpuea.Optimizer(
        BOUNDS, algorithm="de", population=5000, generations=3, device="cpu"
    )
    optimizer.tell(sphere(optimizer.ask()))
    forking = multiprocessing.get_context("fork")
    found = forking.Value("d", -1)
    worker = forking.Process(target=lambda: setattr(found, "value", finish()), daemon=True)
    worker.start()
    worker.join(PATIENCE_SECONDS)
    assert found.value == finish()


def test_a_worker_forked_after_a_card_was_used(python, card):
    """CUDA refuses to work in such a process. The emulator does not."""
    python(
        f"""
        import os, signal, gpuea
        def search(device):
            return gpuea.minimize("sphere", [(-1, 1)] * 3, algorithm="de", generations=3, device=device)
        search("cuda")
        if not os.fork():
            signal.alarm({PATIENCE_SECONDS})
            try:
                search("cuda")
            except RuntimeError as error:
                assert "CUDA" in str(error), error
            assert search("auto").device == "cpu"
            os._exit(0)
        assert os.wait()[1] == 0, "the child hung or failed"
        search("cuda")
        """
    )


FORK = """
import ctypes, os, signal, sys
{before}
if not os.fork():
    signal.alarm({patience})
    import gpuea
    print(gpuea.run_lua(sys.argv[1]), flush=True)
    os._exit(0)
assert os.wait()[1] == 0, "the child hung or failed"
"""

TEAMS = {
    "none": "import gpuea",
    "libgomp": """
openmp = ctypes.CDLL("libgomp.so.1")
openmp.GOMP_parallel(openmp.omp_get_thread_num, None, 2, 0)""",
    "torch": """
import torch
torch.set_num_threads(2)
torch.ones(10**6).exp().sum()""",
}


@pytest.mark.parametrize("team", TEAMS)
def test_a_worker_that_is_the_first_to_load_the_engine(python, team):
    if team == "torch" and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    script = FORK.format(before=TEAMS[team], patience=PATIENCE_SECONDS)
    assert python(script, LEARN) == gpuea.run_lua(LEARN) + "\n"


class MallocInfo(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in "arena a b c mapped d e used f g".split())


def holdings():
    """The bytes of C's heap and Lua's, Python's blocks, and the open files."""
    gc.collect()
    measure = ctypes.CDLL(None).mallinfo2
    measure.restype = MallocInfo
    heap = measure()
    chunk = "collectgarbage() jit.flush() collectgarbage() return 1024 * collectgarbage('count')"
    lua = _engine.Context().run(chunk).number()
    files = len(os.listdir("/proc/self/fd"))
    return np.array([heap.used + heap.mapped, lua, sys.getallocatedblocks(), files])


def search():
    options = {"algorithm": "de", "generations": 2, "batch": True, "device": "cpu"}
    gpuea.minimize(sphere, BOUNDS, **options)
    with pytest.raises(ZeroDivisionError):
        gpuea.minimize(lambda points: 1 / 0, BOUNDS, **options)


@pytest.mark.parametrize("work", [lambda: fit().predict(X), search], ids=["fit", "search"])
def test_nothing_leaks(work, monkeypatch):
    rounds = 25
    monkeypatch.setattr(_engine, "MAX_USES", 10**6)  # a new context would hide the old one's leak
    monkeypatch.setattr(_engine, "MAX_IDLE_CONTEXTS", 1)
    monkeypatch.setattr(_engine, "_idle", [])
    seen = []
    for _ in range(3):
        for _ in range(rounds):
            work()
        seen.append(holdings())
    growth = np.diff(seen, axis=0).min(axis=0) / rounds  # a table may double in one stretch
    assert (growth <= [1000, 1000, 3, 0]).all(), growth
