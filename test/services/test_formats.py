"""Files that each format's own library has written, against what that library reads from them."""

import fcntl
import os
import pickle
import re
import shlex
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from children import in_child
from conftest import OWN_ENVIRONMENT, TESTBED
from imitations import Web

import tenon

TOOL = Path(os.environ["TENON_TEST_BUILD"], "out/stage", os.environ["TENON_TEST_BINDIR"].lstrip("/"), "tenon")
CSR = {"graph.npz": {"offsets_member": "indptr"}}


def conda(directory, *words):
    python = subprocess.check_output([TESTBED / "conda-python", "path"], env=OWN_ENVIRONMENT, text=True).strip()
    done = subprocess.run([python, "-B", *words], cwd=directory, env={"HOME": str(directory)}, capture_output=True,
                          text=True, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    if subprocess.run([TESTBED / "conda-python", "installed"], env=OWN_ENVIRONMENT).returncode != 0:
        pytest.skip("the environment is missing; run: test/testbed/conda-python install")
    built = {it.name for it in tenon.Context().selection("table").candidates}
    if missing := {"npz", "torch", "arrow", "hdf5"} - built:
        pytest.skip(f"these formats were not built: {missing}")
    made = tmp_path_factory.mktemp("formats")
    conda(made, TESTBED / "write_formats.py")
    return made


@pytest.fixture
def expected(directory, monkeypatch):
    monkeypatch.chdir(directory)
    return pickle.loads(Path("expected.pickle").read_bytes())


def flattened(cases):
    return [(file, member, it) for (file, member), it in cases.items()]


def ids_for(table):
    return np.random.default_rng(0).permutation(2 * len(table)) // 2


def bytes_through_the_tool(source, member, ids):
    """It needs no ml_dtypes."""
    command = [TOOL, "gather", source, *(["--member", member] if member else []), "--ids", "-", "-o", "out.npy"]
    subprocess.run(command, input=" ".join(map(str, ids)).encode(), check=True)
    return np.load("out.npy").tobytes()


def require_dense(source, member, wanted, context=None):
    type_name, shape, data = wanted
    table = pickle.loads(pickle.dumps(tenon.Table(source, context, member=member)))
    assert table.shape == shape and type_name in (None, table.type_name), (source, member)
    ids = ids_for(table)
    is_numpys = not table.type_name.startswith(("bfloat", "float8"))
    found = table.gather(ids).tobytes() if is_numpys else bytes_through_the_tool(source, member, ids)
    assert found == np.frombuffer(data, np.uint8).reshape(shape[0], -1 if data else 0)[ids].tobytes(), (source, member)


def require_ragged(table, wanted):
    type_name, value_shape, rows = wanted
    assert (table.type_name, table.value_shape, len(table)) == (type_name, value_shape, len(rows)), table
    ids = ids_for(table)
    offsets, values = pickle.loads(pickle.dumps(table)).gather(ids)
    assert offsets.dtype == np.int64 and len(values) == offsets[-1]
    assert [values[first:end].tobytes() for first, end in zip(offsets, offsets[1:])] == [rows[i] for i in ids], table


@pytest.mark.parametrize("parameters", [{}, {"io_base_mmap": "off"}], ids=["mapped", "read"])
def test_rows_are_those_that_the_library_reads(expected, parameters):
    context = tenon.Context(parameters)
    for file, member, wanted in flattened(expected["dense"]):
        require_dense(file, member, wanted, context)
    for file, member, wanted in flattened(expected["ragged"]):
        require_ragged(tenon.RaggedTable(file, context, member=member, **CSR.get(file, {})), wanted)
    assert not os.path.exists("executed")


def test_hdf5s_types_are_h5pys(expected):
    for (file, member), dtype in expected["dtypes"].items():
        assert str(tenon.Table(file, member=member).dtype) == dtype
    done = subprocess.run([TOOL, "gather", "types.h5", "--member", "swapped", "--ids", "-", "-o", "out.npy"],
                          input="0", capture_output=True, text=True)
    assert "a .npy cannot hold fields" in done.stderr


def test_a_copy_that_keeps_size_and_time_but_moves_the_chunks_is_noticed(expected, tmp_path):
    shutil.copy2("forward.h5", path := tmp_path / "t.h5")
    table, before = tenon.Table(path), path.stat()
    time.sleep(0.02)  # A file's times move in ticks.
    shutil.copyfile("swapped.h5", path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(tenon.ChangedError):
        table[[120, 130]]


def test_a_stream_that_a_pattern_finds_must_have_its_end(expected):
    with pytest.raises(tenon.BadFormatError, match="unfinished0: .*no end marker"):
        tenon.Table("unfinished*")
    assert tenon.Table(["unfinished0", "unfinished1"])[:].tolist() == [0, 1]


def test_an_hdf5_file_is_refused_while_a_writer_has_its_lock(expected, monkeypatch):
    with open("a.h5") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with pytest.raises(tenon.BadFormatError, match="still being written"):
            tenon.Table("a.h5", member="plain")
        monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "FALSE")
        assert len(tenon.Table("a.h5", member="plain")) == 53


def test_a_worker_that_is_forked_during_an_hdf5_open_opens_its_own(expected):
    stop = threading.Event()

    def keep_opening():
        while not stop.is_set():
            tenon.Table("scattered0.h5", member="x")

    with ThreadPoolExecutor() as pool:
        opening = pool.submit(keep_opening)
        try:
            for _ in range(20):
                time.sleep(0.003)
                with in_child(lambda: tenon.Table("a.h5", member="plain")):
                    pass
        finally:
            stop.set()
        opening.result()


def test_members_have_the_shapes_that_tables_get(expected):
    listed = {file: tenon.members(file) for file, _, _ in flattened(expected["dense"])}
    for file, member, (type_name, shape, _) in flattened(expected["dense"]):
        found = listed[file][member.lstrip("/")]
        assert (found.shape, found.problem) == (shape, "") and type_name in (None, found.type_name)
    assert listed["stream"]["pairs"].shape == (103, None, 2) and listed["part*.arrow"]["x"].shape == (3, None)
    assert "exactly once" in tenon.members(["once.pt", "twice.pt"])["?"].problem
    assert listed["dataset/data-*.arrow"]["tokens"].shape == (7500, None)
    assert "(7500, ragged)" in subprocess.check_output([TOOL, "describe", *Path("dataset").glob("*.arrow")], text=True)


def test_what_cannot_be_read_says_why(expected):
    for file, member, cause in flattened(expected["refused"]):
        with pytest.raises(ValueError, match=f"^{re.escape(os.path.abspath(file))}: .*{cause}"):
            tenon.Table(os.path.abspath(file), member=member)


@pytest.mark.parametrize("options", [{}, {"preload": True}], ids=["from the file", "preloaded"])
def test_every_format_is_served_in_shards(expected, tmp_path, options):
    context = tenon.Context({"transport_base_key_file": tmp_path / "key"})
    dense = [("a.npz", "f"), ("nested.bin", "views/columns"), ("stream", "mask"), ("a.h5", "group/boxes"),
             ("a.h5", "/group/rows"), ("dataset/data-*.arrow", "embedding"), ("g.zarr", "sharded"),
             ("filters.h5", "gzip"), ("zstd.parquet", "tensor")]
    ragged = [("stream", "pairs"), ("part*.arrow", "x"), ("dataset/data-*.arrow", "tokens"),
              ("1.jsonl", "line"), ("filters.h5", "texts")]
    with tenon.transport.Server(context) as one, tenon.transport.Server(context) as other:
        for index, server in enumerate([one, other]):
            for name, (file, member) in enumerate(dense + ragged):
                server.serve(str(name), file, member=member, shard=(index, 2), **options)
            server.start()
        for name, case in enumerate(dense + ragged):
            uri = f"tenon://{one.address},{other.address}/{name}"
            if case in dense:
                require_dense(uri, None, expected["dense"][case], context)
            else:
                require_ragged(tenon.RaggedTable(uri, context), expected["ragged"][case])


def test_every_format_is_read_from_every_store(expected, any_store):
    context = any_store.context()
    for case in ("zip64", "b"), ("state.pth", "embed.weight"), ("file.arrow", "equal"), ("block", "group/boxes"):
        any_store.put(case[0], Path(case[0]).read_bytes())
        require_dense(any_store.uri(case[0]), case[1], expected["dense"][case], context)
    parts = sorted(map(str, Path("dataset").glob("*.arrow")))
    for part in parts:
        any_store.put(part, Path(part).read_bytes())
    source = [any_store.uri(it) for it in parts] if any_store.kind == "http" else any_store.uri("data*/data-*.arrow")
    require_dense(source, "embedding", expected["dense"]["dataset/data-*.arrow", "embedding"], context)
    table = tenon.RaggedTable(source, context, member="tokens")
    any_store.put("dataset/state.json", Path("dataset/state.json").read_bytes())
    require_dense(any_store.uri("dataset"), "label", expected["dense"]["dataset", "label"], context)
    assert table.gather([7499, 3])[1].tolist() == [0, 1, 0, 1, 2]


def test_chunks_and_shards_are_read_from_every_store(expected, any_store):
    for path in *filter(Path.is_file, Path("g.zarr").rglob("*")), *map(Path, ["filters.h5", "a.tar", "1.jsonl"]):
        any_store.put(str(path), path.read_bytes())
    for context in any_store.context(), any_store.context():
        for file, member in ("g.zarr", "plain"), ("g.zarr", "sharded"), ("filters.h5", "gzip"):
            require_dense(any_store.uri(file), member, expected["dense"][file, member], context)
        for file, member in ("filters.h5", "texts"), ("a.tar", "jsonl"), ("1.jsonl", "line"):
            table = tenon.RaggedTable(any_store.uri(file), context, member=member)
            require_ragged(table, expected["ragged"][file, member])
    any_store.put("g.zarr/plain/c/3/0", Path("g.zarr/plain/c/0/0").read_bytes())
    table = tenon.Table(any_store.uri("g.zarr/plain"), any_store.context())
    assert table[0].any() and np.array_equal(table[150], table[0])


@pytest.mark.parametrize("member", ["lz4", "bits", "blosc", "lzf", "gzip", "texts"])
def test_damaged_chunks_and_heaps_give_an_error_or_rows(expected, tmp_path, member):
    whole, random, refused = Path("filters.h5").read_bytes(), np.random.default_rng(0), 0
    context = tenon.Context({"cache_base_size": 0})
    for _ in range(150):
        start, size = expected["places"][member]
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[start + random.integers(0, random.choice([24, size]), 3)] = random.integers(0, 256, 3)
        damaged.tofile(tmp_path / "t.h5")
        try:
            tenon.Dataset(tmp_path / "t.h5", context, members=[member]).gather([0, 39])
        except tenon.BadFormatError:
            refused += 1
    assert refused > (140 if member == "gzip" else 10)


def test_an_outside_codec_adds_an_hdf5_filter(expected, tmp_path):
    (tmp_path / "flip.cpp").write_text("""
#include <tenon/codec/component.hpp>
struct Flip final : tenon::codec::Component {
  using Component::Component;
  std::size_t decode(const tenon::codec::Encoded& stored, std::span<std::byte> into) const override {
    for (std::size_t i = 0; i < stored.bytes.size(); ++i) into[i] = stored.bytes[i] ^ std::byte(stored.parameters[0]);
    return stored.bytes.size();
  }
};
TENON_COMPONENT(Flip, {.name = "flip", .keys = "hdf5_40000"});""")
    prefix = TOOL.parents[1]
    subprocess.run([*shlex.split(os.environ["CXX"]), "-std=c++20", "-shared", "-fPIC", f"-I{prefix}/include",
                    "flip.cpp", "-o", "tenon_codec_flip.so", f"-L{prefix}/lib", "-ltenon", "-ltenon-base"],
                   cwd=tmp_path, check=True)
    context = tenon.Context({"mca_base_component_path": f"{tmp_path}:SYSTEM_DEFAULT"})
    assert tenon.Table("filters.h5", context, member="outside")[:].tolist() == [0, 1, 2, 3]


def test_decoded_rows_reach_a_gpu(expected):
    if "cuda" not in os.environ["TENON_TEST_GPU_DOUBLES"]:
        pytest.skip("cuda is not built")
    doubles = Path(os.environ["TENON_TEST_BUILD"], "doubles")
    environment = {**os.environ, "FAKE_GPU": "cuda",
                   "LD_PRELOAD": f"{doubles}/.libs/libfakegpu.so {doubles}/.libs/libcuda.so.1",
                   "TENON_MCA_mca_base_component_path": f"{doubles}/cuda/.libs:SYSTEM_DEFAULT"}
    for file, member in ("zstd.parquet", "tensor"), ("none.parquet", "tensor"), ("g.zarr", "sharded"):
        command = [TOOL, "gather", file, "--member", member, "--device", "0", "--ids", "-", "-o", "out.npy"]
        subprocess.run(command, input=b"7 2", env=environment, check=True)
        assert np.array_equal(np.load("out.npy"), tenon.Table(file, member=member)[[7, 2]])


def test_parquet_is_read_from_every_store(expected, any_store):
    for file in "snappy.parquet", "zstd.parquet":
        any_store.put(f"{file}s/{file}", Path(file).read_bytes())
        source = any_store.uri(f"{file}s/{file}" if any_store.kind == "http" else f"{file}s")
        require_dense(source, "tensor", expected["dense"][file, "tensor"], any_store.context())
        require_ragged(tenon.RaggedTable(source, any_store.context(), member="text"), expected["ragged"][file, "text"])


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_remote_parquet_is_fetched_about_once(expected, http, intercept, tmp_path, codec):
    stored, rows = Path(f"large-{codec}.parquet").read_bytes(), np.load("large.npy")
    http.put("t.parquet", stored)
    proxy = intercept(http)

    def fetched_by(work, **parameters):
        proxy.seen.clear()
        work(tenon.Table(http.uri("t.parquet"), http.context(cache_disk_dir=str(tmp_path), **parameters)))
        ranges = [re.findall(r"\d+", it.headers.get("Range", "0-0")) for it in proxy.seen]
        return sum(int(last) - int(first) for first, last in ranges) / len(stored)

    def epoch(table):
        for batch, ids in zip(tenon.Loader(table, 500, shuffle=False), tenon.Sampler(len(rows), 500, shuffle=False)):
            assert np.array_equal(batch, rows[ids])

    def scattered(table):
        assert np.array_equal(table[::7], rows[::7])

    assert fetched_by(len) < 0.01 and 0.9 < fetched_by(epoch, cache_base_size=0) < 1.2
    assert 0.9 < fetched_by(scattered) < 1.2 and fetched_by(scattered) + fetched_by(epoch) < 0.01


def test_a_stalled_hdf5_file_holds_up_no_other(expected, http, intercept):
    http.put("t", Path("scattered0.h5").read_bytes())
    proxy, stalled, released = intercept(http), threading.Event(), threading.Event()
    proxy.inject("GET", lambda it: (stalled.set(), released.wait(60), it.relay()), skip=3)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(tenon.Table, http.uri("t"), http.context(), member="x")
        assert stalled.wait(60)
        require_dense("a.h5", "plain", expected["dense"]["a.h5", "plain"])
        assert not slow.done()
        released.set()
        assert slow.result()[[0, 1299, 1300]][:, 0].tolist() == [1, 1, 0]


def test_hdf5_parts_open_side_by_side(expected, http, intercept):
    names = [f"scattered{number}.h5" for number in range(6)]
    for name in names:
        http.put(name, Path(name).read_bytes())
    under_way, together = [], []

    def delay(it):
        under_way.append(it)
        time.sleep(0.02)
        together.append(len([other for other in under_way if not other.headers["range"].startswith("bytes=0-")]))
        under_way.remove(it)
        it.relay()

    intercept(http).inject("GET", delay, times=-1)
    uris, context = [http.uri(name) for name in names], http.context()
    table = tenon.Table(uris, context, member="x")
    assert max(together) > 1 and tenon.members(uris, context) == tenon.members(names)
    assert np.array_equal(table[:][:, 0], [(number + 1) * (row < 1300) for number in range(6) for row in range(1400)])


@pytest.mark.parametrize("file, member", [("stream", "pairs"), ("dataset/data-*.arrow", "tokens")])
def test_arrow_lists_stay_in_the_row_cache(expected, s3, file, member):
    for path in Path().glob(file):
        s3.put(str(path), path.read_bytes())
    table = tenon.RaggedTable(s3.uri(file), context := s3.context(cache_base_size=0), member=member)
    fetched = []
    for _ in range(3):
        rows = [table[row].tobytes() for row in (3, 1, 0)]
        fetched.append(context.counters()["table.bytes_fetched"])
    assert rows == [expected["ragged"][file, member][2][row] for row in (3, 1, 0)] and 0 < fetched[1] == fetched[2]


@pytest.mark.parametrize("component, sample", [
    ("npz", "a.npz"), ("torch", "state.pth"), ("arrow", "file.arrow"), ("arrow", "stream"), ("hdf5", "v110.h5")])
def test_the_components_pass_their_checks(expected, component, sample):
    command = [TOOL.with_name("tenon_check"), f"table/{component}", "--uri", sample]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and " 0 failed" in done.stdout, done.stdout + done.stderr


SCATTERED = """if True:
    import h5py, numpy as np, pyarrow as pa
    images = [bytes(it) for it in np.random.default_rng(0).integers(1000, 5000, 10_000).tolist()]
    data = pa.table({"x": np.arange(10_000), "pair": [[it, it] for it in range(10_000)], "image": images})
    for name, new in ("stream", pa.ipc.new_stream), ("file", pa.ipc.new_file):
        with new(name, data.schema) as writer:
            writer.write_table(data, max_chunksize=50)
    with h5py.File("hdf5", "w") as file:
        file.create_dataset("x", data=np.arange(10_000).repeat(400).reshape(-1, 400), chunks=(5, 400))"""


def test_scattered_metadata_is_read_ahead_and_then_kept_on_the_node(directory, new_proxy):
    conda(directory, "-c", SCATTERED)
    web = Web(new_proxy())

    def requests_to_open(name, member):
        uri = web.put(name, (directory / name).read_bytes())
        web.taken()
        table, count = tenon.Table(uri, tenon.Context(), member=member), len(web.taken())
        assert np.ravel(table[9999])[0] == 9999
        return count

    assert requests_to_open("stream", "x") < 100  # Of 200 batches, which differ in size.
    for name, member in ("stream", "pair"), ("file", "pair"), ("hdf5", "x"):
        assert requests_to_open(name, member) > 20 and requests_to_open(name, member) <= 3, name
    assert requests_to_open("file", "x") <= 3
