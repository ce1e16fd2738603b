"""What each release promised still holds. RECORD_RELEASE=VERSION writes down what this one promises."""

import hashlib
import json
import os
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from building import AS_COMPONENT, CC, CXX, build, cmake, flags, run
from installed import SOURCE, by_name, settings
from test_help import SUBCOMMANDS, options_in

RELEASED = SOURCE / "released"
RETIRED = (RELEASED / "retired.txt").read_text().splitlines()  # Promises that went with their mechanism.
LIST_PYTHON_NAMES = """
import inspect, tenon
def walk(name, it):
    if name in ("tenon.Request.__init__", "tenon.transport.Region.__init__"):
        return  # They take private handles, so only the package can call them.
    print("python", name)
    if inspect.isfunction(it):
        for index, argument in enumerate(inspect.signature(it).parameters.values()):
            if argument.name != "self":
                print("python", name, argument.name, *[index][: argument.kind != argument.KEYWORD_ONLY])
    elif inspect.ismodule(it) or inspect.isclass(it):
        bases = [base for base in getattr(it, "__bases__", ()) if "tenon" in base.__module__]
        keys = [key for owner in (it, *bases) for key in vars(owner)]
        members = getattr(it, "__all__", None) or [key for key in keys if key[0] != "_" or key == "__init__"]
        for member in members:
            walk(f"{name}.{member}", getattr(it, member))
walk("tenon", tenon)
"""


def releases_with(name):
    """A release's directory holds only what the earlier ones lack."""
    found = sorted(it.parent for it in RELEASED.glob(f"*/{name}"))
    assert found
    return pytest.mark.parametrize("release", found, ids=lambda it: it.name)


def c_promises(header):
    """Prototypes, constants, and each field with its place."""
    text = " ".join(re.sub(r"/\*.*?\*/|^#.*?$", "", header, flags=re.S | re.M).split())
    yield from (f"c {it}" for it in re.findall(r"TENON_(?:C_API|CHECKED) ([^;]*);", text))
    yield from (f"c {it}" for it in re.findall(r"TENON_\w+ = -?\d+", text))
    for name, fields in re.findall(r"struct (\w+) \{(.*?)\}", text):
        yield from (f"c {name} {index} {field.strip()}" for index, field in enumerate(fields.split(";")[:-1]))


def promises(tenon):
    yield from c_promises(next(tenon.root.rglob("tenon.h")).read_text())
    yield from subprocess.check_output([sys.executable, "-Bc", LIST_PYTHON_NAMES], text=True).splitlines()
    for command in (["tenon_check"], ["tenon_info"], ["tenon"], *(["tenon", *it.split()] for it in SUBCOMMANDS)):
        yield from (f"flag {' '.join(command)} {it}" for it in options_in(tenon.run(*command, "--help").stdout))
    for it in tenon.snapshot()["parameters"]:
        yield from (f"parameter {name} {it['type']}" for name in (it["name"], *it["synonyms"]))


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {it for key in value for it in (f"{path}.{key}", *key_paths(value[key], f"{path}.{key}"))}
    return {it for item in value for it in key_paths(item, path)} if isinstance(value, list) else set()


@releases_with("promises.txt")
def test_every_promised_name_is_still_there(complete, release):
    now = set(promises(complete))
    if os.environ.get("RECORD_RELEASE") == release.name:
        earlier = [it.read_text() for it in RELEASED.glob("*/promises.txt") if it.parent != release]
        new = now.difference(*map(str.splitlines, earlier))
        (release / "promises.txt").write_text("".join(f"{it}\n" for it in sorted(new)))
    promised = (release / "promises.txt").read_text().splitlines()
    components = ["_".join(it.parts[-3:-1]) for it in SOURCE.parent.glob("components/*/*/configure.m4")]
    unbuilt = tuple(f"parameter {it}_" for it in components if not (complete.components / f"tenon_{it}.so").exists())
    assert [it for it in promised if it not in now | set(RETIRED) and not it.startswith(unbuilt)] == []


def test_a_retired_name_is_gone_and_has_its_line_in_the_changelog(complete):
    changelog = (SOURCE.parent / "CHANGELOG.md").read_text()
    assert not set(RETIRED) & set(promises(complete))
    assert [it for it in RETIRED if f"`{it.split()[1]}`" not in changelog] == []


