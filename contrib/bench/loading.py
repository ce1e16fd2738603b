"""Batches and epochs of a dataset that Hugging Face's `datasets` has saved, beside that library."""

from __future__ import annotations

import argparse
import importlib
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
from contest import Contest, Contestant, Event, Score, Suite, in_turns, show
from delay import delayed
from epochs import milliseconds
from objects import DELAY, KEYS, minio
from records import records

import tenon

BATCH = 256


def batches(name: str, saved: Path) -> Contest:
    """Each round has 20 batches."""
    theirs = importlib.import_module("datasets").load_from_disk(saved).with_format("numpy")
    ours = tenon.Dataset(saved)

    def timed(take: Callable[[Any], Any]) -> Contestant:
        def run(number: int) -> float:
            all_ids, total = np.random.default_rng(number).integers(0, len(ours), (20, BATCH)), 0.0
            for ids in all_ids:
                start = time.perf_counter()
                batch = take(ids)
                total += time.perf_counter() - start
                if not np.array_equal(batch["label"], ids) or batch["text"][-1].count(" ") + 1 != len(
                    batch["tokens"][-1]
                ):
                    raise SystemExit("wrong rows")
            return total * 1000 / len(all_ids)

        return run

    for first in range(0, len(ours), 10_000):  # Both map their files.
        ours[first : first + 10_000], theirs[first : first + 10_000]
    return Contest(
        name, {"tenon": timed(lambda ids: dict(ours[ids])), "datasets": timed(theirs.__getitem__)}, {"datasets": 10}
    )


def private_mebibytes(process: int) -> float:
    """Of a process and its children, with what they share counted once. Mapped files do not count."""
    try:
        children = [
            it for task in Path(f"/proc/{process}/task").iterdir() for it in (task / "children").read_text().split()
        ]
        lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
    except OSError:
        return 0
    own = sum(int(it.split()[1]) for it in lines if it.startswith(("Pss_Anon", "Pss_Shmem"))) / 1024
    return own + sum(private_mebibytes(int(it)) for it in children)


@dataclass(frozen=True)
class Epoch:
    """Each runs in a new process, whose imports are not timed."""

    name: str
    saved: Path

    def _run(self, reader: str) -> tuple[float, float]:
        command = [sys.executable, "-B", Path(__file__).with_name("one_epoch.py"), reader, self.saved, str(BATCH)]
        with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True) as process:
            peak = 0.0
            while process.poll() is None:
                peak = max(peak, private_mebibytes(process.pid))
                time.sleep(0.05)
            return float(process.communicate()[0]), peak

    def hold(self, rounds: int) -> list[Score]:
        costs = in_turns({"tenon": lambda _: self._run("tenon"), "DataLoader": lambda _: self._run("datasets")}, rounds)
        ours, theirs = (np.median(it, axis=0) for it in costs.values())
        faster, smaller = theirs / ours
        show(self.name, "tenon", [it for it, _ in costs["tenon"]], f"{ours[1]:.0f} MiB")
        show(
            self.name,
            "DataLoader",
            [it for it, _ in costs["DataLoader"]],
            f"{theirs[1]:.0f} MiB; tenon is {faster:.2f}x, with {1 / smaller:.2f} of the memory",
        )
        return [Score(self.name, "DataLoader", faster, 10), Score(f"{self.name}, memory", "DataLoader", smaller, 5)]


def blocks(name: str, saved: Path, port: int, answered: list[int]) -> Contest:
    context = tenon.Context({"storage_s3_endpoint": f"http://127.0.0.1:{port}", "cache_base_size": 0})
    files, size = (
        sorted(it.name for it in saved.glob("*.arrow")),
        sum(it.stat().st_size for it in saved.glob("*.arrow")),
    )
    for file in saved.iterdir():
        tenon.storage.copy(file, f"s3://bench/saved/{file.name}", context=context)
    data = tenon.Dataset("s3://bench/saved", context)

    def epoch(shuffle: Any) -> Contestant:
        def run(number: int) -> float:
            answered.clear()
            start = time.perf_counter()
            labels = [it["label"].copy() for it in tenon.Loader(data, BATCH, shuffle=shuffle, seed=number)]
            elapsed = time.perf_counter() - start
            if not np.array_equal(np.sort(np.concatenate(labels)), np.arange(len(data))):
                raise SystemExit("wrong rows")
            if number == 0:
                print(f"{name:46}shuffle={shuffle} fetched {sum(answered) / size:.3f} times the files", flush=True)
            return elapsed * 1000

        return run

    def copy() -> None:
        for file in files:
            with tenon.open(f"s3://bench/saved/{file}", context=context) as stream:
                stream.read()

    contestants = {
        "tenon": epoch("blocks"),
        "loader, in order": epoch(False),
        "files, in order": lambda _: milliseconds(copy),
    }
    return Contest(name, contestants, {"loader, in order|files, in order": 0.8})


def events(names: list[str], arguments: argparse.Namespace) -> Iterator[Event]:
    os.environ.update(KEYS, HF_HUB_OFFLINE="1")
    datasets = importlib.import_module("datasets")
    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
        saved = Path(directory, "saved")
        datasets.Dataset(records(max(int(arguments.gib * 40_000), 1000))).save_to_disk(saved)
        os.sync()
        if "dataset/batch" in names:
            yield batches("dataset/batch", saved)
        if "dataset/epoch" in names:
            yield Epoch("dataset/epoch", saved)
        if "dataset/blocks" in names:
            with minio(Path(directory, "minio")) as direct, delayed(direct, DELAY) as distant:
                subprocess.run(
                    ["s5cmd", "--endpoint-url", f"http://127.0.0.1:{direct}", "mb", "s3://bench"],
                    check=True,
                    stdout=subprocess.DEVNULL,
                )
                yield blocks("dataset/blocks", saved, distant.port, distant.answered)


SUITE = Suite(
    ["dataset/batch", "dataset/epoch", "dataset/blocks"],
    events,
    lambda case: ["s5cmd", "curl"] if case.endswith("blocks") else [],
    modules=("datasets", "torch"),
)
