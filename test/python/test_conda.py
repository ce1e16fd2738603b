"""Beside the libraries of a conda environment, which bring a newer libstdc++ and OpenSSL than the system's."""

import os
import subprocess
from pathlib import Path

import pytest
from built import require_component
from test_members import TOOL

CONDA = Path(__file__).parents[1] / "testbed/conda-python"
EXAMPLES = Path(__file__).parents[2] / "contrib/examples"
OTHERS = "import ssl, h5py, pyarrow.parquet, torch"
# This loads libcurl too, and with it libssl.
USE_TENON = """
import tenon
assert tenon.Table("table.npy")[[1, 2]].shape == (2, 3, 2)
try:
    tenon.open("https://127.0.0.1:1/x", context=tenon.Context({"storage_base_retries": 0}))
except (tenon.IoError, tenon.UnavailableError):
    pass
"""


@pytest.fixture
def conda(path):
    if "-fsanitize" in os.environ["CXX"]:
        pytest.skip("its interpreter is not built for the sanitizers")
    if subprocess.run([CONDA, "installed"]).returncode != 0:
        pytest.skip("the environment is missing; run: test/testbed/conda-python install")
    python = subprocess.check_output([CONDA, "path"], text=True).strip()

    def run(*words, **env):
        done = subprocess.run([python, "-B", *words], cwd=path.parent, capture_output=True, text=True, timeout=600,
                              env={**os.environ, "CONDA_PREFIX": str(Path(python).parents[1]), **env})
        assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("order", [(USE_TENON, OTHERS), (OTHERS, USE_TENON)], ids=["tenon first", "tenon last"])
def test_either_order_of_imports(conda, order):
    conda("-c", "\n".join(order))


def test_immutable_arrays_are_not_written_to(conda):
    conda("-c", """
import jax.numpy as jnp, numpy as np, pyarrow, tenon
np.save("column.npy", np.ones(4, np.float32))
for out in jnp.zeros(2), pyarrow.array(np.zeros(2, np.float32)):
    try:
        tenon.Table("column.npy").gather([0, 1], out)
    except tenon.InvalidArgumentError as error:
        assert "immutable" in str(error)
    assert not np.asarray(out).any()
""")


def test_autograd_of_a_recent_pytorch_learns_of_the_write(conda):
    conda("-c", """
import tenon, torch
table, out = tenon.Table("table.npy"), torch.zeros(1, 3, 2)
table.gather([0], out)
assert out._version == 1
with torch.inference_mode():
    assert table.gather([0], torch.zeros(1, 3, 2)).any()
""")


def test_files_that_their_own_libraries_wrote_are_not_taken_for_raw_rows(conda):
    conda("-c", """
import h5py, numpy as np, pyarrow as pa, pyarrow.feather, pyarrow.parquet, tenon, torch
rows = np.arange(1000)
table = pa.table({"x": rows})
for name, block in ("plain.h5", None), ("block.h5", 512):
    with h5py.File(name, "w", userblock_size=block) as file:
        file["x"] = rows
pa.parquet.write_table(table, "t.parquet")
with pa.ipc.new_file("t.arrow", table.schema) as file, pa.ipc.new_stream("t.arrows", table.schema) as stream:
    file.write(table), stream.write(table)
torch.save(torch.tensor(rows), "t.pt")
torch.save(torch.tensor(rows), "old.pt", _use_new_zipfile_serialization=False)
for name, kind in {"plain.h5": "HDF5", "block.h5": "HDF5", "t.parquet": "Parquet", "t.arrow": "Arrow file",
                   "t.arrows": "Arrow stream", "t.pt": "PyTorch", "old.pt": "PyTorch"}.items():
    try:
        tenon.Table(name, dtype="u1")
    except tenon.BadFormatError as error:
        assert kind in str(error), error
    else:
        raise AssertionError(name)
""")


def test_safetensors_files_and_the_types_that_numpy_lacks(conda):
    conda(Path(__file__).with_name("with_safetensors.py"), TOOL)


