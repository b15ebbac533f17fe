"""The C interface, by ctypes. The rest of the package reaches the engine only through this module.

    _learn = declare("gpuea_learn", c_void_p, c_void_p, c_void_p)  # table, options, result

    context = Context()
    result = Object(context)
    context.call(_learn, table, context.options(seed=1, lower=[0, -math.inf]), result.out)
    result.number("accuracy"), result.numbers("x"), result.get("rules")

Give each piece of work a `Context()` of its own. That is cheap, and lets work run on many threads
or inside another's callback. A context holds a few megabytes while any of its objects lives, and
neither can be pickled. So keep what lasts, such as a model, as text, and load it where it is used.
"""

from __future__ import annotations

import ctypes
import errno
import json
import math
import numbers
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np

from ._signals import interruptibly, keeping_ctrl_c

FOLDER = os.path.dirname(__file__)
LIBRARY = os.environ.get("GPUEA_LIBRARY") or os.path.join(FOLDER, "libgpuea.so")


def _load() -> ctypes.CDLL:
    """By default libgomp's idle threads spin for so long that a busy machine makes a fit several
    times slower. It reads the setting as it is loaded, and the program's own is left as it was."""
    if "OMP_WAIT_POLICY" in os.environ or "GOMP_SPINCOUNT" in os.environ:
        return ctypes.CDLL(LIBRARY)
    os.putenv("GOMP_SPINCOUNT", "10000")
    try:
        return ctypes.CDLL(LIBRARY)
    finally:
        os.unsetenv("GOMP_SPINCOUNT")


_library = _load()

OK, FAILED, CANCELLED = range(3)
NOTICE, PROGRESS = range(2)
EXCEPTIONS = {1: ValueError, 2: TypeError, 3: OSError, 4: MemoryError}  # by gpuea_error_kind
MAX_IDLE_CONTEXTS = 4
MAX_USES = 100  # of one context, which keeps the code of every objective that it has compiled

MESSAGE_CALLBACK = CFUNCTYPE(None, c_char_p, c_void_p)


def declare(name: str, *argument_types: Any, returns: Any = c_int) -> Any:
    """A function of the library, for `Context.call`. A context or an object is a `c_void_p`."""
    function = _library[name]
    function.argtypes, function.restype = argument_types, returns
    return function


_new = declare("gpuea_new", returns=c_void_p)
_free = declare("gpuea_free", c_void_p, returns=None)
_set_callback = declare(
    "gpuea_set_callback", c_void_p, c_int, MESSAGE_CALLBACK, c_void_p, returns=None
)
_run = declare("gpuea_run_with", c_void_p, c_char_p, c_char_p, c_void_p, c_void_p)
_error = declare("gpuea_error", c_void_p, returns=c_char_p)
_error_kind = declare("gpuea_error_kind", c_void_p)
_cancel = declare("gpuea_cancel", c_void_p, returns=None)
_options = declare("gpuea_options", c_void_p, returns=c_void_p)
_release = declare("gpuea_release", c_void_p, returns=None)
_set_number = declare("gpuea_set_number", c_void_p, c_char_p, c_double)
_set_numbers = declare("gpuea_set_numbers", c_void_p, c_char_p, c_void_p, c_size_t)
_set_text = declare("gpuea_set_text", c_void_p, c_char_p, c_char_p)
_set_object = declare("gpuea_set_object", c_void_p, c_char_p, c_void_p)
_set_json = declare("gpuea_set_json", c_void_p, c_char_p, c_char_p)
_get_number = declare("gpuea_get_number", c_void_p, c_char_p, c_void_p)
_get_numbers = declare("gpuea_get_numbers", c_void_p, c_char_p, c_void_p, c_void_p)
_get_text = declare("gpuea_get_text", c_void_p, c_char_p, c_void_p)
_get_object = declare("gpuea_get_object", c_void_p, c_char_p, c_void_p)
_get_json = declare("gpuea_get_json", c_void_p, c_char_p, c_void_p)


class Notice(UserWarning):
    """Something that the engine has to say besides its result."""

    __module__ = "gpuea"


