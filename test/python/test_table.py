import array as stdlib_array
import bz2
import gc
import gzip
import lzma
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from children import in_child

import tenon

HERE = Path(__file__).parent


@pytest.mark.parametrize("ids", [
    [5, 0, 5], (1, 2), range(3), [], [[1, 2], [3, 4]], 7, [np.int8(1), np.uint64(2)], np.arange(20)[::-3],
    np.arange(6).reshape(2, 3).T, *(np.array([9, 1], dtype) for dtype in "i1 u1 >i2 u2 i4 u4 >i8 u8".split()),
], ids=repr)
def test_ids_of_any_integer_kind(table, array, ids):
    assert np.array_equal(table.gather(ids), array[np.array(ids, np.int64)])


@pytest.mark.parametrize("ids, error", [
    ([1.0], TypeError), (np.ones(1), TypeError), ([True], TypeError), ("1", TypeError), (None, TypeError),
    ([[1], [1, 2]], TypeError), ([-1], IndexError), ([2**63], IndexError), ([-1, 2**63], IndexError),
    ([2**70], IndexError), (np.array([2**64 - 1], "u8"), IndexError),
], ids=repr)
def test_other_ids_are_refused_and_never_rounded_or_wrapped(table, ids, error):
    with pytest.raises(error) as caught:
        table.gather(ids)
    assert isinstance(caught.value, tenon.Error)


def test_indexing(table, array):
    assert (table.shape, table.dtype, len(table)) == (array.shape, array.dtype, 1000)
    for index in (3, slice(None, 4), slice(-2, None), slice(9, 2, -3), slice(5, 5), [4, 1]):
        assert np.array_equal(table[index], array[index])
    assert np.array_equal(list(table), array)
    assert np.array_equal(table[None, 0], array[None, 0])


@pytest.mark.parametrize("dtype", [">f8", "?", "<U3", "<M8[ns]", np.dtype([("é", "u1"), ("b", "<f4", 2)], align=True)])
def test_types_with_and_without_a_header(tmp_path, dtype):
    rows = np.arange(12).reshape(4, 3).astype(dtype)
    np.save(tmp_path / "t.npy", rows)
    (tmp_path / "raw").write_bytes(b"xx" + rows.tobytes())
    raw = tenon.Table(tmp_path / "raw", dtype=dtype, row_shape=3, offset=2)
    for table in (tenon.Table(tmp_path / "t.npy"), pickle.loads(pickle.dumps(raw))):
        assert table.dtype == rows.dtype and np.array_equal(table[[3, 1]], rows[[3, 1]])


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_out_through_each_host_protocol(table, array):
    for wrap in (lambda it: it, memoryview, OnlyDlpack):
        out = np.zeros((5, 3, 2), np.float32)[1:3]
        given = wrap(out)
        assert table.gather([7, 2], out=given) is given and np.array_equal(out, array[[7, 2]])


@pytest.mark.parametrize("wrap", [lambda it: it, memoryview, OnlyDlpack])
@pytest.mark.parametrize("out, cause", [
    (np.zeros((2, 3, 2), np.int32), "holds int32"),
    (np.zeros((2, 6), np.float32), "shape"),
    (np.zeros((2, 3, 2), np.float32, order="F"), "contiguous"),
    (np.zeros((4, 3, 2), np.float32)[::2], "contiguous"),
    (np.frombuffer(bytes(48), np.float32).reshape(2, 3, 2), "read-?only"),
])
def test_out_is_checked(table, wrap, out, cause):
    with pytest.raises(tenon.InvalidArgumentError, match=cause):
        table.gather([7, 2], out=wrap(out))
    assert not out.any()


def test_arguments_that_contradict_each_other(table):
    out = np.zeros((3, 2), np.float32)
    for options, cause in (({"out": []}, "buffer protocol"), ({"out": out, "pinned": True}, "new array"),
                           ({"out": out, "stream": 5}, "host memory"), ({"stream": "x"}, "not a stream")):
        with pytest.raises(tenon.InvalidArgumentError, match=cause):
            table.gather(1, **options)


def test_a_device_is_a_small_whole_number(table):
    for device, kind in (("cuda:0", tenon.WrongTypeError), (2**32, tenon.OutOfRangeError), (-1, tenon.OutOfRangeError)):
        with pytest.raises(kind, match="device"):
            table.gather([1], pinned=True, device=device)


