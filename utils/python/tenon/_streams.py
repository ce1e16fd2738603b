"""Ids that may be on a GPU, and what an enqueued gather keeps alive."""

from __future__ import annotations

import collections
import ctypes
import sys
from typing import Any, NamedTuple

import numpy as np

from . import _dlpack as dlpack
from . import _native as native
from . import _output as output
from ._buffers import to_size
from ._errors import InvalidArgumentError, WrongTypeError, argument
from ._handle import Handle
from ._ids import to_ids

_ID_TYPES = np.dtype(np.int32), np.dtype(np.int64)


class Ids(NamedTuple):
    struct: native.IdsStruct
    shape: output.Shape
    owner: object
    stream: int | None = None  # In which they are ready.
    is_copy: bool = False  # Made on the host, so that later changes to the caller's ids do not reach it.


def is_on_device(ids: Any) -> bool:
    if hasattr(ids, "is_cuda"):  # A tensor's DLPack asks CUDA whether it is pinned, which fails in a forked worker.
        return bool(ids.is_cuda)
    if hasattr(ids, "__dlpack_device__"):
        with argument("ids"):
            return int(ids.__dlpack_device__()[0]) in dlpack.GPU_DEVICES
    return hasattr(ids, "__cuda_array_interface__")


def current_stream(*arrays: Any) -> int | None:
    """PyTorch's, on the GPU of the first tensor that is on one."""
    for array in arrays:
        if getattr(array, "is_cuda", False):
            return output.current_stream(array)
    return None


def is_capturing(context: Handle, out: native.BufferStruct) -> bool:
    answer = ctypes.c_int()
    native.stream_is_capturing(context, out, answer)
    return bool(answer)


def to_device(device: Any) -> int:
    """Of a number, "nearest", or a device of PyTorch, as an object or by name."""
    torch = sys.modules.get("torch")
    if device is None:
        device = "cuda" if torch is not None and torch.cuda.is_initialized() else "nearest"
    kind, _, number = str(device).partition(":")
    if kind in ("nearest", "cpu"):
        return native.NEAREST_DEVICE
    if kind == "cuda" and not number:
        return int(torch.cuda.current_device()) if torch is not None and torch.cuda.is_available() else 0
    with argument("device"):
        return to_size("device", int(number) if kind == "cuda" else device, limit=2**31)


def _on_host(ids: Any) -> Ids:
    """Not a copy where it need not be, so that a graph reads the caller's own."""
    array = np.asarray(ids) if type(ids) in (np.ndarray, np.memmap) or hasattr(ids, "is_cuda") else None
    if array is None or array.dtype not in _ID_TYPES or not (array.flags.c_contiguous and array.flags.aligned):
        return _on_host(np.require(to_ids(ids), requirements="A"))._replace(is_copy=True)
    return Ids(native.IdsStruct(native.address_of(array), array.size, 8 * array.itemsize), array.shape, array)


def describe(ids: Any, context: Handle, stream: int | None) -> Ids:
    """They are ready for use in `stream`."""
    if getattr(ids, "is_cuda", False) and stream in (None, current_stream(ids)):
        stream = current_stream(ids)
        if (width := ids.element_size()) < 4 and not ids.is_floating_point() and str(ids.dtype) != "torch.bool":
            ids, width = ids.long(), 8
        if str(ids.dtype) in ("torch.int64", "torch.int32"):
            ids = ids.contiguous()
            struct = native.IdsStruct(ids.data_ptr(), ids.numel(), 8 * width, True)
            return Ids(struct, tuple(ids.shape), ids, stream)
    if not is_on_device(ids):
        with argument("ids"):
            return _on_host(ids)._replace(stream=stream)
    with argument("ids"):
        found = output.describe(ids, stream, writes=False)
    if isinstance(found.dtype, str) or found.dtype is None or found.dtype not in _ID_TYPES:
        raise WrongTypeError(f"ids on a GPU must be int32 or int64, and these are {found.dtype}")
    if not found.is_contiguous():
        raise InvalidArgumentError("ids on a GPU must be contiguous in C order")
    count, width = int(np.prod(found.shape)), found.dtype.itemsize
    found.wait_until_free(context, count * width)
    struct = native.IdsStruct(found.address, count, 8 * width, True)
    return Ids(struct, found.shape, found, found.stream)


class InFlight:
    """The buffers of one table's enqueued gathers. They go once the library has seen the stream pass them."""

    def __init__(self) -> None:
        self._waiting: collections.deque[tuple[int, object]] = collections.deque()
        self._captured: list[object] = []

    def add(self, table: Handle, number: int, buffers: object) -> None:
        if number == 0:
            self._captured.append(buffers)
            _captured_tables[self] = table
        else:
            self._waiting.append((number, buffers))
            self.release(table)

    def release(self, table: Handle) -> None:
        limit = native.table_finished(table)
        for _ in range(len(self._waiting)):
            try:
                first = self._waiting.popleft()
            except IndexError:  # Another thread has taken it.
                return
            if first[0] > limit:
                self._waiting.appendleft(first)
                return

    def close(self) -> None:
        _captured_tables.pop(self, None)


# Nothing tells when a graph goes, so a table that is in one stays until it is closed.
_captured_tables: dict[InFlight, Handle] = {}
