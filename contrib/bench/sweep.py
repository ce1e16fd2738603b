"""Every call and index form on every layout, all resident, beside NumPy's memmap or the format's own library."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from building import build, install, own, tenon_flags
from contest import Contest, Contestant, Suite
from tables import Rows, set_cached_share
from writers import WRITERS, load

import tenon

TABLE_BYTES = 128 << 20
LARGE_BYTES = 16 << 20
LEAST_JUDGED = 1 << 20  # A call that gives less has no target.
Index = Callable[[Any], Any]


def with_memmap(source: Path, array: Rows) -> Index:
    """Parts are compared with one file. The result is a new array in C order, as Tenon's is."""
    if "*" in source.name or source.suffix != ".npy":
        np.save(source := source.with_name("whole.npy"), array)
    mapped = np.asarray(np.load(source, mmap_mode="r"))
    return lambda index: np.require(mapped[index], requirements=["C", "O", "E"])


def with_h5py(source: Path, _: Rows) -> Index:
    dataset = load("h5py").File(source)["x"]
    return lambda index: dataset[index]


def with_pyarrow(source: Path, array: Rows) -> Index:
    arrow = load("pyarrow")
    column = arrow.ipc.open_stream(arrow.memory_map(str(source))).read_all()["x"]

    def read(index: Any) -> Any:
        rows, *columns = index if isinstance(index, tuple) else (index,)
        one = slice(rows, rows + 1) if isinstance(rows, int) else rows
        chosen = (column[one] if isinstance(one, slice) else column.take(one)).combine_chunks()
        values = (chosen.flatten() if array.ndim > 1 else chosen).to_numpy(zero_copy_only=False)
        return values.reshape(-1, *array.shape[1:])[(0 if isinstance(rows, int) else slice(None), *columns)].copy()

    return read


def write_fortran(rows: Rows, directory: Path) -> Path:
    np.save(directory / "t.npy", np.asfortranarray(rows))
    return directory / "t.npy"


def write_booleans(rows: Rows, directory: Path) -> Path:
    arrow = load("pyarrow")
    table = arrow.table({"x": rows})
    with arrow.ipc.new_stream(str(directory / "t.arrow"), table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)
    return directory / "t.arrow"


@dataclass(frozen=True)
class Layout:
    write: Callable[[Rows, Path], Path]
    row_shape: tuple[int, ...] = (100,)
    peer: Callable[[Path, Rows], Index] = with_memmap


LAYOUTS = {
    "npy": Layout(WRITERS["npy"]),
    "narrow": Layout(WRITERS["npy"], ()),
    "wide": Layout(WRITERS["npy"], (1024, 1024)),
    "parts": Layout(WRITERS["256-parts"]),
    "fortran": Layout(write_fortran),
    "fortran-wide": Layout(write_fortran, (1024, 1024)),
    "hdf5-row-chunks": Layout(WRITERS["hdf5-row-chunks"], peer=with_h5py),
    "hdf5-auto-chunks": Layout(WRITERS["hdf5-auto-chunks"], peer=with_h5py),
    "hdf5-images": Layout(WRITERS["hdf5-auto-chunks"], (256, 256, 3), with_h5py),
    "arrow-datasets": Layout(WRITERS["arrow-datasets"], peer=with_pyarrow),
    "arrow-booleans": Layout(write_booleans, (), with_pyarrow),
}
FORMS = "one", "few-ids", "ids", "list", "short-slice", "slice", "stepped", "whole", "column", "columns-by-ids"
PROGRAM_FORMS = "ids", "slice"
WAYS = [*(f"python-{it}" for it in FORMS), *(f"{way}-{it}" for way in ("c", "c++") for it in PROGRAM_FORMS), "command"]
RAGGED_FORMS = {"one": 1, "few-ids": 16, "ids": 40_000}


