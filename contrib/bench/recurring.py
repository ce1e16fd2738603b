"""Rows that come again, from a file that may not be loaded, so that the page cache must keep the popular ones."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator

import numpy as np
from contest import GIB, Contest, Contestant, Suite
from tables import Ids, Table, temporary_table

import tenon

UNLOADED = {"io_base_cache_share": "0"}
ROWS = 100_000
Batches = Callable[[np.random.Generator], list[Ids]]
Summary = Callable[[list[float]], float]


def zipf(table: Table, random: np.random.Generator) -> Ids:
    """With a = 1.2, and the popular rows all over the table."""
    ranks = random.zipf(1.2, 2 * ROWS)
    return table.by_rank(ranks[ranks <= table.rows][:ROWS])


def from_cold(table: Table, parameters: dict[str, str], batches: Batches, score: Summary) -> Contestant:
    def run(number: int) -> float:
        table.set_cache(0)
        opened, times = tenon.Table(table.path, tenon.Context(parameters)), []
        all_ids = batches(np.random.default_rng(number))
        out = table.buffer(ROWS)
        for ids in all_ids:
            start = time.perf_counter()
            opened.gather(ids, out[: len(ids)])
            times.append((time.perf_counter() - start) * 1000)
            table.verify(ids, out[: len(ids)])
        return score(times)

    return run


def contest(name: str, table: Table) -> Contest:
    kind = name.split("/")[1]
    batches: Batches = {
        "zipf": lambda random: [zipf(table, random) for _ in range(40)],
        "repeated": lambda random: [zipf(table, random)] * 5,
    }[kind]
    first = from_cold(table, UNLOADED, lambda random: [zipf(table, random)], sum)
    last = from_cold(table, UNLOADED, batches, lambda times: times[-1])
    return Contest(name, {"tenon": last, "first batch": first}, {"first batch": 2 if kind == "zipf" else 12})


def contests(names: list[str], arguments: argparse.Namespace) -> Iterator[Contest]:
    with temporary_table(arguments.directory, int(arguments.gib * GIB), 400) as table:
        for name in names:
            yield contest(name, table)


KINDS = "zipf", "repeated"
SUITE = Suite([f"cache/{kind}" for kind in KINDS], contests, lambda _: [])
