"""Tables in many files."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_members import TOOL, here, save  # noqa: F401

import tenon

ROWS = np.arange(3000, dtype=np.int32).reshape(1000, 3)
IDS = np.random.default_rng(0).integers(0, len(ROWS), 3000)


def save_parts(pattern, parts):
    for number, part in enumerate(parts):
        Path(name := pattern.format(number)).parent.mkdir(exist_ok=True, parents=True)
        np.save(name, part)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("parameters", [{}, {"io_base_mmap": "off"}], ids=["mapped", "read"])
def test_parts_of_any_sizes_follow_each_other_in_natural_order(seed, parameters):
    random = np.random.default_rng(seed)
    save_parts("part{}.npy", np.split(ROWS, np.sort(random.integers(0, [30, 1000], (12, 2)).ravel())))
    table = tenon.Table("part*.npy", tenon.Context(parameters))
    assert table.shape == ROWS.shape and np.array_equal(table[IDS], ROWS[IDS]) and np.array_equal(table[:], ROWS)


def test_a_list_keeps_its_order_and_may_mix_formats():
    save_parts("p{}.npy", [ROWS[:10], np.asfortranarray(ROWS[10:20]), ROWS[20:]])
    table = tenon.Table([Path("p2.npy"), "p1.*", "p0.npy", "p0.npy"])
    os.chdir("/")
    assert np.array_equal(pickle.loads(pickle.dumps(table))[:], ROWS[np.r_[20:1000, 10:20, 0:10, 0:10]])


def test_a_star_stays_within_a_segment_and_passes_over_hidden_files_and_directories():
    save_parts("d/day{}/x.npy", np.split(ROWS, 20))
    for stray in "d/.day3/x.npy", "d/day3/deeper/x.npy", "d/day3/._x.npy", "d/notes/y.npy":
        save_parts(stray, [ROWS])
    assert np.array_equal(tenon.Table("d/*/x.npy")[:], ROWS) and np.array_equal(tenon.Table("d/day*/*")[:], ROWS)
    assert tenon.members("d/*/x.npy")[""].shape == ROWS.shape
    np.save("d/day0/*.npy", ROWS[:7])
    assert len(tenon.Table("d/day0/*.npy")) == 7


@pytest.mark.parametrize("link", ["d/b", "d/b/x.npy"])
def test_a_broken_link_is_not_passed_over(link):
    save_parts("d/a/x.npy", [ROWS])
    Path(link).parent.mkdir(exist_ok=True)
    os.symlink("nowhere", link)
    with pytest.raises(tenon.NotFoundError, match="d/b"):
        tenon.Table("d/*/x.npy")


def test_members_that_are_numbered_through_the_files_follow_each_other():
    for file, numbers in {"a": [8, 9], "b": [10], "c": [12]}.items():
        save(file, {f"shard_{number}": ROWS[number : number + 1] for number in numbers})
    assert np.array_equal(tenon.Table(["a", "b"], member="shard_*")[:], ROWS[8:11])
    assert len(tenon.Table(["a", "a"], member="shard_*")) == 4
    for files in ["b", "a"], ["a", "b", "c"]:
        with pytest.raises(tenon.BadFormatError, match="'shard_10' is followed by"):
            tenon.Table(files, member="shard_*")
    assert "not every part holds it" in tenon.members(["a", "b"])["shard_8"].problem


def test_files_with_no_header_are_parts_too():
    for number, part in enumerate(np.split(ROWS, 4)):
        part.tofile(f"{number}.bin")
    assert np.array_equal(tenon.Table("*.bin", dtype="int32", row_shape=3)[IDS], ROWS[IDS])


@pytest.mark.parametrize("files, error, cause", [
    ({"p9": ROWS, "p11": ROWS}, tenon.BadFormatError, r"p\*.npy: a gap: 'p9.npy' is followed by 'p11.npy'"),
    ({"p-001-f3": ROWS, "p-003-a9": ROWS}, tenon.BadFormatError, "a gap: 'p-001-f3.npy' is followed by"),
    ({"p-0-of-3": ROWS, "p-1-of-3": ROWS}, tenon.BadFormatError, "a gap: only 2 of 3 parts"),
    ({"p0": ROWS, "p1": ROWS[:, :2]}, tenon.BadFormatError, r"'p0.npy' has .*\(3\), but 'p1.npy' has .*\(2\)"),
    ({"p0": ROWS, "p1": ROWS.astype("f4")}, tenon.BadFormatError, "'p1.npy' has rows of float32"),
    ({"p0": ROWS, "p1": ROWS[0, 0]}, tenon.BadFormatError, "^p1.npy: it holds one 0-dimensional"),
    ({}, tenon.NotFoundError, "no file matches"),
])
def test_parts_that_make_no_table_are_named(files, error, cause):
    for name, rows in files.items():
        np.save(name, rows)
    with pytest.raises(error, match=cause):
        tenon.Table("p*.npy")


UUID = "0a1b2c3d-0456-4789-abcd-0123456789ab"


def open_named(pattern, names):
    for number, name in enumerate(names.split(", ")):
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        np.array([number], "u1").tofile(name)
    return tenon.Table(pattern, dtype="u1")


@pytest.mark.parametrize("pattern, names", [
    ("p*", "p1.x, p2.x, p3.x"),
    ("p*", "p-00000-of-00002.x, p-00001-of-00002.x"),
    ("*", "1of2, 2of2"),
    ("*", "t-00000-of-00002-8a7b6c5d.x, t-00001-of-00002-12345678.x"),
    ("part*", f"part-00000-{UUID}-c000.x, part-00001-{UUID}-c000.x"),
    ("*", f"part-00000-{UUID}-c000.x"),
    ("*", "rank0-part0.x, rank0-part1.x, rank1-part0.x, rank2-part0.x, rank2-part1.x"),
    ("*", "0_0.x, 0_1.x, 1_0.x, 1_1.x"),
    ("*/*", "00/000.x, 00/001.x, 01/002.x, 01/003.x"),
    ("*/*", "en/en-0.x, en/en-1.x, fr/fr-0.x"),
    ("*/*", "day1/a.x, day1/b.x, day2/a.x"),
    ("*", "rows_0-999.x, rows_1000-1999.x, rows_2000-2077.x"),
    ("*", "0_500.x, 500_1000.x"),
    ("*", "0_512.x, 1_640.x, 2_77.x"),
    ("*", "2023-12-31.x, 2024-01-01.x, 2024-01-02.x"),
    ("*", "t20240228.x, t20240229.x, t20240301.x"),
    ("*", "1999_12.x, 2000_01.x"),
    ("*", "era5_1979.x, era5_1980.x"),
    ("*", "xaa, xab, xac"),
    ("*", "0-intro.x, 1-body.x, 2-end.x"),
    ("*", "lr0005_fp16_0.x, lr0005_fp16_1.x"),
    ("*", "img (1).x, img (2).x"),
    ("x_v*", "x_v1.x, x_v2.x"),
    ("*", "bar.x, baz.x, cat.x, resnet50.x, temp.x, vit16.x"),
    ("*", "3d.x, 7up.x"),
    ("*", "aa.x, de.x, en.x"),
    ("*", "0_1000.x, 1_1000.x, 2_77.x"),
    ("*", "1f2e3d4c.x, 99887766.x, c0ffee00.x"),
    ("*", "resnet50.x"),
    ("p-00003-of-00012.*", "p-00003-of-00012.x"),
])
def test_the_usual_ways_to_name_parts_open(pattern, names):
    assert open_named(pattern, names)[:].tolist() == list(range(names.count(", ") + 1))


@pytest.mark.parametrize("pattern, names, cause", [
    ("*", "p-0-of-2.x, p-0-of-3.x, p-1-of-2.x, p-1-of-3.x, p-2-of-3.x", "different saves"),
    ("*", "p-0-of-2.x, p-1-of-2.x, p-2-of-3.x", "different saves"),
    ("*", "p-00001-of-00002.x", "only 1 of 2"),
    ("*", "0-aaaa1111.x, 0-bbbb2222.x", "same number"),
    ("*", "p-0-1111aaaa.x, p-1-1111aaaa.x, p-2-2222bbbb.x", "different saves"),
    ("*", "p00.x, p01.x, p2.x", "padded differently"),
    ("*", "p1.x, p01.x", "padded differently"),
    ("*", "p2.x, p3.x", "parts before 'p2.x'"),
    ("p*", "p7.x", "parts before"),
    ("*", "emb-00003.x", "parts before"),
    ("*", "r0-p0.x, r0-p1.x, r1-p1.x", "parts before 'r1-p1.x'"),
    ("*", "r0-p0.x, r0-p1.x, r2-p0.x", "a gap"),
    ("r*/*", "r2/p0.x, r2/p1.x", "parts before"),
    ("*/*", "00/000.x, 00/001.x, 01/003.x", "a gap"),
    ("*/*", "en/p0.x, en/p1.x, fr/p1.x", "parts before"),
    ("*", "0-999.x, 2000-2999.x", "a gap"),
    ("*", "1000-1999.x, 2000-2999.x", "parts before"),
    ("*", "2024-02-28.x, 2024-03-01.x", "a gap"),
    ("*", "xaa, xab, xad", "a gap"),
    ("*", "xab, xac, xad", "parts before"),
    ("*", "p00.x, p01.x, p0a.x", "not parts of one sequence"),
    ("*", "p0.x, p1.x, p1 (1).x", "named as a copy"),
    ("*", "cat.x, cat copy.x, dog.x", "named as a copy"),
    ("*", "p0.x, p1.x.crdownload", "unfinished"),
    ("*", "p0.x.part", "unfinished"),
    ("*", "p0.x, p1.x, p1.x.1", "not named alike"),
    ("*", "p0.x, p0.y, p1.x, p1.y", "same number"),
    ("*", "p0.x, p1.x, p2_new.x", "not named alike"),
    ("*", "p0.x, p1.x, pfinal.x", "not parts of one sequence"),
    ("*", "data.x, data1.x", "not parts of one sequence"),
    ("*", "train-0.x, train-1.x, val-0.x", "not parts of one sequence"),
    ("*", "test-0-of-1.x, train-0-of-1.x", "not parts of one sequence"),
    ("*", "x_v1.x, x_v2.x", "versions"),
    ("*", "run1_p0.x, run1_p1.x, run2_p0.x", "versions"),
    ("*", "p-0-20240101.x, p-1-20240101.x, p-2-20230505.x", "different saves"),
    ("*", "apollo_rank2.x, hera_rank1.x, zeus_rank0.x", "not parts of one sequence"),
    ("*", "1111aaaa-0.x, 1111aaaa-1.x, 2222bbbb-0.x", "not parts of one sequence"),
    ("*", "train-0.x, val-0.x", "not parts of one sequence"),
    ("*", "feat 2.x, feat.x", "not parts of one sequence"),
    ("*", "Copy of a.x, a.x", "named as a copy"),
    ("*", "01-2023.x, 01-2024.x, 02-2023.x, 02-2024.x", "year last"),
    ("*", "part-2000.x, part-2001.x", "parts before"),
    ("*", "part_a.x, part_b.x, part_d.x", "a gap"),
    ("*", "0_100.x, 101_200.x, 200_300.x", "a gap"),
])
def test_names_that_prove_no_sequence_are_refused_but_a_list_is_taken(pattern, names, cause):
    with pytest.raises(tenon.BadFormatError, match=f"{cause}.*as a list, which is taken as it is"):
        open_named(pattern, names)
    assert tenon.Table(names.split(", "), dtype="u1")[:].tolist() == list(range(names.count(", ") + 1))


@pytest.mark.parametrize("seed", range(20))
def test_any_part_but_a_last_one_is_missed(seed):
    random = np.random.default_rng(seed)
    form = random.choice(["r{}/p{}.x", "r{:03}-p{:05}.x", "{}_{}.x", "fp16/{:02}/shard_{}"])
    places = [(rank, part) for rank in range(random.integers(2, 12)) for part in range(random.integers(3, 12))]
    table = open_named(pattern := "/".join("*" * (form.count("/") + 1)), ", ".join(form.format(*it) for it in places))
    assert table[:].tolist() == list(range(len(places)))
    os.remove(form.format(*random.choice([(rank, part) for rank, part in places if (rank, part + 1) in places])))
    with pytest.raises(tenon.BadFormatError, match="a gap"):
        tenon.Table(pattern, dtype="u1")


def test_members_that_lack_their_first_are_refused():
    save("a", {f"shard_{number}": ROWS for number in (2, 3)})
    with pytest.raises(tenon.BadFormatError, match="parts before 'shard_2'"):
        tenon.Table("a", member="shard_*")


@pytest.mark.parametrize("source, cause", [([], "empty"), ({"a", "b"}, "no order"), ([1], "source")])
def test_a_list_must_name_sources(source, cause):
    with pytest.raises(tenon.Error, match=cause):
        tenon.Table(source)


@pytest.mark.parametrize("size", [0, 128 + 6000 - 12])
def test_a_part_that_shrinks_is_an_error_for_its_own_rows(size):
    save_parts("p{}.npy", np.split(ROWS, 2))
    table = tenon.Table("p*.npy")
    table[:]
    os.truncate("p1.npy", size)
    with pytest.raises(tenon.ChangedError, match="p1.npy"):
        table[:]
    assert np.array_equal(table[:500], ROWS[:500])


def test_two_thousand_parts_need_few_descriptors():
    save_parts("p{}.npy", np.arange(2000 * 2048).reshape(2000, -1, 4))
    script = """