@releases_with("snapshot.json")
def test_its_snapshot_opens_and_its_keys_remain(complete, release):
    old = json.loads((release / "snapshot.json").read_text())
    assert key_paths(old) <= key_paths(complete.snapshot(env={"HWLOC_XMLFILE": str(SOURCE / "testbed/gpu-node.xml")}))
    old["node"]["kernel"] = "another"
    by_name(old["parameters"])["io_posix_threads"]["value"] = 3
    changed = complete.write("changed.json", json.dumps(old))
    kernel, threads = complete.info("--diff", release / "snapshot.json", changed, status=1).stdout.splitlines()
    assert "another" in kernel and "io_posix_threads" in threads


@releases_with("mca-params.conf")
def test_its_parameter_file_means_the_same(complete, release):
    node = {"HWLOC_SYNTHETIC": "pu:2", "QUEUE": "long", "SCRATCH": "/var"}
    snapshot = complete.snapshot(env={**node, **settings(mca_base_param_files=release / "mca-params.conf")})
    values = {it["name"]: it["value"] for it in snapshot["parameters"] if it["source"] == "file"}
    assert values == json.loads((release / "mca-params.json").read_text()) and snapshot["problems"] == []


def sdk_of(include):
    """The base ABI, and a digest of the code in all headers that a component can use."""
    text = "".join(path.read_text() for path in sorted(include.rglob("*.hpp")))
    code = "".join(re.sub(r"//.*", "", text).split())
    abi = int(re.search(r"base_abi=(\d+);", code)[1])
    return {"base_abi": abi, "headers": hashlib.sha256(code.encode()).hexdigest()}


@releases_with("sdk.json")
def test_its_components_are_refused_if_the_headers_have_changed(complete, release):
    if not next(complete.root.rglob("libtenon-http.so"), None):
        pytest.skip("the HTTP client is not built, so its headers are not installed")
    now = sdk_of(next(complete.root.rglob("tenon.h")).parent)
    if os.environ.get("RECORD_RELEASE") == release.name:
        (release / "sdk.json").write_text(json.dumps(now) + "\n")
    then = json.loads((release / "sdk.json").read_text())
    assert now == then or now["base_abi"] > then["base_abi"], "raise base_abi"


def test_the_examples_and_snippets_of_0_1_0_build_and_run(tenon):
    release = RELEASED / "0.1.0"
    table = np.arange(800, dtype=np.float32).reshape(8, 100)
    tenon.save("features.npy", table)
    tenon.write("features.bin", table.tobytes())
    tenon.write("data.bin", bytes(5000))
    expected = {"gather.c": "first value: 500", "gather.cpp": "first value: 500", "objects.cpp": "headthe body",
                "linked_storage.cpp": "100 rows", "remote_memory.cpp": "1.5 0 0.5", "snippets.cpp": "508 8 500 8"}
    for name, output in expected.items():
        program = build(tenon, CC if name.endswith(".c") else CXX, release / "examples" / name)
        assert output in run(tenon, program, *["d/x"][: name == "objects.cpp"]).stdout
    build(tenon, CXX, release / "examples/serial_io.cpp", *AS_COMPONENT, output="tenon_io_serial.so")
    tenon.work_once(env=settings(mca_base_component_path=".:SYSTEM_DEFAULT", io="serial"))
    assert run(tenon, cmake(tenon, release / "examples/myapp") / "myapp").stdout == "Hello, world\n"


def test_the_components_of_0_2_0_build_and_load(tenon):
    examples, env = RELEASED / "0.2.0/examples", settings(mca_base_component_path=".:SYSTEM_DEFAULT")
    build(tenon, CXX, examples / "idx_format.cpp", *AS_COMPONENT, output="tenon_table_idx.so")
    tenon.write("pairs.idx", struct.pack(">4B2I", 0, 0, 8, 2, 3, 2) + b"aabbcc")
    tenon.gather("pairs.idx", [2, 0], env=env)
    assert tenon.output().tobytes() == b"ccaa"
    if (tenon.components / "tenon_storage_http.so").exists():
        run(tenon, *CXX, *AS_COMPONENT, examples / "gcs_storage.cpp", "-o", "tenon_storage_gcs.so",
            *flags(tenon, "--cflags", "--libs", "tenon-http"))
        assert tenon.candidates("storage", env=env)["gcs"]["state"] == "available"


def test_the_example_of_0_3_0_builds_and_runs(tenon):
    assert run(tenon, build(tenon, CXX, RELEASED / "0.3.0/examples/embeddings.cpp")).stdout == "1 2 0 0; 3 4\n"