def index_for(form: str, array: Rows, random: np.random.Generator, sorts: bool) -> Any:
    """h5py takes only ids that rise, and is so slow at them that both sides get fewer."""
    many = min(max(LARGE_BYTES // array[0].nbytes, 1), 1_000_000, len(array) // 2)
    count = min(16, many) if form == "few-ids" else min(many, 5000) if sorts else many
    ids = np.sort(random.choice(len(array), count, replace=False)) if sorts else random.integers(0, len(array), count)
    first, width = int(random.integers(0, len(array) - many)), array.shape[1] if array.ndim > 1 else 0
    return {
        "one": first,
        "list": ids.tolist() if form == "list" else None,
        "short-slice": np.s_[first : first + min(16, many)],
        "slice": np.s_[first : first + many],
        "stepped": np.s_[:: len(array) // count],
        "whole": np.s_[:],
        "column": np.s_[:, width // 2],
        "columns-by-ids": np.s_[ids, width // 4 : width // 2],
    }.get(form, ids)


def timed(read: Index, indices: Callable[[np.random.Generator], Any], expected: Index) -> Contestant:
    """The median of the calls in a fifth of a second, after one that is verified."""

    def run(number: int) -> float:
        random, times = np.random.default_rng(number), [0.0]
        if not np.array_equal(read(index := indices(random)), expected(index)):
            raise SystemExit("wrong rows")
        end = time.perf_counter() + 0.2
        while len(times) == 1 or time.perf_counter() < end:
            index, start = indices(random), time.perf_counter()
            read(index)
            times.append(time.perf_counter() - start)
        return float(np.median(times[1:])) * 1000

    return run


def in_program(command: list[Any], ids: Any, array: Rows, directory: Path, prints_time: bool) -> Contestant:
    """The command finds ids.npy and ids.bin in its directory, and leaves rows.npy or rows.bin there."""
    np.save(directory / "ids.npy", ids)
    ids.tofile(directory / "ids.bin")

    def run(_: int) -> float:
        start = time.perf_counter()
        said = subprocess.check_output(command, cwd=directory)
        elapsed = (time.perf_counter() - start) * 1000
        rows = np.fromfile(directory / "rows.bin", array.dtype) if prints_time else np.load(directory / "rows.npy")
        if not np.array_equal(rows.ravel(), array[ids].ravel()):
            raise SystemExit("wrong rows")
        return float(said) if prints_time else elapsed

    return run


def layout_contests(name: str, ways: list[str], directory: Path, programs: dict[str, Any]) -> Iterator[Contest]:
    layout, random = LAYOUTS[name], np.random.default_rng(0)
    array: Any = np.arange(TABLE_BYTES // 4, dtype=np.uint32)
    array = array[: array.size - array.size % np.prod(layout.row_shape, dtype=int)].reshape(-1, *layout.row_shape)
    array = array[: 4 << 20] % 3 == 0 if name == "arrow-booleans" else array
    source = layout.write(array, directory)
    peer, sorts = layout.peer(source, array), layout.peer is with_h5py
    os.sync()
    for share in 0, 1:  # How the files were written would decide the size of their cached pages.
        set_cached_share(sorted(directory.iterdir()), share)
    table = tenon.Table(source)
    for read in table.__getitem__, peer:  # A long-lived mapping has its page tables.
        read(np.s_[:])
    for way in ways:
        interface, _, form = way.partition("-")
        if "column" in form and array.ndim == 1:
            continue

        def indices(generator: np.random.Generator, form: str = form) -> Any:
            return index_for(form, array, generator, sorts)

        index, theirs = indices(random), timed(peer, indices, array.__getitem__)
        ids = np.arange(len(array))[index] if interface != "python" else None
        if interface == "python":
            ours = timed(table.__getitem__, indices, array.__getitem__)
        elif interface == "command":
            ours = in_program([programs["tenon"], "gather", source, "--ids", "ids.npy", "-o", "rows.npy"], ids, array,
                              directory, False)
            np.save(directory / "plain.npy", array)
            script = "import numpy as np; np.save('rows.npy', np.load('plain.npy', 'r')[np.load('ids.npy')])"
            theirs = in_program([sys.executable, "-c", script], ids, array, directory, False)
        else:
            ours = in_program([programs["calls"], interface, form, source], ids, array, directory, True)
        targets = {"peer": 0.5} if array[index].nbytes >= LEAST_JUDGED else {}
        yield Contest(f"sweep/{name}/{way}", {"tenon": ours, "peer": theirs}, targets)


def ragged_contests(ways: list[str], directory: Path) -> Iterator[Contest]:
    offsets = np.r_[0, np.cumsum(np.random.default_rng(0).integers(0, 200, TABLE_BYTES // 400))]
    np.save(directory / "offsets.npy", offsets)
    np.save(directory / "values.npy", np.arange(offsets[-1], dtype=np.uint32))
    table = tenon.RaggedTable(directory / "values.npy", offsets=directory / "offsets.npy")
    values, bounds = (np.asarray(np.load(directory / it, "r")) for it in ("values.npy", "offsets.npy"))

    def with_memmaps(ids: Any) -> Any:
        return np.concatenate([values[begin:end] for begin, end in zip(bounds[ids], bounds[ids + 1])])

    for way in ways:
        count = RAGGED_FORMS[way.partition("-")[2]]

        def indices(random: np.random.Generator, count: int = count) -> Any:
            return random.integers(0, len(table), count)

        readers = {"tenon": lambda ids: table.gather(ids)[1] if len(ids) > 1 else table[ids[0]], "peer": with_memmaps}
        contestants = {who: timed(read, indices, with_memmaps) for who, read in readers.items()}
        yield Contest(f"sweep/ragged/{way}", contestants, {"peer": 0.5} if count * 400 >= LEAST_JUDGED else {})


def contests(names: list[str], arguments: argparse.Namespace) -> Iterator[Contest]:
    chosen = [name.split("/")[1:] for name in names]
    with tempfile.TemporaryDirectory() as home:
        programs: dict[str, Any] = {}
        if any(not way.startswith("python") for _, way in chosen):
            programs["calls"] = build(own("calls"), Path(home), *tenon_flags(arguments.build))
            programs["tenon"] = install(arguments.build, Path(home)) / "tenon"
        for name in dict.fromkeys(name for name, _ in chosen):
            ways = [way for other, way in chosen if other == name]
            with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
                if name == "ragged":
                    yield from ragged_contests(ways, Path(directory))
                else:
                    yield from layout_contests(name, ways, Path(directory), programs)


CASES = [*(f"{name}/{way}" for name in LAYOUTS for way in WAYS), *(f"ragged/python-{it}" for it in RAGGED_FORMS)]
SUITE = Suite([f"sweep/{case}" for case in CASES], contests, lambda _: ["g++"], modules=("h5py", "pyarrow"))
