"""Rows that are asked for again, from files, services and servers."""

import contextlib
import tempfile

import numpy as np
import pytest
from imitations import Web, saved

import tenon

ROWS = np.arange(400_000, dtype=np.int32).reshape(-1, 100)
IDS = np.random.default_rng(0).integers(0, len(ROWS), 300)


def bytes_fetched(context, table):
    before = context.counters()["table.bytes_fetched"]
    assert np.array_equal(table[IDS], ROWS[IDS])
    return context.counters()["table.bytes_fetched"] - before


@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("any_store", ["s3", "hdfs", "http"], indirect=True)
def test_alone_it_fetches_no_row_by_the_third_epoch_and_a_change_is_still_an_error(any_store, parts):
    for number, part in enumerate(np.split(ROWS, parts)):
        any_store.put(f"p{number}", saved(part))
    context = any_store.context(cache_base_size=0)
    table = tenon.Table([any_store.uri(f"p{number}") for number in range(parts)], context)
    fetched = [bytes_fetched(context, table) for _ in range(3)]
    assert fetched[1:] == [len(set(IDS)) * 400, 0] and context.counters()["table.cache_hits"] == len(IDS)
    any_store.put(f"p{parts - 1}", saved(ROWS[:5]))
    with pytest.raises(tenon.ChangedError):
        table[[*IDS, *(set(range(9)) - set(IDS))]]


@pytest.fixture
def sparse():
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
        yield np.lib.format.open_memmap(file.name, "w+", np.int32, (20_000_000, 100))


def test_rows_of_a_file_that_recur_come_from_the_page_cache(sparse):
    table, reads = tenon.Table(sparse.filename, context := tenon.Context({"io_base_cache_share": 0})), []
    for _ in range(4):
        table[np.arange(1, 50) * 400_000]
        reads.append(context.counters()["io.reads"])
    assert reads[0] < reads[1] == reads[3]


def test_a_writer_with_a_mapping_gives_its_new_rows_or_an_error(sparse):
    sparse[:200] = 1
    table, random = tenon.Table(sparse.filename, tenon.Context({"io_base_cache_share": 0})), np.random.default_rng(0)
    with contextlib.suppress(tenon.ChangedError):
        for step in range(1, 7):
            sparse[:200] = step
            assert table[np.r_[:200, random.integers(len(table) // 2, len(table), 50)]][:200].min() == step


@pytest.mark.parametrize("validator", [{"etag": 'W/"1"'}, {"last-modified": "Fri, 01 Jan 2021 00:00:00 GMT"}])
def test_nothing_is_kept_of_an_object_with_a_weak_validator(new_proxy, validator):
    def answer(it):
        first, last = map(int, it.headers["range"].removeprefix("bytes=").split("-"))
        headers = {"content-range": f"bytes {first}-{last}/100000", **validator}
        it.answer(206, bytes([version]) * (last - first + 1), headers)

    server, version = new_proxy(), 0
    server.inject("GET", answer, times=-1)
    table = tenon.Table(f"{server.url}/t", dtype="u1")
    for version in range(5):
        assert table[[5, 50_000, 70_000 + version]].tolist() == [version] * 3


@pytest.mark.parametrize("transport, preload, is_cached", [
    ("tcp", False, False), ("tcp", True, True), ("shm", True, False)])
def test_a_served_table_is_cached_unless_it_is_mapped_or_a_local_file(tmp_path, transport, preload, is_cached):
    np.save(tmp_path / "t.npy", ROWS)
    parameters = {"transport": transport, "transport_base_key_file": tmp_path / "key"}
    with tenon.transport.Server(tenon.Context(parameters)) as server:
        server.serve("t", tmp_path / "t.npy", preload=preload)
        server.start()
        table = tenon.Table(f"tenon://{server.address}/t", context := tenon.Context(parameters))
        for _ in range(3):
            assert np.array_equal(table[IDS], ROWS[IDS])
        assert context.counters().get("table.cache_hits", 0) == (len(IDS) if is_cached else 0)
        if not preload:
            np.save(tmp_path / "t.npy", ROWS[:5])
            with pytest.raises(tenon.ChangedError):
                table[IDS]
    with pytest.raises(tenon.IoError):
        table[IDS]


def test_a_change_to_any_part_of_a_served_table_is_an_error(s3, tmp_path):
    for number in range(3):
        s3.put(f"d/p{number}", saved(ROWS[number : number + 1]))
    parameters = {"transport": "tcp", "transport_base_key_file": tmp_path / "key"}
    with tenon.transport.Server(s3.context(**parameters, cache_base_size=0)) as server:
        server.serve("t", s3.uri("d/p*"))
        server.start()
        table = tenon.Table(f"tenon://{server.address}/t", context := tenon.Context(parameters))
        for _ in range(3):
            assert np.array_equal(table[[0, 1, 2]], ROWS[:3])
        assert context.counters()["table.cache_hits"] == 3
        s3.put("d/p1", saved(ROWS[:1]))
        with pytest.raises(tenon.ChangedError):
            table[[0, 1, 2]]
        assert np.array_equal(table[[2, 0]], ROWS[[2, 0]])


@pytest.mark.parametrize("changed", ["values0", "values1", "values2", "offsets"])
def test_ragged_rows_are_cached_and_every_file_under_them_is_checked(s3, changed):
    files = {f"values{number}": saved(np.arange(4) + 4 * number) for number in range(3)}
    for name, data in {**files, "offsets": saved([0, 2, 2, 11, 12])}.items():
        s3.put(name, data)
    table = tenon.RaggedTable(s3.uri("values*"), context := s3.context(cache_base_size=0), offsets=s3.uri("offsets"))
    fetched = []
    for _ in range(3):
        offsets, values = table.gather([2, 1, 0, 2])
        assert (offsets.tolist(), values.tolist()) == ([0, 9, 9, 11, 20], [*range(2, 11), 0, 1, *range(2, 11)])
        fetched.append(context.counters()["table.bytes_fetched"])
    assert 0 < fetched[1] == fetched[2]
    s3.put(changed, saved(np.zeros(9)))
    with pytest.raises(tenon.ChangedError):
        table.gather([2])


def test_joined_servers_are_cached(tmp_path):
    np.save(tmp_path / "t.npy", ROWS)
    parameters = {"transport": "tcp", "transport_base_key_file": tmp_path / "key"}
    with tenon.transport.Server(tenon.Context(parameters)) as server:
        server.serve("t", [tmp_path / "t.npy"] * 2, preload=True)
        server.start()
        table = tenon.Table([f"tenon://{server.address}/t"] * 2, context := tenon.Context(parameters))
        for _ in range(3):
            assert np.array_equal(table[4 * IDS], ROWS[4 * IDS % len(ROWS)])
        assert context.counters()["table.cache_hits"] == len(IDS)


def test_a_server_fetches_each_byte_of_an_object_once(new_proxy, tmp_path):
    web, key = Web(new_proxy()), {"transport_base_key_file": tmp_path / "key", "table_base_cache": 0}
    with tenon.transport.Server(tenon.Context(key)) as server:
        server.serve("t", web.put("t", ROWS))
        server.start()
        table = tenon.Table(f"tenon://{server.address}/t", tenon.Context(key))
        for ids in [*np.split(IDS, 10), np.arange(len(ROWS)), IDS]:
            assert np.array_equal(table[ids], ROWS[ids])
    assert ROWS.nbytes < sum(web.sent) < ROWS.nbytes + 5000
