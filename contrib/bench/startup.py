"""What a process pays for Tenon before any work and for its accounts, and tenon_info beside ompi_info."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from building import build, install, own, tenon_flags
from contest import Contest, Contestant, Suite


def timed(runs: int, *command: str) -> Contestant:
    def run(_: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return (time.perf_counter() - start) * 1000 / runs

    return run


def contests(names: list[str], arguments: argparse.Namespace) -> Iterator[Contest]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if "start" in names:
            (directory / "empty.cpp").write_text("int main() {}\n")
            tenon = timed(100, build(own("select_io"), directory, *tenon_flags(arguments.build)))
            empty = timed(100, build(directory / "empty.cpp", directory))
            contestants = {"tenon": tenon, "empty": empty, "empty+5ms": lambda number: empty(number) + 5}
            yield Contest("start", contestants, {"empty+5ms": 1})
        if "accounting" in names:
            program = build(own("accounting"), directory, *tenon_flags(arguments.build))
            contestants = {"tenon": lambda _: float(subprocess.check_output(program)), "50ns-each": lambda _: 50.0}
            yield Contest("accounting", contestants, {"50ns-each": 1})
        if "info" in names:
            info = str(install(arguments.build, directory) / "tenon_info")
            contestants = {"tenon": timed(5, info, "--json"), "ompi_info": timed(5, "ompi_info", "--all")}
            yield Contest("info", contestants, {"ompi_info": 3})


SUITE = Suite(["start", "accounting", "info"], contests,
              programs=lambda name: ["ompi_info" if name == "info" else "g++"])
