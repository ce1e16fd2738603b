"""Components that are built outside the tree, and tenon_check."""

import os
import shutil
import signal
import struct
import subprocess
import sys

import numpy as np
import pytest
from building import AS_COMPONENT, CC, CXX, EXAMPLES, build, flags, run
from installed import BUILD, DOUBLES, SOURCE, settings

OWN_FIRST = settings(mca_base_component_path=".:SYSTEM_DEFAULT")
DIGITS = np.arange(30 * 4 * 5, dtype=np.uint8).reshape(30, 4, 5)


def in_tree(tenon):
    for dso in sorted(tenon.components.iterdir()):
        yield dso, SOURCE.parent / "components" / dso.stem.removeprefix("tenon_").replace("_", "/", 1)


def test_every_component_needs_only_installed_headers_and_public_symbols(complete):
    script = "third-party: ; @echo $(filter-out -I$(srcdir)/%,$(TIDY_CPPFLAGS))"
    others = run(complete, "make", "-sC", BUILD.parent, "--eval", script, "third-party").stdout.split()
    others = [it for it in others if it not in ("-I.", f"-I{SOURCE.parent}")]
    for dso, directory in in_tree(complete):
        copy = shutil.copytree(directory, complete.work / dso.stem)
        used = run(complete, *CXX, "-MM", *copy.glob("*.cpp"), *flags(complete, "--cflags", "tenon"), *others).stdout
        outside = [it for it in used.split() if not it.startswith((str(complete.root.parent), str(BUILD.parent)))]
        assert str(complete.root) in used and [it for it in outside if it.startswith(str(SOURCE.parent))] == []
        assert "TENON_PRIVATE" not in run(complete, "nm", "-Du", dso).stdout


def test_a_component_that_speaks_http_builds_with_pkg_config(tenon):
    if not (tenon.components / "tenon_storage_http.so").exists():
        pytest.skip("storage/http is not built")
    run(tenon, *CXX, *AS_COMPONENT, EXAMPLES / "swift_storage.cpp", "-o", "tenon_storage_swift.so",
        *flags(tenon, "--cflags", "--libs", "tenon-http"))
    assert tenon.candidates("storage", env=OWN_FIRST)["swift"]["state"] == "available"


def test_an_outside_format_works_everywhere(tenon):
    build(tenon, CXX, EXAMPLES / "idx_format.cpp", *AS_COMPONENT, output="tenon_table_idx.so")
    tenon.write("digits", struct.pack(">4B3I", 0, 0, 8, 3, *DIGITS.shape) + DIGITS.tobytes())
    tenon.write("floats.idx", struct.pack(">4B2I", 0, 0, 13, 2, 8, 10) + np.arange(80, dtype="<f4").tobytes())
    assert "not a .npy" in tenon.gather("digits", [7, 0], status=1).stderr
    assert tenon.candidates("table", env=OWN_FIRST)["idx"]["state"] == "available"
    said = tenon.gather("digits", [7, 0], "--mca", "table_base_verbose", "trace", env=OWN_FIRST).stderr
    assert np.array_equal(tenon.output(), DIGITS[[7, 0]]) and "idx" in said and "npy" not in said

    for compiler, example in (CC, "gather.c"), (CXX, "gather.cpp"):
        program = build(tenon, compiler, EXAMPLES / example)
        assert "first value: 50" in run(tenon, program, "floats.idx", env=OWN_FIRST).stdout
    env = {**OWN_FIRST, "PYTHONPATH": str(next(tenon.root.rglob("libdir.txt")).parents[1])}
    script = "import sys, tenon; print(tenon.Table(sys.argv[1])[29].tolist())"
    for before, source in ([], "digits"), ([tenon.bindir / "tenon", "run", "--serve", "d=digits", "--"], "tenon:///d"):
        assert run(tenon, *before, sys.executable, "-Bc", script, source, env=env).stdout == f"{DIGITS[29].tolist()}\n"

    assert "0 failed" in tenon.run("tenon_check", "table/idx", "--uri", "digits", env=OWN_FIRST).stdout
    tenon.write("cut", (tenon.work / "digits").read_bytes()[:-1])
    assert "cut: it is truncated" in tenon.gather("cut", [0], env=OWN_FIRST, status=1).stderr


