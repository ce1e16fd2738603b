"""Work in the background."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import itertools
import math
import os
import sys
import time
import weakref
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, Generic, TypeVar

from . import _native as native
from ._errors import Error, InvalidArgumentError, TimedOutError, WrongTypeError, argument
from ._handle import Handle

T = TypeVar("T")

_SIGNAL_INTERVAL = 0.05  # So short a wait calls no check. Handlers run between calls, where they may use the library.

_keys = itertools.count(1)
# The collector finalizes a cycle in any order, so what a gather writes to is kept out of its reach, through this.
_started: dict[_Work, weakref.ref[RequestHandle]] = {}
_callbacks: dict[int, tuple[Callable[[Any], object], Request[Any]]] = {}
os.register_at_fork(after_in_child=_callbacks.clear)


class _Work:
    """The part of a request that outlasts its handle, until the library has let go of it."""

    _as_parameter_ = ctypes.c_void_p()
    unwanted = False  # A signal handler has raised during a wait for it, so dropping it cancels it.
    has_callbacks = False

    def __init__(self, needs: object) -> None:
        self.needs = needs

    def wait(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing() and not self.unwanted:
            with contextlib.suppress(Error):
                _first_done([self], math.inf)

    def stop(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> bool:
        if is_finalizing():
            return not self.has_callbacks  # Their thread may have been stopped for good, and destroying would wait.
        with contextlib.suppress(Error):
            native.request_cancel(self)
        _started.pop(self, None)
        return True


class RequestHandle(Handle):
    def __init__(self, start: Any, *arguments: Any, needs: object) -> None:
        self.work = work = _Work(needs)

        def create(*arguments: Any) -> None:
            work._as_parameter_ = self._as_parameter_
            _started[work] = weakref.ref(self)
            start(*arguments)

        super().__init__(create, native.request_destroy, *arguments, needs=needs, wait=work.wait, stop=work.stop)


def _first_done(works: Sequence[_Work], timeout: float) -> int | None:
    """If a signal handler raises, the work goes on, but ends when its handle is dropped."""
    pointers = (ctypes.c_void_p * len(works))(*(work._as_parameter_ for work in works))
    deadline, position = time.monotonic() + timeout, ctypes.c_size_t()
    try:
        while True:
            left = max(0, deadline - time.monotonic())
            native.wait_any(pointers, len(works), min(left, _SIGNAL_INTERVAL), position)
            if position.value < len(works) or left == 0:
                break
    except BaseException:
        for work in works:
            work.unwanted = True
        raise
    for work in works:
        work.unwanted &= timeout == 0  # A look at it is no new wait.
    return position.value if position.value < len(works) else None


@atexit.register
def _end_all() -> None:
    """Requests must not outlive their buffers, which Python frees as it ends. One Ctrl-C counts for all."""
    handles = [handle for reference in list(_started.values()) if (handle := reference())]
    ends_by_ctrl_c = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not hasattr(sys, "ps1")
    try:
        for handle in handles:
            if not ends_by_ctrl_c:
                handle.work.wait()
    finally:
        for end in native.request_cancel, native.request_wait:
            for handle in reversed(handles):  # Those still queued first, so that they never start.
                with contextlib.suppress(Error):
                    end(handle)
    while _callbacks and not ends_by_ctrl_c:
        time.sleep(0.01)


def _run_callback(key: int) -> None:
    try:
        function, request = _callbacks[key]
        function(request)
    finally:
        del _callbacks[key]


_call_back = native.DoneFunction(_run_callback)


def _address(rows: object) -> object:
    return rows.data_ptr() if hasattr(rows, "data_ptr") else None


def _as_it_is(rows: Any) -> Any:
    return rows


def _seconds(timeout: float | None) -> float:
    with argument("timeout"):
        seconds = math.inf if timeout is None else float(timeout)
    if math.isnan(seconds):
        raise InvalidArgumentError("timeout: NaN is not a number of seconds")
    return seconds


class Request(Generic[T]):
    """It keeps its buffers alive, and can be awaited. Dropping it waits until it is done, and drops its error."""

    def __init__(self, handle: RequestHandle, rows: Any, finish: Callable[[Any], T] = _as_it_is) -> None:
        self._rows, self._handle, self._finish = rows, handle, finish
        self._address = _address(rows)

    def _ready(self, seconds: float) -> bool:
        work = self._handle.work
        ready = _first_done([work], seconds) is not None
        if ready and work.needs is not None:
            work.needs = None
            self._address = None if self._address == _address(self._rows) else self._address
        return ready

    def done(self) -> bool:
        """Whether it has completed or failed."""
        return self._ready(0)

    def result(self, timeout: float | None = None) -> T:
        """Waits, and returns the rows or raises the gather's error. After its own time-out the gather carries on."""
        if not self._ready(_seconds(timeout)):
            raise TimedOutError(f"the request has not finished after {timeout} s")
        native.request_wait(self._handle)
        if self._address not in (None, _address(self._rows)):
            raise InvalidArgumentError("out was resized or moved to shared memory during the gather")
        return self._finish(self._rows)

    def cancel(self) -> None:
        """Returns at once. The request is then done soon, with its result or with `CancelledError`."""
        native.request_cancel(self._handle)

    def add_done_callback(self, function: Callable[[Request[T]], object]) -> None:
        """Calls `function(request)` once it is done: on one of the library's threads, or now if it is done already.

        Until then the request stays alive, so it need not be kept. What it raises on that thread is printed.
        """
        if not callable(function):
            raise WrongTypeError(f"a callback must be callable, and a {type(function).__name__} is not")
        if self.done():
            function(self)
            return
        key = next(_keys)
        self._handle.work.has_callbacks = True
        _callbacks[key] = function, self
        try:
            native.request_on_done(self._handle, _call_back, key)
        except Error:
            del _callbacks[key]
            raise

    def fileno(self) -> int:
        """For `select` and its kin: readable once the request is done. Do not read or close it."""
        descriptor = ctypes.c_int()
        native.request_descriptor(self._handle, descriptor)
        return descriptor.value

    def __await__(self) -> Generator[Any, None, T]:
        """Cancelling the task cancels the request, and waits until nothing writes to its buffer."""
        import asyncio  # Most programs never need it, and it is slow to import.

        loop, done = asyncio.get_running_loop(), asyncio.Event()

        def wake(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(done.set)

        self.add_done_callback(wake)
        try:
            yield from done.wait().__await__()
        except asyncio.CancelledError:
            self.cancel()
            yield from done.wait().__await__()
            raise
        return self.result()


def wait_any(requests: Iterable[Request[T]], timeout: float | None = None) -> Request[T]:
    """Waits until one of `requests` is done, and returns it. After `timeout` seconds it raises `TimedOutError`."""
    with argument("requests"):
        requests = list(requests)
    if not all(isinstance(request, Request) for request in requests):
        raise WrongTypeError("requests: each must be a tenon.Request")
    position = _first_done([request._handle.work for request in requests], _seconds(timeout))
    if position is None:
        raise TimedOutError(f"none of the {len(requests)} requests has finished after {timeout} s")
    return requests[position]
