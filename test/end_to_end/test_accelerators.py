"""The real cuda and rocm DSOs, on their real runtimes and on doubles."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from installed import CPU_NODE, CUDA_ON_DOUBLE, DOUBLES, GPU_NODE, SOURCE, settings

VENDORS = {"cuda": ("cuda", b"libcudart.so", "NVIDIA"), "rocm": ("hip", b"libamdhip64.so", "AMD")}
# What a sound driver shows in the system.
NODES = {
    "cuda": {"/sys/module/nvidia": 0, "/dev/nvidiactl": 0, "/dev/nvidia0": 0},
    "rocm": {"/sys/class/kfd": 0, "/dev/kfd": 0, "/dev/dri/renderD128": 0},
}
EPERM, ENOENT, EACCES = 1, 2, 13


@pytest.fixture(params=VENDORS)
def gpu(request, complete):
    """The name of a GPU component that is built."""
    if not (complete.components / f"tenon_accelerator_{request.param}.so").exists():
        pytest.skip(f"{request.param} is not built")
    return request.param


def node_with(tenon, gpu):
    if gpu == "cuda":
        return GPU_NODE
    xml = (SOURCE / "testbed/gpu-node.xml").read_text().replace("0302 [10de:2330]", "1200 [1002:74a1]")
    return {"HWLOC_XMLFILE": str(tenon.write("amd-node.xml", xml))}


def imitating(tenon, gpu, nodes=(), **variables):
    """`nodes` maps a path to the errno of opening it, where that differs from a sound driver's."""
    if gpu == "cuda":
        tenon.write(tenon.components / CUDA_ON_DOUBLE.name, CUDA_ON_DOUBLE.read_bytes())
    paths = " ".join(f"{path}={error}" for path, error in {**NODES[gpu], **dict(nodes)}.items())
    return {"LD_PRELOAD": f"{DOUBLES}/libcuda.so.1 {DOUBLES}/libfakegpu.so {DOUBLES}/liblimits.so",
            "FAKE_GPU": VENDORS[gpu][0],
            "FAKE_LOG": str(tenon.work / "log"), "DEVICE_NODES": paths, **node_with(tenon, gpu),
            **{name: str(value) for name, value in variables.items()}}


def log(tenon):
    return (tenon.work / "log").read_text().splitlines()


def require_no_real_gpu(tenon):
    if tenon.candidates("accelerator")["null"]["state"] != "selected":
        pytest.skip("this node has a GPU")


def test_on_a_cpu_node_the_real_runtime_disqualifies_itself_in_silence(complete, gpu):
    require_no_real_gpu(complete)
    record = complete.candidates("accelerator", env=CPU_NODE)[gpu]
    assert (record["state"], record["reason"]) == ("disqualified", f"no {VENDORS[gpu][2]} driver is installed")
    assert complete.work_once("--device", "nearest", env=CPU_NODE) == ""
    done = complete.info("--check", env=CPU_NODE)
    assert done.stdout + done.stderr == ""
    message = complete.work_once("--device", "0", env=CPU_NODE, status=1)
    assert "there is no GPU 0" in message and record["reason"] in message and "accelerator/null" in message


def test_on_a_gpu_node_with_no_driver_the_real_runtime_warns(complete, gpu):
    require_no_real_gpu(complete)
    env = node_with(complete, gpu)
    warning = complete.work_once("--device", "nearest", env=env)
    assert f"has an {VENDORS[gpu][2]} GPU, but accelerator/{gpu}" in warning
    assert "Continuing with accelerator/null (host memory only)" in warning
    assert "driver is installed" in complete.info("--check", env=env, status=1).stdout
    assert complete.work_once("--device", "nearest", env={**env, "CUDA_VISIBLE_DEVICES": ""}) == ""


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
def test_a_section_that_demands_cuda_spares_a_job_that_was_given_no_gpu(complete, gpu):
    require_no_real_gpu(complete)
    complete.site_file("tenon-mca-params.conf", "[hardware nvidia]\naccelerator = cuda")
    given_none = {**GPU_NODE, "CUDA_VISIBLE_DEVICES": ""}
    assert complete.work_once("--device", "nearest", env=given_none) == ""
    complete.info("--check", env=given_none)
    assert "driver is installed" in complete.work_once("--device", "nearest", env=GPU_NODE, status=1)
    by_the_user = {**given_none, **settings(accelerator="cuda")}
    assert "hides" in complete.work_once("--device", "nearest", env=by_the_user, status=1)


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
def test_the_toolkits_real_stub_is_named(complete, gpu):
    require_no_real_gpu(complete)
    stub = Path(os.environ["TENON_TEST_CUDA_LIBDIR"], "stubs/libcuda.so")
    if not stub.exists():
        pytest.skip("this toolkit has no stub")
    (complete.work / "libcuda.so.1").symlink_to(stub)
    assert "stub" in complete.candidates("accelerator", env={"LD_LIBRARY_PATH": str(complete.work)})[gpu]["reason"]


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
def test_cuda_needs_no_toolkit_and_its_kernel_suits_driver_525(complete, gpu):
    assert not any("cud" in it["name"] for it in complete.candidates("accelerator")[gpu]["libraries"])
    versions = re.findall(rb"\n\.version (\d+\.\d)\n", (complete.components / CUDA_ON_DOUBLE.name).read_bytes())
    if not versions:
        pytest.skip("it was built without clang")
    assert float(versions[0]) <= 8.0


