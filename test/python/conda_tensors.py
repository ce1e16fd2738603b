"""Run by test_conda.py: tensors with any strides, in each form of their files."""

import itertools
import json
import random
import struct
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from conda_columns import inside, saved  # noqa: F401
from conda_zarr import ROWS, require_rows

import tenon


def deflate(path):
    with zipfile.ZipFile(path) as archive:
        entries = {it: archive.read(it) for it in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("form", ["zip", "deflated", "old"])
@pytest.mark.parametrize("seed", range(10))
def test_any_strides(form, seed):
    draw = random.Random(seed)
    shape = [draw.randint(1, 9) for _ in range(draw.randint(1, 4))]
    view = torch.arange(30000).as_strided(shape, [draw.choice([0, 1, 2, 9, 700]) for _ in shape], draw.randrange(9))
    torch.save(
        {"before": torch.ones(3, dtype=torch.half), "x": view, "empty": view[:0]},
        "a.pt",
        _use_new_zipfile_serialization=form != "old",
    )
    if form == "deflated":
        deflate("a.pt")
    require_rows("a.pt", view.numpy(), member="x")
    assert len(tenon.Table("a.pt", member="empty")) == 0


def test_an_old_file_that_is_cut_short_is_refused():
    torch.save(torch.from_numpy(ROWS), "a.pt", _use_new_zipfile_serialization=False)
    Path("a.pt").write_bytes(Path("a.pt").read_bytes()[:-1])
    with pytest.raises(tenon.BadFormatError, match="truncated"):
        tenon.Table("a.pt")


def test_an_index_opens_only_the_files_that_it_needs():
    files = {"x.0": "a.bin", "x.1": "b.bin", "other": "missing.bin"}
    torch.save({"x.0": torch.from_numpy(ROWS[:100])}, "a.bin")
    torch.save({"x.1": torch.from_numpy(ROWS[100:])}, "b.bin", _use_new_zipfile_serialization=False)
    Path("pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": files}))
    require_rows("pytorch_model.bin.index.json", ROWS, member="x.*")


def test_compressed_npz():
    np.savez_compressed("a.npz", c=ROWS, f=np.asfortranarray(ROWS), empty=ROWS[:0])
    require_rows("a.npz", ROWS, member="c")
    require_rows("a.npz", ROWS, member="f")
    assert tenon.Table("a.npz", member="empty").shape == (0, 40)
    content = bytearray(Path("a.npz").read_bytes())
    content[content.index(b"PK\1\2") + 16] ^= 1
    Path("a.npz").write_bytes(content)
    with pytest.raises(tenon.BadFormatError, match="damaged"):
        tenon.Table("a.npz", member="c")[0]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_permuted_tensors(order):
    stored = ROWS.reshape(-1, 2, 4, 5)
    lists = pa.FixedSizeListArray.from_arrays(ROWS.reshape(-1), 40)
    table = pa.table(
        {"x": pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.float32(), [2, 4, 5], permutation=order), lists)}
    )
    pq.write_table(table, "t.parquet")
    want = stored.transpose(0, *(it + 1 for it in order))
    for source in saved(table), "t.parquet":
        require_rows(source, want)
        assert (tenon.Dataset(source)[[5, 1]]["x"] == want[[5, 1]]).all()


@pytest.mark.parametrize("lengths", [[3], [0, 3, 0, 5, 2]])
@pytest.mark.parametrize("has_documents", [False, True])
def test_megatron_by_sequence(lengths, has_documents):
    sequences = [list(range(10 * at, 10 * at + it)) for at, it in enumerate(lengths)]
    np.array(sum(sequences, []), "u4").tofile("c.bin")
    arrays = np.array(lengths, "i4").tobytes() + (4 * (np.cumsum(lengths) - lengths)).tobytes()
    start = b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, 4 if has_documents else 9, len(lengths))
    Path("c.idx").write_bytes(
        start + (struct.pack("<Q", 2) + arrays + struct.pack("<QQ", 0, len(lengths)) if has_documents else arrays)
    )
    assert [it.tolist() for it in tenon.RaggedTable("c.idx", member="sequences")] == sequences
    assert [it.tolist() for it in tenon.RaggedTable("c.idx")] == ([sum(sequences, [])] if has_documents else sequences)
