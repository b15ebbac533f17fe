"""How the engine behaves in a process that is not its own."""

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
import pytest
from gpuea import _engine

# A stuck test must end, but a busy machine must not fail it.
PATIENCE_SECONDS = 120

ENDLESS = """ea.minimize { objective = function(x) return x[1] end, dim = 2, lower = 0, upper = 1,
  algorithm = "ga", seconds = 1e6, device = "cpu" }"""

LEARN = """return tostring((ea.learn { train = "bundled:examples/loans-train.csv", preset = "classic",
  population = 40, generations = 4, max_rules = 2, threads = 2, device = "cpu" }))"""


def learn(_=None):
    return _engine.Context().run(LEARN).text()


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
    assert python(script, LEARN) == learn() + "\n"