def test_out_may_be_the_ids(tmp_path):
    np.save(tmp_path / "t.npy", np.arange(100_000) + 10**12)
    ids = np.arange(100_000)[::-1].copy()
    assert np.array_equal(tenon.Table(tmp_path / "t.npy").gather(ids, out=ids), np.arange(100_000)[::-1] + 10**12)


def test_pinned_rows_outlive_their_table(path, array):
    context = tenon.Context()
    rows = tenon.Table(path, context).gather([7, 2], pinned=True)[1:]
    assert context.counters()["accelerator.allocations"] == 1
    del context
    gc.collect()
    assert np.array_equal(rows, array[[2]])


@pytest.fixture
def held(path):
    """A table whose first gather stops in the library, on the thread that runs it, until the gate opens."""
    gate = threading.Event()
    context = tenon.Context({"io_base_verbose": "info"}, lambda it: "mapped" in it.text and gate.wait(60))
    yield tenon.Table(path, context), gate
    gate.set()


def test_a_request_keeps_its_buffers_and_can_time_out(held, array):
    table, gate = held
    ids, out = np.array([7, 2]), np.zeros((2, 3, 2), np.float32)
    request, alive = table.gather_async(ids, out), weakref.ref(out)
    ids[:] = 0
    del out
    with pytest.raises(TimeoutError):
        request.result(timeout=0.01)
    assert not request.done() and alive() is not None
    gate.set()
    assert np.array_equal(request.result(), array[[7, 2]]) and request.done()
    del request
    assert alive() is None


@pytest.mark.parametrize("timeout", ["soon", [1], float("nan")])
def test_a_bad_timeout_is_named_and_leaves_the_request_alone(table, array, timeout):
    request = table.gather_async([7])
    with pytest.raises(tenon.InvalidArgumentError, match="timeout"):
        request.result(timeout)
    assert np.array_equal(request.result(), array[[7]])


def test_a_buffer_cannot_be_resized_under_a_request_and_dropping_that_waits(tmp_path):
    np.save(tmp_path / "t.npy", np.arange(10, dtype=np.uint8))
    out = stdlib_array.array("B", bytes(1_000_000))
    request = tenon.Table(tmp_path / "t.npy").gather_async(np.full(len(out), 9), out)
    with pytest.raises(BufferError):
        out.append(0)
    del request
    assert out.count(9) == len(out)


def test_an_async_error_comes_from_result(table):
    with pytest.raises(IndexError):
        table.gather_async([1000]).result()


def test_a_gather_releases_the_gil(table):
    ids = np.zeros(2_000_000, np.int64)
    out = np.zeros((len(ids), 3, 2), np.float32)
    started, seen = threading.Event(), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)  # The other thread now runs only if a call lets it.
    try:
        thread = threading.Thread(target=lambda: started.wait() and seen.append(True))
        thread.start()
        started.set()
        for _ in range(100):
            if not seen:
                table.gather(ids, out)
        assert seen
    finally:
        sys.setswitchinterval(interval)


def test_a_pickle_has_the_parameters_and_works_from_another_directory(path, array, monkeypatch):
    monkeypatch.chdir(path.parent)
    pickled = pickle.dumps(tenon.Table(path.name, tenon.Context({"io": "posix"})))
    monkeypatch.chdir("/")
    assert len(pickled) < 1000 and np.array_equal(pickle.loads(pickled)[3], array[3])
    assert pickle.loads(pickle.dumps(tenon.Context({"io": "posix"}))).selection("io").selected == "posix"
    assert pickle.loads(pickled)._context.selection("io").selected == "posix"


def test_a_pickle_of_the_first_release_still_opens(path, array):
    table = tenon.Table.__new__(tenon.Table)
    table.__setstate__({"_arguments": (str(path), None, None, (), 0), "_handle": None, "_owner": None})
    assert np.array_equal(pickle.loads(pickle.dumps(table))[3], array[3])


def test_the_pickles_of_0_2_0_still_open(path, array):
    np.save(path.with_name("offsets.npy"), [0, 400, 1000])
    stored = (HERE.parent / "released/0.2.0/tables.pickle").read_bytes().replace(b"/data/", bytes(path.parent) + b"/")
    table, raw, ragged = pickle.loads(stored)
    assert np.array_equal(table[[3]], array[[3]]) and np.array_equal(raw[3], array[3].ravel())
    assert np.array_equal(ragged[1], array[400:]) and table._context.selection("io").selected == "posix"


