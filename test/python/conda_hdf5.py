"""Run by test_conda.py: HDF5's filters, layouts and strings, against h5py and netCDF4."""

import os
import pickle
import random
from pathlib import Path

import h5py
import hdf5plugin
import netCDF4
import numpy as np
import pytest
from conda_columns import inside  # noqa: F401
from conda_parquet import cached, decoded
from conda_zarr import ROWS, require_rows

import tenon

FILTERS = {
    "gzip": {"compression": "gzip"},
    "all": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "fletcher32": {"fletcher32": True},
    "zstd": hdf5plugin.Zstd(),
    "lz4": hdf5plugin.LZ4(nbytes=999),
    "blosc": hdf5plugin.Blosc(),
    "bzip2": hdf5plugin.BZip2(),
    **{f"bits {it}": hdf5plugin.Bitshuffle(cname=it) for it in ("none", "lz4", "zstd")},
}


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("seed", range(4))
def test_filters(name, seed):
    draw = random.Random(f"{name} {seed}")
    shape = (draw.randint(50, 900), *(draw.randint(1, 17) for _ in range(draw.randint(0, 2))))
    values = (
        np.random.default_rng(seed).integers(0, draw.choice([3, 2**62]), shape).astype(["u1", "i2", ">f4", "i8"][seed])
    )
    chunks = tuple(draw.choice([it, draw.randint(1, it)]) for it in shape)
    if name in ("blosc", "bzip2"):  # Their plugins crash on a chunk that they cannot shorten.
        values, chunks = np.ones_like(values) * (values % 50 == 0), (shape[0] // 2 + 300, *shape[1:])
    with h5py.File("a.h5", "w", userblock_size=draw.choice([0, 512])) as file:
        data = file.create_dataset(
            "x", shape, values.dtype, chunks=chunks, maxshape=(None, *shape[1:]), fillvalue=9, **FILTERS[name]
        )
        data[seed * 10 :] = values[seed * 10 :]
    require_rows("a.h5", h5py.File("a.h5")["x"][:])


def test_a_wrong_checksum_and_an_unknown_filter_are_named():
    with h5py.File("a.h5", "w") as file:
        place = file.create_dataset("x", data=ROWS, chunks=(200, 40), fletcher32=True).id.get_chunk_info(1).byte_offset
        file.create_dataset("odd", data=ROWS, **hdf5plugin.Zfp())
    with open("a.h5", "r+b") as file:
        file.seek(place + 7), file.write(b"!")
    table = tenon.Table("a.h5", member="x")
    assert (table[:200] == ROWS[:200]).all()
    with pytest.raises(tenon.BadFormatError, match="a.h5: .*fletcher32.*checksum"):
        table[200]
    with pytest.raises(tenon.BadFormatError, match="filter 32013 .*ZFP.*codec hdf5_32013"):
        tenon.Table("a.h5", member="odd")


def test_a_later_job_decodes_nothing():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=ROWS.reshape(-1), chunks=(1,), compression="gzip")
    first, second = cached(), cached()
    for context in first, second:
        assert (tenon.Table("a.h5", context)[:] == ROWS.reshape(-1)).all()
    assert (decoded(first), decoded(second)) == (2, 0)


def test_compact_and_unwritten_datasets():
    with h5py.File("a.h5", "w") as file:
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_layout(h5py.h5d.COMPACT)
        file.create_dataset("compact", data=ROWS[:9], dcpl=creation)
        file.create_dataset("words", data=["é", "", "b"], dcpl=creation)
        file.create_dataset("unwritten", (9, 2), "i2", fillvalue=-3)
    require_rows("a.h5", ROWS[:9], member="compact")
    assert tenon.Dataset("a.h5", members=["words"])[[2, 1, 0]]["words"] == ["b", "", "é"]
    require_rows("a.h5", np.full((9, 2), -3, "i2"), member="unwritten")


