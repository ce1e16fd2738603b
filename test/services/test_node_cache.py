"""A node fetches each byte once, and its cache never gives a wrong one or fails a gather."""

import contextlib
import json
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import numpy as np
import pytest
from imitations import Web, saved, send
from proxy import answer, hang

import tenon

KIB, MIB = 1 << 10, 1 << 20
ROWS = np.arange(8_000_000, dtype=np.int32).reshape(-1, 100)
RANDOM = np.random.default_rng(0)
NO_ROW_CACHE = {"table_base_cache": 0, "storage_base_retries": 0}


@pytest.fixture
def web(new_proxy):
    web = Web(new_proxy())
    web.uri = web.put("t.npy", ROWS)
    return web


def opened(web, uri=None, **parameters):
    table = tenon.Table(uri or web.uri, tenon.Context({**NO_ROW_CACHE, **parameters}))
    web.taken()
    return table


def check(table, count=None):
    ids = RANDOM.integers(0, len(table), count) if count else np.arange(len(table))
    assert np.array_equal(table[ids], ROWS[ids])
    return ids


def entries(cache_dir):
    return [it for it in cache_dir.glob("*/*") if not it.name.endswith("usage")]


def disk_usage(cache_dir):
    return sum(it.stat().st_blocks * 512 for it in entries(cache_dir))