def test_opening_a_file_loads_only_its_own_format(tenon):
    loaded = tenon.work_once(env={"LD_DEBUG": "files"})
    assert "tenon_table_npy.so" in loaded and "tenon_table_raw" not in loaded and "tenon_table_served" not in loaded
    assert "table/npy: excluded" in tenon.work_once("--mca", "table", "^npy", status=1)


@pytest.mark.parametrize("arguments", [
    "accelerator/null", "io/posix", "transport/tcp", "storage/file --uri .", "table/npy --uri c.npy",
    "table/npy --uri f.npy", "table/raw --uri raw", "table/safetensors --uri s"])
def test_our_components_pass_and_leave_nothing_behind(tenon, arguments):
    tenon.save("c.npy", DIGITS)
    tenon.save("f.npy", np.asfortranarray(DIGITS))
    tenon.write("raw", DIGITS.tobytes())
    header = b'{"x":{"dtype":"U8","shape":[30,4,5],"data_offsets":[0,600]}}'
    tenon.write("s", struct.pack("<Q", len(header)) + header + DIGITS.tobytes())
    *lines, summary = tenon.run("tenon_check", *arguments.split()).stdout.splitlines()
    assert sum(line.startswith("ok ") for line in lines) >= 9 and " 0 failed" in summary
    assert sorted(os.listdir(tenon.work)) == ["c.npy", "f.npy", "raw", "s"]


def test_the_served_component_passes(tenon):
    tenon.save("t.npy", DIGITS)
    check = tenon.bindir / "tenon_check", "table/served", "--uri", "tenon:///t"
    assert "7 passed, 0 failed" in tenon.run("tenon", "run", "--serve", "t=t.npy", "--", *check).stdout


FAULTS = {
    "accelerator": ["fills exactly its range: a fill: byte 3", "says which allocation"],
    "io": ["has 64-bit offsets"],
    "storage": ["shows nothing before the commit", "leaves nothing behind"],
    "table": ["gathers rows in any order", "survives a damaged header: it "],
    "transport": ["reads ranges: one of several ranges"],
}


@pytest.mark.parametrize("framework", FAULTS)
def test_a_faulty_component_fails(tenon, framework):
    shutil.copy(DOUBLES / f"tenon_{framework}_faulty.so", tenon.work)
    sample = tenon.write("sample", b"FAULTY1" + bytes(range(200)))
    uri = {"storage": ["--uri", f"faulty://{tenon.work}"], "table": ["--uri", sample]}.get(framework, [])
    said = tenon.run("tenon_check", f"{framework}/faulty", *uri, env=OWN_FIRST, status=1).stdout
    assert said.startswith("ok ") and [it for it in FAULTS[framework] if f"\nFAIL  {it}" not in said] == []


@pytest.mark.parametrize("arguments, status, cause", [
    ("io/psoix", 1, "did you mean posix?"), ("posix", 2, "FRAMEWORK/COMPONENT"), ("table/npy", 2, "give --uri"),
    ("io/posix --uri .", 2, "storage and table"), ("table/npy --uri absent", 1, "No such file"),
    ("table/served --uri t.npy", 1, "keys, and none of this one's\ntable/served: 1 passed, 1 failed"),
    ("io/posix --timeout 0.000001", 1, "timed out")])
def test_a_check_that_cannot_run_says_why(tenon, arguments, status, cause):
    tenon.save("t.npy", DIGITS)
    done = tenon.run("tenon_check", *arguments.split(), status=status)
    assert cause in done.stdout + done.stderr


def test_an_interrupted_check_cleans_up(tenon):
    command = [tenon.bindir / "tenon_check", "storage/file", "--uri", tenon.work]
    with subprocess.Popen(command, env=tenon.env, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"ok ")
        process.terminate()
        process.communicate(timeout=60)
    assert process.returncode == -signal.SIGTERM and os.listdir(tenon.work) == []