def test_the_pickles_of_0_3_0_still_open(path, array):
    np.save(path.with_name("keys.npy"), np.arange(1000) * 3)
    stored = (HERE.parent / "released/0.3.0/tables.pickle").read_bytes().replace(b"/data/", bytes(path.parent) + b"/")
    windows, index, dataset = pickle.loads(stored)
    assert windows.dtype == np.float64 and np.array_equal(windows[3], array[6:8])
    assert index[27] == 9 and np.array_equal(dataset[[5]]["x"], array[[5]])


class Scaled(tenon.Table):
    def __getitem__(self, index):
        return super().__getitem__(index) * self.factor


def test_a_subclass_survives_a_pickle(path, array):
    table = Scaled(path)
    table.factor = 2
    assert np.array_equal(pickle.loads(pickle.dumps(table))[3], array[3] * 2)


def test_a_closed_table_lets_go_of_its_file(path):
    def is_open():
        return str(path) in [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]

    with tenon.Table(path) as table:
        assert is_open()
    assert not is_open()
    with pytest.raises(tenon.InvalidArgumentError, match="closed"):
        table[0]


@pytest.mark.parametrize("mistake", [
    lambda path: tenon.Table(path, {"io": "posix"}),
    lambda path: tenon.Table(None),
    lambda path: tenon.Table(path, dtype="float31"),
    lambda path: tenon.Table(path, dtype="f4", offset="4k"),
    lambda path: tenon.Table(path)[::0],
    lambda path: tenon.Table(path)[np.ma.array([1, 2], mask=[0, 1])],
    lambda path: tenon.Table(path).gather([1], device=0),
    lambda path: tenon.Context("io=posix"),
    lambda path: tenon.Context({"io": None}),
    lambda path: tenon.Context(sink=5),
])
def test_a_mistaken_argument_is_an_error_of_tenons(path, mistake):
    with pytest.raises(tenon.InvalidArgumentError):
        mistake(path)


