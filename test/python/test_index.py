"""Ids by key."""

import multiprocessing
import os
import pickle
import subprocess

import numpy as np
import pytest

import tenon


@pytest.fixture
def parameters(tmp_path):
    return {"cache": "disk", "cache_disk_dir": str(tmp_path / "cache"), "table_base_sort_buffer": "64k"}


@pytest.fixture
def index_of(tmp_path, parameters):
    def make(keys=None, **more):
        if keys is not None:
            np.save(tmp_path / "keys.npy", keys)
        context = tenon.Context({**parameters, **more})
        return tenon.Index(tmp_path / "keys.npy", context), context.counters().get("table.indexes_built", 0)

    return make


@pytest.mark.parametrize("dtype", ["i8", ">i4", "u8", "S12", "U9", ">U9"])
@pytest.mark.parametrize("more", [{}, {"cache_base_size": 0}, {"cache_base_size": "200k"}])
def test_each_key_is_found_and_no_other(index_of, dtype, more):
    numbers = np.random.default_rng(0).permutation(60_000)
    index, _ = index_of(numbers[:30_000].astype(dtype), **more)
    expected = np.where(np.arange(60_000) < 30_000, np.arange(60_000), -1)
    keys = numbers.astype(dtype)
    assert np.array_equal(index.find(keys.reshape(-1, 3)), expected.reshape(-1, 3))
    assert np.array_equal(index.find(keys.tolist()), expected) and index.find([]).dtype == np.int64
    assert keys[7] in index and keys[-1] not in index and index[keys[7]] == 7 == index.find(keys[7])


def test_integers_are_compared_by_value(index_of):
    signed, _ = index_of(np.array([-1, 5], "i1"))
    assert signed.find([2**64 - 1, -1, 255, 5, 2**70]).tolist() == [-1, 0, -1, 1, -1]
    unsigned, _ = index_of(np.array([2**64 - 1, 5], "u8"))
    assert unsigned.find([2**64 - 1, -1, 5]).tolist() == [0, -1, 1]
    assert unsigned.find([None, 5]).tolist() == unsigned.find(np.ma.masked_equal([9, 5], 9)).tolist() == [-1, 1]
    for keys in ["5"], [5.0], np.array([5.0]), [5, "5"], np.array([True]):
        with pytest.raises(tenon.InvalidArgumentError):
            unsigned.find(keys)


def test_text_is_utf_8(index_of):
    index, _ = index_of(["é", "日本", "😀", "", "a\0b"])
    assert index.find(["😀", "é".encode(), "", "a\0b", "a", "日本"]).tolist() == [2, 0, 3, 4, -1, 1]
    with pytest.raises(tenon.InvalidArgumentError, match="its keys are text or bytes, and these are integers"):
        index.find([1])


def test_what_cannot_be_indexed_says_why(index_of):
    with pytest.raises(tenon.BadFormatError, match="rows 7 and 40000 both have the key 7"):
        index_of(np.append(np.arange(40_000), 7))
    with pytest.raises(tenon.BadFormatError, match="both have the key 'same'"):
        index_of(["same"] * 40_000)
    for keys in np.zeros(3), np.zeros((3, 2), int):
        with pytest.raises(tenon.InvalidArgumentError, match="a key is one integer"):
            index_of(keys)
    assert index_of(np.zeros(0, int))[0].find([1]).tolist() == [-1]


def build_and_count(path, parameters):
    context = tenon.Context(parameters)
    return tenon.Index(path, context)[77], context.counters().get("table.indexes_built", 0)


def test_one_process_builds_it_for_all(tmp_path, parameters):
    np.save(tmp_path / "keys.npy", np.arange(200_000))
    with multiprocessing.get_context("fork").Pool(4) as pool:
        found = pool.starmap(build_and_count, [(tmp_path / "keys.npy", parameters)] * 4)
    assert sorted(found) == [(77, 0)] * 3 + [(77, 1)]


def test_it_goes_with_its_sources_version(tmp_path, index_of):
    first, built = index_of([1, 2, 3])
    assert (built, index_of()[1]) == (1, 0)
    for keys in [3, 2, 1], [2, 1, 3]:
        times = os.stat(tmp_path / "keys.npy")
        np.save(tmp_path / "keys.npy", keys)
        os.utime(tmp_path / "keys.npy", ns=(times.st_atime_ns, times.st_mtime_ns))
        index, built = index_of()
        assert (index.find(keys).tolist(), built) == ([0, 1, 2], 1)
    assert first[3] == 2 and pickle.loads(pickle.dumps(index))[2] == 0


def test_writes_through_a_mapping_make_a_new_version(tmp_path, index_of):
    if "tmpfs" in subprocess.check_output(["stat", "-fc%T", tmp_path], text=True):
        pytest.skip("on tmpfs they leave no trace")
    keys = np.lib.format.open_memmap(tmp_path / "keys.npy", "w+", "i8", (3,))
    for order in [1, 2, 3], [3, 1, 2]:
        keys[:] = order
        assert index_of()[0].find(order).tolist() == [0, 1, 2]


@pytest.mark.parametrize("damage", [os.remove, lambda it: os.truncate(it, 0), lambda it: os.truncate(it, 5000)])
def test_it_outlives_its_files_in_the_cache(tmp_path, index_of, damage):
    index, _ = index_of(np.arange(9000))
    files = [it for it in (tmp_path / "cache").rglob("*") if it.is_file() and it.stat().st_size > 9000]
    assert len(files) == 2
    for file in files:
        damage(file)
        assert np.array_equal(index.find(np.arange(9000)), np.arange(9000))
