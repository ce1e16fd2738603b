"""Run by test_table.py, with the double of the CUDA runtime preloaded."""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np

import tenon

cuda = ctypes.CDLL(None)
table, expected = tenon.Table(sys.argv[1]), np.load(sys.argv[1])[[7, 2]]
size = ctypes.c_size_t(expected.nbytes)
memory, stream = ctypes.c_void_p(), ctypes.c_void_p()
assert cuda.cudaMalloc(ctypes.byref(memory), size) == cuda.cudaStreamCreateWithFlags(ctypes.byref(stream), 1) == 0


def interface(**keys):
    return SimpleNamespace(__cuda_array_interface__={
        "shape": expected.shape, "typestr": "<f4", "data": (memory.value, False), "version": 3, **keys})


class Dlpack:
    """NumPy makes the capsule, for memory that it never touches."""

    told = None

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        Dlpack.told = stream
        block = (ctypes.c_float * expected.size).from_address(memory.value)
        return np.frombuffer(block, np.float32).reshape(expected.shape).__dlpack__()


def arrives(out, **options):
    """A late fill in the stream would spoil the rows, had they been copied on another."""
    cuda.cudaMemsetAsync(memory, 0, size, stream)
    table.gather_async([7, 2], out, **options).result()
    cuda.cudaStreamSynchronize(stream)
    rows = np.empty_like(expected)
    cuda.cudaMemcpy(ctypes.c_void_p(rows.ctypes.data), memory, size, 4)
    return np.array_equal(rows, expected)


assert not arrives(interface())
assert arrives(interface(stream=stream.value))
assert arrives(interface(), stream=stream.value)
assert arrives(interface(), stream=SimpleNamespace(ptr=stream.value))
assert arrives(Dlpack(), stream=SimpleNamespace(cuda_stream=stream.value)) and Dlpack.told == stream.value
both = Dlpack()
both.__cuda_array_interface__ = interface(stream=stream.value).__cuda_array_interface__
assert arrives(both) and Dlpack.told == stream.value
other = ctypes.c_void_p()
assert cuda.cudaStreamCreateWithFlags(ctypes.byref(other), 1) == 0
assert arrives(interface(stream=stream.value), stream=other.value)
both.__cuda_array_interface__["data"] = memory.value, True
for bad in (both, interface(data=(memory.value, True)), interface(typestr="<i4"), interface(strides=(4, 8, 24))):
    try:
        table.gather([7, 2], bad)
    except tenon.InvalidArgumentError:
        continue
    sys.exit(f"accepted {bad}")

pinned = table.gather([7, 2], pinned=True)
kind = ctypes.c_uint()
answers = (ctypes.c_void_p * 1)(ctypes.addressof(kind))
cuda.cuPointerGetAttributes(1, (ctypes.c_int * 1)(2), answers, ctypes.c_uint64(pinned.ctypes.data))
assert kind.value == 1 and np.array_equal(pinned, expected), "the driver knows it as host memory"


def on_host():
    rows = np.empty_like(expected)
    cuda.cudaMemcpy(ctypes.c_void_p(rows.ctypes.data), memory, size, 4)
    return rows


table.gather([-1, 2], interface(), fill=5)
assert (on_host()[0] == 5).all() and np.array_equal(on_host()[1], expected[1])
table.pool([7, 7, 2], [0, 2, 3], "mean", out=interface(stream=stream.value))
assert np.array_equal(on_host(), expected)
table.astype("float16").gather([2, 7], interface(), dtype="float32")
assert np.array_equal(on_host(), expected[::-1].astype("float16"))
