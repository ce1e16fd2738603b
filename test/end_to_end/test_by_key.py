"""The command's ways to convert, pool, find keys and finish a job."""

import shutil

import numpy as np
import pytest
from installed import SOURCE

TABLE = np.arange(12, dtype="f2").reshape(4, 3)


def test_gather_converts_fills_and_pools(tenon):
    tenon.save("t.npy", TABLE)
    tenon.gather("t.npy", [3, -1], "--as", "int32", "--fill", "-7")
    assert tenon.output().dtype == "i4" and tenon.output().tolist() == [[9, 10, 11], [-7] * 3]
    tenon.gather("t.npy", [0, 1, 3], "--pool", "mean", "--offsets", tenon.write("bags.txt", "0 2 2 3"))
    assert tenon.output().tolist() == [[1.5, 2.5, 3.5], [0, 0, 0], [9, 10, 11]]
    assert "does not fit uint8" in tenon.gather("t.npy", [0], "--as", "uint8", "--fill", "nan", status=1).stderr
    for words in ["--fill", "1,5"], ["--as", "float"], ["--pool", "sum"], ["--pool", "min", "--offsets", "bags.txt"]:
        assert words[0] in tenon.gather("t.npy", [0], *words, status=2).stderr


def test_gather_scales(tenon):
    if not (tenon.components / "tenon_table_npz.so").exists():
        pytest.skip("table/npz is not built")
    np.savez(tenon.work / "m.npz", w=TABLE.astype("i1"), s=np.float32(0.5))
    tenon.gather("m.npz", [1], "--member", "w", "--scales", "s")
    assert tenon.output().tolist() == [[1.5, 2, 2.5]]


@pytest.mark.parametrize("text", ["b c\né\nx\n", "\ufeffb c\r\né\r\nx\r\n\r\n", "b c\ré\rx"])
def test_find_takes_a_key_on_each_line(tenon, text):
    tenon.save("keys.npy", np.array(["é", "b c"]))
    done = tenon.run("tenon", "find", "keys.npy", "--keys", tenon.write("wanted.txt", text.encode()))
    assert done.stdout == "1\n0\n-1\n" and "-1 for 1 of 3 keys, first for 'x', on line 3" in done.stderr


def test_find_takes_integers_and_arrays(tenon):
    tenon.save("keys.npy", np.array([70, -5]))
    for keys in tenon.write("wanted.csv", "-5, 70\n"), tenon.save("wanted.npy", np.array([-5, 70], "i1")):
        assert tenon.run("tenon", "find", "keys.npy", "--keys", keys).stdout == "1\n0\n"


def test_a_job_is_finished_from_the_shell(tenon):
    shutil.copytree(SOURCE / "released/0.3.0/job", tenon.work / "out.npy.tenon-job-old")
    job = "out.npy", "--job", "old"
    assert tenon.run("tenon", "missing", *job).stdout == "2\n"
    assert "lacks 1 of its 4 rows: 2." in tenon.run("tenon", "commit", *job, status=1).stderr
    tenon.run("tenon", "commit", *job, "--fill", "0")
    assert tenon.output().tolist() == [[1, 2], [7, 8], [0, 0], [5, 6]]
    assert "has no job 'old'" in tenon.run("tenon", "missing", *job, status=1).stderr


def test_the_arithmetic_passes_its_suite(tenon):
    assert "5 passed, 0 failed" in tenon.run("tenon_check", "op/highway").stdout