@pytest.mark.parametrize("gpu", ["rocm"], indirect=True)
def test_without_the_vendors_library_only_a_gpu_node_warns(complete, gpu):
    path, library = complete.components / f"tenon_accelerator_{gpu}.so", VENDORS[gpu][1]
    absent = library.replace(b".so", b".no")
    complete.write(path, path.read_bytes().replace(library, absent))

    def said(env):
        return complete.work_once("--device", "nearest", env=env)

    assert said(CPU_NODE) == ""
    complete.info("--check", env=CPU_NODE)
    assert absent.decode() in said({**CPU_NODE, **settings(mca_base_component_show_load_errors="all")})
    assert absent.decode() in said(node_with(complete, gpu))
    complete.info("--check", env=node_with(complete, gpu), status=1)


NO_GPU, TOO_OLD = {"FAKE_STATUS": 100}, {"FAKE_STATUS": 35}
CASES = [
    ("cuda", {**TOO_OLD, "FAKE_DRIVER": 0}, dict.fromkeys(NODES["cuda"], ENOENT), "no NVIDIA driver", True),
    ("cuda", {**TOO_OLD, "FAKE_DRIVER": 10020}, {}, "too old: it is for CUDA 10.2", True),
    ("cuda", {"FAKE_STATUS": 34}, {}, "stub", True),
    ("cuda", {"FAKE_STATUS": 803}, {}, "different versions", True),
    ("cuda", {"FAKE_STATUS": 3}, {}, "forked", True),
    ("cuda", {"FAKE_STATUS": 999}, {}, "cannot start: imitated error (999)", True),
    ("cuda", NO_GPU, {}, "driver finds no device", True),
    ("cuda", {**NO_GPU, "CUDA_VISIBLE_DEVICES": "0"}, {}, "driver finds no device", True),
    ("cuda", {**NO_GPU, "CUDA_VISIBLE_DEVICES": "1"}, {"/dev/nvidia1": 0}, "driver finds no device", True),
    ("cuda", {**NO_GPU, "CUDA_VISIBLE_DEVICES": "1"}, dict.fromkeys(NODES["cuda"], ENOENT), "finds no device", True),
    ("cuda", {**NO_GPU, "CUDA_VISIBLE_DEVICES": "GPU-8f6d"}, {}, "driver finds no device", True),
    ("cuda", NO_GPU, {"/dev/nvidiactl": EACCES}, "no permission to open /dev/nvidiactl", True),
    ("cuda", NO_GPU, {"/dev/nvidia0": EPERM, "/dev/nvidia1": EACCES}, "no permission to open /dev/nvidia1", True),
    ("cuda", {**NO_GPU, "CUDA_VISIBLE_DEVICES": ""}, {}, "CUDA_VISIBLE_DEVICES='' hides", False),
    ("cuda", {"FAKE_STATUS": 803, "CUDA_VISIBLE_DEVICES": "-1"}, {}, "CUDA_VISIBLE_DEVICES='-1' hides", False),
    ("cuda", {**NO_GPU, "CUDA_VISIBLE_DEVICES": "7"}, {}, "CUDA_VISIBLE_DEVICES='7' names no device", False),
    ("cuda", NO_GPU, {"/dev/nvidia0": EPERM}, "cgroup", False),
    ("cuda", NO_GPU, {"/dev/nvidia0": ENOENT}, "container", False),
    ("cuda", {**TOO_OLD, "FAKE_DRIVER": 0}, {"/dev/nvidiactl": ENOENT, "/dev/nvidia0": ENOENT}, "container", False),
    ("rocm", NO_GPU, dict.fromkeys(NODES["rocm"], ENOENT), "no AMD driver", True),
    ("rocm", TOO_OLD, {}, "too old", True),
    ("rocm", NO_GPU, {}, "driver finds no device", True),
    ("rocm", NO_GPU, {"/dev/kfd": EACCES}, "no permission to open /dev/kfd", True),
    ("rocm", NO_GPU, {"/dev/dri/renderD128": EACCES}, "no permission to open /dev/dri/renderD128", True),
    ("rocm", {**NO_GPU, "ROCR_VISIBLE_DEVICES": ""}, {}, "ROCR_VISIBLE_DEVICES='' hides", False),
    ("rocm", {**NO_GPU, "HIP_VISIBLE_DEVICES": "-1"}, {}, "HIP_VISIBLE_DEVICES='-1' hides", False),
    ("rocm", NO_GPU, {"/dev/dri/renderD128": EPERM}, "cgroup", False),
    ("rocm", NO_GPU, {"/dev/kfd": ENOENT, "/dev/dri/renderD128": ENOENT}, "container", False),
]


