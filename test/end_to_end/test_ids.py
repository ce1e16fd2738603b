"""The forms that --ids takes."""

import io

import numpy as np
import pytest


@pytest.fixture
def table(tenon):
    return tenon.save("table.npy", np.arange(2000) * 10)


@pytest.mark.parametrize("dtype", "i1 u1 <i2 >i2 <u2 <i4 >u4 <i8 >i8 <u8".split())
def test_any_integer_type(tenon, table, dtype):
    ids = np.array([min(np.iinfo(dtype).max, 1999), 0, 5], dtype)
    tenon.gather(table, ids)
    assert tenon.output().tolist() == [10 * int(i) for i in ids]


@pytest.mark.parametrize("ids", [np.array(3), np.arange(24).reshape(2, 3, 4), np.arange(24).reshape(2, 3, 4).T])
def test_the_shape_of_the_ids_is_kept(tenon, ids):
    rows = np.arange(60).reshape(30, 2)
    tenon.gather(tenon.save("t.npy", rows), ids)
    assert np.array_equal(tenon.output(), rows[ids])


def savetxt(**options):
    file = io.BytesIO()
    np.savetxt(file, [1234, 0, 17], **options)
    return file.getvalue()


@pytest.mark.parametrize("text", [
    "1234\n0\n17\n", "1234 0 17", "1234,0,17", "1234, 0, 17,\n", "1234;0\t17", "\ufeff1234\r\n0\r\n17\r\n",
    "1234\r0\r17", "\n\n 1234 \n\n0\n17\n\n", "[1234, 0, 17]", '"1234"\n"0"\n"17"', "1234.0\n-0.0\n+017",
    "# ids\n1234 # first\n0\n17", "1234\u00a0\n0\n17", savetxt(), savetxt(header="ids"), savetxt(fmt="%d"),
])
def test_text_as_people_save_it(tenon, table, text):
    tenon.gather(table, tenon.write("ids.txt", text))
    assert tenon.output().tolist() == [12340, 0, 170]


@pytest.mark.parametrize("text, ids", [
    ("", []), ("1e3\n1e+00", [1000, 1]), ("100,200,300", [100, 200, 300]), ("1,200", [1, 200]),
    ("100,200\n300,400", [100, 200, 300, 400]), ("1,200\n3,4\n5", [1, 200, 3, 4, 5]),
    ("5 100\n7 300", [5, 100, 7, 300]), ("5,,\n,,\n7,,", [5, 7]), ("[[5, 6],\n [7, 8]]", [5, 6, 7, 8]),
    ('"5","600"', [5, 600]), ("0 5\n1 7\n3 9", [0, 5, 1, 7, 3, 9]),
    ("250.000\n17.000", [250, 17]), ("250.000\n1234.000\n17", [250, 1234, 17]), ("56 789", [56, 789]),
    ("100 200 300\n400", [100, 200, 300, 400]), ("56 789\n1 2\n3", [56, 789, 1, 2, 3]),
])
def test_text_that_only_looks_odd(tenon, table, text, ids):
    tenon.gather(table, tenon.write("ids.txt", text))
    assert tenon.output().tolist() == [10 * i for i in ids]


@pytest.mark.parametrize("text, cause", [
    ("1\n2.5", "ids.txt:2: '2.5' is not a whole number"),
    ("1\n1e-1", "ids.txt:2: '1e-1' is not a whole number"),
    ("id\n1", "ids.txt:1: 'id' is not a number"),
    ("[0 1 ... 9]", "left out in printing"),
    (",0\n0,5\n1,7", "ids.txt:1: a cell is empty"),
    ('5\n""\n7', "ids.txt:2: a cell is empty"),
    ("1,,3", "a cell is empty"),
    ("5,0,12\n17,19,\n12,13,14", "ids.txt:2: a cell is empty"),
    ("5,2\n,\n7,8", "ids.txt:2: all cells of a row are empty"),
    ("5;0;\n17;19;3", "ids.txt:1: a cell is empty"),
    ("5\t0\t12\n17\t\t19", "ids.txt:2: a cell is empty"),
    ("5\t0\n\t19", "ids.txt:2: a cell is empty"),
    ("5\t0\r\n17\t\r\n", "ids.txt:2: a cell is empty"),
    ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ("# ,id\n0,5\n1,7\n2,9", "ids.txt:2: the first column counts the lines"),
    ("5\n#N/A\n7", "ids.txt:2: '#N/A' is a spreadsheet's error"),
    ("5,00\n7,00", "decimal comma"),
    ("1,2E+01", "decimal comma"),
    ('"1,234","1,345"', "'1,234' may be one id"),
    ("nan", "'nan' is not a number"),
    ("1.2e+03", "may have been rounded"),
    ("12\n1,234\n7", "ids.txt:2: '1,234' may be one id with thousands separators"),
    ("1,000", "thousands separators"),
    ("1234\n56,789", "ids.txt:2: '56,789' may be one id"),
    ("12\n56 789\n7", "ids.txt:2: '56 789' may be one id"),
    ("56 789\n12 345\n3 210", "ids.txt:1: '56 789' may be one id"),
    ("56 789\n1 234 567", "ids.txt:1: '56 789' may be one id"),
    ('"56 789";"5"', "'56 789' may be one id"),
    ("17\n250.000\n999", "ids.txt:2: '250.000' may have a decimal point or a thousands separator"),
    ("99999999999999999999", "64-bit"),
    ("1e9999", "64-bit"),
    ("1\n".encode("utf-16"), "UTF-16"),
    ("5\n2000", "id 2000 (position 1 of the batch) is outside 0..1999"),
    ("-1", "id -1 "),
])
def test_bad_text_is_refused_with_its_cause(tenon, table, text, cause):
    assert cause in tenon.gather(table, tenon.write("ids.txt", text), status=1).stderr
    assert not (tenon.work / "out.npy").exists()


@pytest.mark.parametrize("ids, cause", [
    (np.array([1.0]), "integer type"),
    (np.array([True]), "flatnonzero"),
    (np.array([-1], "i1"), "id -1 "),
    (np.array([18446744073707713820], "u8"), "id 18446744073707713820"),
])
def test_a_bad_npy_is_refused_with_its_cause(tenon, table, ids, cause):
    assert cause in tenon.gather(table, ids, status=1).stderr


def test_a_position_counts_from_the_start_of_all_ids(tenon, table):
    assert "position 500 " in tenon.gather(table, [0] * 500 + [2000], "--buffer", "64", status=1).stderr


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_pipes_in_and_out(tenon, table, source):
    done = tenon.run("tenon", "gather", table, "--ids", source, "-o", source.replace("in", "out"),
                     "--mca", "mca_base_verbose", "stdout,max", input=b"3 1", errors=None)
    assert b"selected" in done.stderr, "messages keep out of the rows"
    assert np.load(io.BytesIO(done.stdout)).tolist() == [30, 10]