def test_datasets_of_hugging_face(conda, tmp_path):
    require_component("arrow", "table")
    conda(Path(__file__).with_name("with_datasets.py"), HF_HOME=str(tmp_path), HF_HUB_OFFLINE="1",
          HF_DATASETS_OFFLINE="1", HF_DATASETS_DISABLE_PROGRESS_BARS="1")


@pytest.mark.parametrize("file, component", [
    ("conda_columns.py", "arrow"), ("conda_parquet.py", "parquet"), ("conda_zarr.py", "zarr"),
    ("conda_hdf5.py", "hdf5"), ("conda_sparse.py", "zarr"), ("conda_shards.py", "tar"),
    ("conda_tensors.py", "torch"), ("conda_numbers.py", "parquet"),
])
def test_columns_against_their_writers(conda, tmp_path, file, component):
    require_component(component, "table")
    conda("-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest", "--basetemp", tmp_path / "inner",
          Path(__file__).with_name(file), HF_HOME=str(tmp_path), HF_HUB_OFFLINE="1")


def test_a_killed_training_job_resumes_to_the_same_loss(conda, tmp_path):
    require_component("arrow", "table")
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0",
              "--local-addr=127.0.0.1", EXAMPLES / "finetune.py"]
    env = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    unbroken = conda(*launch, "unbroken.pt", **env).splitlines()
    with pytest.raises(AssertionError, match="SIGKILL"):
        conda(*launch, "broken.pt", "--kill-at=33", **env)
    resumed = conda(*launch, "broken.pt", **env).splitlines()
    losses = [float(it.rpartition(" ")[2]) for it in unbroken]
    assert resumed[0].startswith("step 40:") and resumed == unbroken[-len(resumed) :] and losses[-1] < losses[0] / 1.5


def test_importing_tenon_imports_no_framework(conda):
    conda("-c", "import sys, tenon; assert not {'torch', 'torch_geometric'} & {*sys.modules}")


@pytest.mark.parametrize("checks", [["types_shapes_and_copies", "compiled_without_a_break", "distributed",
                                     "graphs_read_the_present_table", "every_tracer_sees_the_gather",
                                     "a_batch_is_a_list", "the_profiler_shows_the_gather"],
                                    ["heterogeneous", "side_by_side", "what_pyg_would_get_wrong_is_refused",
                                     "sampling_by_time"]], ids=["torch", "pyg"])
def test_modules_and_stores(conda, tmp_path, checks):
    require_component("torch", "table")
    conda(Path(__file__).with_name("with_pytorch.py"), *checks, TORCHINDUCTOR_CACHE_DIR=str(tmp_path), CXX="g++",
          PYTHONWARNINGS="ignore", KINETO_LOG_LEVEL="5")


def test_graphsage_reaches_the_same_loss_from_disk(conda):
    first, on_disk, in_memory = (float(line.split(": ")[1]) for line in conda(EXAMPLES / "graphsage.py").splitlines())
    assert on_disk == pytest.approx(in_memory, rel=1e-3) and on_disk < first / 2


def test_the_other_examples(conda, path):
    assert conda(EXAMPLES / "fp8_embedding.py") == "(8, 128, 1024) of torch.bfloat16, the same as from memory: True\n"
    path.rename(path.with_name("features.npy"))
    assert conda(EXAMPLES / "dataset.py", PYTHONWARNINGS="ignore") == "(100, 3, 2) (3, 2, 2) True\nTrue\n"


@pytest.mark.parametrize("examples", [EXAMPLES, Path(__file__).parents[1] / "released/0.3.0/examples"])
def test_a_corpus_is_embedded_through_a_kill_and_then_searched(conda, examples):
    require_component("parquet", "table")
    assert conda(examples / "search.py").splitlines() == ["rank 1 was killed, and 1500 rows are missing",
                                                          "the best is doc-4321; absent: ['deleted']"]


def test_a_training_script_of_0_2_0_still_runs(conda):
    assert conda(Path(__file__).parents[1] / "released/0.2.0/examples/training.py", PYTHONWARNINGS="ignore") == ""
