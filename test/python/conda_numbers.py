"""Run by test_conda.py: conversions, scales and bags against PyTorch, and GGUF against gguf-py."""

import ctypes
import io
import itertools
import pickle
import platform
import re

import gguf
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
import torch
from conda_columns import inside  # noqa: F401
from gguf.quants import dequantize
from safetensors.torch import load_file, save_file

import tenon

NARROW = ["float16", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"]
FLOATS = ["float32", "float64", *NARROW]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
IDS = np.random.default_rng(0).integers(0, 300, 500)


@pytest.fixture(params=[0, 1 << 9, 1 << 11, 1 << 12, 1 << 13][: 5 if platform.machine() == "x86_64" else 1],
                ids=lambda it: {0: "widest", 1 << 9: "AVX2", 1 << 11: "SSE4", 1 << 12: "SSSE3", 1 << 13: "none"}[it])
def context(request):
    """On each instruction set. Highway numbers the better ones lower."""
    disable = ctypes.CDLL("libhwy.so.1")._ZN3hwy14DisableTargetsEl
    disable(ctypes.c_int64(max(request.param - 1, 0)))
    context = tenon.Context()
    if request.param:
        name = {1 << 9: "AVX2", 1 << 11: "SSE4", 1 << 12: "SSSE3"}.get(request.param, "(SCALAR|EMU128)")
        assert re.search(name, context.selection("op").candidates[0].reason, re.IGNORECASE)
    yield context
    disable(ctypes.c_int64(0))


NUMBERS = itertools.count()


def table_of(tensor, context=None):
    name = f"{next(NUMBERS)}.bin"
    tensor.contiguous().view(torch.uint8).numpy().tofile(name)
    return tenon.Table(name, context, dtype=str(tensor.dtype)[6:], row_shape=tensor.shape[1:], format="raw")


def converted(table, dtype):
    out = torch.empty(table.shape, dtype=dtype)
    return table.gather(np.arange(len(table)), out, dtype=dtype)


def require_same(got, expected):
    is_nan = expected.double().isnan()
    assert torch.equal(got.double().isnan(), is_nan)
    bits = [it.contiguous().view(torch.uint8).reshape(*it.shape, -1)[~is_nan] for it in (got, expected)]
    assert torch.equal(*bits)


def samples(name):
    """Every value of a narrow type. For a wide one, those and what lies between and beside them."""
    dtype = getattr(torch, name)
    if name in NARROW:
        return torch.arange(256**dtype.itemsize).to(torch.int16 if dtype.itemsize == 2 else torch.int8).view(dtype)
    marks = torch.cat([samples(it).double() for it in NARROW]).nan_to_num().unique()
    marks = torch.cat([marks, (marks[1:] + marks[:-1]) / 2, torch.tensor([464, 65520, 61440, 248, 1e30])]).to(dtype)
    beside = [marks.nextafter(torch.tensor(it, dtype=dtype)) for it in (np.inf, -np.inf)]
    return torch.cat([marks, *beside, torch.tensor([np.nan, np.inf, -np.inf, -0.0], dtype=dtype)])


@pytest.mark.parametrize("source", FLOATS)
def test_floats_round_as_in_pytorch(context, source):
    values = samples(source)
    for width in 3, 37:
        rows = torch.cat([values, values[: -len(values) % width]]).reshape(-1, width)
        table = table_of(rows, context)
        for target in (getattr(torch, it) for it in FLOATS):
            require_same(converted(table, target), rows.to(target))


@pytest.mark.parametrize("source", INTEGERS)
def test_integers_convert_or_say_what_does_not_fit(context, source):
    limits = np.iinfo(source)
    edges = {sign * 2**bits + step for sign in (1, -1) for bits in range(65) for step in (-1, 0, 1)}
    values = np.array(sorted(it for it in edges if limits.min <= it <= limits.max), source)
    rows = torch.from_numpy(np.repeat(values[:, None], 35, 1))
    table = table_of(rows, context)
    for target in (getattr(torch, it) for it in FLOATS):
        require_same(converted(table, target), rows.to(target))
    for target in INTEGERS:
        fits = np.array([np.iinfo(target).min <= it <= np.iinfo(target).max for it in values.tolist()])
        assert table.gather(np.flatnonzero(fits), dtype=target).tolist() == rows.numpy()[fits].tolist()
        for row in np.flatnonzero(~fits):
            with pytest.raises(tenon.InvalidArgumentError, match=f"row {row} has the value {values[row]}, .* {target}"):
                table.gather([row], dtype=target)


@pytest.mark.parametrize("target", INTEGERS)
def test_floats_are_cut_toward_zero(context, target):
    low, high = int(np.iinfo(target).min), int(np.iinfo(target).max)
    values = [0.9, -0.9, 99.5, low, low - 0.5, low - 1, 2.0 * low - 1, high + 0.5, high + 1.0, np.nan, np.inf, -np.inf]
    table = table_of(torch.tensor(values, dtype=torch.float64)[:, None].expand(-1, 33), context)
    for row, value in enumerate(map(float, values)):
        if np.isfinite(value) and low <= int(value) <= high:
            assert table.gather(row, dtype=target).tolist() == [int(value)] * 33
        else:
            with pytest.raises(tenon.InvalidArgumentError, match="does not fit"):
                table.gather(row, dtype=target)
    assert table_of(torch.tensor([[2.75] * 40]).bfloat16(), context).gather(0, dtype=target).tolist() == [2] * 40


@pytest.mark.parametrize("shape, block", [
    ((), (300, 400)), ((1,), (300, 400)), ((300,), (1, 400)), ((300, 1), (1, 400)), ((300, 25), (1, 16)),
    ((1, 400), (300, 1)), ((5, 7), (64, 64)),
])
@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.int8])
def test_scales_go_by_their_shape(shape, block, dtype):
    stored, scales = (torch.randn(300, 400) * 20).to(dtype), torch.rand(shape).bfloat16()
    save_file({"w": stored, "s": scales}, "m.safetensors")
    factors = scales.float().reshape(-(-300 // block[0]), -1).repeat_interleave(block[0], 0)
    expected = stored.float() * factors.repeat_interleave(block[1], 1)[:300, :400]
    table = tenon.Table("m.safetensors", member="w", scales="s", scale_block=block if shape == (5, 7) else None)
    assert table.dtype == np.float32 and np.array_equal(table[IDS], expected[IDS])
    assert np.array_equal(table[:], expected)
    assert np.array_equal(pickle.loads(pickle.dumps(table)).gather(IDS, dtype="float16"), expected[IDS].half())
    assert np.allclose(table.pool(IDS, [0, 200, 500])[0], expected[IDS[:200]].sum(0), atol=1e-2)


def test_blocks_of_128_are_found_or_asked_about():
    save_file({"w": torch.ones(1000, 256), "s": torch.arange(16.0).reshape(8, 2), "v": torch.ones(300, 200),
               "t": torch.arange(6.0).reshape(3, 2), "odd": torch.ones(7), "whole": torch.ones(1000).byte()},
              "m.safetensors")
    assert tenon.Table("m.safetensors", member="w", scales="s")[[127, 128]][:, 0].tolist() == [0, 2]
    with pytest.raises(tenon.InvalidArgumentError, match="100 or of 128; give scale_block"):
        tenon.Table("m.safetensors", member="v", scales="t")
    assert tenon.Table("m.safetensors", member="v", scales="t", scale_block=(128, 128))[127, 127] == 0
    for scales, cause in ("odd", "one for each row"), ("whole", "must be floats"), ("absent", "no member 'absent'"):
        with pytest.raises(tenon.InvalidArgumentError, match=cause):
            tenon.Table("m.safetensors", member="w", scales=scales)


@pytest.mark.parametrize("shape", [(3, 2, 4), (3, 1, 512), (1, 256, 1), (3,), (3, 1)])
def test_the_scales_of_experts_go_axis_by_axis(shape):
    scales = torch.rand(shape)
    save_file({"w": torch.ones(3, 256, 512), "s": scales, "flat": torch.ones(3, 8)}, "m.safetensors")
    expected = scales.reshape(*shape, *[1] * (3 - len(shape)))
    for axis, length in enumerate((3, 256, 512)):
        expected = expected.repeat_interleave(length // expected.shape[axis], axis)
    assert np.array_equal(tenon.Table("m.safetensors", member="w", scales="s")[:], expected)
    with pytest.raises(tenon.InvalidArgumentError, match="along every axis"):
        tenon.Table("m.safetensors", member="w", scales="flat")


def test_each_part_has_its_own_scales():
    for part, rows in enumerate([3, 9]):
        tensors = {"w": torch.ones(rows, 2), "s": torch.tensor(part + 2.0)}
        save_file(tensors, f"{part}.safetensors")
        torch.save(tensors, f"{part}.pt")
    torch.save({f"{it}.{name}": value for it in (0, 1) for name, value in torch.load(f"{it}.pt").items()}, "all.ckpt")
    for table in (*(tenon.Table(it, member="w", scales="s") for it in ("*.safetensors", "*.pt")),
                  tenon.Table("all.ckpt", member="*.w", scales="*.s")):
        assert table[:, 0].tolist() == [2] * 3 + [3] * 9
    assert tenon.Table("all.ckpt", member="*.w", scales="1.s")[:, 0].tolist() == [3] * 12


def test_fill_stands_for_nulls():
    lists = pa.array([[1, 2], None, [3, 0], [4, 5]], pa.list_(pa.int32()))
    pq.write_table(pa.table({"n": [7, None, 9, 1], "v": lists, "s": [0.5] * 4}), "0.parquet")
    feather.write_feather(pa.table({"v": pa.array([[1, 2], None, [3, None], [4, 5]], lists.type)}), "1.arrow")
    numbers, vectors = tenon.Table(["0.parquet"] * 2, member="n"), tenon.Table(["0.parquet", "1.arrow"], member="v")
    assert numbers.gather([5, -1, 2], fill=-5).tolist() == [-5, -5, 9]
    assert vectors.gather([0, 1, 6, -1], fill=0).tolist() == [[1, 2], [0, 0], [3, 0], [0, 0]]
    got = vectors.gather([0, 1, -1, 6], dtype="float16", fill=np.nan)
    assert np.array_equal(got, [[1, 2], [np.nan] * 2, [np.nan] * 2, [3, np.nan]], equal_nan=True)
    scaled = tenon.Table("0.parquet", member="v", scales="s")
    assert scaled.gather([1, 3], dtype="float16", fill=9).tolist() == [[9, 9], [2, 2.5]]
    np.savez("more.npz", n=[4, 4])
    assert tenon.Table(["more.npz", "0.parquet"], member="n").gather([3, 0], fill=0).tolist() == [0, 4]
    for call in lambda: numbers.gather([1], dtype="float32"), lambda: numbers.pool([1], [0, 1]):
        with pytest.raises(tenon.BadFormatError, match="row 1 of 'n' is null"):
            call()


TYPES = gguf.GGMLQuantizationType
BLOCK_TYPES = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL"]


def random_blocks(name, shape=(300, 512)):
    values, size = gguf.GGML_QUANT_SIZES[TYPES[name]]
    return np.random.default_rng(0).integers(0, 256, (*shape[:-1], shape[-1] // values * size), np.uint8)


def write_gguf(path, tensors, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_token_list([f"token {it}" for it in range(20_000)])
    writer.add_array("nested", [[1, 2], [3]])
    for name, (array, kind) in tensors.items():
        writer.add_tensor(name, array, raw_dtype=kind and TYPES[kind])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", BLOCK_TYPES)
def test_gguf_blocks(context, name):
    blocks = random_blocks(name)
    write_gguf("m.gguf", {"norm": (np.ones(7, "f4"), None), "w": (blocks, name)})
    table, expected = tenon.Table("m.gguf", context, member="w"), torch.from_numpy(dequantize(blocks, TYPES[name]))
    require_same(torch.from_numpy(table[IDS]), expected[IDS])
    require_same(converted(table, torch.bfloat16), expected.bfloat16())
    assert tenon.members("m.gguf")["w"].type == f"float32 from {name}"


def test_gguf_mxfp4(context):
    """Against the format's definition, since not every gguf-py has it. It is written as bytes, and then renamed."""
    blocks = np.random.default_rng(0).integers(0, 256, (256, 17), np.uint8)
    blocks[:, 0] = np.arange(256) % 250
    write_gguf("m.gguf", {"w": (blocks.view(np.int8), None)})
    with open("m.gguf", "r+b") as file:
        file.seek(file.read().index(np.array([17, 256], "u8").tobytes() + bytes([TYPES.I8])))
        file.write(np.array([32, 256], "u8").tobytes() + bytes([39]))
    codes = np.concatenate([blocks[:, 1:] & 15, blocks[:, 1:] >> 4], 1)
    values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes & 7] * np.where(codes & 8, -1, 1)
    assert np.array_equal(tenon.Table("m.gguf", context)[:], values * 2.0 ** (blocks[:, :1].astype(int) - 127))


def test_a_split_gguf_model_opens_by_any_of_its_files(tmp_path):
    plain, experts = np.arange(24, dtype="f2").reshape(6, 4), random_blocks("Q8_0", (3, 5, 64))
    tensors = {"a": (plain, None), "b": (random_blocks("IQ2_XS"), "IQ2_XS"), "c": (experts, "Q8_0")}
    write_gguf("m.gguf", tensors, split_max_tensors=1)
    for file in sorted(tmp_path.glob("m-*.gguf")):
        assert list(tenon.members(file)) == ["a", "b", "c"]
        assert np.array_equal(tenon.Table(file, member="a")[:], plain)
        assert np.array_equal(tenon.Table(file, member="c")[:], dequantize(experts, TYPES.Q8_0), equal_nan=True)
    with pytest.raises(tenon.BadFormatError, match="its type is IQ2_XS"):
        tenon.Table(file, member="b")
    with pytest.raises(tenon.BadFormatError, match="name only one of them"):
        tenon.Table("m-*.gguf", member="a")
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(tenon.BadFormatError, match="m-00003-of-00003.gguf: it is truncated"):
        tenon.Table("m-00001-of-00003.gguf", member="c")
    write_gguf("big.gguf", {"a": (plain, None)}, endianess=gguf.GGUFEndian.BIG)
    with pytest.raises(tenon.BadFormatError, match="big-endian"):
        tenon.Table("big.gguf")


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("options", [{}, {"padding_idx": 3}, {"include_last_offset": True}])
def test_embedding_bag_is_called_as_pytorchs(context, mode, options):
    weight, ids = torch.randn(9, 101), torch.randint(9, (60,))
    ours = tenon.torch.EmbeddingBag(table_of(weight, context), mode, **options)
    theirs = torch.nn.EmbeddingBag.from_pretrained(weight, mode=mode, **options)
    offsets = torch.tensor([0, 0, 7, 7, 8, 60])
    for arguments in (ids, offsets), (ids.int(), offsets.int()):
        torch.testing.assert_close(ours(*arguments), theirs(*arguments))
    # With include_last_offset, PyTorch 2.7 loses the last bag of an input that has two dimensions.
    torch.testing.assert_close(ours(ids.reshape(12, 5)), theirs(ids, torch.arange(12 + theirs.include_last_offset) * 5))
    if theirs.include_last_offset:
        torch.testing.assert_close(ours(ids, offsets[:-1]), theirs(ids[:8], offsets[:-1]))
    if mode == "sum":
        weights = [torch.linspace(-1, 1, 60, requires_grad=True) for _ in range(2)]
        torch.testing.assert_close(ours(ids, offsets, weights[0].detach()), theirs(ids, offsets, weights[1].detach()))
        for module, it in zip((ours, theirs), weights):
            module(ids, offsets, per_sample_weights=it).square().sum().backward()
        torch.testing.assert_close(weights[0].grad, weights[1].grad, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", FLOATS)
def test_every_float_is_pooled_at_every_width(context, name):
    ids, offsets = np.arange(9), np.array([0, 4, 9])
    for width in 1, 3, 8, 15, 16, 17, 33, 63, 64, 65, 79, 130:
        rows = (torch.rand(9, width) * 8 + 0.5).to(getattr(torch, name))
        table, bags = table_of(rows, context), rows.double().split([4, 5])
        assert np.allclose(table.pool(ids, offsets), torch.stack([it.sum(0) for it in bags]))
        assert np.array_equal(table.pool(ids, offsets, "max"), torch.stack([it.amax(0) for it in bags]))


def test_modules_follow_to_and_are_traced():
    weight, ids = torch.randn(9, 8).to(torch.float8_e4m3fn), torch.randint(9, (4, 3))
    table = table_of(weight)
    model = torch.nn.ModuleList([tenon.torch.Embedding(table), tenon.torch.EmbeddingBag(table)])
    assert [it(ids).dtype for it in model] == [torch.float8_e4m3fn, torch.float32]
    assert torch.equal(tenon.torch.Embedding(table, dtype=torch.float64)(ids), weight.double()[ids])
    saved = io.BytesIO()
    torch.save(model.to(torch.bfloat16).to("cpu"), saved)
    assert not model.state_dict()
    for rows, bags in model, torch.load(io.BytesIO(saved.getvalue()), weights_only=False):
        assert torch.equal(rows(ids), weight.bfloat16()[ids])
        assert torch.equal(bags(ids), weight.float()[ids].sum(1).bfloat16())
    assert torch.equal(torch.compile(model[1], backend="aot_eager", fullgraph=True)(ids), model[1](ids))
    assert tenon.torch.Embedding(table_of(ids)).half()(ids[0, :1] * 0).dtype == torch.int64


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "int32"])
def test_safetensors_reads_what_create_writes(name):
    rows = torch.randn(50, 3) * 9
    with tenon.create("out.safetensors", rows.shape, getattr(torch, name), member="é\"") as out:
        out[torch.arange(25)] = rows[:25].requires_grad_()
        out[25:] = rows[25:].to(getattr(torch, name))
    require_same(load_file("out.safetensors")["é\""], rows.to(getattr(torch, name)))


def test_an_index_of_columns_with_nulls_and_of_rewritten_chunks():
    keys = {"text": ["b", None, "", "é\0"], "bytes": [b"\xff", b"", None, b"a"], "int": [None, -1, 2**62, None],
            "uuid": pa.array([b"ab\0\0", b"abc\0", None, b"abcd"], pa.binary(4))}
    table = pa.table({**keys, "words": pa.array(keys["text"]).dictionary_encode()})
    for part in range(2):
        pq.write_table(table.slice(2 * part, 2), f"{part}.parquet")
    for name in table.column_names:
        present = [row for row, it in enumerate(table[name].to_pylist()) if it is not None]
        index = tenon.Index("*.parquet", member=name)
        assert index.find(table[name].drop_null()).tolist() == present
        series = table[name].to_pandas(types_mapper={pa.int64(): pandas.Int64Dtype()}.get)
        for column in table[name], table[name].to_pylist(), series, polars.Series(table[name].to_pylist()):
            assert index.find(column).tolist() == [it if it in present else -1 for it in range(4)]
    raw = tenon.Index("*.parquet", member="uuid")
    assert raw.find([b"ab", b"abcd\0"]).tolist() == [-1, -1] and raw.find(np.array([b"ab", b"abcd"])).tolist() == [0, 3]
    with pytest.raises(tenon.InvalidArgumentError, match="name one of these"):
        tenon.Index("0.parquet")
    array = pytest.importorskip("zarr").create_array("keys.zarr", data=np.arange(9), chunks=(3,))
    assert tenon.Index("keys.zarr").find([4, 44]).tolist() == [4, -1]
    array[4] = 44
    assert tenon.Index("keys.zarr").find([4, 44]).tolist() == [-1, 4]
