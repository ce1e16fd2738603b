"""The contract of `storage`, over every component. What Tenon wrote is read by another client, and the reverse."""

import io
import json
import math
import os
import pickle
import random
import shutil
import signal
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from children import in_child
from stores import MIB

import tenon
from tenon import storage

BUILD = Path(os.environ["TENON_TEST_BUILD"])
BINDIR = BUILD / "out/stage" / os.environ["TENON_TEST_BINDIR"].lstrip("/")
DATA = random.Random(1).randbytes(11 * MIB + 7)


def test_tenon_check_passes(any_store):
    any_store.put("x", DATA[:100_000])
    uri = any_store.uri("x" if any_store.kind == "http" else "")
    command = [BINDIR / "tenon_check", f"storage/{any_store.kind}", "--uri", uri]
    done = subprocess.run(command, env={**os.environ, **any_store.environment()}, capture_output=True, text=True)
    assert done.stdout.endswith("8 skipped\n" if any_store.kind == "http" else "0 skipped\n"), done.stdout + done.stderr
    assert done.returncode == 0, done.stdout
    assert list(any_store.everything()) == ["x"] and not any_store.leftovers()


def test_an_outside_component_passes_with_the_sdks_client(http, tmp_path):
    shutil.copy(BUILD / "doubles/.libs/tenon_storage_swift.so", tmp_path)
    http.put("a b", DATA[:100_000])
    own = {"mca_base_component_path": f"{tmp_path}:SYSTEM_DEFAULT", "storage_swift_endpoint": http.server}
    uri = f"swift://{http.bucket}/top/a b"
    assert tenon.open(uri, "rb", tenon.Context(own)).read() == DATA[:100_000]
    options = [word for name, value in own.items() for word in ("--mca", name, value)]
    said = subprocess.check_output([BINDIR / "tenon_check", "storage/swift", "--uri", uri, *options], text=True)
    assert "5 passed, 0 failed" in said


def test_safetensors_open_from_it_in_few_requests(any_store):
    header = json.dumps({"x" * 5000: {"dtype": "U8", "shape": [256, 10], "data_offsets": [0, 2560]}}).encode()
    any_store.put("d/1.safetensors", len(header).to_bytes(8, "little") + header + DATA[:2560])
    any_store.put("d/m.safetensors.index.json", json.dumps({"weight_map": {"x" * 5000: "1.safetensors"}}).encode())
    context = any_store.context()
    tenon.Table(any_store.uri("d/1.safetensors"), context)
    assert any_store.kind != "s3" or context.counters()["storage.requests"] <= 3
    assert tenon.Table(any_store.uri("d/m.safetensors.index.json"), context)[255].tobytes() == DATA[2550:2560]


def test_an_outside_format_gathers_from_it(any_store, tmp_path):
    shutil.copy(BUILD / "doubles/.libs/tenon_table_idx.so", tmp_path)
    any_store.put("digits", bytes([0, 0, 8, 3, 0, 0, 1, 0, 0, 0, 0, 5, 0, 0, 0, 2]) + DATA[:2560])
    context = any_store.context(mca_base_component_path=f"{tmp_path}:SYSTEM_DEFAULT")
    table = tenon.Table(any_store.uri("digits"), context)
    assert table.shape == (256, 5, 2) and table[[255, 0]].tobytes() == DATA[2550:2560] + DATA[:10]


def test_reads_at_any_position(any_store):
    any_store.put("x", DATA)
    with tenon.open(any_store.uri("x"), "rb", any_store.context()) as file:
        assert file.size == len(DATA) and file.read() == DATA and file.read() == b""
        ranges = [(len(DATA) - 1, 1), (0, 0), (len(DATA), 0), (5, 3 * MIB), (5, 10)]
        assert file.read_ranges(ranges) == [DATA[offset : offset + size] for offset, size in ranges]
        with pytest.raises(IndexError):
            file.read_ranges([(len(DATA), 1)])
        reference, dice = io.BytesIO(DATA), random.Random(2)
        for _ in range(15):
            offset, size = dice.randrange(len(DATA) + 100), dice.choice([1, 70_000, 9 * MIB])
            assert len({(it.seek(offset), it.read(size), it.readline(), it.tell()) for it in (file, reference)}) == 1