def in_children(count, work):
    children = [multiprocessing.get_context("fork").Process(target=work, args=[it]) for it in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [it.exitcode for it in children] == [0] * count


def test_workers_and_later_jobs_share_each_byte(web):
    table, web.delay = opened(web), 0.01

    def epoch(worker):
        for ids in np.array_split(np.random.default_rng(1).permutation(len(ROWS)), 200)[worker::4]:
            assert np.array_equal(table[ids], ROWS[ids])

    in_children(4, epoch)
    assert sum(web.taken()) == len(saved(ROWS))
    in_children(4, epoch)
    check(opened(web))
    assert web.taken() == []


@pytest.mark.parametrize("size", ["1g", "2m", 0])
@pytest.mark.parametrize("count", [1, 30, 150])
def test_a_sparse_batch_fetches_at_most_128_kib_for_a_row(web, count, size):
    table = opened(web, cache_base_size=size)
    for _ in range(3):
        check(table, count)
        assert sum(web.taken()) <= count * 128 * KIB + (2 * MIB if size == "2m" else 0)


def test_a_dense_batch_fetches_in_long_ranges(web):
    check(opened(web), 2000)
    assert len(web.taken()) <= ROWS.nbytes // MIB


@pytest.mark.parametrize("any_store", ["s3", "hdfs", "http"], indirect=True)
def test_an_open_table_is_one_version_and_a_new_one_is_fresh(any_store):
    any_store.put("t", saved(ROWS[:5000]))
    table = tenon.Table(any_store.uri("t"), any_store.context())
    table[[7]]
    any_store.put("t", saved(ROWS[:5000] + 1))
    assert np.array_equal(table[[7, 8]], ROWS[[7, 8]])
    with pytest.raises(tenon.ChangedError):
        table[[7, 4000]]
    assert np.array_equal(tenon.Table(any_store.uri("t"), any_store.context())[:], ROWS[:5000] + 1)
    with pytest.raises(tenon.ChangedError):
        table[[4000]]


def test_opening_asks_the_service_even_if_the_node_has_everything(web):
    check(opened(web))
    web.server.rules.clear()
    web.server.inject("", answer(403), times=-1)
    with pytest.raises(tenon.PermissionDeniedError):
        opened(web)


def test_one_name_and_etag_at_two_services_or_with_two_queries_are_two_objects(new_proxy):
    for number, (web, query) in enumerate([(Web(new_proxy()), ""), (last := Web(new_proxy()), "?a"), (last, "?b")]):
        web.files["/t"] = bytes([number]) * 9000, '"same"'
        assert tenon.Table(f"{web.url}/t{query}", tenon.Context(), dtype="u1")[8999] == number


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("size", ["1g", "3m"])
def test_every_index_gives_the_same_from_parts_that_are_partly_kept(web, order, size):
    parts = [web.put(f"p{i}.npy", np.asarray(it, order=order)) for i, it in enumerate(np.split(ROWS[:30_000], 3))]
    table, ids = opened(web, parts, cache_base_size=size), RANDOM.integers(0, 30_000, 40)
    for index in 2 * [5, ids[:3], np.s_[9_990:10_020], (ids, np.s_[3:9]), np.s_[::7, 50], ids, np.s_[:]]:
        assert np.array_equal(table[index], ROWS[:30_000][index])
    assert size != "1g" or sum(web.taken()) <= ROWS[:30_000].nbytes + 3 * KIB


def test_a_table_that_does_not_fit_keeps_what_it_has_and_takes_no_more(web, cache_dir):
    table = opened(web, cache_base_size="3m")
    first = check(table, 20)
    in_children(3, lambda _: check(table, 3000))
    assert 2 * MIB < disk_usage(cache_dir) <= 3 * MIB
    web.taken()
    assert np.array_equal(table[first], ROWS[first]) and web.taken() == []
    check(table, 10)
    assert sum(web.taken()) < 10 * 128 * KIB and disk_usage(cache_dir) <= 3 * MIB


def test_rows_that_recur_beyond_a_full_cache_stay_in_the_row_cache(web):
    table, ids = opened(web, cache_base_size="1m", table_base_cache="8m"), RANDOM.integers(0, len(ROWS), 100)
    for _ in range(3):
        web.taken()
        assert np.array_equal(table[ids], ROWS[ids])
    assert web.taken() == []


def test_what_was_used_longest_ago_makes_room(web, cache_dir):
    def fetches(name):
        check(opened(web, web.put(name, ROWS[:10_000]), cache_base_size="10m"))
        time.sleep(0.02)  # The kernel's clock for files is coarse.
        return web.taken() != []

    assert [fetches(name) for name in "abacab"] == [True, True, False, True, False, True]
    assert disk_usage(cache_dir) <= 10 * MIB


def test_a_table_that_is_open_is_not_evicted_for_the_next(web):
    training = tenon.Table(web.put("a", ROWS[:20_000]), context := tenon.Context({"cache_base_size": "10m"}))
    check(training)
    check(tenon.Table(web.put("b", ROWS[:10_000]), context))
    web.taken()
    check(training)
    assert web.taken() == []


def test_a_long_scan_lets_go_of_the_parts_that_it_evicts(web, cache_dir):
    parts = [web.put(f"p{number}", it) for number, it in enumerate(np.split(ROWS, 10))]
    table = opened(web, parts, cache_base_size="8m")
    time.sleep(0.02)
    for first in range(0, len(ROWS), 8000):
        assert np.array_equal(table[first : first + 8000], ROWS[first : first + 8000])
        for path in entries(cache_dir):
            os.utime(path, (0, 0))
    with open("/proc/self/maps") as maps:
        assert len({it.split()[-2] for it in maps if str(cache_dir) in it and "(deleted)" in it}) <= 1


@pytest.mark.parametrize("age, is_kept", [(0, False), (3600, True), (time.time() - 1, False)])
def test_an_etag_that_is_only_a_time_counts_once_that_is_past(new_proxy, age, is_kept):
    server, modified, data = new_proxy(), int(time.time() - age), bytearray(9000)
    headers = {"etag": f'"{modified:x}-{len(data):x}"', "last-modified": formatdate(modified, usegmt=True),
               "date": formatdate(modified + age, usegmt=True)}
    server.inject("", lambda it: send(it, bytes(data), **headers), times=-1)
    assert tenon.Table(server.url, context := tenon.Context(), dtype="u1")[8999] == 0
    assert (context.counters().get("cache.bytes_written", 0) > 0) == is_kept


def test_a_later_job_with_another_signature_finds_the_object(s3):
    s3.put("t.npy", saved(ROWS[:3000]))
    for seconds, fetches in (100, True), (200, False):
        url = s3.client.generate_presigned_url("get_object", {"Bucket": s3.bucket, "Key": "top/t.npy"}, seconds)
        check(tenon.Table(url, context := tenon.Context()))
        assert (context.counters()["cache.bytes_written"] > 0) == fetches


def extend_with_zeros(path):
    size = path.stat().st_size
    os.truncate(path, 0)
    os.truncate(path, size)


DAMAGE = {
    "removed": os.remove,
    "emptied": lambda path: os.truncate(path, 0),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2 + 1),
    "a byte shorter": lambda path: os.truncate(path, max(path.stat().st_size - 1, 0)),
    "zeroed": extend_with_zeros,
    "with its directory": lambda path: subprocess.run(["rm", "-rf", path.parent]),
    "with the one above": lambda path: subprocess.run(["rm", "-rf", path.parents[1]]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_cleaner_costs_only_time(web, cache_dir, damage):
    tables = [opened(web, web.put("small", ROWS[:10_000])) for _ in range(2)]
    for count in 5, None:
        for table in tables:
            check(table, count)
        for path in list(cache_dir.glob("*/*")):
            DAMAGE[damage](path)
        for table in tables:
            check(table)
    web.taken()
    check(tables[0])
    assert web.taken() == []


def test_readers_beside_a_busy_cleaner_get_the_right_rows(web, cache_dir):
    table, done = opened(web, web.put("small", ROWS[:3000])), threading.Event()

    def read(_):
        for _ in range(60):
            check(table, 2000)

    def clean():
        while not done.wait(0.004):
            for path in entries(cache_dir):
                with contextlib.suppress(FileNotFoundError):
                    list(DAMAGE.values())[RANDOM.integers(5)](path)

    (cleaner := threading.Thread(target=clean)).start()
    try:
        read(0)
    finally:
        done.set()
        cleaner.join()
    assert sum(web.taken()) > 3 * ROWS[:3000].nbytes


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_a_fetcher_that_is_killed_or_stopped_holds_nobody_up_for_good(web, ending):
    table = opened(web)
    web.server.rules.insert(0, {"pattern": "GET", "action": hang, "times": 1, "skip": 0})
    web.server.seen.clear()
    (child := multiprocessing.get_context("fork").Process(target=lambda: table[[5000]])).start()
    web.server.wait_for("GET")
    os.kill(child.pid, ending)
    try:
        assert np.array_equal(table[[5000]], ROWS[[5000]])
    finally:
        child.kill()


def in_namespace(script, *arguments, **options):
    command = ["unshare", "-rm", "sh", "-ec", script, sys.executable, *map(str, arguments)]
    if subprocess.run(command[:2] + ["true"]).returncode != 0:
        pytest.skip("no mount namespace can be made here")
    return subprocess.check_output(command, text=True, **options)


VERIFY = """"$0" -c 'if True:
    import sys, numpy, tenon
    table = tenon.Table(sys.argv[1], context := tenon.Context())
    assert numpy.array_equal(table[:].ravel(), numpy.arange(8_000_000))
    print(context.selection("cache").selected, context.counters()["cache.bytes_written"])' "$1"
"""


def test_nothing_is_trusted_after_the_node_has_restarted(web, cache_dir, tmp_path):
    script = 'echo "$3" >"$2"; mount --bind "$2" /proc/sys/kernel/random/boot_id; ' + VERIFY
    in_namespace(script, web.uri, tmp_path / "id", "before")
    [kept] = entries(cache_dir)
    with open(kept, "r+b") as file:  # As if these pages had never reached the disk.
        file.write(bytes(MIB))
    assert in_namespace(script, web.uri, tmp_path / "id", "after").split()[-1] == str(len(saved(ROWS)))
    assert not kept.exists()


def test_memory_serves_where_there_is_no_disk_and_a_full_one_fails_nothing(web, tmp_path, monkeypatch):
    monkeypatch.setenv("TENON_MCA_cache_disk_dir", str(tmp_path))
    monkeypatch.setenv("TENON_MCA_cache_memory_dir", str(tmp_path))
    fill = 'cat /dev/zero >"$2/ballast" 2>&- || rm "$2"/t*/*'
    script = f'mount -t tmpfs -o size=100m none "$2"; exec 2>&1; {VERIFY}{fill}; {VERIFY}'
    warning, first, _, second = in_namespace(script, web.uri, tmp_path).splitlines()
    first, second = first.split(), second.split()
    assert "cannot lie in" in warning and "a memory file system" in warning
    assert "memory" in first[0] and 5 * MIB < int(first[1]) <= 10 * MIB and int(second[1]) <= MIB


def test_a_limit_on_the_size_of_files_fails_nothing(web):
    def limited(_):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))
        check(opened(web), 50)

    in_children(1, limited)
    check(opened(web), 5)
    in_children(1, limited)


