"""Converting, filling and pooling."""

import pickle

import numpy as np
import pytest

import tenon

RANDOM = np.random.default_rng(0)


def saved(directory, array, name="t.npy", context=None):
    np.save(directory / name, array)
    return tenon.Table(directory / name, context)


@pytest.mark.parametrize("stored, wanted", [("f2", "f4"), (">f4", "f4"), (">i2", "f8"), ("u2", ">i8"), ("?", "f4")])
@pytest.mark.parametrize("order", "CF")
def test_rows_are_converted(tmp_path, stored, wanted, order):
    array = np.asarray(RANDOM.integers(0, 99, (3000, 3, 211)).astype(stored), order=order)
    table, ids = saved(tmp_path, array), RANDOM.integers(0, 3000, (40, 50))
    for got in table.gather(ids, dtype=wanted), table.gather_async(ids, dtype=wanted).result():
        assert got.dtype == wanted and np.array_equal(got, array[ids])
    view = pickle.loads(pickle.dumps(table.astype(wanted).windows(2)))
    assert view.dtype == wanted and np.array_equal(view[3:5, :, 1], array[6:10, 1].reshape(2, 2, -1))


@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize("width", [1, 3, 16, 17])
def test_short_rows_are_converted_and_the_one_that_does_not_fit_is_named(tmp_path, parts, width):
    array, ids = RANDOM.integers(0, 99, (9000, width), "i4"), RANDOM.permutation(9000).repeat(9)
    array[4321, -1] = 300
    for number, part in enumerate(np.split(array, parts)):
        np.save(tmp_path / f"{number}.npy", part)
    table = tenon.Table(tmp_path / "*.npy")
    assert np.array_equal(table.gather(ids, dtype="i8"), array[ids])
    with pytest.raises(tenon.InvalidArgumentError, match="row 4321 has the value 300, which does not fit uint8"):
        table.gather(ids, dtype="u1")


def test_slices_and_windows_of_short_rows_are_converted(tmp_path):
    array = RANDOM.integers(0, 60_000, (400_000, 2)).astype("u2")
    table = saved(tmp_path, array).astype("i8")
    assert np.array_equal(table[7:-3], array[7:-3]) and np.array_equal(table[5:9, 1], array[5:9, 1])
    assert np.array_equal(table.windows(1000)[np.arange(400)[::-1]], array.reshape(400, 1000, 2)[::-1])
    with pytest.raises(tenon.InvalidArgumentError, match="does not fit int8"):
        table.astype("i1")[:]


def test_dtype_beside_a_member_converts(tmp_path):
    with tenon.create(tmp_path / "m.safetensors", (4, 2), "float16") as out:
        out[:] = 1.5
    table = tenon.Table(tmp_path / "m.safetensors", member="weight", dtype="float64")
    assert table.dtype == np.float64 and table[3].tolist() == [1.5, 1.5]


def test_only_numbers_convert(tmp_path):
    table = saved(tmp_path, np.array(["a", "b"]))
    for call in lambda: table.astype("f4"), lambda: table.pool([0], [0, 1]):
        with pytest.raises(tenon.InvalidArgumentError, match="only integers and floats"):
            call()
    assert table.gather([-1, 1], dtype="U1", fill="?").tolist() == ["?", "b"]


def test_fill_is_for_minus_one_alone(tmp_path, table, array):
    assert np.array_equal(table.gather([[4, -1]], fill=-2.5), [[array[4], np.full((3, 2), -2.5)]])
    assert np.isnan(table.gather([-1], dtype="f2", fill=np.nan)).all()
    for ids, fill, said in ([0, -1], None, "id -1"), ([-1, -2], 0, r"id -2 \(position 1"), ([-1, 1000], 0, "id 1000"):
        with pytest.raises(tenon.OutOfRangeError, match=said):
            table.gather(ids, fill=fill)
    assert saved(tmp_path, np.zeros((0, 2), "u8")).gather([-1], fill=2**64 - 1).tolist() == [[2**64 - 1] * 2]
    for dtype, fill in ("float16", 1e9), ("bool", 0.5):
        with pytest.raises(tenon.InvalidArgumentError, match=f"does not fit {dtype}"):
            table.gather([-1], dtype=dtype, fill=fill)
    for fill in -1, 256, 0.5, np.nan, [0, 0], "x":
        with pytest.raises(tenon.InvalidArgumentError):
            saved(tmp_path, np.zeros(2, "u1")).gather([0], fill=fill)


