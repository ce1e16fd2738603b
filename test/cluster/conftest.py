import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

pytest.register_assert_rewrite("cluster")
from built import require_component  # noqa: E402
from cluster import BINDIR, TABLE, Cluster  # noqa: E402
from hosts import Network  # noqa: E402

for variable in list(os.environ):
    if variable.startswith(("TENON_MCA_", "SLURM_", "OMPI_", "PMI", "UCX_")):
        del os.environ[variable]
os.environ.update(PATH=f"{BINDIR}:{os.environ['PATH']}:/usr/sbin", PYTHON=sys.executable, PYTHONDONTWRITEBYTECODE="1")
# A shell ignores it in background jobs, and children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """In a directory of its own, which is also the home, and has TABLE as t.npy."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    np.save("t.npy", TABLE)
    with contextlib.closing(Cluster()) as made:
        yield made


@pytest.fixture
def disk():
    """A directory on a disk, which /tmp may not be."""
    with tempfile.TemporaryDirectory(prefix="tenon-test-", dir="/var/tmp") as directory:
        yield Path(directory)


@pytest.fixture
def ucx():
    require_component("ucx", "transport")


@pytest.fixture(params=["shm", "tcp"])
def component(request, monkeypatch):
    monkeypatch.setenv("TENON_MCA_transport", request.param)
    return request.param


@pytest.fixture
def network():
    trial = subprocess.run("unshare -Urn ip link add name lan type bridge", shell=True, capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"network namespaces cannot be made: {trial.stderr}")
    with contextlib.closing(Network()) as made:
        yield made