def test_it_is_closed_to_other_users_and_never_uses_their_directory(web, cache_dir):
    check(opened(web, f"{web.uri}?signature=hidden", cache="disk"), 5)
    [own] = cache_dir.iterdir()
    assert [it.stat().st_mode & 0o77 for it in (own, *own.iterdir())] == [0, 0, 0]
    assert b"hidden" not in entries(cache_dir)[0].read_bytes()[-KIB:]
    for path in own.iterdir():
        path.unlink()
    os.chown(own, 12345, 12345) if os.geteuid() == 0 else own.chmod(0o777)
    check(opened(web, cache="disk"), 5)
    assert list(own.iterdir()) == []
    assert "belongs to another" in tenon.Context({"cache": "disk"}).selection("cache").candidates[0].reason


def test_turned_off_it_writes_nothing(web, cache_dir):
    check(opened(web, cache_base_size=0), 50)
    assert list(cache_dir.iterdir()) == []


def test_an_outage_costs_no_room(web):
    table = opened(web, cache_base_size="36m")
    web.server.rules.insert(0, refusal := {"pattern": "GET", "action": answer(403), "times": -1, "skip": 0})
    for _ in range(5):
        with pytest.raises(tenon.PermissionDeniedError):
            check(table, 5000)
    refusal["times"] = 0
    check(table)
    check(table)
    assert sum(web.taken()) == len(saved(ROWS))


