"""Rows from Zarr, compressed HDF5, h5ad and tar shards, beside each format's fastest reader and a .npy."""

from __future__ import annotations

import argparse
import functools
import importlib
import io
import os
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from contest import Contest, Contestant, Event, Suite
from epochs import milliseconds
from parquet import Files, touched
from records import WIDTH

import tenon

CELL_BATCH = 256


@functools.cache
def zarr_of(files: Files) -> tuple[Path, dict[str, Callable[[Any], Any]]]:
    path = files.directory / "vectors.zarr"
    importlib.import_module("zarr").create_array(path, data=files.vectors, chunks=(64, WIDTH), shards=(16384, WIDTH))
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
    store = importlib.import_module("tensorstore").open(spec).result()
    return path, {"TensorStore": lambda ids: store[ids].read().result()}


@functools.cache
def hdf5_of(files: Files) -> tuple[Path, dict[str, Callable[[Any], Any]]]:
    path, h5py = files.directory / "vectors.h5", importlib.import_module("h5py")
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=files.vectors, chunks=(64, WIDTH), compression="gzip", shuffle=True)
    return path, {"h5py": h5py.File(path)["x"].__getitem__}


@functools.cache
def cells_of(files: Files) -> tuple[Path, Any]:
    """Counts of 20,000 genes, of which a cell has about 1,200."""
    path, random, cells = files.directory / "cells.h5ad", np.random.default_rng(0), len(files.vectors) // 5
    genes = random.geometric(0.07, (cells, 1200)).astype(np.int32).cumsum(1, np.int32) - 1
    counts = random.geometric(0.5, genes.size).astype(np.float32)
    parts = counts, genes.reshape(-1), np.arange(cells + 1, dtype=np.int32) * genes.shape[1]
    matrix = importlib.import_module("scipy.sparse").csr_matrix(parts, (cells, 20_000))
    importlib.import_module("anndata").AnnData(matrix).write_h5ad(path, compression="gzip")
    return path, matrix


def context_for(files: Files, state: str) -> tenon.Context:
    return files.context(is_empty=True, **({"cache_base_size": 0} if state == "no-cache" else {}))


def vectors(name: str, files: Files, state: str) -> Contest:
    """1,024 rows. Unless they are later ones, each batch has a new table and finds nothing kept."""
    (path, peers), target = (zarr_of(files), 1.1) if "zarr" in name else (hdf5_of(files), 3)
    os.sync()
    if state == "later":
        context = context_for(files, state)
        ours, plain = (files.timed(touched(it, context).gather, 1024, 50) for it in (path, files.npy))
        return Contest(name, {"tenon": ours, ".npy": plain}, {".npy": 0.5})
    tables: dict[str, tenon.Table] = {}

    def reopen() -> None:
        tables.update(last=tenon.Table(path, context_for(files, state)))

    contestants = {"tenon": files.timed(lambda ids: tables["last"][ids], 1024, before=reopen)}
    contestants.update({peer: files.timed(take, 1024) for peer, take in peers.items()})
    return Contest(name, contestants, dict.fromkeys(peers, target))


def cells(name: str, files: Files, state: str) -> Contest:
    path, matrix = cells_of(files)
    backed = importlib.import_module("anndata").io.sparse_dataset(importlib.import_module("h5py").File(path)["X"])
    os.sync()

    def timed(prepare: Callable[[], Any], batches: int) -> Contestant:
        def run(number: int) -> float:
            random, take, total = np.random.default_rng(number), prepare(), 0.0
            for ids in (np.sort(random.choice(matrix.shape[0], CELL_BATCH, replace=False)) for _ in range(batches)):
                got: list[Any] = []
                total += milliseconds(lambda: got.append(take(ids)))  # noqa: B023
                if (got[0] != matrix[ids]).nnz:
                    raise SystemExit("wrong rows")
            return total / batches

        return run

    def dataset() -> tenon.Dataset:
        return tenon.Dataset(path, context_for(files, "no-cache" if state == "blocks" else state), members=["X"])

    def fresh() -> Callable[[Any], Any]:
        data = dataset()
        if state == "later":
            data[::2], data[1::2]
            os.sync()
        return lambda ids: data[ids]["X"]

    def epoch(_: int) -> float:
        loader = tenon.Loader(dataset(), CELL_BATCH, shuffle="blocks")
        firsts: list[Any] = []
        elapsed = milliseconds(lambda: firsts.extend(it["X"].indices[::1200].copy() for it in loader))
        if not np.array_equal(np.sort(np.concatenate(firsts)), np.sort(matrix.indices[::1200])):
            raise SystemExit("wrong rows")
        return elapsed / len(loader)

    ours = epoch if state == "blocks" else timed(fresh, 20 if state == "later" else 1)
    target = {"blocks": 20, "later": 50}.get(state, 3)
    return Contest(name, {"tenon": ours, "anndata": timed(lambda: backed.__getitem__, 2)}, {"anndata": target})


def shards(name: str, files: Files, state: str) -> Contest:
    """An epoch of images of 30 KB with their labels. Tenon opens the shards and shuffles, and WebDataset does not."""
    paths, count = [str(files.directory / f"{it}.tar") for it in range(8)], len(files.vectors) // 80
    random = np.random.default_rng(0)
    for number, path in enumerate(paths):
        with tarfile.open(path, "w") as archive:
            for row in range(number * count, (number + 1) * count):
                for extension, content in ("jpg", random.bytes(random.integers(10_000, 50_000))), ("cls", b"%d" % row):
                    info = tarfile.TarInfo(f"{row}.{extension}")
                    info.size = len(content)
                    archive.addfile(info, io.BytesIO(content))
    os.sync()

    def timed(samples: Callable[[], Any]) -> Contestant:
        def run(_: int) -> float:
            labels: list[int] = []
            elapsed = milliseconds(lambda: labels.extend(int(label) for image, label in samples() if image))
            if sorted(labels) != list(range(count * len(paths))):
                raise SystemExit("wrong rows")
            return elapsed

        return run

    def ours() -> Iterator[Any]:
        for batch in tenon.Loader(tenon.Dataset(paths, context_for(files, state)), 256):
            yield from zip(batch["jpg"], batch["cls"])

    peer = importlib.import_module("webdataset").WebDataset(paths, shardshuffle=False).to_tuple("jpg", "cls")
    return Contest(name, {"tenon": timed(ours), "WebDataset": timed(lambda: peer)}, {"WebDataset": 2})


STATES = ["no-cache", "empty-cache", "later"]
KINDS = {"zarr": (vectors, STATES), "hdf5": (vectors, STATES), "h5ad": (cells, [*STATES, "blocks"]),
         "tar": (shards, ["empty-cache"])}


def events(names: list[str], arguments: argparse.Namespace) -> Iterator[Event]:
    with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
        files = Files(Path(directory), arguments)
        for name in names:
            _, kind, state = name.split("/")
            yield KINDS[kind][0](name, files, state)


CASES = [f"chunked/{kind}/{state}" for kind, (_, states) in KINDS.items() for state in states]
SUITE = Suite(CASES, events, lambda _: [], modules=("anndata", "h5py", "tensorstore", "webdataset", "zarr"))
