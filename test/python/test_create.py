"""Writing a table by id."""

import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import tenon

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("job", [None, "one"])
@pytest.mark.parametrize("shape, memory", [((3000, 5), "64m"), ((3000, 5), "1k"), ((700,), "4k"), ((9, 3, 400), "1k")])
def test_the_last_write_of_a_row_wins(job, shape, memory):
    """With little memory there are hundreds of runs, which are merged in two steps."""
    expected, is_written = np.full(shape, -7, "i4"), np.zeros(shape[0], bool)
    out = tenon.create("t.npy", shape, "int32", tenon.Context({"table_base_sort_buffer": memory}), job=job)
    for count in RANDOM.integers(0, shape[0] // 9 + 2, 30):
        ids = RANDOM.integers(0, shape[0], count)
        out[ids] = expected[ids] = RANDOM.integers(0, 10**6, (count, *shape[1:]))
        is_written[ids] = True
        if count % 5 == 0:
            out.flush()
            assert np.array_equal(out.missing(), np.flatnonzero(~is_written))
    assert np.array_equal(out.missing(), np.flatnonzero(~is_written)) and not os.path.exists("t.npy")
    out.commit(fill=-7)
    assert np.array_equal(np.load("t.npy"), expected) and os.listdir() == ["t.npy"]


@pytest.mark.parametrize("name", ["t.npy", "new/T.SAFETENSORS"])
@pytest.mark.parametrize("shape", [(5, 2), (0, 2), (5, 0)])
def test_a_with_block_commits(name, shape):
    with tenon.create(name, shape, "float16") as out:
        out[:] = 1
        out[::-2] = np.arange(shape[1])
    expected = np.ones(shape, "f2")
    expected[::-2] = np.arange(shape[1])
    assert np.array_equal(tenon.Table(name)[:], expected)


def test_the_old_table_stays_until_a_whole_commit():
    np.save("t.npy", [1])
    with pytest.raises(KeyError), tenon.create("t.npy", 9, "i8") as out:
        out[:] = 0
        raise KeyError
    with pytest.warns(RuntimeWarning, match="dropped without a commit"):
        tenon.create("t.npy", 9, "i8")[:] = 0
    with pytest.raises(tenon.InvalidArgumentError, match=r"lacks 7 of its 9 rows: 1, 2, 3, 5, 6, \.\.\."):
        with tenon.create("t.npy", 9, "i8") as out:
            out[[0, 4]] = 5
    assert np.load("t.npy").tolist() == [1] and os.listdir() == ["t.npy"]
    out[out.missing()] = 6
    out.commit()
    assert np.load("t.npy").tolist() == [5, 6, 6, 6, 5, 6, 6, 6, 6]
    with pytest.raises(tenon.InvalidArgumentError, match="committed"):
        out[0] = 1


def write_and_die(rank):
    out = tenon.create("t.npy", (1000, 2), "f4", job="run7")
    ids = np.arange(rank, 1000, 4)
    out[ids[:200]] = ids[:200, None]
    out.flush()
    out[ids[200:]] = -1
    os.kill(os.getpid(), signal.SIGKILL)


def test_what_was_flushed_survives_a_kill():
    writers = [multiprocessing.get_context("fork").Process(target=write_and_die, args=(it,)) for it in range(4)]
    for step in "start", "join":
        for writer in writers:
            getattr(writer, step)()
    with pytest.raises(KeyboardInterrupt), tenon.create("t.npy", (1000, 2), "f4", job="run7") as out:
        assert out.missing().tolist() == list(range(800, 1000))
        out[800:] = np.arange(800, 1000)[:, None]
        raise KeyboardInterrupt
    assert not os.path.exists("t.npy")
    tenon.create("t.npy", (1000, 2), "f4", job="run7").commit()
    assert np.array_equal(np.load("t.npy").T, [range(1000)] * 2) and os.listdir() == ["t.npy"]


def test_a_job_that_was_committed_cannot_spoil_its_table():
    first, late, idle = (tenon.create("t.npy", 2, "i8", job="a") for _ in range(3))
    first[:] = 3
    first.commit()
    with pytest.raises(tenon.ChangedError, match="another writer has committed"), late:
        late[0] = 4
    with pytest.warns(RuntimeWarning, match="dropped without a flush"):
        del late
    with pytest.raises(tenon.ChangedError):
        idle.commit(fill=0)
    assert np.load("t.npy").tolist() == [3, 3] and os.listdir() == ["t.npy"]


def test_the_runs_that_an_interrupted_commit_left_count_for_nothing():
    with tenon.create("t.npy", 2, "i8", job="a") as out:
        out[:] = 3
    os.remove("t.npy.tenon-job-a/job.json")
    out = tenon.create("t.npy", 2, "i8", job="a")
    assert out.missing().tolist() == [0, 1]
    out.commit(fill=1)
    assert os.listdir() == ["t.npy"]


@pytest.mark.parametrize("size", [0, 16, 24, 47])
def test_a_run_that_is_cut_short_is_named(size):
    with tenon.create("t.npy", 3, "i8", job="a") as out:
        out[:] = 3
    (run,) = Path("t.npy.tenon-job-a").glob("*-*")
    os.truncate(run, size)
    with pytest.raises(tenon.BadFormatError, match=f"{run.name} is damaged"):
        tenon.create("t.npy", 3, "i8", job="a").commit(fill=0)


def test_the_job_of_a_release_resumes():
    shutil.copytree(Path(__file__).parents[1] / "released/0.3.0/job", "t.npy.tenon-job-old")
    out = tenon.create("t.npy", (4, 2), "int16", job="old")
    assert out.missing().tolist() == [2]
    out.commit(fill=9)
    assert np.load("t.npy").tolist() == [[1, 2], [7, 8], [9, 9], [5, 6]]


@pytest.mark.parametrize("name, dtype, options, message", [
    ("t.parquet", "f4", {}, ".npy or a .safetensors"), ("t", "f4", {}, ".npy or a"), ("t.npy", object, {}, "object"),
    ("t.npy", "bfloat16", {}, "write a .safe"), ("t.safetensors", "U3", {}, "no type"),
    ("t.npy", "f4", {"job": "../x"}, "job's name"), ("t.npy", "f4", {"member": "w"}, "no name"),
    ("t.npy", "f8", {"job": "a"}, r"for \(3\) of float32, and not"), ("file/t.npy", "f4", {}, "cannot write"),
])
def test_what_cannot_be_written_is_refused_at_once(name, dtype, options, message):
    Path("file").touch()
    tenon.create("t.npy", 3, "f4", job="a")
    with pytest.raises(tenon.Error, match=message):
        tenon.create(name, 3, dtype, **options)


@pytest.mark.parametrize("ids, rows, message", [
    ([3], 0, "id 3"), ([-1], 0, "id -1"), ([0], [[1, 2, 3]], "shape"), ((0, 1), 0, "whole rows"), ([0], 300, "300"),
    ([0], np.nan, "nan"), ([0], "x", "only integers and floats"),
])
def test_a_bad_write_writes_nothing(ids, rows, message):
    out = tenon.create("t.npy", (3, 2), "u1")
    with pytest.raises(tenon.Error, match=message):
        out[ids] = rows
    assert out.missing().tolist() == [0, 1, 2]
