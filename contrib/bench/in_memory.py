"""Cached rows, beside `torch.index_select` on a table in memory, with many callers, and with a trace or a layer."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from building import build, own, tenon_flags
from contest import GIB, Contest, Contestant, Suite
from tables import Table, temporary_table
from writers import load

import tenon

# By the bytes of a row and the rows of a batch. On 16 cores or more, no target is above 1.
TARGETS = {(400, 16): 0.9, (400, 128): 1, (400, 1024): 1.1, (400, 10_000): 1.1, (400, 100_000): 1.2,
           (400, 1_000_000): 1.1, (4096, 16): 0.9, (4096, 1024): 1, (4096, 100_000): 1}
CALLERS = 8
CPUS = len(os.sched_getaffinity(0))


def timed(table: Table, count: int, gather: Callable[[Any, Any], object]) -> Contestant:
    """Bursts of calls with fresh ids. The last of each burst is verified, outside the timing."""
    torch = load("torch")

    def run(number: int) -> float:
        random, rows, elapsed = np.random.default_rng(number), table.buffer(count), 0.0
        out, calls = torch.from_numpy(rows.view(np.int32)), min(2000, max(1, 200_000_000 // rows.nbytes))
        time.sleep(0.3)  # Until the other side's threads have stopped spinning.
        for burst in range(6):
            batches = [torch.from_numpy(table.ids(random, count)) for _ in range(calls)]
            start = time.perf_counter()
            for ids in batches:
                gather(ids, out)
            elapsed += time.perf_counter() - start if burst else 0
            table.verify(batches[-1].numpy(), rows)
        return elapsed * 1000 / (5 * calls)

    return run


def gathering(table: Table, parameters: dict[str, str]) -> Callable[[Any, Any], object]:
    layout: dict[str, Any] = {"dtype": "int32", "row_shape": table.row_bytes // 4, "offset": 4096}
    opened = tenon.Table(table.path, tenon.Context(parameters), **layout)
    for first in range(0, table.rows, 10_000):  # A long-lived mapping has its page tables.
        opened[first : first + 10_000]
    return lambda ids, out: opened.gather(ids, out=out)


def beside_index_select(table: Table, counts: list[int], parameters: dict[str, str]) -> Iterator[Contest]:
    torch = load("torch")
    torch.set_num_threads(CPUS)
    loaded = torch.from_numpy(np.load(table.path).view(np.int32))
    gather = gathering(table, parameters)
    for count in counts:
        contestants = {
            "tenon": timed(table, count, gather),
            "index_select": timed(table, count, lambda ids, out: torch.index_select(loaded, 0, ids, out=out)),
        }
        target = min(TARGETS[table.row_bytes, count], 1 if CPUS >= 16 else 2)
        yield Contest(f"memory/{table.row_bytes}/{count}", contestants, {"index_select": target})


def beside_observers(table: Table, counts: list[int], arguments: argparse.Namespace) -> Iterator[Contest]:
    with tempfile.TemporaryDirectory(dir=arguments.directory) as name:
        layer = build(own("counting_layer"), Path(name), "-shared", "-fPIC", *tenon_flags(arguments.build))
        os.rename(layer, f"{name}/tenon_storage_counting.so")
        layered = {"mca_base_component_path": f"{name}:SYSTEM_DEFAULT", "storage_base_layers": "counting"}
        settings: dict[str, dict[str, str]] = {
            "tenon": {}, "traced": {"trace_chrome_file": f"{name}/trace.json"}, "forwarded": layered,
            "observed": {**layered, "storage_counting_enabled": "true"}}
        gathers = {who: gathering(table, {**dict(arguments.mca), **it}) for who, it in settings.items()}
        for count in counts:
            yield Contest(f"memory/observers/{count}", {who: timed(table, count, it) for who, it in gathers.items()})


def together(table: Table, kind: str, count: int, parameters: dict[str, str]) -> Contestant:
    opened = tenon.Table(table.path, tenon.Context(parameters))

    def work(seed: int, barrier: Any) -> None:
        random, out = np.random.default_rng(seed), table.buffer(count)
        batches = [table.ids(random, count) for _ in range(2_000_000 // count)]
        for _ in range(2):  # The first pass is for a new process's page tables.
            for ids in batches:
                opened.gather(ids, out)
            barrier.wait()
        table.verify(batches[-1], out)

    def run(number: int) -> float:
        forking = multiprocessing.get_context("fork")
        barrier = forking.Barrier(CALLERS + 1, timeout=600)
        start_one: Any = threading.Thread if kind == "threads" else forking.Process
        callers = [start_one(target=work, args=(number * CALLERS + i, barrier)) for i in range(CALLERS)]
        for caller in callers:
            caller.start()
        barrier.wait()
        start = time.perf_counter()
        barrier.wait()
        elapsed = time.perf_counter() - start
        for caller in callers:
            caller.join()
        if any(getattr(caller, "exitcode", 0) for caller in callers):
            raise SystemExit("a worker failed")
        return elapsed * 1000

    return run


def contests(names: list[str], arguments: argparse.Namespace) -> Iterator[Contest]:
    chosen, parameters = [name.split("/")[1:] for name in names], dict(arguments.mca)
    for row_bytes in 400, 4096:
        counts = [int(count) for kind, count in chosen if kind == str(row_bytes)]
        crowds = [(kind, int(count)) for kind, count in chosen if row_bytes == 400 and (kind, int(count)) in CROWDS]
        observed = [int(count) for kind, count in chosen if row_bytes == 400 and kind == "observers"]
        if not (counts or crowds or observed):
            continue
        with temporary_table(arguments.directory, int(arguments.gib * GIB), row_bytes) as table:
            table.set_cache(0)
            table.set_cache(1)
            for kind, count in crowds:
                alone = {**parameters, "io_base_copy_threads": "1"}
                contestants = {"tenon": together(table, kind, count, parameters),
                               "one thread each": together(table, kind, count, alone)}
                yield Contest(f"memory/{kind}/{count}", contestants, {"one thread each": 1})
            if observed:
                yield from beside_observers(table, observed, arguments)
            if counts:
                yield from beside_index_select(table, counts, parameters)


CROWDS = [(kind, count) for kind in ("workers", "threads") for count in (1024, 100_000)]
CASES = [f"memory/{a}/{b}" for a, b in [*CROWDS, ("observers", 16), ("observers", 100_000), *TARGETS]]
SUITE = Suite(CASES, contests, lambda name: ["g++"] if "observers" in name else [], modules=("torch",))
