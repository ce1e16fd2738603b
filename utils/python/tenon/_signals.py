"""Running Python's signal handlers while the main thread waits in the library, so that Ctrl-C ends the wait."""

from __future__ import annotations

import atexit
import functools
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, c_int, c_ulong, c_void_p, py_object, pythonapi
from typing import Any

Check = CFUNCTYPE(c_int, c_void_p)

# What a handler has raised, until the library's call has returned.
raised: dict[int, BaseException] = {}


def _verdicts() -> Iterator[int]:
    """Handlers run as soon as Python code does. Unlike a function, a generator is already inside its `try` then."""
    verdict = 0
    while True:
        try:
            yield verdict
            while True:
                yield 0
        except GeneratorExit:
            return
        except BaseException as exception:
            raised[threading.get_ident()] = exception
            verdict = 1


def _visits(visit: Callable[..., object], count: int) -> Generator[int, object, None]:
    try:
        while True:
            arguments = []
            for _ in range(count):
                arguments.append((yield 0))
            visit(*arguments)
    except GeneratorExit:
        return
    except BaseException as exception:
        raised[threading.get_ident()] = exception
    while True:
        yield 0


@contextmanager
def visitor(visit: Callable[..., object], count: int) -> Iterator[Callable[..., object]]:
    """`visit`, which takes `count` arguments, as a callback. ctypes would drop what is raised as a function begins."""
    visits = _visits(visit, count)
    next(visits)
    try:
        yield functools.partial(max, key=visits.send)  # Which sends each argument, with no Python code before that.
    finally:
        visits.close()


def deliver() -> None:
    """Raises what a handler raised during a call that cannot fail, such as one that destroys a handle."""
    if threading.get_ident() in raised:
        raise raised.pop(threading.get_ident())


def watch(set_check: Any) -> None:
    """Gives the library the main thread's interrupt check, until Python begins to end."""
    if threading.current_thread() is threading.main_thread():
        verdicts = _verdicts()
        next(verdicts)
        check = Check(functools.partial(next, verdicts))
        set_check(check, None)

        def stop(_kept_until_now: object) -> None:
            set_check(Check(0), None)

        atexit.register(stop, check)


def raise_on_release(exception: BaseException) -> object:
    """For a finalizer, which cannot raise. If it returns this, the code that dropped its object gets `exception`."""
    kind = type(exception)
    if exception.args:  # Python takes only a class, so this is one whose instance is `exception`.
        kind = type(kind.__name__, (kind,), {"__new__": lambda *_: exception})
    exception.__traceback__ = None
    # No Python code may run between this call and the finalizer's end, or the exception would be raised there.
    send = functools.partial(pythonapi.PyThreadState_SetAsyncExc, c_ulong(threading.get_ident()), py_object(kind))

    class Pending:
        __del__ = staticmethod(send)

    return Pending()
