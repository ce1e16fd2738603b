"""Gathers from another process's 1 GiB, beside Open MPI and UCX."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from building import build, own, tenon_flags
from contest import Contest, Contestant, Suite
from tables import SPREADS

# A namespace keeps the peers' ports off the network, and lets them have reno, since BBR halves loopback's speed.
SET_UP = 'ip link set lo up && echo reno >/proc/sys/net/ipv4/tcp_congestion_control && exec "$@"'
ISOLATED = ["unshare", "-Urn", "sh", "-c", SET_UP, "sh"]
MPIRUN = "mpirun --allow-run-as-root --oversubscribe -n 2 --mca plm_rsh_agent false --mca pml ob1".split()
OVER_TCP = "--mca btl self,tcp --mca btl_tcp_if_include lo --mca osc pt2pt".split()


@dataclass(frozen=True)
class Case:
    component: str
    row_bytes: int
    peers: str
    target: float
    rows: int = 100_000
    batches: int = 5
    is_first: bool = False  # Otherwise as many untimed batches come before.


CASES = {
    "tcp-400": Case("tcp", 400, "mpi-get", 1.8),
    "tcp-4k": Case("tcp", 4096, "mpi-get", 1.4, batches=3),
    "shm-400": Case("shm", 400, "mpi-window|ucx-sm", 2),
    "shm-4k": Case("shm", 4096, "mpi-window|ucx-sm", 1.4),
    "tcp-8-bytes": Case("tcp", 8, "ucx-tcp", 1, rows=1, batches=20_000),
}
CASES |= {f"first-{name}": replace(it, batches=7, is_first=True) for name, it in CASES.items() if it.rows > 1}


def contests(names: list[str], arguments: argparse.Namespace) -> Iterator[Contest]:
    with tempfile.TemporaryDirectory() as home:
        tenon = build(own("remote_tenon"), Path(home), *tenon_flags(arguments.build))
        mpi = build(own("remote_mpi"), Path(home), compiler="mpicxx")
        ucx = build(own("remote_ucx"), Path(home), "-lucp", "-lucs")
        peers = {
            "mpi-get": [*MPIRUN, *OVER_TCP, mpi, "get"],
            "mpi-window": [*MPIRUN, "--mca", "btl", "self,vader", mpi, "window"],
            "ucx-sm": [ucx, "sm"],
            "ucx-tcp": [ucx, "tcp"],
        }
        environment = {"PATH": os.environ["PATH"] + ":/usr/sbin", "HOME": home, "TMPDIR": home}

        def contestant(command: list[str], case: Case, spread: str) -> Contestant:
            numbers = case.row_bytes, case.rows, case.batches, 0 if case.is_first else case.batches
            words = [*ISOLATED, *command, *map(str, numbers), spread]
            return lambda seed: float(subprocess.check_output([*words, str(seed)], env=environment, timeout=600))

        for name in names:
            case, spread = CASES[name.split("/")[0]], name.split("/")[1]
            commands = {"tenon": [tenon, case.component], **{peer: peers[peer] for peer in case.peers.split("|")}}
            contestants = {who: contestant(command, case, spread) for who, command in commands.items()}
            yield Contest(name, contestants, {case.peers: case.target})


SUITE = Suite(
    [f"{case}/{spread}" for case in CASES for spread in SPREADS],
    contests,
    programs=lambda _: ["g++", "mpicxx", "mpirun", "unshare"],
)
