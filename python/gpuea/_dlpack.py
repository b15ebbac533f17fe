"""Gives a function of PyTorch, JAX or CuPy arrays the engine's own memory, by DLPack.

On a card, the engine and the library each have a stream. Events make the library's wait for the
points, and the engine's wait for the values, so the host need not wait for either.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

import numpy as np

from ._batches import DENSE, FP32, ON_DEVICE, Batch, Evaluator, Function, Memory
from ._engine import Context, Object, declare

CPU, CUDA = 1, 2  # DLDeviceType
NO_TIMING = 2  # a flag of cuEventCreate

_keep_batch = declare("gpuea_keep_batch", c_void_p, c_void_p)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("dtype", c_int32),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
    )


def tensor_in(capsule: Any) -> DLTensor:
    return DLTensor.from_address(_capsule_pointer(capsule, b"dltensor"))


@functools.cache
def driver() -> ctypes.CDLL:
    """The CUDA driver, which the engine has started. It has also made its card the current one."""

    def check(status: int, function: Any, _: Any) -> None:
        if status:
            raise RuntimeError(f"{function.__name__} failed with CUDA error {status}")

    cuda = ctypes.CDLL("libcuda.so.1")
    for name, *types in (
        ("cuEventCreate", c_void_p, c_uint),
        ("cuEventRecord", c_void_p, c_void_p),
        ("cuEventSynchronize", c_void_p),
        ("cuStreamWaitEvent", c_void_p, c_void_p, c_uint),
        ("cuMemcpyAsync", c_void_p, c_void_p, c_size_t, c_void_p),
    ):
        function = getattr(cuda, name)
        function.argtypes, function.errcheck = types, check
    return cuda


class Event:
    def __init__(self) -> None:
        self.cuda, self.handle = driver(), c_void_p()
        self.cuda.cuEventCreate(byref(self.handle), NO_TIMING)

    def order(self, first: int, then: int) -> None:
        """Makes later work on one stream wait for what has been queued on the other."""
        self.cuda.cuEventRecord(self.handle, first)
        self.cuda.cuStreamWaitEvent(then, self.handle, 0)

    def __del__(self) -> None:
        self.cuda.cuEventDestroy_v2(self.handle)


class Export:
    """A batch's points or values, for `from_dlpack`. The memory lasts as long as any importer.

    NumPy makes the capsule, as its deleter is safe on any thread and while Python exits. It never
    reads the items, so only the capsule's device has to be corrected.
    """

    def __init__(self, batch: Batch, part: str, owner: Object, event: Event | None) -> None:
        self.memory, self.batch, self.event = Memory(batch, part, owner), batch, event

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CUDA, self.batch.card) if self.event else (CPU, 0)

    def __dlpack__(self, *, stream: int | None = None, **_: Any) -> Any:
        if self.event and stream != -1:  # The protocol and the driver number default streams alike.
            self.event.order(self.batch.stream, stream or 0)
        capsule = np.asarray(self.memory).__dlpack__()
        tensor = tensor_in(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule


class SharingEvaluator(Evaluator):
    """The gpuea_function for a function of another library's arrays."""

    module: str
    most_views = 8  # Each holds the memory of a stage that may have ended.

    def __init__(self, function: Function, context: Context, device: str, fp32: bool) -> None:
        super().__init__(function)
        self.library = importlib.import_module(self.module)
        self.context, self.device = context, device
        self.event: Event | None = None  # only on a card
        self.flags |= ON_DEVICE | (FP32 if fp32 else 0)
        self.dtype = np.float32 if fp32 else np.float64

    @staticmethod
    def usual_device() -> str:
        raise NotImplementedError

    def exports(self, batch: Batch, address: int) -> list[Export]:
        owner = Object(self.context)
        self.context.call(_keep_batch, address, owner.out, quick=True)
        if batch.card >= 0 and not self.event:
            self.event = Event()
        return [Export(batch, part, owner, self.event) for part in ("points", "values")]

    def column_stack(self, columns: tuple[Any, ...]) -> Any:
        return getattr(self.library, "numpy", self.library).column_stack(
            columns
        )  # JAX has it there

    def shaped(self, found: Any, wanted: tuple[int, ...]) -> Any:
        if "complex" in str(found.dtype):
            raise TypeError(f"{self.function.name} must return real numbers, not {found.dtype}")
        return self.function.shaped(found, wanted)

    def fits(self, found: Any, shape: tuple[int, ...], dtype: Any) -> bool:
        plain = len(shape) == 1 or self.function.form == "rows"
        return plain and found.shape == shape and found.dtype == dtype


class StreamEvaluator(SharingEvaluator):
    """For a library that works on a current stream, and can write to the engine's values."""

    def view(self, batch: Batch, address: int) -> tuple[Any, ...]:
        points, values = map(self.take, self.exports(batch, address))
        return points, values, batch.stream, self.current_stream() if self.event else None

    def evaluate(self, points: Any, values: Any, engines: Any = None, own: Any = None, /) -> None:
        if self.event:
            self.event.order(engines, own)
        self.fill(points, values)
        if self.event:
            self.event.order(own, engines)

    def take(self, export: Export) -> Any:
        return self.library.from_dlpack(export)

    def current_stream(self) -> int:
        raise NotImplementedError

    def fill(self, points: Any, values: Any) -> None:
        raise NotImplementedError


