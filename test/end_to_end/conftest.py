import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("installed", "building")
from installed import BUILD, Installed, settings  # noqa: E402


@pytest.fixture(scope="session")
def staged():
    """Where another user can reach it, and on a disk, which /tmp may not be."""
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="tenon-test-", dir="/var/tmp") as directory:
        os.chmod(directory, 0o755)
        yield shutil.copytree(BUILD / "out/stage", Path(directory).resolve() / "stage", symlinks=True)


@pytest.fixture
def complete(staged):
    with tempfile.TemporaryDirectory(dir=staged.parent) as directory:
        os.chmod(directory, 0o755)
        work = Path(directory) / "work"
        work.mkdir()
        work.chmod(0o777)
        yield Installed(shutil.copytree(staged, work.parent / "root", symlinks=True, copy_function=os.link), work)


@pytest.fixture
def tenon(complete):
    """Without the GPU components, which would have things of their own to say about an imitated GPU node."""
    built = {name: path for name in ("cuda", "rocm") for path in complete.components.glob(f"*_accelerator_{name}.so")}
    for path in built.values():
        path.unlink()
    complete.for_check = settings(accelerator="^" + ",".join(built)) if built else {}
    return complete