import os, resource, numpy as np, pytest, tenon
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
os.sync()
for number in range(2000):
    with open(f"p{number}.npy") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
table = tenon.Table("p*.npy")
os.chdir("..")
for ids in np.random.default_rng(0).integers(0, len(table), (4, 20_000)):
    assert np.array_equal(table[ids], ids[:, None] * 4 + np.arange(4))
assert len(os.listdir("/proc/self/fd")) < 512
np.save("other.npy", np.zeros((512, 4), int))
os.replace("other.npy", os.environ["HOME"] + "/p1999.npy")
with pytest.raises(tenon.ChangedError, match="p1999.npy was replaced"):
    table[len(table) - 1]
"""
    subprocess.run([sys.executable, "-Bc", script], check=True)


def test_parts_take_a_quarter_of_the_mappings_and_give_them_back():
    save_parts("p{}.npy", np.arange(300 * 64).reshape(300, -1))
    script = """
import numpy as np, pathlib, tenon
mapped = lambda: pathlib.Path("/proc/self/maps").read_text().count(".npy")
for _ in range(2):
    with tenon.Table("p*.npy") as table:
        ids = np.random.default_rng(0).permutation(len(table))
        assert np.array_equal(table[ids], ids) and mapped() == 100
    assert mapped() == 0
"""
    double = Path(os.environ["TENON_TEST_BUILD"], "doubles/.libs/liblimits.so")
    env = {**os.environ, "LD_PRELOAD": str(double), "LIMITS": "few-mappings"}
    subprocess.run([sys.executable, "-Bc", script], env=env, check=True)


def test_the_tool_joins_sources_but_not_in_a_shells_order_nor_into_one_of_them():
    save_parts("p{}.npy", np.split(ROWS, 20))

    def gather(words):
        command = f"echo 999 50 | {TOOL} gather --ids - {words}"
        return subprocess.run(command, shell=True, capture_output=True, text=True)

    assert gather("'p*.npy' -o out.npy").returncode == 0 and np.array_equal(np.load("out.npy"), ROWS[[999, 50]])
    assert gather("p?.npy p??.npy -o two.npy").returncode == 0 and np.array_equal(np.load("two.npy"), ROWS[[999, 50]])
    assert "put the pattern in quotes" in gather("p*.npy -o out.npy").stderr
    assert "is the input p7.npy" in gather("'p*.npy' -o p7.npy").stderr