class Torch(StreamEvaluator):
    module = "torch"

    @staticmethod
    def usual_device() -> str:
        cuda = importlib.import_module("torch").cuda
        return f"cuda:{cuda.current_device()}" if cuda.is_available() else "cpu"

    def take(self, export: Export) -> Any:
        with self.library.inference_mode(False):  # or it would not count its changes
            return super().take(export)

    def current_stream(self) -> int:
        return self.library.cuda.current_stream(self.device).cuda_stream

    def fill(self, points: Any, values: Any) -> None:
        torch, version = self.library, points._version
        found = self.function(points.detach())
        if points._version != version:
            raise ValueError(f"{self.function.name} must not change its argument: use x.clone()")
        if not isinstance(found, torch.Tensor):
            found = torch.tensor(self.function.as_numbers(found).copy())
        if not self.fits(found, values.shape, values.dtype):
            found = self.shaped(found, tuple(values.shape))
        values.copy_(found.detach() if found.requires_grad else found)

    def at(self, x: np.ndarray) -> np.ndarray:
        torch = self.library
        found = self.function(torch.tensor(x[np.newaxis].astype(self.dtype), device=self.device))
        plain = found.tolist() if isinstance(found, torch.Tensor) else found
        return self.function.as_numbers(plain).ravel()


class CuPy(StreamEvaluator):
    module = "cupy"

    @staticmethod
    def usual_device() -> str:
        return f"cuda:{importlib.import_module('cupy').cuda.Device().id}"

    def current_stream(self) -> int:
        return self.library.cuda.get_current_stream().ptr

    def fill(self, points: Any, values: Any) -> None:
        found = self.function(points.view())
        if not isinstance(found, self.library.ndarray):
            found = self.library.asarray(self.function.as_numbers(found))
        if not self.fits(found, values.shape, values.dtype):
            found = self.shaped(found, values.shape)
        values[...] = found

    def at(self, x: np.ndarray) -> np.ndarray:
        found = self.function(self.library.asarray(x[np.newaxis].astype(self.dtype)))
        return self.function.as_numbers(self.library.asnumpy(found)).ravel()


class Jax(SharingEvaluator):
    """JAX names its streams only through the protocol, so every batch goes through all of that."""

    module = "jax"
    flags = DENSE
    copying: tuple[Event, Any] | None = None  # the last values, and when they have been copied

    @staticmethod
    def usual_device() -> str:
        device = importlib.import_module("jax.numpy").zeros(()).device
        return f"cuda:{device.local_hardware_id}" if device.platform == "gpu" else "cpu"

    @staticmethod
    def has_fp64() -> bool:
        return bool(importlib.import_module("jax").config.jax_enable_x64)

    def view(self, batch: Batch, address: int) -> tuple[Any, ...]:
        points, values = self.exports(batch, address)
        return points, values.memory

    def evaluate(self, export: Any, values: Any, /) -> None:
        jax, shape = self.library, values.__array_interface__["shape"]
        points = jax.numpy.from_dlpack(export)
        devices, found = points.devices(), self.function(points)
        if not isinstance(found, jax.Array):
            found = jax.numpy.asarray(self.function.as_numbers(found))
        if not self.fits(found, shape, self.dtype):
            found = self.shaped(found, shape).astype(self.dtype)
        if not self.event:
            np.asarray(values)[...] = found
            return
        if found.devices() != devices:
            found = jax.device_put(found, *devices)
        self.copy(found.reshape(-1) if found.ndim > 1 else found, export.batch)

    def copy(self, found: Any, batch: Batch) -> None:
        cuda, capsule = driver(), found.__dlpack__(stream=batch.stream)
        tensor, copied = tensor_in(capsule), self.await_copy() or Event()
        self.copying = copied, capsule
        cuda.cuMemcpyAsync(
            batch.values, tensor.data + tensor.byte_offset, found.nbytes, batch.stream
        )
        cuda.cuEventRecord(copied.handle, batch.stream)

    def await_copy(self) -> Event | None:
        """JAX would use the memory of dropped values again, even before our stream had read them.
        The card has the next batch to work on meanwhile."""
        if not self.copying:
            return None
        copied = self.copying[0]
        driver().cuEventSynchronize(copied.handle)
        self.copying = None
        return copied

    def at(self, x: np.ndarray) -> np.ndarray:
        platform, _, number = self.device.partition(":")
        devices = self.library.local_devices(backend=platform)
        device = next(
            each for each in devices if not number or each.local_hardware_id == int(number)
        )
        found = self.function(self.library.device_put(x[np.newaxis].astype(self.dtype), device))
        return self.function.as_numbers(found).ravel()

    def close(self) -> None:
        self.await_copy()
        super().close()


LIBRARIES: dict[str, type[SharingEvaluator]] = {"torch": Torch, "jax": Jax, "cupy": CuPy}