def notify(message: str) -> None:
    """Warns with a `Notice`, at the line that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == FOLDER:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, Notice, stacklevel=level)


def encode(text: str | bytes | os.PathLike[Any], name: str) -> bytes:
    """Text or a path as a C string. `name` is for the error about a NUL."""
    plain = os.fspath(text)
    encoded = plain.encode("utf-8", "surrogateescape") if isinstance(plain, str) else plain
    if b"\0" in encoded:
        raise ValueError(f"{name}: expected text, got a NUL character")
    return encoded


def decode(text: bytes | None) -> str:
    return (text or b"").decode("utf-8", "surrogateescape")


class _Instance:
    """A gpuea_context, which serves one `Context` after another."""

    def __init__(self) -> None:
        self.handle = _new()
        if not self.handle:
            raise MemoryError("out of host memory for a context")
        self.lock = threading.RLock()
        self.raised: BaseException | None = None  # by a callback of the call under way
        self.inherited = self.broken = False  # by a fork; broken if another thread was using it
        self.uses = 0
        self.progress: Callable[[str], Any] | None = None
        self.listeners = [
            MESSAGE_CALLBACK(self.guard(lambda text, _: notify(decode(text)), None)),
            MESSAGE_CALLBACK(self.guard(self.show_progress, None)),
        ]
        for kind, listener in zip((NOTICE, PROGRESS), self.listeners):
            _set_callback(self.handle, kind, listener, None)
        _instances.add(self)

    def show_progress(self, text: bytes, _: Any) -> None:
        """Even with nothing to show, this lets Python run its signal handlers."""
        if self.progress:
            self.progress(decode(text))

    def guard(self, function: Callable[..., Any], failed: Any) -> Callable[..., Any]:
        def guarded(*arguments: Any) -> Any:
            try:
                return failed if self.raised is not None else function(*arguments)
            except BaseException as exception:  # noqa: BLE001
                self.stop(exception)
                return failed

        return guarded

    def stop(self, exception: BaseException) -> None:
        if self.raised is None:
            self.raised = exception
        self.cancel()
        self.cancel()  # a search must not go on to the end of its step with values that it never got

    def cancel(self) -> None:
        _cancel(self.handle)

    def claim(self, unraisable: Any) -> bool:
        """Takes an exception that has escaped from one of our callbacks."""
        trace = unraisable.exc_traceback
        ours = bool(trace) and trace.tb_frame.f_code is self.guard(print, None).__code__
        if ours:
            self.stop(unraisable.exc_value)
        return ours

    def failure(self) -> Exception:
        message = decode(_error(self.handle))
        kind = EXCEPTIONS.get(_error_kind(self.handle), RuntimeError)
        reasons = [n for n in errno.errorcode if message.endswith(": " + os.strerror(n))]
        return OSError(reasons[0], message) if kind is OSError and reasons else kind(message)

    def retire(self, reusable: bool) -> None:
        """A forked child leaves its parent's contexts alone, as they may hold the parent's card."""
        self.progress = None
        self.uses += 1
        if self.inherited:
            return
        if reusable and self.uses < MAX_USES and len(_idle) < MAX_IDLE_CONTEXTS:
            try:
                _run(self.handle, b'require("gpuea.api.host").sweep()', None, None, None)
            finally:  # A Ctrl-C during the sweep is raised just after it.
                _idle.append(self)
        else:
            handle, self.handle = self.handle, None
            _free(handle)


_instances: weakref.WeakSet[_Instance] = weakref.WeakSet()
_idle: list[_Instance] = []  # with the library loaded, and perhaps a started card and its kernels


def _disown_instances() -> None:
    _idle.clear()
    for instance in _instances:
        instance.inherited = True
        if instance.lock.acquire(blocking=False):
            instance.lock.release()
        else:
            instance.lock, instance.broken = threading.RLock(), True


os.register_at_fork(after_in_child=_disown_instances)


def _take_instance() -> _Instance:
    try:
        instance = _idle.pop()
    except IndexError:
        return _Instance()
    _run(instance.handle, b'require("gpuea.api.host").reuse()', None, None, None)
    return instance


class Context:
    """The sole use of a context of the engine, for as long as this or any of its objects lives.

    It can be passed to C as a `gpuea_context *`. Threads may share it, and then take turns; hold
    `lock` around calls that belong together. `progress` gets each line of progress. A `private`
    context is new and is not used again, so Lua code may change its globals.
    """

    def __init__(self, progress: Callable[[str], Any] | None = None, private: bool = False) -> None:
        self._instance = instance = _Instance() if private else _take_instance()
        self._as_parameter_ = c_void_p(instance.handle)
        instance.progress = progress
        finalizer: Any = weakref.finalize(self, keeping_ctrl_c(instance.retire), not private)
        finalizer.atexit = False  # a daemon thread may still be in the engine then

    @property
    def lock(self) -> threading.RLock:
        return self._instance.lock

    def call(self, function: Any, *arguments: Any, quick: bool = False) -> None:
        """Calls a declared function that returns a status, without the GIL, and raises its failure.

        Ctrl-C stops it, unless it is `quick`, which saves a few microseconds. Notices become
        warnings. If a callback has raised an exception, that is raised here.
        """
        instance = self._instance
        with instance.lock:
            if instance.broken:
                raise RuntimeError("another thread was using this object when the process forked")
            try:
                status = (
                    function(*arguments) if quick else interruptibly(instance, function, *arguments)
                )
                if instance.raised is not None:
                    raise instance.raised
            finally:
                instance.raised = None
            if status != OK:
                raise KeyboardInterrupt if status == CANCELLED else instance.failure()

    def callback(self, prototype: Any, function: Callable[..., Any], failed: Any = 1) -> Any:
        """`function` as a C callback of a CFUNCTYPE. Keep it alive while the engine may call it.

        If it raises an exception, C gets `failed`, the call is cancelled, and `call` raises that
        exception. It may use other contexts freely, but on this one only options and fields.
        """
        return prototype(self._instance.guard(function, failed))

    def options(self, given: Mapping[str, Any] | None = None, /, **more: Any) -> Object:
        """Options from a mapping and keywords. `Object.set` says what the values may be."""
        made = Object(self)
        with self.lock:
            made._as_parameter_.value = _options(self)
        if not made:
            raise MemoryError("out of host memory for options")
        for name, value in {**(given or {}), **more}.items():
            made.set(name, value)
        return made

    def run(self, source: str, argument: Object | None = None, name: str = "chunk") -> Object:
        """Runs Lua, which gets the argument as `...`, and returns its first value."""
        result = Object(self)
        self.call(_run, self, encode(source, "source"), encode(name, "name"), argument, result.out)
        return result


class Object:
    """A value in a context, which can be passed to C as a `gpuea_object *`.

    It starts empty, and so false. Pass `out` to a function that makes an object. The getters take
    a field's name, a position from 1, or nothing for the object itself.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self._as_parameter_ = c_void_p()

    @property
    def out(self) -> Any:
        return byref(self._as_parameter_)

    def __bool__(self) -> bool:
        return bool(self._as_parameter_)

    def release(self, _release: Any = _release) -> None:  # bound early, for Python's exit
        handle, self._as_parameter_.value = self._as_parameter_.value, None
        _release(handle)

    __del__ = keeping_ctrl_c(release)

    def set(self, name: str | int, value: Any, label: str | None = None) -> None:
        """Sets an option to a bool, a number, text, a path, an `Object`, or a sequence, array or
        mapping of those. None leaves it out. Errors call it by `label`, if that is given."""
        label = label or str(name)
        setter, *arguments = self._setter_for(value, label)
        self.context.call(setter, self, encode(str(name), label), *arguments, quick=True)

    def _setter_for(self, value: Any, label: str) -> tuple[Any, ...]:
        if value is None or isinstance(value, Object):
            return _set_object, value
        if isinstance(value, (bool, np.bool_)):
            return _set_json, b"true" if value else b"false"
        if isinstance(value, numbers.Real):
            return _set_number, _exactly(value, label)
        if isinstance(value, (str, bytes, os.PathLike)):
            return _set_text, encode(value, label)
        if isinstance(value, np.ndarray) and value.ndim == 0:
            return self._setter_for(value.item(), label)
        if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind == "f":
            return _set_numbers, np.ascontiguousarray(value, np.float64).ctypes, len(value)
        if not isinstance(value, Iterable):
            raise TypeError(f"{label}: cannot take a value of type {type(value).__name__}")
        nested, named = self.context.options(), isinstance(value, Mapping)
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            if item is None and not named:
                raise TypeError(f"{label}: cannot take None in a list")
            nested.set(key, item, label)
        return _set_object, nested

    def _get(self, getter: Any, name: str | int | None, *places: Any) -> None:
        key = None if name is None else encode(str(name), "name")
        self.context.call(getter, self, key, *places, quick=True)

    def number(self, name: str | int | None = None) -> float:
        value = c_double()
        self._get(_get_number, name, byref(value))
        return value.value

    def numbers(self, name: str | int | None = None) -> np.ndarray:
        values, count = POINTER(c_double)(), c_size_t()
        with self.context.lock:
            self._get(_get_numbers, name, byref(values), byref(count))
            return np.frombuffer(ctypes.string_at(values, 8 * count.value)).copy()

    def _text(self, getter: Any, name: str | int | None) -> str:
        text = c_char_p()
        with self.context.lock:
            self._get(getter, name, byref(text))
            return decode(text.value)

    def text(self, name: str | int | None = None) -> str:
        return self._text(_get_text, name)

    def field(self, name: str | int | None) -> Object:
        """The field as an object, which is empty if there is none."""
        value = Object(self.context)
        self._get(_get_object, name, value.out)
        return value

    def get(self, name: str | int | None = None, default: Any = None) -> Any:
        """The field as plain data: a whole number is an int, and an empty table is a list."""
        value = self and self.field(name)
        return _restore_nan(json.loads(value._text(_get_json, None))) if value else default


def _exactly(number: Any, label: str) -> float:
    if isinstance(number, numbers.Integral) and abs(int(number)) > 2**53:
        raise ValueError(f"{label}: expected a whole number of at most 2**53, got {number}")
    return float(number)


def _restore_nan(value: Any) -> Any:
    if isinstance(value, list):
        return [_restore_nan(item) for item in value]
    if isinstance(value, dict):
        return {key: _restore_nan(item) for key, item in value.items()}
    return math.nan if value is None else value


def run_lua(source: str, /, **values: Any) -> Any:
    """Runs a chunk of Lua, in which the library is the global `ea`, and returns its first value.

    The chunk gets the keywords as a table, in `...`. Values pass both ways as plain data: numbers,
    text, booleans, lists and dicts. Each call has globals of its own.

    >>> gpuea.run_lua("local given = ... return given.x[1] + given.x[2]", x=[1, 2])
    3
    """
    if not isinstance(source, str):
        raise TypeError(f"source: expected text, got {type(source).__name__}")
    context = Context(private=True)
    interpreted = "jit.off(true, true) " + source  # Ctrl-C cannot stop a loop that LuaJIT compiles
    return context.run(interpreted, context.options(values)).get()
