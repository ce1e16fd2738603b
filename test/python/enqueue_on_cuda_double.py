"""Run by test_table.py, with the double of the CUDA runtime preloaded."""

import ctypes
import gc
import importlib.util
import os
import sys
import weakref

import numpy as np
import pytest

import tenon

cuda, whole = ctypes.CDLL(None), np.load(sys.argv[1])
stream = ctypes.c_void_p()
assert cuda.cudaStreamCreateWithFlags(ctypes.byref(stream), 1) == 0


class OnDevice:
    """An array of CuPy's kind, whose current stream is `stream`."""

    def __init__(self, array):
        self.memory, self.like = ctypes.c_void_p(), np.asarray(array)
        assert cuda.cudaMalloc(ctypes.byref(self.memory), ctypes.c_size_t(self.like.nbytes)) == 0
        self.__cuda_array_interface__ = {"shape": self.like.shape, "typestr": self.like.dtype.str, "version": 3,
                                         "data": (self.memory.value, False), "stream": stream.value}
        self.set(array)

    def set(self, array):
        self.like = np.asarray(array, self.like.dtype)
        cuda.cudaMemcpy(self.memory, ctypes.c_void_p(self.like.ctypes.data), ctypes.c_size_t(self.like.nbytes), 4)

    def get(self):
        array = np.empty_like(self.like)
        cuda.cudaMemcpy(ctypes.c_void_p(array.ctypes.data), self.memory, ctypes.c_size_t(array.nbytes), 4)
        return array


def open_table(is_pinned=False):
    said = []
    table = tenon.Table(sys.argv[1], context := tenon.Context(sink=lambda it: said.append(it.text)))
    if is_pinned:
        table.pin(0, hot=OnDevice([2, 3]))
    return table, context, said


def is_staged(table, context):
    assert np.array_equal(table.gather(OnDevice([7, 2]), OnDevice(whole[:2])).get(), whole[[7, 2]])
    return context.counters()["accelerator.kernel_gathers"] == 0


has_kernel = "no kernel" not in "".join(open_table(True)[2])
for is_pinned in False, True:
    table, context, _ = open_table(is_pinned)
    assert is_staged(table, context) != (is_pinned and has_kernel)
    assert np.array_equal(table[OnDevice(np.array([[7], [2]], np.int32))], whole[[[7], [2]]])

    ids, out = OnDevice([7, 2]), OnDevice(whole[:2])
    alive = weakref.ref(ids), weakref.ref(out)
    table.enqueue(ids, out)
    assert np.array_equal(out.get(), whole[:2]), "the stream has not been waited for"
    del ids, out
    assert all(it() for it in alive)
    out = alive[1]()
    table.synchronize()
    assert alive[0]() is None and np.array_equal(out.get(), whole[[7, 2]])

    table.enqueue([-4, 2], out)
    with pytest.raises(IndexError, match="id -4"):
        table.synchronize()
    with pytest.raises(TypeError, match="int32 or int64"):
        table.enqueue(OnDevice([1.0, 2.0]), out)

    graph, on_device, on_host, other = ctypes.c_void_p(), OnDevice([0, 0]), np.zeros(2, np.int32), OnDevice(whole[:2])
    cuda.cudaStreamBeginCapture(stream, 0)
    table.enqueue(on_device, out)
    table.enqueue(on_host, other)
    for converted in [0, 0], np.zeros(2, np.uint8), np.zeros(4, np.int64)[::2]:
        with pytest.raises(ValueError, match="replay a copy"):
            table.enqueue(converted, other)
    cuda.cudaStreamEndCapture(stream, ctypes.byref(graph))
    del table
    gc.collect()
    on_device.set([5, 1])
    on_host[:] = 6, 3
    cuda.cudaGraphLaunch(graph, stream)
    cuda.cudaStreamSynchronize(stream)
    assert np.array_equal([out.get(), other.get()], whole[[[5, 1], [6, 3]]])

for fault, cause in [("1", "wrong rows for a sample"), ("2", "cannot load the kernel")] * has_kernel:
    os.environ["FAKE_KERNEL"] = fault
    table, context, said = open_table(True)
    assert is_staged(table, context) and cause in said[0] and "the host stages" in said[0]
    del os.environ["FAKE_KERNEL"]

if has_kernel:
    os.environ["FAKE_REGISTER"] = "801"
    table, context, _ = open_table()
    with pytest.raises(tenon.Error, match=r"cannot pin .*register memory.*\(801\).*still works unpinned"):
        table.pin(0)
    assert is_staged(table, context)
    del os.environ["FAKE_REGISTER"]


def imitate_pytorch(torch):
    """Tensors that say they are on a GPU, over the double's memory, which the host never touches."""

    class OnGpu(torch.Tensor):
        is_cuda = True

        def __dlpack_device__(self):
            raise RuntimeError("it serves only the current GPU, and no forked worker")

        __dlpack__ = __dlpack_device__

        def get_device(self):
            return 0

    def tensor_of(array):
        block = (ctypes.c_byte * array.like.nbytes).from_address(array.memory.value)
        return torch.from_numpy(np.ndarray(array.like.shape, array.like.dtype, block)).as_subclass(OnGpu)

    torch._C._cuda_getCurrentRawStream = lambda _: stream.value
    ids, out, table = OnDevice([0, 0]), OnDevice(whole[:2]), open_table(True)[0]
    torch.empty = lambda *_, **__: tensor_of(out)
    for number, call in enumerate([lambda it: table.enqueue(it, tensor_of(out)), tenon.torch.Embedding(table)], 1):
        later = np.array([number, 5])
        cuda.cudaMemcpyAsync(ids.memory, ctypes.c_void_p(later.ctypes.data), ctypes.c_size_t(16), 4, stream)
        call(tensor_of(ids))
        assert not np.array_equal(out.get(), whole[later])
        cuda.cudaStreamSynchronize(stream)
        assert np.array_equal(out.get(), whole[later]), "it ran in the current stream"
    assert np.array_equal(table.gather(tensor_of(ids), stream=stream.value), whole[later])
    cuda.cudaMemsetAsync(out.memory, 0, ctypes.c_size_t(out.like.nbytes), stream)
    table.gather([4, 3], tensor_of(out))
    cuda.cudaStreamSynchronize(stream)
    assert np.array_equal(out.get(), whole[[4, 3]]), "the default stream has waited for the current one"


if importlib.util.find_spec("torch"):
    imitate_pytorch(importlib.import_module("torch"))
