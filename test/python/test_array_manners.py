"""A table answers as the array does."""

import numpy as np
import pytest

import tenon

INDICES = (
    np.s_[
        [5, 0],
        1,
    ],
    np.s_[[[5], [0]], :, 1],
    np.s_[[5, 0], [2, 1]],
    np.s_[7, 1:, 0],
    np.s_[7, :, [1, 0]],
    np.s_[7, 1, 0],
    np.s_[:, 0],
    np.s_[900:3:-7, 1:],
    np.s_[::-1, 2, 1],
    np.s_[10:20, [0, 2], [1, 0]],
    np.s_[...],
    np.s_[..., 1],
    np.s_[..., 4, 1, 1],
    np.s_[()],
    np.s_[[3, 4], ..., None],
    np.s_[[3, 4], :2],
    np.s_[3,],
    np.s_[[], 1],
    np.s_[5:5, 0],
    np.s_[-3:],
    np.s_[9:2],
)


@pytest.mark.parametrize("index", INDICES, ids=repr)
def test_indices(table, array, index, monkeypatch):
    monkeypatch.setattr("tenon._indexing._BLOCK_BYTES", 1000)
    assert type(table[index]) is type(array[index]) and np.array_equal(table[index], array[index])


@pytest.mark.parametrize("shape", [(6,), (6, 3), (6, 3, 2)])
def test_any_index_gives_what_numpy_gives_or_an_error(tmp_path, shape, monkeypatch):
    monkeypatch.setattr("tenon._indexing._BLOCK_BYTES", 10)
    np.save(tmp_path / "t.npy", array := np.arange(np.prod(shape)).reshape(shape))
    table, random, answered = tenon.Table(tmp_path / "t.npy"), np.random.default_rng(0), 0
    items = [None, ..., ..., True, False, np.True_, 0, 1, -1, 9, np.array(1), [1, 0], (0, 1), [[0], [1]], [], 1.0, "x",
             [True, False], [True, False, True], np.ones((3, 2), bool), np.ones(6, bool), *np.s_[:, :, 1:, ::-2, 4:1]]
    for _ in range(4000):
        index = tuple(items[i] for i in random.integers(0, len(items), random.integers(0, 5)))
        index = index[0] if len(index) == 1 and random.random() < 0.5 else index
        try:
            found = table[index]
        except (tenon.Error, IndexError):
            continue
        wanted, answered = array[index], answered + 1
        assert (type(found), found.shape, found.tolist()) == (type(wanted), wanted.shape, wanted.tolist()), index
    assert answered > 1000


@pytest.mark.parametrize("order", "CF")
def test_columns_are_read_by_themselves(tmp_path, order, monkeypatch):
    monkeypatch.setattr("tenon._indexing._BLOCK_BYTES", 2000)
    np.save(tmp_path / "t.npy", array := np.arange(50 * 300 * 40, dtype=">i4").reshape(50, 300, 40).copy(order))
    table, ids = tenon.Table(tmp_path / "t.npy", context := tenon.Context()), np.array([[49, 0, 7], [7, 3, 2]])
    few = np.s_[0, -1, 5:8, 290:3:-70, ::100, [299, 0, 299], [[4], [3]], np.int8(-100)]
    endings = (), (-2,), (None, ...)
    for index in [(rows, it, *more) for rows in (ids, 3, np.s_[::-1]) for it in few for more in endings]:
        if index[0] is ids and isinstance(index[1], list):
            index = (ids[:, :, None, None], *index[1:])
        before = context.counters()["storage.bytes_read"]
        found, wanted = table[index], array[index]
        assert (type(found), found.dtype, found.shape) == (type(wanted), wanted.dtype, wanted.shape), index
        assert np.array_equal(found, wanted), index
        assert context.counters()["storage.bytes_read"] - before <= array[index[0]].nbytes // 50


def test_comparing_with_a_number_is_no_false_mask(table):
    for compare in lambda: table == 0, lambda: 0.5 != table, lambda: table == [1, 2]:
        with pytest.raises(TypeError, match="element by element"):
            compare()
    assert table in {table} and table == table and table != "table"


def test_a_subclasss_rows_are_used_once(path, array):
    class Doubled(tenon.Table):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)

    class Batched(Doubled):
        def __getitem__(self, index):
            return super().__getitem__(index)

        def __getitems__(self, ids):
            return [2 * row for row in super().__getitems__(ids)]

    for table in Doubled(path), Batched(path):
        assert np.array_equal(table.__getitems__([5, 0]), 2 * array[[5, 0]]) and np.array_equal(list(table), 2 * array)
        assert np.array_equal(table[2:9, 1], 2 * array[2:9, 1]) and np.array_equal(np.asarray(table), 2 * array)


def test_sizes_and_iteration(table, array, monkeypatch):
    monkeypatch.setattr("tenon._indexing._BLOCK_BYTES", 5000)
    assert (table.ndim, table.size, table.nbytes) == (array.ndim, array.size, array.nbytes)
    assert repr(table).endswith("table.npy': (1000, 3, 2) of float32, 23.4 KiB>")
    assert np.array_equal(list(table), array) and np.array_equal(table.__getitems__([5, 0]), array[[5, 0]])
    assert [len(it) for it in table.blocks(400)] == [400, 400, 200]
    assert np.asarray(table, np.float64).dtype == np.float64 and np.array_equal(table, array)
    with pytest.raises(ValueError, match="rows"):
        next(table.blocks(0))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("mmap", ["on", "off"])
def test_a_slice_is_a_range_read(tmp_path, order, mmap):
    whole = np.arange(900_000, dtype=np.int32).reshape(-1, 3)
    for number, part in enumerate(np.split(whole, [100_001, 100_002])):
        np.save(tmp_path / f"part{number}.npy", np.asarray(part, order=order))
    table = tenon.Table(tmp_path / "part*.npy", context := tenon.Context({"io_base_mmap": mmap}))
    assert np.array_equal(table[99_990:100_010], whole[99_990:100_010]) and np.array_equal(table[7:], whole[7:])
    assert order == "F" or context.counters()["io.cached_rows"] < 100
    np.save(tmp_path / "part2.npy", whole[:1])
    with pytest.raises(tenon.ChangedError):
        table[-5:]
