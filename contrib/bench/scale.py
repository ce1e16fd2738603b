"""How time and memory grow with the job."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from building import build, install, own, tenon_flags
from contest import GIB, Cost, Growth, Suite
from tables import Table, temporary_table

JOBS = Path(__file__).with_name("scale_jobs.py")


def job(name: str, table: Table, source: object, *numbers: int, under: tuple[str, ...] = ()) -> Cost:
    words = map(str, (JOBS, name, table.path, table.rows, source, *numbers))
    return Cost(*map(float, subprocess.check_output([*under, sys.executable, "-B", *words]).split()))


def own_v1_cgroup() -> str | None:
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return next((path for _, controllers, path in lines if controllers == "memory"), None)


@contextlib.contextmanager
def memory_limit(size: int) -> Iterator[tuple[str, ...]]:
    """Words to put before a command. Under cgroup v1 it makes a group inside this process's own."""
    own_group = own_v1_cgroup()
    if own_group is None:
        yield ("systemd-run", "-q", "--scope", "--user" if os.geteuid() else "--system", f"-pMemoryMax={size}")
        return
    group = Path(tempfile.mkdtemp(dir=f"/sys/fs/cgroup/memory{own_group}"))
    try:
        (group / "memory.limit_in_bytes").write_text(str(size))
        yield ("sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(group))
    finally:
        group.rmdir()


def peak_of(pid: int) -> float:
    """In MiB, without the pages of files that it has mapped, which are the page cache's."""
    sizes = {line.split(":")[0]: line.split()[1:2] for line in Path(f"/proc/{pid}/status").read_text().splitlines()}
    return (int(*sizes["VmHWM"]) - int(*sizes["RssFile"])) / 1024


@dataclass(frozen=True)
class Jobs:
    table: Table
    bindir: Path
    select_io: str

    @contextlib.contextmanager
    def serving(self, shards: int) -> Iterator[tuple[str, list[subprocess.Popen[str]]]]:
        with contextlib.ExitStack() as stack:
            servers = []
            for index in range(shards):
                words = ["serve", f"t={self.table.path}", f"--shard={index}/{shards}", "--preload", "--address-file=-"]
                command = [str(self.bindir / "tenon"), *words]
                servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True))
                stack.enter_context(servers[-1])
                stack.callback(servers[-1].terminate)
            yield f"tenon://{','.join(it.stdout.readline().strip() for it in servers if it.stdout)}/t", servers

    def rows(self, cached: int, count: int, seed: int) -> Cost:
        self.table.set_cache(cached)
        return job("gather", self.table, self.table.path, count, 1, seed)

    def confined(self, percent: int, seed: int) -> Cost:
        """Ten batches from a table that is so many percent of the memory allowed."""
        self.table.set_cache(0)
        with memory_limit(self.table.path.stat().st_size * 100 // percent) as under:
            return job("gather", self.table, self.table.path, 100_000, 10, seed, under=under)

    def clients(self, count: int, seed: int) -> Cost:
        """The memory is the server's, beside its table."""
        with self.serving(1) as (uri, [server]):
            Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Loading mapped the file too, so reset the peak.
            elapsed = job("clients", self.table, uri, count, seed).milliseconds
            return Cost(elapsed, peak_of(server.pid) - self.table.rows * self.table.row_bytes / 2**20)

    def shards(self, count: int, seed: int) -> Cost:
        """Opening the table, and ten batches with 2,000 rows for each shard."""
        with self.serving(count) as (uri, _):
            return job("gather", self.table, uri, 2000 * count, 10, seed)

    def components(self, info: bool, count: int, _: int) -> Cost:
        """Copies of io/posix under other names of the same length."""
        original = next(self.bindir.parent.rglob("tenon_io_posix.so")).read_bytes()
        with tempfile.TemporaryDirectory() as directory:
            for name in (f"c{number:04}" for number in range(count)):
                renamed = original.replace(b"name\0posix\0", f"name\0{name}\0".encode())
                Path(directory, f"tenon_io_{name}.so").write_bytes(renamed)
            command = [str(self.bindir / "tenon_info"), "--check"] if info else [self.select_io]
            environment = {**os.environ, "TENON_MCA_mca_base_component_path": f"{directory}:SYSTEM_DEFAULT"}
            start = time.perf_counter()
            done = subprocess.run(["time", "-f%M", *command], env=environment, check=True, capture_output=True)
            return Cost((time.perf_counter() - start) * 1000, int(done.stderr.split()[-1]) / 1024)


# The unit, the sizes, and what takes a size and a seed.
CASES: dict[str, tuple[str, tuple[int, ...], Callable[[Jobs], Callable[[int, int], Cost]]]] = {
    "scale/cold-rows": ("rows", (40_000, 400_000, 4_000_000), lambda it: functools.partial(it.rows, 0)),
    "scale/cached-rows": ("rows", (40_000, 400_000, 4_000_000), lambda it: functools.partial(it.rows, 1)),
    "scale/cgroup": ("percent", (50, 200, 800), lambda it: it.confined),
    "scale/select": ("components", (100, 1000), lambda it: functools.partial(it.components, False)),
    "scale/info": ("components", (100, 1000), lambda it: functools.partial(it.components, True)),
    "scale/clients": ("clients", (16, 64, 256), lambda it: it.clients),
    "scale/shards": ("shards", (4, 16, 64), lambda it: it.shards),
}


def growths(names: list[str], arguments: argparse.Namespace) -> Iterator[Growth]:
    with tempfile.TemporaryDirectory() as home, temporary_table(arguments.directory, GIB, 400) as table:
        select_io = build(own("select_io"), Path(home), *tenon_flags(arguments.build))
        jobs = Jobs(table, install(arguments.build, Path(home)), select_io)
        os.environ.update(TENON_MCA_transport="tcp", TENON_MCA_transport_base_key_file=f"{home}/key")
        for name in names:
            unit, sizes, measure = CASES[name]
            yield Growth(name, unit, {size: functools.partial(measure(jobs), size) for size in sizes})


SUITE = Suite(
    list(CASES),
    growths,
    programs=lambda _: ["g++", "time"],
    needs_root=lambda name: name == "scale/cgroup" and own_v1_cgroup() is not None,
)
