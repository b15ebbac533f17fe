"""Lets Ctrl-C stop a call into the engine.

Python runs its signal handlers only between bytecodes of the main thread. While that thread is in
the engine, a second one therefore reads the signals' numbers from Python's wakeup descriptor, and
cancels the call. Python's own handler raises KeyboardInterrupt once the call has returned.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

T = TypeVar("T")

# A cancellation is lost if the call has not begun, and a search that saves waits for its step.
REPEAT_SECONDS = 0.4
AGAIN_SECONDS = 0.01  # until a Ctrl-C that a finalizer took is raised again


class Stoppable(Protocol):
    def cancel(self) -> None: ...
    def claim(self, unraisable: Any) -> bool: ...


class Watcher:
    def __init__(self) -> None:
        self.reader, self.writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self.lock = threading.RLock()
        self.calls: list[Stoppable] = []  # a callback may make another
        self.presses = 0  # of Ctrl-C, during the call
        self.hosts_descriptor = -1
        self.hosts_hook = sys.unraisablehook
        threading.Thread(target=self.watch, name="gpuea-signals", daemon=True).start()

    def watch(self) -> None:
        poller = select.poll()
        poller.register(self.reader, select.POLLIN)
        while True:
            poller.poll(1000 * REPEAT_SECONDS if self.presses else None)
            with self.lock:
                self.presses += self.take_signals().count(signal.SIGINT)
                if not self.calls:
                    self.presses = 0
                # A program's own handler may mean the work to go on, so it gets the first press.
                usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
                if self.presses > (0 if usual else 1):
                    for call in self.calls[-1:]:
                        call.cancel()

    def take_signals(self) -> bytes:
        """Also passes them on to an event loop that was waiting for them."""
        numbers = b""
        with contextlib.suppress(OSError):
            numbers = os.read(self.reader, 4096)
            if self.hosts_descriptor >= 0:
                os.write(self.hosts_descriptor, numbers)
        return numbers

    def catch(self, unraisable: Any) -> None:
        """A signal's exception can come as a callback begins, before any `try` is in force."""
        if not (self.calls and self.calls[-1].claim(unraisable)):
            self.hosts_hook(unraisable)

    def begin(self) -> None:
        descriptor = signal.set_wakeup_fd(self.writer)
        if descriptor != self.writer:
            self.hosts_descriptor = descriptor
        if sys.unraisablehook != self.catch:
            self.hosts_hook, sys.unraisablehook = sys.unraisablehook, self.catch

    def end(self) -> None:
        descriptor = signal.set_wakeup_fd(self.hosts_descriptor)
        if descriptor != self.writer:  # a callback has set its own
            signal.set_wakeup_fd(descriptor)
        if sys.unraisablehook == self.catch:
            sys.unraisablehook = self.hosts_hook

    def forsake(self) -> None:
        os.close(self.reader)
        os.close(self.writer)
        self.reader, self.lock = -1, threading.RLock()  # for a call that the child returns from

    def run(self, call: Stoppable, function: Callable[..., T], *arguments: Any) -> T:
        depth = len(self.calls)
        try:
            self.calls.append(call)
            self.begin()
            return function(*arguments)
        finally:
            del self.calls[depth:]
            if not depth:
                self.end()
            with self.lock:
                self.take_signals()
                self.presses = 0


_watcher: Watcher | None = None


def interruptibly(call: Stoppable, function: Callable[..., T], *arguments: Any) -> T:
    """Returns `function(*arguments)`, and cancels `call` if Ctrl-C comes meanwhile."""
    global _watcher
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    _watcher = _watcher or Watcher()
    return _watcher.run(call, function, *arguments)


def keeping_ctrl_c(finalizer: Callable[..., None]) -> Callable[..., None]:
    """Python drops a finalizer's exceptions, so a KeyboardInterrupt is sent again once it is over."""

    def press_again() -> None:
        time.sleep(AGAIN_SECONDS)
        _thread.interrupt_main()

    def guarded(*arguments: Any) -> None:
        try:
            finalizer(*arguments)
        except KeyboardInterrupt:
            _thread.start_new_thread(press_again, ())  # which takes no lock, unlike a Thread

    return guarded


def _forget_watcher() -> None:
    """A forked child has no such thread, and its signals are not the parent's."""
    global _watcher
    if _watcher and _watcher.calls:
        _watcher.end()
    if _watcher:
        _watcher.forsake()
    _watcher = None


os.register_at_fork(after_in_child=_forget_watcher)
