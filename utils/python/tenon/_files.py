"""What objects that are open as files share."""

from __future__ import annotations

import functools
import io
import operator
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar, Union, cast

import numpy as np

from . import _native as native
from ._errors import InvalidArgumentError, argument
from ._handle import Living

Name = Union[str, "os.PathLike[str]"]
Method = TypeVar("Method", bound=Callable[..., Any])

STEP = 128 << 20  # Python runs its signal handlers only between calls.


class File(io.BufferedIOBase):
    """It is no BufferedReader or BufferedWriter, from which NumPy would expect a descriptor."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _files.add(self)

    # Dropping its handle is all that it needs. The usual finalizer calls `close`, and swallows a Ctrl-C in there.
    __del__ = staticmethod(object)  # type: ignore[assignment]


def locked(method: Method) -> Method:
    """As with Python's own files, calls from several threads take turns."""

    @functools.wraps(method)
    def take_turns(self: File, *arguments: Any, **keywords: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **keywords)

    return cast(Method, take_turns)


_files: Living[File] = Living()


def _renew_locks() -> None:
    for file in _files:
        file._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)


def as_bytes(buffer: Any) -> memoryview:
    with argument("the buffer"):
        view = memoryview(buffer)
        return view.cast("B") if view.nbytes else memoryview(bytearray())


def address(view: Any) -> int:
    return native.address_of(np.frombuffer(view, np.uint8))


def seek_target(offset: int, whence: int, here: int, end: int) -> int:
    origins = {os.SEEK_SET: 0, os.SEEK_CUR: here, os.SEEK_END: end}
    if whence not in origins or not 0 <= origins[whence] + operator.index(offset) < 2**63:
        raise InvalidArgumentError(f"cannot seek to {offset} with whence {whence}")
    return origins[whence] + operator.index(offset)
