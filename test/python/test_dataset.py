"""Datasets of plain arrays and of tables. Those of Arrow and Parquet are tested where pyarrow is."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from built import require_component

import tenon

ARRAYS = {
    "x": np.arange(60.0).reshape(10, 2, 3),
    "flag": np.arange(10) % 3 == 0,
    "big": np.arange(10, dtype=">i4"),
    "name": np.array(list("abcdefghij"), "U2"),
    "pair": np.ones(10, "i2,f8"),
    "z": np.arange(10) * 1j,
    "fortran": np.asfortranarray(np.arange(20).reshape(10, 2)),
    "none": np.zeros((10, 0)),
}


@pytest.fixture
def archive(tmp_path):
    require_component("npz", "table")
    np.savez(tmp_path / "a.npz", short=np.arange(3), scalar=np.float32(1), objects=np.array([{}] * 10), **ARRAYS)
    return tmp_path / "a.npz"


@pytest.fixture
def ragged(tmp_path):
    np.save(tmp_path / "values.npy", np.arange(10, dtype="u2"))
    np.save(tmp_path / "offsets.npy", np.array([0, 3, 3, 4, 10]))
    return tenon.RaggedTable(tmp_path / "values.npy", offsets=tmp_path / "offsets.npy")


def test_rows_of_any_number_of_empty_lists_cost_nothing(tmp_path):
    np.save(tmp_path / "a.npy", np.empty((3, 2**50, 0), "f4"))
    assert [it.shape for it in tenon.Dataset(tmp_path / "a.npy")[[2, 0]].values()] == [(2, 2**50, 0)]


def test_all_arrays_of_the_usual_length_are_members(archive):
    data = tenon.Dataset([archive, archive])
    assert list(data.members) == list(ARRAYS) and list(data.left_out) == ["short", "scalar", "objects"]
    assert "it has 6 rows, and other members have 20" in data.left_out["short"]
    for name, rows in data[[19, 0, 3]].items():
        assert np.array_equal(rows, ARRAYS[name][[9, 0, 3]]) and rows.dtype.kind == ARRAYS[name].dtype.kind


def test_named_members_must_all_be_readable(archive):
    assert list(tenon.Dataset(archive, members=["z", "f*"]).members) == ["z", "flag", "fortran"]
    for members, cause in (
        (["x", "short"], "3 rows"),
        (["objects"], "object"),
        (["flga"], "did you mean flag"),
        ([], "empty"),
    ):
        with pytest.raises(ValueError, match=cause):
            tenon.Dataset(archive, members=members)


def test_a_file_is_checked_once_for_all_members(archive, tmp_path):
    if subprocess.run(["strace", "true"], capture_output=True).returncode != 0:
        pytest.skip("strace cannot trace here")
    script = (
        "import os, sys, tenon; data = tenon.Dataset(sys.argv[1]); data[[1]]; os.getppid(); data[[7, 2]]; os.getppid()"
    )
    subprocess.run(
        ["strace", "-o", tmp_path / "calls", sys.executable, "-Bc", script, archive],
        check=True,
        env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"},
    )
    calls = (tmp_path / "calls").read_text().split("getppid")[-2].splitlines()
    assert sum("stat" in it.partition("(")[0] for it in calls) == 1


def test_a_dict_of_tables(table, path, array, ragged):
    data = tenon.Dataset({"rows": table.windows(250), "tokens": ragged})
    for batch in data[[3, 1]], pickle.loads(pickle.dumps(data))[[3, 1]]:
        assert np.array_equal(batch["rows"], [array[750:], array[250:500]]) and batch["tokens"].lengths().tolist() == [
            6,
            0,
        ]
    assert np.array_equal(tenon.Dataset(path)[5][""], array[5])
    with pytest.raises(tenon.InvalidArgumentError, match="'a' has 1000 rows, but 'b' has 4"):
        tenon.Dataset({"a": table, "b": ragged})
    with pytest.raises(tenon.WrongTypeError, match="must be a Table"):
        tenon.Dataset({"a": array})


def test_windows_overlap_and_cross_parts(path, array):
    table, whole = tenon.Table([path, path]), np.concatenate([array, array])
    windows = table.windows(33, stride=32)
    assert windows.shape == (62, 33, 3, 2) and len(table.windows(2001)) == 0 and len(table.windows(2000, 10**15)) == 1
    wanted = np.stack([whole[32 * it : 32 * it + 33] for it in range(62)])
    assert np.array_equal(windows[:], wanted) and np.array_equal(windows[[61, 31], 1:], wanted[[61, 31], 1:])
    assert np.array_equal(pickle.loads(pickle.dumps(windows.windows(2)))[15], wanted[30:32])
    with pytest.raises(tenon.InvalidArgumentError):
        table.windows(3, stride=0)


def test_a_ragged_table_has_slices_batches_and_lengths(ragged):
    rows = [[0, 1, 2], [], [3], [4, 5, 6, 7, 8, 9]]
    assert ragged[:].tolist() == [it.tolist() for it in ragged] == rows and ragged[::-2].tolist() == rows[::-2]
    assert [it.tolist() for it in ragged.__getitems__([2, 0])] == ragged[[2, 0]].tolist() == [[3], [0, 1, 2]]
    assert ragged.lengths().tolist() == [3, 0, 1, 6] and ragged.lengths([[3], [0]]).tolist() == [[6], [3]]
    assert [it.tolist() for it in ragged.gather_async([2, 0]).result()] == [[0, 1, 4], [3, 0, 1, 2]]
    assert [it.tolist() for it in tenon.Loader(ragged, 3, shuffle=False)] == [rows[:3], rows[3:]]


def test_padding_cuts_long_rows_and_refuses_what_the_type_cannot_hold(ragged):
    assert ragged[:].padded(99, 2).tolist() == [[0, 1], [99, 99], [3, 99], [4, 5]] and ragged[:0].padded(0).shape == (
        0,
        0,
    )
    assert ragged[:][1:3].padded(7).tolist() == [[7], [3]]
    with pytest.raises(tenon.InvalidArgumentError, match="uint16 cannot hold -100"):
        ragged[:].padded(-100)
