"""A private copy of the installed tree, and ways to run its tools."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(os.environ["TENON_TEST_SOURCE"])
BUILD = Path(os.environ["TENON_TEST_BUILD"])
DOUBLES = BUILD / "doubles/.libs"
CUDA_ON_DOUBLE = BUILD / "doubles/cuda/.libs/tenon_accelerator_cuda.so"
GPU_NODE = {"HWLOC_XMLFILE": str(SOURCE / "testbed/gpu-node.xml")}
CPU_NODE = {"HWLOC_SYNTHETIC": "core:2 pu:1"}
# For a program that frees nothing on purpose, or that LeakSanitizer can start no thread in.
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}


def as_node(profiles):
    program = BUILD / "testbed/as-node"
    if not program.exists() or subprocess.run([program, profiles, "true"]).returncode == 77:
        pytest.skip("seccomp is not available")
    return [program, profiles]


def limited(limits):
    return {"LD_PRELOAD": str(DOUBLES / "liblimits.so"), "LIMITS": limits}


def settings(**parameters):
    return {f"TENON_MCA_{name}": str(value) for name, value in parameters.items()}


def by_name(items):
    return {item["name"]: item for item in items}


class Installed:
    for_check = {}  # What a site would set for `--check` to accept this tree.

    def __init__(self, root, work):
        self.root = root
        self.work = work
        self.bindir = root / os.environ["TENON_TEST_BINDIR"].lstrip("/")
        self.components = next(root.rglob("tenon_io_posix.so")).parent
        self.env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.env.update(PATH=os.environ["PATH"], HOME=str(work), TMPDIR=str(work), AWS_EC2_METADATA_DISABLED="true")

    def run(self, tool, *arguments, status=0, env=None, under=(), unprivileged=False, **options):
        """Requires the exit `status`, unless it is None."""
        if unprivileged and os.geteuid() == 0:
            options.update(user=65534, group=65534, extra_groups=[])
        command = [os.fspath(word) if isinstance(word, (bytes, Path)) else str(word)
                   for word in (*under, self.bindir / tool, *arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "surrogateescape", **options}
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        env = {**self.env, **(self.for_check if "--check" in arguments else {}), **(env or {})}
        done = subprocess.run(command, env=env, cwd=self.work, timeout=120, **options)
        assert status in (None, done.returncode), (done.stdout, done.stderr)
        return done

    def info(self, *arguments, **options):
        return self.run("tenon_info", *arguments, **options)

    def snapshot(self, *arguments, **options):
        return json.loads(self.info("--json", *arguments, **options).stdout)

    def candidates(self, framework="io", **options):
        return by_name(by_name(self.snapshot(**options)["frameworks"])[framework]["components"])

    def require(self, *names, framework="io"):
        found = self.candidates(framework)
        for name in names:
            if name not in found or found[name]["state"] == "disqualified":
                pytest.skip(f"{framework}/{name} is not built, or cannot run here")

    def save(self, name, array):
        np.save(self.work / name, array)
        return self.work / name

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # Files of the tree are hard links to those of other tests.
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def gather(self, source, ids, *arguments, **options):
        """`ids` is a path, or values to save as a .npy."""
        ids = ids if isinstance(ids, Path) else self.save("ids.npy", ids)
        return self.run("tenon", "gather", source, "--ids", ids, "-o", "out.npy", *arguments, **options)

    def output(self):
        return np.load(self.work / "out.npy", max_header_size=1 << 30)

    def work_once(self, *arguments, **options):
        """Runs the main job on an uncached file, checks the rows, and returns what it printed on stderr."""
        table = np.arange(500_000, dtype=np.int64).reshape(-1, 50)
        ids = np.random.default_rng(1).integers(0, len(table), 200)
        with self.save("table.npy", table).open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        done = self.gather("table.npy", ids, *arguments, **options)
        if done.returncode == 0:
            assert np.array_equal(self.output(), table[ids])
        return done.stderr

    def add(self, name, content=None):
        """Installs a test double as an io component, or `content` under that name."""
        file = f"tenon_io_{name}.so"
        return self.write(self.components / file, (DOUBLES / file).read_bytes() if content is None else content)

    def provide_vendor_library(self):
        (self.work / "vendor").mkdir(exist_ok=True)
        shutil.copy(DOUBLES / "libvendor.so", self.work / "vendor")
        return {"LD_LIBRARY_PATH": str(self.work / "vendor")}

    def site_file(self, name, content):
        directory = Path(by_name(self.snapshot(status=None)["paths"])["sysconfdir"]["value"])
        if self.root not in directory.parents:
            pytest.skip("sysconfdir is outside the prefix, so a copy of the tree has none of its own")
        return self.write(directory / name, content)
