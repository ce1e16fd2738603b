"""`tenon gather` gives what np.load(f)[ids] gives, on files that NumPy wrote."""

import io
import warnings

import numpy as np
import pytest

SCALARS = "? i1 u1 <i2 >u2 <i4 >i4 <u8 <f2 <f4 >f8 g <c8 >c16 G S1 S7 <U3 >U2 V5 <M8[ns] >m8[25s] <M8[D]".split()
STRUCTURES = [
    [("a", "<f4"), ("b", ">i2", (2, 3))],
    [("outer", [("x", "u1"), ("y", [("z", "<U2")], (2,))]), ("when", "<M8[s]")],
    np.dtype([("a", "u1"), ("b", "<f8")], align=True),
    {"names": ["a", "b"], "formats": ["<i2", "u1"], "offsets": [2, 9], "itemsize": 16},
    [(("a title", "a"), "<i4")],
    [("it's \"odd\" \\ [(,\n", "<i4"), ("|O", "u1")],
    [("größe", "<f4")],
    [("表", "<f4"), ("é", "u1")],
    [(f"field_number_{i}", "u1") for i in range(4000)],
    [("none", "<f4", (0,)), ("some", "u1")],
    [("nested", ("<i2", (2,)), (3,))],
]


def random_array(dtype, shape):
    dtype = np.dtype(dtype)
    size = int(np.prod(shape)) * dtype.itemsize
    limit = 2 if dtype.kind in "bU" else 256
    data = np.random.default_rng(0).integers(0, limit, size, np.uint8)
    return np.frombuffer(data.tobytes(), dtype).reshape(shape) if size else np.zeros(shape, dtype)


def same(got, wanted):
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return False
    if got.dtype.names:  # NumPy does not copy the padding between fields.
        return all(same(got[name], wanted[name]) for name in got.dtype.names)
    return got.tobytes() == wanted.tobytes()


def check(tenon, array, ids, *arguments, version=None):
    path = tenon.work / "table.npy"
    with path.open("wb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        np.lib.format.write_array(file, array, version)
    before = path.read_bytes()
    assert tenon.gather(path, ids, *arguments).stderr == ""
    assert same(tenon.output(), np.load(path, max_header_size=1 << 30)[ids])
    assert path.read_bytes() == before


@pytest.mark.parametrize("dtype", SCALARS + STRUCTURES, ids=lambda dtype: ascii(dtype)[:30])
def test_every_fixed_width_type(tenon, dtype):
    check(tenon, random_array(dtype, (9, 2)), np.array([8, 0, 3, 3]))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(tenon, version):
    check(tenon, random_array([("é", "<f4")], (5,)), np.array([4, 1]), version=version)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(7,), (7, 1), (7, 5), (1, 4, 3), (7, 2, 3, 4), (7, 0), (7, 3, 0, 2)])
def test_every_shape_in_both_orders(tenon, shape, order):
    check(tenon, np.asarray(random_array(">i4", shape), order=order), np.array([6, 0, 6, 2]) % shape[0])


def test_fortran_order_in_many_steps(tenon):
    ids = np.random.default_rng(1).integers(0, 1000, 1_100_000)
    check(tenon, random_array("u1", (3, 1000)).T, ids)
    check(tenon, random_array("<u2", (50, 30, 1000)).T, ids[:1500])


def test_no_rows_no_ids_and_no_bytes(tenon):
    check(tenon, np.zeros((0, 4), "f4"), np.array([], np.int64))
    check(tenon, np.ones((3, 4), "f4"), np.array([], np.int64))
    check(tenon, np.zeros(3, []), np.array([2, 2]))
    assert "has no rows" in tenon.gather(tenon.save("empty.npy", np.zeros((0, 4))), [0], status=1).stderr


def test_output_larger_than_the_buffer(tenon):
    check(tenon, random_array("<f8", (100, 30)), np.arange(100)[::-1], "--buffer", "1k")


def test_output_is_what_numpy_would_write(tenon):
    table = random_array("<f4", (20, 3))
    check(tenon, table, np.array([1, 2]))
    expected = io.BytesIO()
    np.save(expected, table[[1, 2]])
    assert (tenon.work / "out.npy").read_bytes() == expected.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


