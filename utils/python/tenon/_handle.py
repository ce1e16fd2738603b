"""Owning the library's handles."""

from __future__ import annotations

import _thread
import operator
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from ctypes import byref, c_void_p
from typing import Any, Generic, TypeVar

from ._signals import raise_on_release

T = TypeVar("T")


class _Thread(threading.local):
    sinks = 0


_this_thread = _Thread()


@contextmanager
def inside_sink() -> Iterator[None]:
    _this_thread.sinks += 1
    try:
        yield
    finally:
        _this_thread.sinks -= 1


def _nothing() -> bool:
    return True


class _Ending:
    """A signal handler may break any step off, so `destroy` can be called again, and still destroys only once."""

    def __init__(self, wait: Callable[[], object], stop: Callable[[], bool], destroy: Any, pointer: c_void_p) -> None:
        self.wait, self._stop, self._destroy, self._left = wait, stop, destroy, iter([pointer])

    def destroy(self, is_left: Callable[[Any], int] = operator.length_hint) -> None:
        if is_left(self._left) and self._stop():
            next(map(self._destroy, self._left))

    def run(self, _needs: object) -> None:
        self.wait()
        self.destroy()


def _lifetime(ending: _Ending, needs: object, thread: _Thread = _this_thread) -> Generator[None, None, object]:
    """Dropping it destroys the handle. Unlike `__del__`, it is already inside its `try` then, and loses no Ctrl-C."""
    pending = None
    try:
        try:
            yield
        except GeneratorExit:
            # The collector may run inside a sink, on the very thread whose work the destruction waits for.
            if thread.sinks:
                _thread.start_new_thread(ending.run, (needs,))
                return None
        ending.run(needs)
    except BaseException as exception:
        pending = raise_on_release(exception)
        ending.destroy()
    del ending, needs
    return pending


class Handle:
    """Owns what `create(*arguments, &handle)` makes, and keeps `needs` alive until that has been destroyed.

    Before that it calls `wait`, and then `stop`, which may be called twice and says whether to destroy at all. What a
    signal handler raises meanwhile is passed on to the program.
    """

    def __init__(
        self,
        create: Any,
        destroy: Any,
        *arguments: Any,
        needs: object = None,
        wait: Callable[[], object] = _nothing,
        stop: Callable[[], bool] = _nothing,
    ) -> None:
        self._as_parameter_ = c_void_p()
        self._lifetime = _lifetime(_Ending(wait, stop, destroy, self._as_parameter_), needs)
        next(self._lifetime)
        create(*arguments, byref(self._as_parameter_))

    def __reduce__(self) -> str:
        raise TypeError("a handle of the library cannot be copied or pickled")


class Living(Generic[T]):
    """A `WeakSet` that runs no Python code when an item goes, since that would swallow a Ctrl-C."""

    def __init__(self) -> None:
        self._references: set[weakref.ref[T]] = set()

    def add(self, item: T) -> None:
        self._references.add(weakref.ref(item, self._references.discard))

    def clear(self) -> None:
        self._references.clear()

    def __iter__(self) -> Iterator[T]:
        return (item for reference in self._references.copy() if (item := reference()) is not None)
