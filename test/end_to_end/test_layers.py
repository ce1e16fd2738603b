"""Layers and tracers in an installed tree."""

import os
import re

import pytest
from building import AS_COMPONENT, CXX, EXAMPLES, build, cmake, run
from built import require_component
from installed import DOUBLES, by_name, settings

LOGGED = settings(storage_base_layers="log")
# A store that keeps its objects in another.
ALIAS = """#include <tenon/storage/component.hpp>
using namespace tenon::storage;
struct Alias final : Component {
  using Component::Component;
  std::unique_ptr<Input> open(const Uri& uri) override {
    return context().select<Component>("file").open(Uri::parse(uri.path));
  }
  Entry stat(const Uri& uri) override { return context().select<Component>("file").stat(Uri::parse(uri.path)); }
};
TENON_COMPONENT(Alias, {.name = "alias", .keys = "alias"});
"""


def test_the_log_layer_shows_every_access(tenon):
    assert tenon.work_once() == ""
    lines = tenon.work_once(env=LOGGED).splitlines()
    assert sum(" read 400 bytes at " in it and it.endswith("of table.npy") for it in lines) >= 190
    assert [it for it in lines if it.endswith(("open table.npy", "write out.npy"))] != []
    said = tenon.run("tenon", "mv", "out.npy", "moved.npy", env=LOGGED).stderr
    assert "out.npy" in said and "moved.npy" in said


def test_tenon_info_shows_the_stack(tenon):
    assert tenon.candidates("storage")["log"]["state"] == "excluded" and "Stack" not in tenon.info().stdout
    tenon.site_file("tenon-mca-params.conf", "storage_base_layers = log")
    assert "log > file" in tenon.info().stdout and "log > file" in tenon.info("--explain", "storage").stdout
    assert by_name(tenon.snapshot()["frameworks"])["storage"]["layers"] == ["log"]
    assert "mca:storage:base:layers:log\n" in tenon.info("--parsable").stdout
    tenon.info("--check", "--expect", "storage=log")
    assert "store:     log > file" in tenon.run("tenon", "describe", "-v", tenon.save("t.npy", [1])).stdout


def test_a_layer_that_is_lost_stops_programs_and_fails_the_check(tenon):
    tenon.write(tenon.components / "tenon_storage_log.so", "damaged")
    assert "storage_base_layers" in tenon.work_once(env=LOGGED, status=1)
    assert "storage/log" in tenon.info("--check", env=LOGGED, status=1).stdout


@pytest.mark.parametrize("arguments", ["storage/log --uri .", "trace/chrome"])
def test_they_pass_their_suites_and_leave_nothing_behind(tenon, arguments):
    assert re.search(r"\d+ passed, 0 failed", tenon.run("tenon_check", *arguments.split()).stdout)
    assert os.listdir(tenon.work) == []


@pytest.mark.parametrize("name", ["brotli", "libdeflate", "lz4", "snappy", "zlib", "zstd"])
def test_the_codecs_pass_their_suite(tenon, name):
    require_component(name, "codec")
    assert "7 passed, 0 failed" in tenon.run("tenon_check", f"codec/{name}").stdout


def test_cmake_builds_and_installs_a_layer(tenon):
    run(tenon, "cmake", "--install", cmake(tenon, EXAMPLES / "guard"), "--prefix", tenon.bindir.parent)
    both = settings(storage_base_layers="log,guard")
    assert "open table.npy" in tenon.work_once(env=both)
    assert "may not be read" in tenon.run("tenon", "cat", tenon.write("a.private", "x"), env=both, status=1).stderr


def test_a_component_that_uses_another_passes_its_suite(tenon):
    build(tenon, CXX, tenon.write("alias.cpp", ALIAS), *AS_COMPONENT, output="tenon_storage_alias.so")
    sample, env = tenon.write("sample", bytes(range(250)) * 8), settings(mca_base_component_path=".:SYSTEM_DEFAULT")
    assert " 0 failed" in tenon.run("tenon_check", "storage/alias", "--uri", f"alias://{sample}", env=env).stdout


def test_an_application_under_its_own_name_obeys_the_site(tenon):
    program = build(tenon, CXX, tenon.write("own.cpp", """#include <iostream>
#include <tenon/io/component.hpp>
#include <tenon/base.hpp>
int main() {
  const tenon::Context context({.installation = {.name = "own"}, .frameworks = {&tenon::io::framework()}});
  std::cout << context.selection("io").selected << ' ' << context.setting("io_base_queues").origin;
}"""), "-Wno-missing-field-initializers")
    tenon.site_file("tenon-mca-params.conf", "io = posix\nio_base_queues = 3\n[hardware nvidia]\naccelerator = cuda")
    done = run(tenon, program)
    assert re.fullmatch(r"posix .*tenon-mca-params.conf:2", done.stdout) and done.stderr == ""
    assert run(tenon, program, env={"OWN_MCA_io_base_queues": "4"}).stdout == "posix OWN_MCA_io_base_queues"
    tenon.site_file("tenon-mca-params-override.conf", "io_base_queues = 5")
    assert run(tenon, program, env={"OWN_MCA_io_base_queues": "4"}).stdout.endswith("override.conf:1")


def test_nvtx_gives_a_profiler_its_ranges(tenon):
    if not (tenon.components / "tenon_trace_nvtx.so").exists():
        pytest.skip("trace/nvtx is not built")
    assert tenon.candidates("trace")["nvtx"]["state"] == "disqualified"
    said = tenon.work_once(env={"NVTX_INJECTION64_PATH": str(DOUBLES / "libprofiler.so")}).splitlines()
    assert said[0] == "domain tenon" and said.count("pop") == sum(it.startswith("push ") for it in said)
    gather = said.index("push gather table.npy")
    assert said[gather + 1] == "push disk table.npy"
