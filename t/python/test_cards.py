"""Objectives on the arrays of PyTorch, JAX and CuPy: on the CPU, and on a card if there is one."""

import ctypes
import gc
import os
import struct
import sys
from types import SimpleNamespace

import gpuea
import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # The libraries share the card.

CASES = ["torch-cpu", "jax-cpu", "torch-cuda", "jax-cuda", "cupy-cuda", "emulated-cuda"]
REAL_CARDS = CASES[2:5]
DELAY_CYCLES = 4_000_000  # about 2 ms, in which the engine could run several generations


def with_torch(on_card):
    torch = pytest.importorskip("torch")
    return SimpleNamespace(
        has_card=torch.cuda.is_available(),
        to_numpy=lambda x: x.cpu().numpy().copy(),
        is_placed=lambda x: isinstance(x, torch.Tensor) and x.is_cuda == on_card,
        address=lambda x: x.data_ptr(),
        as_integers=lambda x: x.to(torch.int32),
        delayed=lambda x: torch.cuda._sleep(DELAY_CYCLES) or x,
        side_stream=lambda: torch.cuda.stream(torch.cuda.Stream()),
    )


def with_jax(on_card):
    jax = pytest.importorskip("jax")

    @jax.jit
    def delayed(x):
        square = jax.numpy.full((2048, 2048), x[0, 0] / 1e6)
        power = jax.lax.fori_loop(0, 40, lambda _, m: jax.numpy.tanh(m @ square), square)
        return jax.numpy.where(power[0, 0] > 2, 0, x)

    return SimpleNamespace(
        has_card=jax.default_backend() == "gpu",
        to_numpy=np.array,
        is_placed=lambda x: isinstance(x, jax.Array) and (x.device.platform == "gpu") == on_card,
        address=lambda x: x.unsafe_buffer_pointer(),
        as_integers=lambda x: x.astype("int32"),
        delayed=delayed,
        side_stream=None,
    )


def with_cupy(_):
    cupy = pytest.importorskip("cupy")
    spin = cupy.RawKernel(
        f"""extern "C" __global__ void spin()
        {{ for (long long start = clock64(); clock64() - start < {DELAY_CYCLES};); }}""",
        "spin",
    )
    return SimpleNamespace(
        has_card=cupy.is_available(),
        to_numpy=cupy.asnumpy,
        is_placed=lambda x: isinstance(x, cupy.ndarray),
        address=lambda x: x.data.ptr,
        as_integers=lambda x: x.astype("int32"),
        delayed=lambda x: spin((1,), (1,), ()) or x,
        side_stream=lambda: cupy.cuda.Stream(non_blocking=True),
    )


class Imported:
    """A DLPack consumer, for an emulated card, whose memory the host can read."""

    def __init__(self, producer):
        self.capsule = producer.__dlpack__(stream=1)
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        at = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(self.capsule, b"dltensor")
        fields = struct.unpack("PiiiBBHPPQ", ctypes.string_at(at, 48))
        data, kind, number, rank, code, bits, lanes, shape, steps, offset = fields
        assert (kind, number) == producer.__dlpack_device__() == (2, 0) and (code, lanes) == (2, 1)

        def numbers(address, unit):
            return tuple(unit * n for n in (ctypes.c_int64 * rank).from_address(address))

        self.__array_interface__ = {
            "version": 3,
            "data": (data + offset, False),
            "typestr": f"<f{bits // 8}",
            "shape": numbers(shape, 1),
            "strides": numbers(steps, bits // 8) if steps else None,
        }


def with_emulated_cupy(monkeypatch):
    if not os.environ.get("CUDA_ON_CPU"):
        pytest.skip("this needs an emulated card")
    stream, device = SimpleNamespace(ptr=0), SimpleNamespace(id=0)
    cupy = SimpleNamespace(
        ndarray=np.ndarray,
        asarray=np.asarray,
        asnumpy=np.asarray,
        column_stack=np.column_stack,
        from_dlpack=lambda producer: np.asarray(Imported(producer)),
        cuda=SimpleNamespace(get_current_stream=lambda: stream, Device=lambda: device),
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    return SimpleNamespace(
        options={"arrays": "cupy", "device": "cuda"},
        to_numpy=np.array,
        is_placed=lambda x: isinstance(x, np.ndarray),
        address=lambda x: x.ctypes.data,
        as_integers=lambda x: x.astype("int32"),
    )


@pytest.fixture(params=CASES)
def library(request, monkeypatch):
    name, device = request.param.split("-")
    if device == "cuda":
        request.getfixturevalue("card")
    if name == "emulated":
        return with_emulated_cupy(monkeypatch)
    found = {"torch": with_torch, "jax": with_jax, "cupy": with_cupy}[name](device == "cuda")
    if device == "cuda" and not found.has_card:
        pytest.skip(f"this build of {name} has no card")
    found.options = {"arrays": name, "device": device}
    return found


def distance(x):
    """It is exact in any library, so that searches with it can be compared point for point."""
    return abs(x[:, 0] - 1) + abs(x[:, 2] + x[:, 4])


def search(fun, dim=5, **options):
    usual = {"algorithm": "de", "population": 256, "generations": 20, "precision": "fp32"}
    return gpuea.minimize(fun, [(-5, 5)] * dim, **{**usual, "seed": 1, **options})


def assert_as_with_numpy(library, fun, reference=distance, **options):
    """A NumPy objective makes the host wait for each batch, so no stream can get ahead of it."""
    expected = search(reference, batch=True, device=library.options["device"], **options)
    found = search(fun, **library.options, **options)
    assert (found.fun, list(found.x), found.nfev) == (expected.fun, list(expected.x), expected.nfev)


@pytest.mark.parametrize("algorithm", ["de", "pso", "openai-es"])
def test_as_with_numpy(library, algorithm):
    def checked(x):
        assert library.is_placed(x) and tuple(x.shape)[1:] == (5,) and "float32" in str(x.dtype)
        return distance(x)

    assert_as_with_numpy(library, checked, algorithm=algorithm)


def test_several_objectives(library):
    def both(x):
        return distance(x), abs(x[:, 0] + 1)

    options = {"objectives": 2, "algorithm": "nsga2", "generations": 4}
    expected = search(both, batch=True, device=library.options["device"], **options)
    found = search(both, **library.options, **options)
    assert len(found.front) > 1
    np.testing.assert_array_equal(found.front.fun, expected.front.fun)


def test_defaults(library):
    """`auto` has stages on the host, and batches of many sizes."""
    if library.options["arrays"] == "jax":  # which would build its operations for each size
        host = library.to_numpy
        found = gpuea.minimize(
            lambda x: distance(host(x)), [(-5, 5)] * 5, arrays="jax", maxiter=150
        )
    else:
        found = gpuea.minimize(distance, [(-5, 5)] * 5, **library.options, evaluations=3000)
    assert found.fun < 0.05 and found.fun == pytest.approx(distance(found.x[None])[0], abs=1e-5)


@pytest.mark.parametrize("library", REAL_CARDS, indirect=True)
@pytest.mark.parametrize("on_side_stream", [False, True])
def test_engine_waits_for_slow_values(library, on_side_stream):
    """Without the wait, the engine would take old values, and breed over points still in use."""
    if not on_side_stream:
        return assert_as_with_numpy(library, lambda x: distance(library.delayed(x)))
    if not library.side_stream:
        pytest.skip("this library chooses its own streams")
    with library.side_stream():
        assert_as_with_numpy(library, lambda x: distance(library.delayed(x)))


@pytest.mark.parametrize("library", REAL_CARDS, indirect=True)
def test_library_waits_for_slow_points(library):
    """Breeding so many takes far longer than reading the last rows, which are written last."""

    def backwards(x):
        return abs(x[-1, -1]) + distance(x)

    assert_as_with_numpy(library, backwards, backwards, dim=256, population=2**16, generations=5)


def test_batch_is_not_copied_and_outlives_the_search(library):
    kept = []
    found = search(lambda x: kept.append(x) or distance(x), dim=16, **library.options)
    assert len({library.address(x) for x in kept}) <= 2, "all are views of the population"
    last = library.to_numpy(kept[-1][:])
    gc.collect()
    for _ in range(3):  # These would take the memory, had it been freed.
        gpuea.minimize(distance, [(7, 8)] * 16, **library.options, popsize=16, maxiter=1)
    assert (library.to_numpy(kept[-1] + 0) == last).all()
    assert found.fun == distance(last).min()


@pytest.mark.parametrize("result", ["view", "column", "integers", "numpy"])
def test_other_results(library, result):
    fun, reference = {
        "view": (lambda x: x[:, 1], lambda x: x[:, 1]),
        "column": (lambda x: distance(x)[:, None], distance),
        "integers": (lambda x: library.as_integers(9 * x[:, 0]), lambda x: np.trunc(9 * x[:, 0])),
        "numpy": (lambda x: distance(library.to_numpy(x)), distance),
    }[result]
    assert_as_with_numpy(library, fun, reference)


def test_constraints_and_columns(library):
    def margins(x):
        assert library.is_placed(x)
        return x[1:3] - 1

    limit = {"type": "ineq", "fun": margins}
    options = {"vectorized": True, "constraints": limit, "generations": 40, **library.options}
    found = search(lambda x: x[1] + 2 * x[2], integrality=[0, 1, 0, 0, 0], **options)
    assert found.success and found.x[1] == 1 and found.fun == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("library", ["torch-cpu", "torch-cuda", *CASES[4:]], indirect=True)
def test_equality(library):
    limit = {"type": "eq", "fun": lambda x: x[:, 0] * x[:, 1] - 2}
    found = search(distance, constraints=limit, precision="fp64", population=32, **library.options)
    assert found.success and found.x[0] * found.x[1] == pytest.approx(2, abs=1e-8)


def test_failures(library):
    with pytest.raises(ValueError, match=r"fun must return an array of shape \(256,\)"):
        search(lambda x: x, **library.options)
    with pytest.raises(TypeError, match="real numbers"):
        search(lambda x: 1j * x[:, 0], **library.options)
    with pytest.raises(ZeroDivisionError):
        search(lambda x: 1 / 0, **library.options)
    assert search(distance, **library.options).success


@pytest.mark.parametrize("library", ["torch-cpu", "torch-cuda"], indirect=True)
def test_torch_modes(library):
    torch = pytest.importorskip("torch")
    assert_as_with_numpy(library, lambda x: distance(x.requires_grad_()))
    with torch.inference_mode():
        assert_as_with_numpy(library, distance)
    with pytest.raises(ValueError, match="must not change its argument"):
        search(lambda x: distance(x.mul_(2)), **library.options)


@pytest.mark.parametrize("library", ["jax-cpu", "jax-cuda"], indirect=True)
def test_jax_precision(library):
    jax = pytest.importorskip("jax")
    with pytest.raises(ValueError, match="jax_enable_x64"):
        search(distance, precision="fp64", **library.options)
    jax.config.update("jax_enable_x64", True)
    try:
        assert_as_with_numpy(library, jax.jit(distance), precision="fp64")
    finally:
        jax.config.update("jax_enable_x64", False)