def bags(count, rows, most):
    offsets = np.append(0, np.cumsum(RANDOM.integers(0, most, count)))
    return RANDOM.integers(0, rows, offsets[-1]), offsets


@pytest.mark.parametrize("dtype, result", [("f4", "f4"), ("f2", "f4"), (">f2", "f4"), ("i1", "f4"), ("f8", "f8"),
                                           (">i4", "f8")])
@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_pool(tmp_path, dtype, result, parts, mode):
    array = (RANDOM.standard_normal((900, 5, 7)) * 20).astype(dtype)
    for number, part in enumerate(np.split(array, parts)):
        np.save(tmp_path / f"{number}.npy", part)
    ids, offsets = bags(700, 900, 9)
    table = tenon.Table(tmp_path / "*.npy")
    got = table.pool(ids, offsets, mode)
    assert np.array_equal(table.pool(ids, offsets, mode), got), "a later call takes the compiled way"
    rows = np.split(array[ids].astype("f8"), offsets[1:-1])
    expected = [getattr(it, mode)(0) if len(it) else np.zeros((5, 7)) for it in rows]
    assert got.dtype == result and np.allclose(got, expected, atol=1e-3)


@pytest.mark.parametrize("parameters", [{"io_base_copy_threads": 1}, {}, {"io_base_mmap": False}])
def test_sums_are_in_the_order_of_the_ids_however_they_are_read(tmp_path, parameters):
    """The long bags cross the buffers that a table in Fortran order is read through."""
    array = RANDOM.standard_normal((500, 64), np.float32)
    ids, offsets = bags(9, 500, 30_000)
    expected = [np.add.accumulate(it)[-1] for it in np.split(array[ids], offsets[1:-1])]
    for order in "CF":
        table = saved(tmp_path, np.asarray(array, order=order), f"{order}.npy", tenon.Context(parameters))
        assert np.array_equal(table.pool(ids, offsets), expected)


def test_pool_with_weights_into_out(table, array):
    out = np.empty((2, 3, 2), "f2")
    assert table.pool([1, 2, 3], [0, 2, 3], weights=[2, -1, 0.5], dtype="f2", out=out) is out
    assert np.allclose(out, [2 * array[1] - array[2], array[3] / 2], atol=1e-3)
    assert table.pool([], [0]).shape == (0, 3, 2) and not table.pool([], [0, 0], "max").any()


def test_integer_results_are_exact_or_refused(tmp_path):
    assert saved(tmp_path, np.array([32767], "i2")).pool([0] * 5001, [0, 5001], dtype="i8").tolist() == [32767 * 5001]
    with pytest.raises(tenon.InvalidArgumentError, match="exactly"):
        saved(tmp_path, np.array([2**53 + 1]), "large.npy").pool([0], [0, 1], "max", dtype="i8")


def test_the_largest_of_a_nan_is_nan(tmp_path):
    table = saved(tmp_path, np.repeat(np.array([[1], [np.nan], [2]], "f4"), 21, 1))
    assert np.isnan(table.pool([0, 1, 2, 1, 2], [0, 3, 5], "max")).all()


@pytest.mark.parametrize("arguments, message", [
    (([1, 2], [0, 1]), "one more than there are bags"), (([1, 2], [1, 2]), "start at 0"),
    (([1], []), "one offset more"), (([1, 2], [0, 3, 2]), "fall from 3 to 2"), (([1], [0, 1], "min"), "'min'"),
    (([1], [0, 1], "max", [1]), "only with"),
    (([1], [0, 1], "sum", [1, 2]), "2 weights"), (([1000], [0, 1]), "id 1000"), (([1], [0.0, 1.0]), "offsets must"),
])
def test_bad_bags_are_refused(table, arguments, message):
    table.pool([1], [0, 1])
    for given in arguments, [np.array(it) if isinstance(it, list) and it else it for it in arguments]:
        with pytest.raises(tenon.Error, match=message):
            table.pool(*given)
