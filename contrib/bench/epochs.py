"""Epochs over a table in MinIO, 20 ms away, through the node's cache: beside a download, and beside no cache."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from contest import GIB, Contest, Contestant, Event, Score, Suite
from delay import Relay, delayed
from objects import DELAY, KEYS, minio
from recurring import zipf
from tables import Ids, Table, temporary_table

import tenon

URI = "s3://bench/t.npy"
WORKERS = 8


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


class Job:
    def __init__(self, table: Table, directory: Path, distant: Relay) -> None:
        self.table, self.distant = table, distant
        self._cache, self._download = directory / "cache", directory / "download.npy"

    def s5cmd(self, *words: str | Path) -> None:
        command = ["s5cmd", "--endpoint-url", f"http://127.0.0.1:{self.distant.port}", *words]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def start_afresh(self) -> None:
        shutil.rmtree(self._cache, ignore_errors=True)
        self._download.unlink(missing_ok=True)
        os.sync()
        np.ones(2 * GIB, np.uint8)  # A virtual machine's host may have taken free memory back.

    def remote(self, **parameters: int) -> tenon.Table:
        place = {"storage_s3_endpoint": f"http://127.0.0.1:{self.distant.port}", "cache_disk_dir": str(self._cache)}
        return tenon.Table(URI, tenon.Context({**place, **parameters}))

    def local(self) -> tenon.Table:
        if not self._download.exists():
            self.s5cmd("cp", URI, self._download)
        return tenon.Table(self._download, tenon.Context())

    def shuffled(self, number: int, rows: int) -> list[Ids]:
        order = np.random.default_rng(number).permutation(self.table.rows)
        return np.split(order, range(rows, len(order), rows))

    def read(self, opened: tenon.Table, batches: list[Ids]) -> float:
        """Returns the milliseconds in gathers. Checking every word would take far longer than those."""
        out, total = self.table.buffer(max(map(len, batches))), 0.0
        words = out.shape[1]
        for ids in batches:
            rows, start = out[: len(ids)], time.perf_counter()
            opened.gather(ids, rows)
            total += time.perf_counter() - start
            if not np.array_equal(rows[:, -1], ids * words + words - 1):
                raise SystemExit("wrong rows")
        self.table.verify(batches[-1], out[: len(batches[-1])])
        return total * 1000

    def in_workers(self, opened: tenon.Table, batches: list[Ids]) -> None:
        fork = multiprocessing.get_context("fork")
        workers = [fork.Process(target=self.read, args=[opened, batches[it::WORKERS]]) for it in range(WORKERS)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        if any(worker.exitcode for worker in workers):
            raise SystemExit("a worker has failed")


@dataclass(frozen=True)
class Traffic:
    name: str
    job: Job
    rows: int

    def hold(self, rounds: int) -> list[Score]:
        self.job.start_afresh()
        opened, shares = self.job.remote(), []
        for epoch in range(3):
            self.job.distant.answered.clear()
            self.job.in_workers(opened, self.job.shuffled(epoch, self.rows))
            shares.append(sum(self.job.distant.answered) / opened.nbytes)
        print(f"{self.name:46}three epochs fetched", *(f"{it:.3f}" for it in shares), "times the table", flush=True)
        return [Score(self.name, "the table", 1 / sum(shares), 1 / 1.1)]


def first_epoch(name: str, job: Job, rows: int) -> Contest:
    def timed(table: Callable[[], tenon.Table]) -> Contestant:
        def run(number: int) -> float:
            batches = job.shuffled(number, rows)
            job.start_afresh()
            return milliseconds(lambda: job.in_workers(table(), batches))

        return run

    return Contest(name, {"tenon": timed(job.remote), "s5cmd, local": timed(job.local)}, {"s5cmd, local": 0.8})


def later_job(name: str, job: Job, rows: int) -> Contest:
    """Each round opens the table anew, so its time has the first batches of a process too."""

    def timed(table: Callable[[], tenon.Table]) -> Contestant:
        def run(number: int) -> float:
            opened = table()
            job.distant.answered.clear()
            elapsed = job.read(opened, job.shuffled(number, rows))
            if job.distant.answered:
                raise SystemExit("a later job has fetched rows")
            return elapsed

        return run

    job.start_afresh()
    for opened in job.remote(), job.local():
        job.in_workers(opened, job.shuffled(99, 10_000))
    os.sync()
    return Contest(name, {"tenon": timed(job.remote), "local": timed(job.local)}, {"local": 0.8})


def too_large(name: str, job: Job, rows: int) -> Contest:
    """Times 20 batches after 20 others, or later after a million more ids. The cache is a tenth of the table."""
    is_zipf = "zipf" in name

    def timed(**parameters: int) -> Contestant:
        def run(number: int) -> float:
            random, table = np.random.default_rng(number), job.table
            batches = [zipf(table, random)[:rows] if is_zipf else table.ids(random, rows) for _ in range(40)]
            job.start_afresh()
            opened = job.remote(**parameters)
            job.read(opened, batches[:20] + [zipf(table, random) for _ in range(10 if "later" in name else 0)])
            return job.read(opened, batches[20:])

        return run

    contestants = {
        "tenon": timed(cache_base_size=job.table.rows * job.table.row_bytes // 10),
        "no cache": timed(cache_base_size=0, table_base_cache=0),
        "row cache alone": timed(cache_base_size=0),
    }
    return Contest(name, contestants, {"no cache": 2 if is_zipf else 1})


KINDS: dict[str, tuple[Callable[[str, Job, int], Event], list[int]]] = {
    "traffic": (Traffic, [256, 10_000]),
    "first-epoch": (first_epoch, [256, 10_000]),
    "later-job": (later_job, [256, 10_000, 500_000]),
    "too-large/uniform": (too_large, [256]),
    "too-large/zipf": (too_large, [256]),
    "too-large/zipf-later": (too_large, [256]),
}


def events(names: list[str], arguments: argparse.Namespace) -> Iterator[Event]:
    os.environ.update(KEYS)
    with tempfile.TemporaryDirectory(dir=arguments.directory) as directory, \
            temporary_table(arguments.directory, int(arguments.gib * GIB / 4), 400) as table, \
            minio(Path(directory, "minio")) as direct, delayed(direct, DELAY) as distant:
        job = Job(table, Path(directory), distant)
        job.s5cmd("mb", "s3://bench")
        job.s5cmd("cp", table.path, URI)
        for name in names:
            kind, rows = name.removeprefix("node-cache/").rsplit("/", 1)
            yield KINDS[kind][0](name, job, int(rows))


CASES = [f"node-cache/{kind}/{rows}" for kind, (_, sizes) in KINDS.items() for rows in sizes]
SUITE = Suite(CASES, events, lambda _: ["s5cmd", "curl"])
