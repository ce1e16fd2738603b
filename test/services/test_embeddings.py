"""Writing by id, pooling and finding keys, on the stores."""

from pathlib import Path

import numpy as np
import pytest
from children import in_child

import tenon

ROWS = np.random.default_rng(0).standard_normal((20_000, 16), np.float32)


@pytest.mark.parametrize("name", ["t.npy", "t.safetensors"])
def test_writers_of_one_job_fill_one_table(store, name):
    store.put(f"out/{name}", b"old")
    uri, order = store.uri(f"out/{name}"), np.random.default_rng(0).permutation(len(ROWS))

    def writer():
        return tenon.create(uri, ROWS.shape, "f4", store.context(table_base_sort_buffer="256k"), job="run7")

    def write(ids):
        with writer() as out:
            out[ids] = ROWS[ids]

    with in_child(write, order[0::3]), in_child(write, order[1::3]):
        pass
    last = writer()
    assert np.array_equal(ids := last.missing(), np.sort(order[2::3]))
    last[ids] = ROWS[ids]
    assert tenon.open(uri, context=store.context()).read() == b"old"
    last.commit()
    assert np.array_equal(tenon.Table(uri, store.context())[:], ROWS)
    assert [it.name for it in tenon.storage.list(store.uri("out"), store.context())] == [name]


def test_an_index_of_an_object_is_kept_for_its_version(store):
    for keys in [5, 6, 7], [7, 5, 6]:
        with tenon.create(store.uri("keys.npy"), 3, "i8", store.context()) as out:
            out[:] = keys
        for built in 1, 0:
            context = store.context()
            assert tenon.Index(store.uri("keys.npy"), context).find(keys).tolist() == [0, 1, 2]
            assert context.counters().get("table.indexes_built", 0) == built


def test_rows_that_are_read_again_after_a_fault_count_once(s3, tmp_path):
    """The table's file in the cache loses its second half, so each bag meets the fault after some of its rows."""
    with tenon.create(s3.uri("t.npy"), ROWS.shape, "f4", s3.context()) as out:
        out[:] = ROWS
    table = tenon.Table(s3.uri("t.npy"), s3.context(cache_disk_dir=str(tmp_path), table_base_cache=0))
    ids, offsets = np.arange(len(ROWS)).reshape(-1, 50).T.reshape(-1), np.arange(51) * 400
    expected = [np.add.accumulate(it)[-1] for it in ROWS[ids].reshape(50, 400, -1)]
    for _ in range(3):
        assert np.array_equal(table.pool(ids, offsets), expected)
    (copy,) = (it for it in Path(tmp_path).rglob("*") if it.is_file() and it.stat().st_size > ROWS.nbytes)
    with copy.open("r+b") as file:
        file.truncate(ROWS.nbytes // 2)
    assert np.array_equal(table.pool(ids, offsets), expected)


def test_rows_that_are_flushed_during_a_commit_are_not_lost(s3, intercept):
    late = tenon.create(s3.uri("t.npy"), 2, "i8", s3.context(), job="a")
    late[0] = 1
    late.flush()
    proxy = intercept(s3)
    out = tenon.create(s3.uri("t.npy"), 2, "i8", s3.context(), job="a")

    def flush_once_a_run_is_read(exchange):
        if exchange.path.endswith("-0-0") and len(late.missing()):
            late[1] = 2
            late.flush()
        exchange.relay()

    proxy.inject("GET", flush_once_a_run_is_read, times=-1)
    with pytest.raises(tenon.ChangedError, match="another writer flushed rows meanwhile"):
        out.commit(fill=0)
    out.commit()
    assert tenon.Table(s3.uri("t.npy"), s3.context())[:].tolist() == [1, 2]