def test_prefetch_leaves_nothing_to_fetch(web, tmp_path):
    table, ids = opened(web), RANDOM.integers(0, len(ROWS), 40)
    assert table.prefetch(ids).result() is None and web.taken() != []
    assert np.array_equal(table[ids], ROWS[ids]) and web.taken() == []
    with pytest.raises(tenon.OutOfRangeError):
        table.prefetch([len(ROWS)]).result()
    np.save(tmp_path / "t.npy", ROWS[:99])
    local = tenon.Table(tmp_path / "t.npy", context := tenon.Context())
    assert local.prefetch([3, 98]).result() is None and context.counters()["io.buffered_reads"] == 2


def test_a_prefetch_that_is_dropped_goes_on_in_the_background(web):
    table, release = opened(web), threading.Event()
    web.server.rules.insert(0, {"pattern": "GET", "action": lambda it: release.wait(60) and web.serve(it), "times": 1,
                                "skip": 0})
    web.server.seen.clear()
    table.prefetch([7000])
    web.server.wait_for("GET")
    release.set()
    assert np.array_equal(table[7000], ROWS[7000]) and len(web.taken()) == 1


def test_ranks_that_pin_a_remote_table_share_the_nodes_copy(web, cache_dir):
    doubles = f"{os.environ['TENON_TEST_BUILD']}/doubles"
    if "cuda" not in os.environ["TENON_TEST_GPU_DOUBLES"]:
        pytest.skip("cuda is not built")
    env = {**os.environ, "FAKE_GPU": "cuda",
           "LD_PRELOAD": f"{doubles}/.libs/libfakegpu.so {doubles}/.libs/libcuda.so.1",
           "TENON_MCA_mca_base_component_path": f"{doubles}/cuda/.libs:SYSTEM_DEFAULT"}
    script = """if True:
        import ctypes, os, pathlib, shutil, sys, numpy, tenon
        (table := tenon.Table(sys.argv[1])).pin(0)
        assert sys.argv[2] in open("/proc/self/maps").read()
        if sys.argv[3] == "removed":
            shutil.rmtree(sys.argv[2])
        for file in pathlib.Path(sys.argv[2]).rglob("*"):
            if sys.argv[3].isdigit() and file.stat().st_size > 1 << 20:
                os.truncate(file, int(sys.argv[3]))
        cuda, memory, rows = ctypes.CDLL(None), ctypes.c_void_p(), numpy.zeros((2, 100), "i4")
        cuda.cudaMalloc(ctypes.byref(memory), ctypes.c_size_t(800))
        interface = {"shape": (2, 100), "typestr": "<i4", "version": 3, "data": (memory.value, False)}
        getattr(table, sys.argv[4])([79_999, 3], type("OnDevice", (), {"__cuda_array_interface__": interface}))
        table.synchronize()
        cuda.cudaMemcpy(ctypes.c_void_p(rows.ctypes.data), memory, ctypes.c_size_t(800), 4)
        print(rows.tolist())"""

    def check_after(fate, call="gather"):
        said = subprocess.check_output([sys.executable, "-Bc", script, web.uri, cache_dir, fate, call], env=env)
        assert json.loads(said) == ROWS[[79_999, 3]].tolist()

    check_after("kept")
    check_after("removed")
    assert sum(web.taken()) < 1.01 * ROWS.nbytes
    for size, call in ("0", "gather"), ("1400", "gather"), ("0", "enqueue"), ("1400", "enqueue"):
        check_after(size, call)


def test_the_command_loads_lists_and_clears(web, tool, cache_dir):
    assert json.loads(tool("cache", "list", "--json"))["entries"] == [] and tool("cache", "clear") == b""
    assert "may hold 4.0 MiB" in tool("cache", "load", web.uri, "--mca", "cache_base_size", "4m", status=1)
    assert sum(web.taken()) < MIB
    assert "is off" in tool("cache", "load", web.uri, "--mca", "cache_base_size", "0", status=1)
    tool("cache", "load", web.uri)
    listed = json.loads(tool("cache", "list", "--json"))
    assert [(it["source"], it["size"], it["bytes"]) for it in listed["entries"]] == [(web.uri, *2 * [len(saved(ROWS))])]
    assert listed["component"] == "disk" and listed["directory"].startswith(str(cache_dir))
    assert web.uri in tool("cache", "list").decode()
    table = opened(web)
    assert "100% is in the node's cache" in table.explain()
    check(table)
    assert web.taken() == []
    tool("cache", "clear")
    assert entries(cache_dir) == []
    check(table)
    assert web.taken() != []
    tool("cache", "load", web.uri, web.put("labels.npy", np.arange(9000)))
    assert len(entries(cache_dir)) == 2


@pytest.mark.parametrize("component", ["disk", "memory"])
def test_the_conformance_suite_passes(tool, component, tmp_path):
    script = f'mount -t tmpfs none "$1"; "$2" cache/{component} --mca cache_memory_dir "$1"'
    assert "5 passed, 0 failed" in in_namespace(script, tmp_path, tool.path.with_name("tenon_check"))