@pytest.mark.parametrize("gpu, variables, nodes, reason, fault", CASES, indirect=["gpu"])
def test_each_cause_has_its_own_reason_and_only_faults_warn(complete, gpu, variables, nodes, reason, fault):
    env = imitating(complete, gpu, nodes, **variables)
    record = complete.candidates("accelerator", env=env)[gpu]
    assert record["state"] == "disqualified" and reason in record["reason"] and record["remedy"]
    said = complete.work_once("--device", "nearest", env=env)
    assert reason in said if fault else said == ""
    complete.info("--check", env=env, status=int(fault))


def test_probing_creates_no_context(complete, gpu):
    record = complete.candidates("accelerator", env=imitating(complete, gpu))[gpu]
    assert record["state"] == "selected"
    assert record["reason"] == "GPU 0: Imitation 0, 4 GiB; GPU 1: Imitation 1, 4 GiB"
    assert set(log(complete)) == {"count"}


def test_host_only_work_does_not_even_load_a_runtime(complete, gpu):
    loaded = complete.work_once(env={"LD_DEBUG": "files"})
    assert "tenon_storage_file.so" in loaded and "tenon_accelerator" not in loaded
    assert VENDORS[gpu][1].decode() not in loaded


def test_a_gather_touches_only_its_device_overlaps_and_reuses_its_pinned_buffers(complete, gpu):
    table = np.random.default_rng(1).random((1000, 128), np.float32)
    ids = np.random.default_rng(2).integers(0, 1000, 4096)
    env = {**imitating(complete, gpu), **settings(accelerator_base_staging="64k")}
    complete.gather(complete.save("t.npy", table), ids, "--device", "1", "--buffer", "512k", env=env)
    assert np.array_equal(complete.output(), table[ids])
    lines = log(complete)
    assert [line for line in lines if line.startswith("context")] == ["context 1"]
    assert (lines.count("pinned"), lines.count("allocated"), lines.count("freed")) == (1, 1, 2)
    assert not any("pageable" in line for line in lines)
    assert lines.count("copy from known memory, 1 pending") == 4 * 7, "each is filled while the last is on its way"


def test_fortran_order_reaches_a_device_too(complete, gpu):
    table = np.arange(6000, dtype=">i2").reshape(3, 4, 500).T
    ids = np.arange(500)[::-1]
    env = {**imitating(complete, gpu), **settings(accelerator_base_staging="4k")}
    complete.gather(complete.save("t.npy", table), ids, "--device", "0", env=env)
    assert np.array_equal(complete.output(), table[ids])


def test_a_failed_copy_is_reported_after_the_others_have_drained(complete, gpu):
    env = {**imitating(complete, gpu, FAKE_FAILING_COPY=3), **settings(accelerator_base_staging="4k")}
    message = complete.work_once("--device", "0", env=env, status=1)
    assert re.fullmatch(r"tenon: GPU 0: cannot copy: .*\(719\)\n", message)
    assert not (complete.work / "out.npy").exists()


def test_a_gpu_beyond_the_last_is_an_error(complete, gpu):
    assert "GPU 1: Imitation 1" in complete.work_once("--device", "2", env=imitating(complete, gpu), status=1)
    assert "--device" in complete.work_once("--device", "-1", status=2)