def test_an_empty_object_and_an_absent_one(any_store):
    any_store.put("empty", b"")
    assert any_store.load("empty") == b"" and storage.stat(any_store.uri("empty"), any_store.context()).size == 0
    for call in (tenon.open, storage.stat):
        with pytest.raises(FileNotFoundError, match="absent") as caught:
            call(any_store.uri("absent"), context=any_store.context())
        assert caught.value.errno == 2


@pytest.mark.parametrize("successor", [b"B" * 300_000, b"short"], ids=["same size", "shorter"])
def test_a_reader_never_mixes_two_versions(any_store, successor):
    any_store.put("x", b"A" * 300_000)
    with tenon.open(any_store.uri("x"), "rb", any_store.context()) as file:
        assert file.read(5) == b"AAAAA"
        time.sleep(0.02)  # A local file's time moves in ticks.
        any_store.put("x", successor)
        with pytest.raises(tenon.ChangedError):
            file.read()


@pytest.mark.parametrize("seed", range(4))
def test_a_table_of_any_layout_gives_numpys_rows(any_store, seed):
    seeded = random.Random(f"{any_store.kind}{seed}")
    dtype = np.dtype(seeded.choice(["u1", ">f2", "i8", "S3,>i4"]))
    row_shape = seeded.choice([(), (100,), (7, 3), (20_001,)])
    row_bytes, offset = dtype.itemsize * math.prod(row_shape), seeded.randrange(5000)
    contents = DATA[: offset + seeded.randint(1, 3_000_000 // row_bytes) * row_bytes]
    any_store.put("t", contents)
    array = np.frombuffer(contents, dtype, offset=offset).reshape(-1, *row_shape)
    context = any_store.context(storage_base_merge_gap=seeded.choice(["0", "10k", "1m"]))
    table = tenon.Table(any_store.uri("t"), context, dtype=dtype, row_shape=row_shape, offset=offset)
    ids = [seeded.randrange(len(array)) >> seeded.choice([0, 8]) for _ in range(seeded.randrange(30))]
    ids = np.array([*ids, len(array) - 1, 0])
    assert table[ids].tobytes() == array[ids].tobytes()


def test_a_table_gathers_from_it_also_in_threads_and_children(any_store):
    array = np.frombuffer(DATA, np.int32, 2_000_000).reshape(-1, 20)
    for name, saved in {"c.npy": array, "f.npy": np.asfortranarray(array)}.items():
        np.save(buffer := io.BytesIO(), saved)
        any_store.put(name, buffer.getvalue())
    context = any_store.context()
    table = tenon.Table(any_store.uri("c.npy"), context)
    ids = np.random.default_rng(0).integers(0, len(array), 5000)

    def check(some=ids):
        assert np.array_equal(table[some], array[some])

    check()
    assert context.counters().get("storage.requests", 0) < 20
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, ids[:24].reshape(8, 3)))
    with in_child(check):
        check()
    assert np.array_equal(pickle.loads(pickle.dumps(table))[7], array[7])
    assert np.array_equal(tenon.Table(any_store.uri("f.npy"), context)[ids[:5]], array[ids[:5]])


def test_capabilities_are_true(any_store):
    context = any_store.context()
    can = storage.capabilities(any_store.uri(), context)
    assert can.atomic_rename == (any_store.kind in ("file", "hdfs"))
    any_store.put("x", b"x")
    for able, call in [(can.write, lambda: any_store.save("y", b"y")),
                       (can.list, lambda: storage.list(any_store.uri(), context)),
                       (can.rename, lambda: storage.rename(any_store.uri("x"), any_store.uri("z"), context)),
                       (can.write, lambda: storage.remove(any_store.uri("z"), context))]:
        assert able == (any_store.kind != "http")
        call() if able else pytest.raises(tenon.UnsupportedError, call)


@pytest.mark.parametrize("size", [0, 1, 5 * MIB, 5 * MIB + 1, len(DATA)])
def test_nothing_is_visible_before_the_commit(store, size):
    store.put("x", b"old")
    with tenon.open(store.uri("x"), "wb", store.context()) as file:
        for at in range(0, size, 1_000_003):
            file.write(DATA[at : min(at + 1_000_003, size)])
        assert store.load("x") == b"old"
    assert store.everything() == {"x": DATA[:size]} and not store.leftovers()