@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "chunks": (77,)}])
def test_strings_of_variable_length(options):
    words = ["é" * (it * 7 % 90) for it in range(3000)] + ["long" * 50000]
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file.create_dataset("words", (len(words) + 200,), h5py.string_dtype(), **options)[: len(words)] = words
        file["bytes"] = np.array([[b"\xff", b""], [b"a", b"bc"]], h5py.string_dtype("ascii"))
    ids = np.random.default_rng(0).permutation(len(words) + 200)
    assert tenon.Dataset("a.h5", members=["words"])[ids]["words"] == np.array(words + [""] * 200, object)[ids].tolist()
    assert tenon.Dataset("a.h5", members=["bytes"])[:]["bytes"] == [[b"\xff", b""], [b"a", b"bc"]]
    assert tenon.members("a.h5")["words"].type == "string"


def test_virtual_datasets():
    os.makedirs("data/parts")
    with h5py.File("data/parts/100%.h5", "w") as part, h5py.File("data/all.h5", "w") as file:
        part.create_dataset("x", data=ROWS, compression="gzip")
        file["own"] = -ROWS
        other = h5py.VirtualSource("parts/100%%.h5", "x", ROWS.shape)
        own = h5py.VirtualSource(".", "own", ROWS.shape)
        layout = h5py.VirtualLayout((40, 6, 40), "f4")
        layout[0] = other[:6]
        layout[1:30:3, 1:5, ::2] = own[10:50, 20:]
        layout[2:30:3, :, :5] = other[:600:10, ::8]
        layout[35:] = own[100:130]
        file.create_virtual_dataset("x", layout, fillvalue=0.5)
    want = h5py.File("data/all.h5")["x"][:]
    assert want[0, 1, 1] == 41
    require_rows("data/all.h5", want, member="x")
    Path("data/parts/100%.h5").unlink()
    with pytest.raises(tenon.BadFormatError, match="a source of this virtual dataset cannot be read.*100%"):
        tenon.Table("data/all.h5", member="x")


@pytest.mark.parametrize("stored", ["i1", "i2", "i4", "f4"])
@pytest.mark.parametrize(
    "attributes",
    [
        {"scale_factor": np.float32(0.1), "add_offset": np.float32(3.3)},
        {"scale_factor": 0.1},
        {"add_offset": 0.7},
        {"scale_factor": np.float32(1), "add_offset": np.float32(0)},
        {"scale_factor": 1.0},
    ],
)
def test_packed_netcdf_variables(stored, attributes):
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("t", None), file.createDimension("y", 40)
        variable = file.createVariable("x", stored, ("t", "y"), zlib=True)
        variable[:] = ROWS[:20] % 100
        variable.setncatts(attributes)
        file.createVariable("names", str, ("t",))[:2] = np.array(["a", "é"], object)
    with netCDF4.Dataset("a.nc") as file:
        file.set_auto_mask(False)
        want = file["x"][:]
    assert tenon.Table("a.nc", member="x").dtype == want.dtype
    require_rows("a.nc", want, member="x")
    assert tenon.Dataset("a.nc")[[1, 19]]["names"] == ["é", ""]


def test_a_virtual_dataset_takes_no_other_file_for_its_source():
    os.makedirs("real/in")
    for path, value in ("real/in/s.h5", 7), ("s.h5", 9):
        with h5py.File(path, "w") as file:
            file["x"] = [value]
    with h5py.File("real/v.h5", "w") as file:
        layout = h5py.VirtualLayout((1,), "i8")
        layout[:] = h5py.VirtualSource("in/s.h5", "x", (1,))
        file.create_virtual_dataset("x", layout)
    os.symlink("real/v.h5", "link.h5")
    table = tenon.Table("link.h5")
    assert table[0] == 7
    pickled = pickle.dumps(table)
    os.replace("s.h5", "real/in/s.h5")
    with pytest.raises(tenon.ChangedError):
        pickle.loads(pickled)[0]
