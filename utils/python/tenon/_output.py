"""Where a gather puts its rows: the caller's memory, checked, or new memory."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import operator
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _dlpack as dlpack
from . import _native as native
from ._buffers import to_size
from ._errors import InvalidArgumentError, WrongTypeError
from ._handle import Handle
from ._types import ElementType, are_equal, element_type, size_of

Shape = tuple[int, ...]

_CUDA_DEFAULT_STREAM = 1  # What DLPack and the CUDA array interface call it.
_CUDA_PER_THREAD_STREAM = 2
_IMMUTABLE_PACKAGES = {"jax", "jaxlib", "pyarrow", "tensorflow"}


@dataclass
class Output:
    address: int
    shape: Shape
    dtype: ElementType | None
    strides: Sequence[int] | None  # In bytes. None means C order.
    writable: bool
    owner: object  # Keeps the memory alive. PyTorch may still move it.
    on_device: bool = False
    stream: int | None = None
    busy_stream: int | None = None  # Another one, which may still be working on the memory.
    device: int | None = None  # Where that is known, `stream` waits for the other one, and the host need not.

    def checked(self, shape: Shape, dtype: ElementType) -> native.BufferStruct:
        if not are_equal(self.dtype, dtype):
            held = self.dtype or "a type that NumPy lacks"
            raise WrongTypeError(f"out holds {held}, but the result is {dtype}; dtype= converts")
        if self.shape != shape:
            raise InvalidArgumentError(f"out has the shape {self.shape}, but the rows have {shape}")
        if not self.writable:
            raise InvalidArgumentError("out is read-only")
        if not self.is_contiguous():
            raise InvalidArgumentError("out is not contiguous in C order")
        size = math.prod(shape) * size_of(dtype)
        return native.BufferStruct(self.address, size, self.on_device, self.stream)

    def is_contiguous(self) -> bool:
        if self.strides is None or self.dtype is None or 0 in self.shape:
            return True
        steps = (math.prod(self.shape[axis + 1 :]) * size_of(self.dtype) for axis in range(len(self.shape)))
        return all(
            extent == 1 or given == step or not step for extent, given, step in zip(self.shape, self.strides, steps)
        )

    def wait_until_free(self, context: Handle, size: int) -> None:
        if self.busy_stream is not None and self.device is not None:
            native.stream_after(context, self.device, self.stream, self.busy_stream)
        elif self.busy_stream is not None:
            native.buffer_wait(context, native.BufferStruct(self.address, size, True, self.busy_stream))


def mark_modified(out: Any) -> None:
    """Autograd must learn of the write, or it would compute gradients from the new rows of a tensor that it saved."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(out, getattr(torch, "Tensor", ())) or out.is_inference():
        return
    if hasattr(torch.autograd.graph, "increment_version"):
        torch.autograd.graph.increment_version(out)
    else:  # Before PyTorch 2.1.
        out.detach().view(-1)[:0].zero_()


def stream_handle(stream: Any) -> int:
    """Of an integer, or of a stream of PyTorch, CuPy or cuda.core."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    try:
        return operator.index(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))
    except TypeError:
        raise WrongTypeError(f"a {type(stream).__name__} is not a stream") from None


def _from_array(array: npt.NDArray[Any], stream: int | None) -> Output:
    writable, element = array.flags.writeable, element_type(array.dtype)
    return Output(native.address_of(array), array.shape, element, array.strides, writable, array, stream=stream)


def _from_cuda_interface(out: Any, interface: dict[str, Any], stream: int | None) -> Output:
    address, read_only = interface["data"]
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and "descr" in interface:
        dtype = np.lib.format.descr_to_dtype(interface["descr"])  # type: ignore[no-untyped-call]
    own = interface.get("stream")
    streams = (own, None) if stream in (None, own) else (stream, own)
    shape = tuple(interface["shape"])
    return Output(address, shape, dtype, interface.get("strides"), not read_only, out, True, *streams)


def _cuda_interface(out: Any) -> dict[str, Any]:
    """Producers raise all sorts of errors for an array that it cannot describe."""
    with contextlib.suppress(AttributeError, KeyError, RuntimeError, TypeError):
        return dict(out.__cuda_array_interface__)
    return {}


def _is_immutable(out: Any, cuda_interface: dict[str, Any]) -> bool:
    """DLPack before 1.0 cannot say so, but the producer's other protocols may."""
    if any(base.__module__.partition(".")[0] in _IMMUTABLE_PACKAGES for base in type(out).__mro__):
        return True
    with contextlib.suppress(TypeError, ValueError, BufferError):
        return memoryview(out).readonly
    data = (cuda_interface or getattr(out, "__array_interface__", {})).get("data")
    return isinstance(data, tuple) and bool(data[1])