@pytest.mark.parametrize("header", [
    "{'descr': '<u2', 'fortran_order': False, 'shape': (3, 2), }".ljust(4085) + "\n",
    "{'shape': (3L, 2L), 'fortran_order': False, 'descr': '<u2'}\n",
    '{"descr":"<u2","fortran_order":False,"shape":(3,2)}',
])
def test_headers_as_other_writers_make_them(tenon, header):
    tenon.gather(tenon.write("t.npy", with_header(header, np.arange(7, dtype="<u2").tobytes())), [2])
    assert tenon.output().tolist() == [[4, 5]]


def test_more_than_two_to_the_32_rows(tenon):
    ids = np.array([2**32 + 4, 2**31, 0, 2**31 - 1, 2**32])
    table = np.lib.format.open_memmap(tenon.work / "sparse.npy", "w+", np.uint8, (2**32 + 5,))
    table[ids] = [1, 2, 3, 4, 5]
    table.flush()
    tenon.gather("sparse.npy", ids)
    assert tenon.output().tolist() == [1, 2, 3, 4, 5]


def test_a_file_with_no_header(tenon):
    table = random_array(">f4", (11, 2, 3))
    raw = tenon.write("raw.bin", b"x" * 1024 + table.tobytes())
    tenon.gather(raw, [10, 1], "--dtype", ">f4", "--row-shape", "2,3", "--offset", "1k")
    assert same(tenon.output(), table[[10, 1]])
    tenon.gather(raw, [0], "--dtype", "uint8")
    assert tenon.output().tolist() == [ord("x")]


@pytest.mark.parametrize("arguments, status, cause", [
    ("", 1, "not a .npy"),
    ("--dtype float32 --row-shape 7", 1, "whole number of 28-byte rows"),
    ("--dtype uint8 --offset 101", 1, "past the end"),
    ("--dtype uint8 --row-shape 0", 1, "0 bytes"),
    ("--dtype flaot32", 2, "did you mean float32"),
    ("--dtype uint8 --row-shape -1", 2, "--row-shape"),
    ("--dtype uint8 --offset -1", 2, "--offset"),
    ("--row-shape 4", 2, "--dtype"),
])
def test_a_wrong_layout_is_named(tenon, arguments, status, cause):
    assert cause in tenon.gather(tenon.write("raw", b"x" * 100), [0], *arguments.split(), status=status).stderr


def test_a_layout_for_a_npy_is_refused(tenon):
    assert "is a .npy" in tenon.gather(tenon.save("t.npy", np.ones(8)), [0], "--dtype", "f8", status=1).stderr


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


SOUND = saved(np.save, np.ones((4, 4)))
BAD_FILES = {
    "data cut": (SOUND[:-1], "truncated"),
    "header cut": (SOUND[:40], "truncated"),
    "magic cut": (SOUND[:3], "truncated"),
    "empty": (b"", "empty"),
    "objects": (saved(np.save, np.array([{}, []], object)), "object array"),
    "object field": (saved(np.save, np.zeros(2, [("a", "i4"), ("b", "O")])), "object array"),
    "npz": (saved(np.savez_compressed, np.ones(3))[:-30], " zip "),
    "scalar": (saved(np.save, np.float32(1)), "0-dimensional"),
    "version": (SOUND[:6] + b"\x09" + SOUND[7:], "version 9.0"),
    "syntax": (SOUND.replace(b"(4, 4)", b"(4, 4 "), "bad .npy header"),
    "key": (SOUND.replace(b"shape", b"shapo"), "no 'shape'"),
    "negative": (SOUND.replace(b"(4, 4)", b"(-4,4)"), "shape"),
    "type": (SOUND.replace(b"<f8", b"<q9"), "'<q9'"),
    "overflow": (with_header(f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({2**40}, {2**40})}}"), "larger"),
    "nesting": (with_header("[" * 60_000), "nesting"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_the_old_output_stays(tenon, name):
    content, cause = BAD_FILES[name]
    old = tenon.write("out.npy", "old")
    message = tenon.gather(tenon.write("bad.npy", content), [0], status=1).stderr
    assert "bad.npy" in message and cause in message
    assert old.read_text() == "old"
