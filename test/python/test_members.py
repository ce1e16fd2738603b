"""Sources with several arrays, and damaged ones. with_safetensors.py has files that the real library wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tenon

TOOL = Path(os.environ["TENON_TEST_BUILD"], "out/stage", os.environ["TENON_TEST_BINDIR"].lstrip("/"), "tenon")
ROWS = np.arange(24, dtype=np.int32).reshape(12, 2)


def pack(header, data):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def save(path, arrays, kinds=()):
    header, data = {}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data := data + array.tobytes())]
        header[name] = {"dtype": dict(kinds).get(name, "I32"), "shape": array.shape, "data_offsets": offsets}
    Path(path).write_bytes(pack(header, data))
    return path


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def test_a_member_may_be_left_out_only_where_there_is_one(path):
    assert np.array_equal(tenon.Table(save("one", {"x": ROWS}))[:], ROWS)
    two = save("two", {"weight": ROWS, "bias": ROWS[0]})
    for source, member, cause in [(two, None, "two: it holds 2 arrays; name one as the member\n  'bias'\n  'weight'"),
                                  (two, "wieght", "no member 'wieght'; did you mean weight?"),
                                  (path, "x", "leave the member out")]:
        with pytest.raises(ValueError, match=cause):
            tenon.Table(source, member=member)
    with pytest.raises(ValueError, match="leave the dtype"):
        tenon.Table(two, dtype="int32")
    assert tenon.members(path) == {"": tenon.Member("", (1000, 3, 2), "float32", "")}


def test_a_pattern_joins_members_in_natural_order_unless_one_has_that_name():
    parts = {f"p[{i}]": ROWS[i : i + 1] for i in reversed(range(12))}
    assert np.array_equal(tenon.Table(save("t", {**parts, "p[1/2]": ROWS}), member="p[*]")[:], ROWS)
    assert len(tenon.Table(save("t", {**parts, "p[*]": ROWS[:5]}), member="p[*]")) == 5


@pytest.mark.parametrize("arrays, kinds, cause", [
    ({"p9": ROWS, "p11": ROWS}, {}, "a gap: 'p9' is followed by 'p11'"),
    ({"p08.w": ROWS, "p09.w": ROWS, "p19.w": ROWS}, {}, "a gap: 'p09.w' is followed by 'p19.w'"),
    ({"p0": ROWS, "p1": ROWS.T}, {}, r"'p0' has rows of int32 \(2\), but 'p1' has rows of int32 \(12\)"),
    ({"p0": ROWS, "p1": ROWS}, {"p1": "F32"}, "'p1' has rows of float32"),
    ({"p0": ROWS, "p1": ROWS[0, 0]}, {}, "'p1' holds one 0-dimensional value"),
    ({"p0": ROWS}, {"p0": "F4"}, "'p0' cannot be read in place: .* narrower than a byte"),
])
def test_members_that_make_no_table_are_named(arrays, kinds, cause):
    with pytest.raises(tenon.BadFormatError, match=cause):
        tenon.Table(save("t", arrays, kinds), member="p*")


def entry(shape=(2,), offsets=(0, 8)):
    return {"dtype": "I32", "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize("content, cause", [
    (pack({"x": entry()}, bytes(7)), "truncated"),
    (pack({"x": entry()}, bytes(9)), "something follows"),
    (pack({"x": entry()}, bytes(8))[:20], "truncated"),
    (pack({"x": entry(), "y": entry()}, bytes(8)), "'y' does not start where"),
    (pack({"x": entry(shape=[3])}, bytes(8)), "need 12"),
    (pack({"x": entry(shape=[-2])}, bytes(8)), "not a list of sizes"),
    (pack({"x": entry(shape=[2**62, 4], offsets=[0, 0])}, b""), "larger than any file"),
    (pack({"x": 1}, b""), "header is damaged"),
    (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    (b"some text that is long enough\n", "no safetensors file"),
    (b"", "truncated"),
])
def test_a_damaged_file_is_refused(content, cause):
    Path("t.safetensors").write_bytes(content)
    with pytest.raises(tenon.BadFormatError, match=f"^t.safetensors: .*{cause}"):
        tenon.Table("t.safetensors", member="x")


def test_an_index_opens_only_the_files_that_it_needs():
    os.mkdir("model")
    save("model/1.safetensors", {"a": ROWS})
    files = {"a": "1.safetensors", "b": "absent.safetensors", "c": "1.safetensors", "d": "../t"}
    index = Path("model/m.safetensors.index.json")
    index.write_text(json.dumps({"weight_map": files}), encoding="utf-8-sig")
    assert np.array_equal(tenon.Table(index, member="a")[:], ROWS)
    for member, cause in ("b", "absent.safetensors"), ("c", "1.safetensors: it does not hold 'c'"), ("d", "elsewhere"):
        with pytest.raises(tenon.Error, match=cause):
            tenon.Table(index, member=member)


def test_without_ml_dtypes_the_error_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    table = tenon.Table(save("t", {"x": ROWS.astype(np.uint16)}, {"x": "BF16"}))
    assert table.type_name == "bfloat16" and "bfloat16" in repr(table)
    with pytest.raises(tenon.UnavailableError, match="install a recent ml_dtypes, or pass"):
        table.gather([0])
    with pytest.raises(TypeError, match="bfloat16"):
        table.gather([0], np.empty((1, 2), np.uint16))


def test_a_served_member_keeps_its_type():
    source = save("t", {"x": ROWS, "y": ROWS.astype(np.uint8)}, {"y": "F8_E5M2"})
    with tenon.transport.Server(tenon.Context()) as server:
        server.serve("y", source, member="y")
        server.start()
        assert tenon.members(f"tenon://{server.address}/y", tenon.Context())[""].type_name == "float8_e5m2"
    script = "import tenon; print(tenon.Table('tenon:///t')[11])"
    command = [TOOL, "run", "--serve", "t=t", "--member", "x", "--", sys.executable, "-Bc", script]
    assert subprocess.check_output(command, text=True) == "[22 23]\n"


def test_describe_lists_members_for_people_and_scripts():
    source = save("t", {"layer10": ROWS, "layer9": ROWS[0].astype(np.uint16), '"\n': ROWS}, {"layer9": "BF16"})
    assert subprocess.check_output([TOOL, "describe", source], text=True).splitlines() == [
        '"\\x0a    int32     (12, 2)', "layer9   bfloat16  (2)", "layer10  int32     (12, 2)"]
    first, *_ = json.loads(subprocess.check_output([TOOL, "describe", source, "--json"]))["members"]
    assert first == {"name": '"\n', "type": "int32", "shape": [12, 2], "problem": ""}