@functools.cache
def _element_of(torch_type: Any) -> ElementType | None:
    with contextlib.suppress(TypeError):
        return element_type(torch_type)
    return None


def current_stream(tensor: Any) -> int:
    """PyTorch's, on that tensor's GPU. Its public call makes an object, which takes as long as a small gather."""
    return int(sys.modules["torch"]._C._cuda_getCurrentRawStream(tensor.get_device()))


def _from_tensor(out: Any, stream: int | None, is_ordered: bool) -> Output:
    """PyTorch's DLPack is slow, serves only the current GPU, and fails in a worker that was forked after using one."""
    if out.requires_grad or out.is_neg() or out.is_conj():
        raise InvalidArgumentError("out cannot be written to: it needs a gradient, or negates or conjugates")
    if not out.is_cuda and not out.is_cpu:
        raise WrongTypeError(f"out is on a kind of device that Tenon does not serve ({out.device})")
    try:
        address = out.data_ptr()
        strides = None if out.is_contiguous() else [step * out.element_size() for step in out.stride()]
    except RuntimeError as error:
        raise InvalidArgumentError(f"out cannot be written to: {error}") from None
    found = Output(address, tuple(out.shape), _element_of(out.dtype), strides, True, out.detach(), out.is_cuda, stream)
    if out.is_cuda and not is_ordered and (busy := current_stream(out)) != (stream or 0):
        found.busy_stream, found.device = busy, out.get_device()
    return found


def _from_dlpack(out: Any, stream: int | None, writes: bool) -> Output:
    device = int(out.__dlpack_device__()[0])
    on_device = device in dlpack.GPU_DEVICES
    if not on_device and device not in dlpack.HOST_DEVICES:
        raise WrongTypeError(f"out is on a kind of device that Tenon does not serve (DLPack type {device})")
    interface = _cuda_interface(out) if on_device else {}
    if writes and _is_immutable(out, interface):
        raise InvalidArgumentError("out is immutable, as JAX and Arrow arrays are; convert the result instead")
    if stream is None and interface.get("stream") != _CUDA_PER_THREAD_STREAM:
        stream = interface.get("stream")
    # Told the stream, the producer makes it wait for its own work on the memory.
    options = {"stream": stream or (0 if device == dlpack.ROCM else _CUDA_DEFAULT_STREAM)} if on_device else {}
    try:
        capsule, tensor, writable = dlpack.export(out, **options)
    except (BufferError, RuntimeError) as error:
        raise InvalidArgumentError(f"out cannot be written to: {error}") from None
    name = tensor.type_string()
    strides = [step * tensor.bits // 8 for step in tensor.strides[: tensor.dimensions]] if tensor.strides else None
    address, shape = (tensor.data or 0) + tensor.byte_offset, tuple(tensor.shape[: tensor.dimensions])
    return Output(address, shape, element_type(name) if name else None, strides, writable, capsule, on_device, stream)


def describe(out: Any, stream: int | None, *, writes: bool = True, is_ordered: bool = False) -> Output:
    """`is_ordered` says that the caller has `stream` wait for whatever still uses a tensor, as for a kernel."""
    if hasattr(out, "is_cuda"):
        return _from_tensor(out, stream, is_ordered)
    if isinstance(out, np.ndarray):
        return _from_array(out.view(), stream)
    # Before the CUDA array interface, which need not say what stream is still working on the memory.
    if hasattr(out, "__dlpack__"):
        return _from_dlpack(out, stream, writes)
    if interface := getattr(out, "__cuda_array_interface__", None):
        return _from_cuda_interface(out, interface, stream)
    try:
        return _from_array(np.asarray(memoryview(out)), stream)
    except TypeError:
        protocols = "the buffer protocol, DLPack or the CUDA array interface"
        raise WrongTypeError(f"out must offer {protocols}, and a {type(out).__name__} does not") from None


def pinned_array(context: Handle, device: int | None, shape: Shape, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    size = max(math.prod(shape) * dtype.itemsize, 1)
    index = native.NEAREST_DEVICE if device is None else to_size("device", device, limit=2**31)
    memory = Handle(native.memory_allocate_pinned, native.memory_destroy, context, index, size, needs=context)
    block: Any = (ctypes.c_byte * size).from_address(native.memory_data(memory))
    block.owner = memory
    return np.ndarray(shape, dtype, buffer=block)
