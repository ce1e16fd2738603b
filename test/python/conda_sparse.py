"""Run by test_conda.py: sparse matrices and the columns of `obs`, against SciPy and anndata."""

import os
import subprocess

import anndata
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from conda_columns import inside  # noqa: F401
from conda_zarr import require_rows
from test_members import TOOL

import tenon

pytestmark = pytest.mark.filterwarnings("ignore")
anndata.settings.allow_write_nullable_strings = True
MATRIX = scipy.sparse.random_array((203, 50), density=0.1, format="csr", dtype="f4", rng=0)
IDS = np.random.default_rng(0).integers(0, 203, 300)


def with_nulls(values):
    return [None if it % 5 == 2 else values[it % len(values)] for it in range(203)]


OBS = {"type": with_nulls(["b", "é", "a"]), "day": with_nulls([7, 3]), "count": with_nulls([1, 0, -4]),
       "flag": with_nulls([True, False]), "note": with_nulls([f"n{it}" for it in range(203)])}


def cells(matrix=MATRIX):
    types = {"type": "category", "day": "category", "count": "Int64", "flag": "boolean", "note": "string"}
    obs = pd.DataFrame({name: pd.array(it, types[name]) for name, it in OBS.items()}, [f"c{it}" for it in range(203)])
    return anndata.AnnData(matrix, obs, obsm={"pca": MATRIX.toarray()[:, :4]}, layers={"counts": 2 * matrix})


@pytest.mark.parametrize("source", ["a.h5ad", "gzip.h5ad", "a.zarr"])
def test_anndata(source):
    if source == "a.zarr":
        cells().write_zarr(source)
    else:
        cells().write_h5ad(source, compression="gzip" if "gzip" in source else None)
    require_rows(source, MATRIX.toarray(), member="X")
    data = tenon.Dataset(source)
    assert set(data.members) == {"X", "layers/counts", "obsm/pca", "obs/_index", *(f"obs/{it}" for it in OBS)}
    assert (tenon.members(source)["X"].type, data.members["X"].shape) == ("sparse<float32>[50]", (203, 50))
    for batch, ids in (data[IDS], IDS), (next(iter(tenon.Loader(data, 99, shuffle=False))), np.arange(99)):
        assert isinstance(batch["X"], scipy.sparse.csr_array) and (batch["X"] != MATRIX[ids]).nnz == 0
        for name, values in OBS.items():
            assert pa.record_batch(batch)[f"obs/{name}"].to_pylist() == [values[it] for it in ids]
    assert (data[7]["X"] == MATRIX.toarray()[7]).all() and data[7]["obs/_index"] == "c7"
    subprocess.run([TOOL, "cache", "load", source, "--mca", "cache_disk_dir", os.path.abspath("cache")], check=True)
    with pytest.raises(tenon.BadFormatError, match="row 2 of 'obs/count' is null"):
        tenon.Table(source, member="obs/count")[:3]


def test_files_join_only_with_the_same_genes():
    for name, matrix in ("0.h5ad", MATRIX), ("1.h5ad", 3 * MATRIX), ("narrow.h5", MATRIX[:, :9]):
        cells(matrix).write_h5ad(name)
    require_rows("*.h5ad", scipy.sparse.vstack([MATRIX, 3 * MATRIX]).toarray(), member="X")
    assert tenon.Dataset("*.h5ad")[[203, 1]]["obs/type"] == ["b", "é"]
    with pytest.raises(tenon.BadFormatError, match=r"\[50\], but .*\[9\]"):
        tenon.Dataset(["0.h5ad", "narrow.h5"], members=["X"])


def test_the_categories_of_anndata_0_7():
    with h5py.File("a.h5ad", "w") as file:
        file["obs/__categories/type"], file["obs/type"] = ["a", "b"], np.array([1, -1, 0], "i1")
        file["obs/type"].attrs["categories"] = file["obs/__categories/type"].ref
    assert tenon.Dataset("a.h5ad", members=["obs/type"])[:]["obs/type"] == ["b", None, "a"]


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "f4", "f8", "c8"])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_scipy_sums_entries_that_repeat(dtype, is_compressed):
    matrix = scipy.sparse.csr_array((np.arange(1, 6).astype(dtype), [2, 0, 2, 1, 3], [0, 3, 3, 5]), (3, 4))
    scipy.sparse.save_npz("m.npz", matrix, is_compressed)
    require_rows("m.npz", matrix.toarray())
    assert (tenon.Dataset("m.npz")[[2, 0]][""].toarray() == matrix.toarray()[[2, 0]]).all()


def test_other_forms_and_damage_are_refused():
    cells(MATRIX.tocsc()).write_h5ad("a.h5ad")
    scipy.sparse.save_npz("m.npz", MATRIX.tocsc())
    for source, member in ("a.h5ad", "X"), ("m.npz", None):
        with pytest.raises(tenon.BadFormatError, match="CSC form, which is stored by columns"):
            tenon.Table(source, member=member)
    with pytest.raises(KeyError, match="'X'.*CSC"):
        tenon.Dataset("a.h5ad")[:2]["X"]
    np.savez("m.npz", format=b"csr", shape=[1, 4], data=[1.0], indices=[4], indptr=[0, 1])
    for gather in lambda: tenon.Table("m.npz")[0], lambda: tenon.Dataset("m.npz")[:][""]:
        with pytest.raises(tenon.BadFormatError, match="outside its shape"):
            gather()