def in_fresh_python(script, path):
    done = subprocess.run([sys.executable, "-Bc", "import gc, sys, time, numpy as np, tenon\n" + script, path],
                          capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def test_the_collector_frees_no_buffer_before_its_request_has_ended(path):
    assert in_fresh_python("""
class Out(np.ndarray):
    def __del__(self):
        if self.base is None:
            print(bool(self.all()))
table = tenon.Table(sys.argv[1], tenon.Context({"io_base_verbose": "info"}, lambda message: time.sleep(0.2)))
cycle = [Out((4, 3, 2), np.float32)]
cycle[0][:] = 0
cycle += [cycle, table.gather_async([1, 2, 3, 4], cycle[0])]
del cycle
gc.collect()""", path) == b"True\n"


def test_a_sink_may_collect_the_request_that_it_speaks_for(path):
    assert in_fresh_python("""
import threading
dropped, collected = threading.Event(), threading.Event()
def sink(message):
    if threading.current_thread() is not threading.main_thread():
        dropped.wait(), gc.collect(), collected.set()
gc.disable()
cycle = [tenon.Table(sys.argv[1], tenon.Context({"io_base_verbose": "info"}, sink)).gather_async([1])]
cycle.append(cycle)
del cycle
dropped.set()
print(collected.wait(30))""", path) == b"True\n"


def test_a_forked_child_gathers_but_cannot_use_its_parents_request(held, array):
    table, gate = held
    request = table.gather_async([1])

    def child():
        gate.set()
        with pytest.raises(tenon.ForkedError):
            request.result()
        assert np.array_equal(table.gather_async([4]).result(), array[[4]])

    try:
        with in_child(child):
            pass
    finally:
        gate.set()
    assert np.array_equal(request.result(), array[[1]])


def test_fork_waits_until_a_thread_has_started(path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", f"{os.environ['TENON_TEST_BUILD']}/doubles/.libs/libslowthreads.so")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    in_fresh_python("""
import ctypes, os, threading
threads_starting = ctypes.CDLL(os.environ["LD_PRELOAD"]).threads_starting
table, begin = tenon.Table(sys.argv[1]), threading.Event()
caller = threading.Thread(target=lambda: begin.wait() and table.gather_async([1]).result())
caller.start()
begin.set()
while caller.is_alive() and not threads_starting():
    time.sleep(0.001)
assert caller.is_alive()
if (child := os.fork()) == 0:
    os._exit(threads_starting())
assert os.waitpid(child, 0)[1] == 0""", path)


def test_python_may_exit_with_work_in_flight(path):
    in_fresh_python("""
table = tenon.Table(sys.argv[1], tenon.Context({"io_base_verbose": "info"}, lambda message: time.sleep(0.2)))
request = table.gather_async([1])""", path)


@pytest.mark.parametrize("script", ["on_cuda_double.py", "enqueue_on_cuda_double.py"])
def test_device_memory_and_streams(path, script):
    doubles = Path(os.environ["TENON_TEST_BUILD"], "doubles")
    if "cuda" not in os.environ["TENON_TEST_GPU_DOUBLES"]:
        pytest.skip("cuda is not built")
    env = {
        **os.environ,
        "FAKE_GPU": "cuda",
        "LD_PRELOAD": f"{doubles}/.libs/libfakegpu.so {doubles}/.libs/libcuda.so.1",
        "TENON_MCA_mca_base_component_path": f"{doubles}/cuda/.libs:SYSTEM_DEFAULT",
    }
    subprocess.run([sys.executable, "-B", HERE / script, path], env=env, check=True, timeout=60)


def test_pinning_and_enqueuing_work_on_host_memory(path):
    table, whole = tenon.Table(path, tenon.Context({"accelerator": "null"})), np.load(path)
    for device in 0, "nearest", "cpu":
        table.pin(device, hot=[1, 2])
    out = np.empty_like(whole[:3])
    for ids in [7, 2, 7], np.array([7, 2, 7], np.int32), np.array([7, 0, 2, 0, 7], np.uint8)[::2]:
        assert table.enqueue(ids, out) is out and np.array_equal(out, whole[[7, 2, 7]])
    table.enqueue([1, -1, 3], out)
    assert np.array_equal(out[::2], whole[[1, 3]]) and not out[1].any()
    with pytest.raises(IndexError, match="id -1"):
        table[0]
    table.synchronize()
    with pytest.raises(tenon.UnavailableError, match="no GPU 1"):
        table.pin(1)


def test_an_error_that_no_call_raised_is_a_warning_at_the_close(path):
    messages = []
    with tenon.Table(path, tenon.Context({"accelerator": "null"}, messages.append)) as table:
        table.enqueue([-1], table[:1])
    assert ["id -1" in it.text for it in messages] == [True]


def test_a_row_count_leaves_a_trailer_out(tmp_path):
    (path := tmp_path / "raw").write_bytes(b"hdaabbcctrailer")
    layout = {"dtype": "S2", "offset": 2}
    table = pickle.loads(pickle.dumps(tenon.Table(path, rows=3, **layout)))
    assert table[:].tolist() == [b"aa", b"bb", b"cc"] and len(tenon.Table(path, rows=0, **layout)) == 0
    for rows, cause in (None, "give their number"), (7, "hold only 6 rows"), (-1, "cannot be -1"):
        with pytest.raises(ValueError, match=cause):
            tenon.Table(path, rows=rows, **layout)
    with pytest.raises(ValueError, match="needs a dtype"):
        tenon.Table(path, rows=3)


@pytest.mark.parametrize("start, kind", [
    (b"\x89HDF\r\n\x1a\n", "HDF5"), (b"PK\3\4", "zip"), (b"PAR1", "Parquet"), (b"ARROW1\0\0", "Arrow"),
    ((64).to_bytes(8, "little") + b'{"weight"', "safetensors"),
])
def test_a_known_format_needs_an_offset(tmp_path, start, kind):
    (path := tmp_path / "file").write_bytes(start.ljust(128, b"\0"))
    with pytest.raises(tenon.BadFormatError, match=kind):
        tenon.Table(path, dtype="i4", rows=2)
    assert len(tenon.Table(path, dtype="i4", offset=96)) == 8


@pytest.mark.parametrize("rows", [np.int32([-1, 8, 16, 0] * 9), np.full(99, -1), np.int64([8, 123, 5]), np.uint8([2])])
def test_rows_that_resemble_a_header_are_rows(tmp_path, rows):
    rows.tofile(tmp_path / "raw")
    assert np.array_equal(tenon.Table(tmp_path / "raw", dtype=rows.dtype)[:], rows)


def test_a_worker_does_not_open_another_file_than_its_parent_has(path, array):
    script = "import pickle, sys, tenon; pickle.dump(tenon.Table(sys.argv[1]), sys.stdout.buffer)"
    stored = subprocess.check_output([sys.executable, "-Bc", script, path])
    for_a_worker = pickle.dumps(tenon.Table(path))
    np.save(path.with_name("new.npy"), -array)
    os.utime(path.with_name("new.npy"), (1, 1))
    path.with_name("new.npy").rename(path)
    with pytest.raises(tenon.ChangedError, match="was replaced"):
        pickle.loads(for_a_worker)
    assert np.array_equal(pickle.loads(stored)[:], -array)


@pytest.mark.parametrize("data, kind", [
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n", "Git LFS pointer"),
    (b"\xef\xbb\xbf\n<!doctype HTML>\n<title>Sign in</title>", "HTML page"),
    (b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>', "error in XML"),
    (gzip.compress(bytes(100)), "gzip"), (bz2.compress(bytes(100)), "bzip2"), (lzma.compress(bytes(100)), "xz"),
])
def test_what_lies_in_place_of_the_data_is_named(tmp_path, data, kind):
    index = tmp_path / "m.safetensors.index.json"
    index.write_text('{"weight_map": {"x": "m.safetensors"}}')
    for name in "m.safetensors", "m.npy", "m.bin":
        (path := tmp_path / name).write_bytes(data)
        for source, layout in (path, {}), (path, {"dtype": "u1"}), (path, {"dtype": "u1", "offset": 8}), (index, {}):
            with pytest.raises(tenon.BadFormatError, match=kind):
                tenon.Table(source, **layout)
    assert tenon.Table(path, dtype="u1", rows=len(data))[:].tobytes() == data


@pytest.mark.parametrize("shape, dtype", [((1000, 3, 2), "i4"), ((999, 3, 2), "f4"), ((1000, 6), "f4")])
def test_a_pickle_that_finds_another_type_or_shape_is_an_error(path, shape, dtype):
    script = "import pickle, sys, tenon; pickle.dump(tenon.Table(sys.argv[1]), sys.stdout.buffer)"
    stored = subprocess.check_output([sys.executable, "-Bc", script, path])
    np.save(path, np.zeros(shape, dtype))
    with pytest.raises(tenon.ChangedError, match=r"table.npy held \(1000, 3, 2\) of float32"):
        pickle.loads(stored)


def test_a_copy_that_keeps_size_and_time_is_noticed_but_a_new_mode_or_name_is_no_change(path, table, array):
    before = path.stat()
    time.sleep(0.02)  # A file's times move in ticks.
    path.chmod(0o600)
    moved = path.rename(path.with_name("moved.npy"))
    assert np.array_equal(table[[3]], array[[3]])
    time.sleep(0.02)
    np.save(moved, array.view("i4"))
    os.utime(moved, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(tenon.ChangedError):
        table[[3]]


def test_a_table_on_tmpfs_needs_no_free_memory_to_be_pinned(tmp_path):
    (tmp_path / "meminfo").write_text("MemAvailable: 1024 kB\n")
    mounts = f"mount --bind {tmp_path}/meminfo /proc/meminfo && mount -t tmpfs none {tmp_path}"
    if subprocess.run(["unshare", "-rm", "sh", "-c", mounts]).returncode != 0:
        pytest.skip("it needs a mount namespace")
    script = f"import numpy as np, tenon; np.save(it := '{tmp_path}/t.npy', np.ones(1 << 20)); tenon.Table(it).pin()"
    within = ["unshare", "-rm", "sh", "-c", f'{mounts} && exec "$@"', "sh"]
    subprocess.run([*within, sys.executable, "-Bc", script], check=True)


def test_a_named_format_is_used_and_pickled(path, array):
    table = pickle.loads(pickle.dumps(tenon.Table(path, format="npy")))
    assert np.array_equal(table[[3]], array[[3]]) and list(tenon.members(path, format="npy")) == [""]
    for opening in tenon.Table, tenon.RaggedTable, tenon.members:
        with pytest.raises(tenon.BadFormatError):
            opening(path, format="safetensors")
    with pytest.raises(tenon.NotFoundError, match=r"no format 'npyy', only .*safetensors"):
        tenon.Table(path, format="npyy")
