"""Rows from Parquet files as each writer saves them by default, beside DuckDB, Lance, pyarrow and a .npy."""

from __future__ import annotations

import argparse
import functools
import importlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from contest import Contest, Contestant, Event, Score, Suite
from epochs import milliseconds
from records import WIDTH, as_lists, records, vectors

import tenon

WRITERS: dict[str, Callable[[Any, Path], object]] = {
    "pyarrow": lambda table, path: importlib.import_module("pyarrow.parquet").write_table(table, path),
    "datasets": lambda table, path: importlib.import_module("datasets").Dataset(table).to_parquet(path),
    "polars": lambda table, path: importlib.import_module("polars").from_arrow(table).write_parquet(path),
}


class Files:
    def __init__(self, directory: Path, arguments: argparse.Namespace) -> None:
        self.directory, self._lance = directory, arguments.lance
        self.vectors = vectors(max(int(arguments.gib * 50_000), 2000))
        self.npy, self._cache = directory / "vectors.npy", directory / "cache"
        np.save(self.npy, self.vectors)

    def of(self, writer: str, kind: str = "vectors") -> Path:
        if not (path := self.directory / f"{kind}-{writer}.parquet").exists():
            rows, arrow = len(self.vectors), importlib.import_module("pyarrow")
            WRITERS[writer](
                arrow.table({"vector": as_lists(self.vectors, np.full(rows, WIDTH))})
                if kind == "vectors"
                else records(rows * 3 // 10).drop_columns("vector"),
                path,
            )
            os.sync()
        with path.open("rb") as file:  # It is in the page cache for everyone.
            while file.read(1 << 24):
                pass
        return path

    def context(self, *, is_empty: bool = False, **parameters: int) -> tenon.Context:
        if is_empty:
            shutil.rmtree(self._cache, ignore_errors=True)
        self._cache.mkdir(exist_ok=True)
        return tenon.Context({"cache_disk_dir": str(self._cache), **parameters})

    def cache_bytes(self) -> int:
        return sum(it.stat().st_blocks * 512 for it in self._cache.rglob("*"))

    def lance(self, path: Path, rows: int) -> dict[str, Contestant]:
        """Batches of 1,024 from its own copy of the file, if there is a Python for it."""

        def run(number: int) -> float:
            np.save(self.directory / "ids.npy", np.sort(np.random.default_rng(number).integers(0, rows, (11, 1024))))
            script = Path(__file__).with_name("lance_batches.py")
            return float(subprocess.check_output([self._lance, "-B", script, path, self.directory / "ids.npy"]))

        return {"Lance": run} if self._lance else {}

    def timed(
        self, take: Callable[[Any], Any], rows: int, batches: int = 1, before: Callable[[], object] = list
    ) -> Contestant:
        """The mean of so many batches of vectors, which `take` gives by rising id."""

        def run(number: int) -> float:
            random, total = np.random.default_rng(number), 0.0
            before()
            for _ in range(batches):
                ids = np.sort(random.choice(len(self.vectors), rows, replace=False))
                start = time.perf_counter()
                got = take(ids)
                total += time.perf_counter() - start
                if not np.array_equal(got, self.vectors[ids]):
                    raise SystemExit("wrong rows")
            return total * 1000 / batches

        return run


def from_duckdb(path: Path) -> Callable[[Any], Any]:
    database = importlib.import_module("duckdb").connect()
    query = "from read_parquet(?, file_row_number = true) where file_row_number in ({}) order by file_row_number"
    return lambda ids: database.execute(query.format(",".join(map(str, ids))), [str(path)]).to_arrow_table()


def duckdb_vectors(path: Path) -> Callable[[Any], Any]:
    select = from_duckdb(path)
    return lambda ids: select(ids)["vector"].combine_chunks().values.to_numpy().reshape(-1, WIDTH)


def first_rows(name: str, files: Files, writer: str) -> Contest:
    path = files.of(writer)
    contexts: list[tenon.Context] = []
    ours = files.timed(
        lambda ids: tenon.Table(path, contexts[-1])[ids],
        100,
        before=lambda: contexts.append(files.context(is_empty=True)),
    )
    contestants = {"tenon": ours, "DuckDB": files.timed(duckdb_vectors(path), 100)}
    return Contest(name, contestants, {"DuckDB": 4 if writer == "polars" else 10})


def touched(path: Path, context: tenon.Context) -> tenon.Table:
    table = tenon.Table(path, context)
    for first in list(range(16)) * 4:  # Tenon moves a file that is in use into huge pages, which takes a while.
        table[first::16]
    os.sync()
    return table


def later_batches(name: str, files: Files, writer: str) -> Contest:
    path, context = files.of(writer), files.context(is_empty=True)
    ours, plain = (files.timed(touched(it, context).gather, 1024, 50) for it in (path, files.npy))
    peers = {"DuckDB": files.timed(duckdb_vectors(path), 1024), **files.lance(path, len(files.vectors))}
    return Contest(name, {"tenon": ours, ".npy": plain, **(peers if writer == "pyarrow" else {})}, {".npy": 0.5})


@dataclass(frozen=True)
class CacheSize:
    name: str
    files: Files
    writer: str

    def hold(self, rounds: int) -> list[Score]:
        touched(path := self.files.of(self.writer), self.files.context(is_empty=True))
        share = self.files.cache_bytes() / path.stat().st_size
        print(f"{self.name:46}the cache holds {share:.2%} of the file", flush=True)
        return [Score(self.name, "the file", 1 / share, 1 / 0.03)]


def text_batches(name: str, files: Files, writer: str) -> Contest:
    path = files.of(writer, "records")
    data, select = tenon.Dataset(path, files.context(is_empty=True)), from_duckdb(path)
    data[::2], data[1::2]
    arrow = importlib.import_module("pyarrow")

    def ids_of(number: int, batches: int) -> Any:
        random = np.random.default_rng(number)
        return np.sort([random.choice(len(data), min(1024, len(data)), replace=False) for _ in range(batches)])

    def timed(take: Callable[[Any], Any], batches: int) -> Contestant:
        def run(number: int) -> float:
            all_ids = ids_of(number, batches)
            got: list[Any] = []
            elapsed = milliseconds(lambda: got.extend(take(ids)["label"].to_numpy().copy() for ids in all_ids))
            if not np.array_equal(got, all_ids):
                raise SystemExit("wrong rows")
            return elapsed / batches

        return run

    contestants = {"tenon": timed(lambda ids: arrow.record_batch(data[ids]), 50), "DuckDB": timed(select, 1)}
    lance = files.lance(path, len(data))
    return Contest(name, {**contestants, **lance}, {"DuckDB": 30, **dict.fromkeys(lance, 5)})


def scan(name: str, files: Files, writer: str, shuffle: Any) -> Contest:
    path, reading = files.of(writer), importlib.import_module("pyarrow.parquet")

    def timed(batches: Callable[[], Any]) -> Contestant:
        def run(_: int) -> float:
            firsts: list[Any] = []
            elapsed = milliseconds(lambda: firsts.extend(it.reshape(-1, WIDTH)[:, 0].copy() for it in batches()))
            if not np.array_equal(np.sort(np.concatenate(firsts)), np.sort(files.vectors[:, 0])):
                raise SystemExit("wrong rows")
            return elapsed

        return run

    ours = timed(lambda: tenon.Loader(tenon.Table(path, files.context(cache_base_size=0)), 1024, shuffle=shuffle))
    in_batches = timed(lambda: (it[0].flatten().to_numpy() for it in reading.ParquetFile(path).iter_batches(1024)))
    whole = timed(lambda: (it.flatten().to_numpy() for it in reading.read_table(path)[0].chunks))
    return Contest(
        name, {"tenon": ours, "iter_batches": in_batches, "read_table": whole}, {"iter_batches|read_table": 1}
    )


def cold(name: str, files: Files, writer: str) -> Contest:
    """Ten batches from a table that has just been opened, with only the node's cache in memory."""

    def timed(path: Path) -> Contestant:
        tables: list[tenon.Table] = []

        def reopen() -> None:
            tables.clear()
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            tables.append(tenon.Table(path, files.context()))

        return files.timed(lambda ids: tables[0][ids], 1024, 10, reopen)

    touched(files.of(writer), files.context(is_empty=True)).close()
    os.sync()
    return Contest(name, {"tenon": timed(files.of(writer)), ".npy": timed(files.npy)}, {".npy": 0.8})


KINDS: dict[str, tuple[Callable[[str, Files, str], Event], list[str]]] = {
    "first-rows": (first_rows, list(WRITERS)),
    "later": (later_batches, list(WRITERS)),
    "cache-size": (CacheSize, ["pyarrow", "datasets"]),
    "text": (text_batches, ["datasets"]),
    "in-order": (functools.partial(scan, shuffle=False), list(WRITERS)),
    "blocks": (functools.partial(scan, shuffle="blocks"), list(WRITERS)),
    "cold": (cold, ["pyarrow", "datasets"]),
}


def events(names: list[str], arguments: argparse.Namespace) -> Iterator[Event]:
    importlib.import_module("datasets").disable_progress_bars()
    with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
        files = Files(Path(directory), arguments)
        for name in names:
            _, kind, writer = name.split("/")
            yield KINDS[kind][0](name, files, writer)


CASES = [f"parquet/{kind}/{writer}" for kind, (_, writers) in KINDS.items() for writer in writers]
SUITE = Suite(CASES, events, lambda _: [], modules=("datasets", "duckdb", "polars", "pyarrow"))