def test_parts_too_large_for_memory_are_spooled(store, tmp_path):
    store.save("x", DATA, storage_base_write_memory="1m", storage_base_spool_dir=tmp_path)
    assert store.everything() == {"x": DATA}
    if store.kind != "file":
        with pytest.raises(FileNotFoundError, match="storage_base_spool_dir"):
            store.save("y", DATA, storage_base_write_memory="1m", storage_base_spool_dir=tmp_path / "absent")


def test_an_exception_leaves_the_old_object_and_nothing_else(store):
    store.put("x", b"old")
    with pytest.raises(KeyboardInterrupt), tenon.open(store.uri("x"), "wb", store.context()) as file:
        file.write(DATA * 2)
        raise KeyboardInterrupt
    assert store.everything() == {"x": b"old"} and not store.leftovers()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda it: it.name)
@pytest.mark.parametrize("pause", [0, 0.3], ids=["busy", "idle"])
def test_a_signal_leaves_the_old_object(store, tool, how, pause):
    store.put("x", b"old")
    with tool.start("cp", "-", store.uri("x"), "--mca", "storage_s3_parallel_parts", "1", on=[store],
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        process.stdin.write(DATA * 2)
        process.stdin.flush()
        time.sleep(pause)
        process.send_signal(how)
        process.communicate(timeout=60)  # The end of stdin follows, as when Ctrl-C ends a pipeline.
    assert process.returncode == -how and store.load("x") == b"old"
    if how != signal.SIGKILL or store.kind == "file":
        assert store.everything() == {"x": b"old"} and not store.leftovers()
    elif store.kind == "s3":
        (upload,) = store.leftovers()
        store.client.abort_multipart_upload(Bucket=store.bucket, Key=upload["Key"], UploadId=upload["UploadId"])
        assert not store.leftovers()
    else:
        (name,) = set(tool("ls", store.uri()).decode().split()) - {"x"}
        assert name.startswith(".tenon-tmp-") and tool("rm", store.uri(name)) == b""


@pytest.mark.parametrize("size", [3, len(DATA)])
def test_of_two_exclusive_writers_one_wins(store, size):
    late = tenon.open(store.uri("x"), "xb", store.context())
    late.write(DATA[:size])
    store.save("x", b"first", "xb")
    with pytest.raises(FileExistsError):
        late.close()
    with pytest.raises(FileExistsError):
        tenon.open(store.uri("x"), "xb", store.context())
    assert store.everything() == {"x": b"first"} and not store.leftovers()


def test_a_child_cannot_disturb_its_parents_writer(store):
    def child():
        with pytest.raises(tenon.ForkedError):
            file.write(b"child")

    with tenon.open(store.uri("x"), "wb", store.context()) as file:
        file.write(DATA)
        with in_child(child):
            pass
    assert store.everything() == {"x": DATA}


def test_a_format_that_patches_its_header(store):
    with tenon.open(store.uri("x"), "wb", store.context(), spool=True) as file:
        file.write(b"HEAD")
        file.seek(24)
        file.write(DATA)
        file.seek(4)
        file.write(b"index")
    with pytest.raises(io.UnsupportedOperation, match="spool=True"):
        with tenon.open(store.uri("y"), "wb", store.context()) as file:
            file.seek(24)
    assert store.everything() == {"x": b"HEADindex".ljust(24, b"\0") + DATA}


def test_numpy_pickle_and_zipfile_take_the_file_objects(store):
    array, context = np.arange(300_000).reshape(-1, 3), store.context()
    formats = {"a.npy": (lambda file: np.save(file, array), np.load),
               "a.npz": (lambda file: np.savez(file, a=array), lambda file: np.load(file)["a"]),
               "a.pkl": (lambda file: pickle.dump(array, file, protocol=5), pickle.load)}
    for name, (save, load) in formats.items():
        with tenon.open(store.uri(name), "wb", context) as file:
            save(file)
        with tenon.open(store.uri(name), "rb", context) as file:
            assert np.array_equal(load(file), array)
    stored = store.everything()
    assert all(np.array_equal(load(io.BytesIO(stored[name])), array) for name, (_, load) in formats.items())
    assert zipfile.ZipFile(io.BytesIO(stored["a.npz"])).testzip() is None


def test_torch_takes_the_file_objects(store):
    torch = pytest.importorskip("torch")
    with tenon.open(store.uri("x"), "wb", store.context()) as file:
        torch.save({"w": torch.arange(100_000)}, file)
    with tenon.open(store.uri("x"), "rb", store.context()) as file:
        for source in (file, io.BytesIO(store.everything()["x"])):
            assert torch.equal(torch.load(source)["w"], torch.arange(100_000))


NAMES = [
    "a b",
    " lead",
    "trail ",
    "a+b",
    "a%20b",
    "100%",
    "a?b=c&d",
    "a#b",
    "данные/表 😀",
    "e\u0301",
    "a;b",
    "a:b",
    "a\\b",
    "a\nb",
    "<a>&'\"",
    "~",
    "a%2Fb/c",
    "d+ ?#/e",
    "ü+/e",
]


def test_names_round_trip_or_are_refused(store):
    kept, context = {}, store.context()
    for name in NAMES:
        if store.kind == "hdfs" and ":" in name:
            with pytest.raises(tenon.InvalidArgumentError, match="colon"):
                store.save(name, b"")
            continue
        kept[name] = name.encode()
        store.save(name, kept[name])
        storage.rename(store.uri(name), store.uri("via"), context)
        storage.rename(store.uri("via"), store.uri(name), context)
        assert store.load(name) == kept[name]
    assert store.everything() == kept
    assert {it.name for it in storage.list(store.uri(), context)} == {name.split("/")[0] for name in kept}
    for name in [] if store.kind == "file" else ["a/../b", "./a", "a//b", "\udcff"]:
        with pytest.raises(tenon.InvalidArgumentError):
            store.save(name, b"")


def test_stat_and_list(store):
    context = store.context()
    store.save("deep/er/x", b"12345")
    store.put("deep/y", b"")
    storage.make_directory(store.uri("deep/none"), context)
    storage.make_directory(store.uri("deep/er"), context)
    entry = storage.stat(store.uri("deep/er/x"), context)
    assert (entry.kind, entry.size) == ("object", 5) and abs(entry.modified - time.time()) < 600
    (listed,) = storage.list(store.uri("deep/er/"), context)
    assert (listed.name, listed.size, listed.version) == ("x", 5, entry.version)
    assert [(it.name, it.kind) for it in storage.list(store.uri("deep"), context)] == [
        ("er", "directory"), ("none", "directory"), ("y", "object")]
    assert list(storage.list(store.uri("deep/none"), context)) == []
    assert storage.stat(store.uri("deep"), context).kind == "directory"
    store.save("deep/er/x", b"54321")
    assert storage.stat(store.uri("deep/er/x"), context).version != entry.version
    for name in ("absent", "dee", "deep/y"):
        with pytest.raises(FileNotFoundError):
            storage.list(store.uri(name), context)
    with pytest.raises(FileExistsError):
        storage.make_directory(store.uri("deep/y"), context)
    for call in (lambda: store.load("deep"), lambda: store.save("deep/", b"")):
        with pytest.raises(tenon.InvalidArgumentError, match="directory"):
            call()


def test_a_listing_of_several_pages(store):
    names, context = [f"{i:04}" for i in range(1010)], store.context()
    if store.kind == "hdfs":
        store.native("mkdir", *(f"{store.path}/{name}" for name in names))
    else:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda name: tenon.open(store.uri(name), "wb", context).close(), names))
    assert [it.name for it in storage.list(store.uri(), context)] == names


def test_rename_and_remove(store):
    context = store.context()

    def rename(source, target, **options):
        storage.rename(store.uri(source), store.uri(target), context, **options)

    store.put("a", DATA)
    store.put("b", b"")
    with pytest.raises(FileExistsError):
        rename("a", "b", replace=False)
    with pytest.raises(FileNotFoundError):
        rename("absent", "b")
    rename("a", "a")
    rename("b", "new/parent/c", replace=False)
    assert store.everything() == {"a": DATA, "new/parent/c": b""}
    rename("a", "new/parent/c")
    with pytest.raises(OSError, match="empty"):
        storage.remove(store.uri("new"), context)
    assert store.everything() == {"new/parent/c": DATA}
    storage.remove(store.uri("new/parent/c"), context)
    with pytest.raises(FileNotFoundError):
        storage.remove(store.uri("new/parent/c"), context)
    assert store.everything() == {}


def test_copy_from_anywhere(any_store, file):
    any_store.put("x", DATA)
    storage.copy(any_store.uri("x"), file.uri("y"), any_store.context())
    assert file.everything()["y"] == DATA
