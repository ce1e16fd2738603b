"""Copies of 1 GiB: to and from MinIO beside curl and s5cmd, and on one disk beside cp."""

from __future__ import annotations

import argparse
import contextlib
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from contest import GIB, Contest, Contestant, Suite
from delay import delayed

S3_SERVER = Path(__file__).parents[2] / "test/testbed/s3-server"
KEYS = {"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret", "AWS_REGION": "us-east-1"}
CURL = ["curl", "-qsSf", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "testkey:testsecret"]
CURL += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
DELAY = 0.02

Command = list[str]


@contextlib.contextmanager
def minio(directory: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    subprocess.run([S3_SERVER, "start", directory], env={**os.environ, "S3_PORT": str(port)}, check=True,
                   stdout=subprocess.DEVNULL)
    try:
        yield port
    finally:
        subprocess.run([S3_SERVER, "stop", directory], check=True)


class Copies:
    def __init__(self, directory: Path, build: Path) -> None:
        self._tenon = str(build.resolve() / "bin/tenon")
        self._source, self._copy = str(directory / "source"), str(directory / "copy")
        self._environment = {**KEYS, "PATH": os.environ["PATH"], "HOME": str(directory)}
        Path(self._source).write_bytes(np.random.default_rng(1).bytes(GIB))

    def run(self, command: Command, port: int = 1) -> None:
        endpoints = dict.fromkeys(["AWS_ENDPOINT_URL", "S3_ENDPOINT_URL"], f"http://127.0.0.1:{port}")
        subprocess.run(command, env={**self._environment, **endpoints}, check=True, stdout=subprocess.DEVNULL)

    def _timed(self, commands: list[Command], port: int = 1, then: tuple[Command, ...] = ()) -> Contestant:
        """The commands, and those that follow untimed, must leave the source's bytes in the copy."""

        def run(_: int) -> float:
            os.sync()
            np.ones(2 * GIB, np.uint8)  # A virtual machine's host may have taken free memory back.
            start = time.perf_counter()
            for command in commands:
                self.run(command, port)
            elapsed = time.perf_counter() - start
            for command in (*then, ["cmp", self._source, self._copy], ["rm", self._copy]):
                self.run(command)
            return elapsed * 1000

        return run

    def local(self) -> dict[str, Contestant]:
        return {
            "tenon": self._timed([[self._tenon, "cp", self._source, self._copy]]),
            "cp+sync": self._timed([["cp", self._source, self._copy], ["sync", self._copy]]),
        }

    def up(self, port: int, direct: int) -> dict[str, Contestant]:
        url = f"http://127.0.0.1:{direct}/bench/up"
        fetch = ([*CURL, "-o", self._copy, url], [*CURL, "-X", "DELETE", url])
        commands = {
            "tenon": [self._tenon, "cp", self._source, "s3://bench/up"],
            "s5cmd": ["s5cmd", "cp", self._source, "s3://bench/up"],
            "curl": [*CURL, "-T", self._source, f"http://127.0.0.1:{port}/bench/up"],
        }
        return {name: self._timed([command], port, fetch) for name, command in commands.items()}

    def down(self, port: int, direct: int) -> dict[str, Contestant]:
        """Tenon syncs what it writes, so the peers are timed both with and without that."""
        self.run(["s5cmd", "cp", self._source, "s3://bench/down"], direct)
        peers = {
            "s5cmd": ["s5cmd", "cp", "s3://bench/down", self._copy],
            "curl": [*CURL, "-o", self._copy, f"http://127.0.0.1:{port}/bench/down"],
        }
        return {
            "tenon": self._timed([[self._tenon, "cp", "s3://bench/down", self._copy]], port),
            **{name: self._timed([command], port) for name, command in peers.items()},
            **{f"{name}+sync": self._timed([command, ["sync", self._copy]], port) for name, command in peers.items()},
        }


def contests(names: list[str], arguments: argparse.Namespace) -> Iterator[Contest]:
    remote = [name for name in names if name != "local-copy"]
    with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
        copies = Copies(Path(directory), arguments.build)
        if "local-copy" in names:
            yield Contest("local-copy", copies.local(), {"cp+sync": 0.95})
        if remote:
            with minio(Path(directory, "minio")) as direct, delayed(direct, DELAY) as distant:
                copies.run([*CURL, "-X", "PUT", f"http://127.0.0.1:{direct}/bench"])
                for name in remote:
                    direction = copies.up if "up" in name else copies.down
                    port, peers = (distant.port, "s5cmd") if "delayed" in name else (direct, "s5cmd|curl")
                    yield Contest(name, direction(port, direct), {peers: 0.95})


SUITE = Suite(
    ["local-copy", "s3-up", "s3-down", "s3-up-delayed", "s3-down-delayed"],
    contests,
    programs=lambda name: ["s5cmd", "curl"] if name.startswith("s3") else [],
)
