"""The benchmarks' command line. Nothing here depends on a time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

MAIN = Path(os.environ["TENON_TEST_SOURCE"]).parent / "contrib/bench/main.py"


def bench(directory, *words):
    return subprocess.run([sys.executable, "-B", MAIN, "--directory", directory, *words], cwd=directory, text=True,
                          env={**os.environ, "PATH": str(directory)}, capture_output=True, timeout=120)


def test_a_case_is_run_beside_its_peer(tmp_path):
    done = bench(tmp_path, "--gib", "0.001", "cold-100k/skewed/owner", "--repeats", "1")
    assert done.returncode == 0, done.stderr
    assert [line.split()[1] for line in done.stdout.splitlines()[:3]] == ["tenon", "numpy", "numpy+hugepage"]
    assert "of 1 targets are met" in done.stdout


@pytest.mark.parametrize(("words", "cause"), [
    ("cold-100", "no such case: cold-100"),
    ("cached-1m s3-up cold-1m", "not in PATH: curl, fio, s5cmd"),
    ("cached-1m --repeats 0", "--repeats must be"),
    ("cached-1m --gib 0", "--gib must be"),
    ("cached-1m --directory absent", "absent is not a directory"),
])
def test_a_mistake_is_refused_before_anything_runs(tmp_path, words, cause):
    done = bench(tmp_path, *words.split())
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr
