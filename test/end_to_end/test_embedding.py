"""Programs that are built against the installed tree, as docs/ says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from building import AS_COMPONENT, CC, CXX, EXAMPLES, STRICT, build, cmake, flags, need, run
from installed import DOUBLES, NO_LEAK_CHECK, SOURCE, settings


@pytest.fixture
def features(tenon):
    return tenon.save("features.npy", np.arange(80, dtype=np.float32).reshape(8, 10))


def test_every_header_compiles_alone(tenon):
    include = next(tenon.root.rglob("tenon.h")).parent
    headers = sorted(include.rglob("*.h*"))
    assert len(headers) > 20
    run(tenon, *CXX, *STRICT, "-fsyntax-only",
        f"-I{include.parent}", *[tenon.write(f"{i}.cpp", f"#include <{path.relative_to(include.parent)}>\n")
                                 for i, path in enumerate(headers)])
    run(tenon, *CC, *STRICT, "-std=c99", "-fsyntax-only", include / "tenon.h")


def exported(path):
    lines = subprocess.check_output(["nm", "-DC", "--defined-only", path], text=True).splitlines()
    return [line.split(" ", 2)[2] for line in lines if line.split(" ")[1] != "A"]


def test_only_what_the_headers_declare_is_exported_as_public(tenon):
    include = next(tenon.root.rglob("tenon.h")).parent
    symbols = [symbol for path in tenon.components.parent.glob("libtenon*.so") for symbol in exported(path)]
    # Such as "typeinfo for", or Clang's "construction vtable for std::istream-in-", before a class of Tenon's.
    ours = r"(\w[\w ]* (for|to) (\S+-in-)?)?(tenon_.*@@TENON_(0|C_2|C_3)|tenon::.*@@TENON_(CXX_3|PRIVATE))"
    assert [symbol for symbol in symbols if not re.fullmatch(ours, symbol)] == []
    public = [symbol.split("@@")[0] for symbol in symbols if not symbol.endswith("PRIVATE")]
    assert {name for name in public if "::" not in name} == set(
        re.findall(r"^TENON_\w+ .*\b(tenon_\w+)\(", (include / "tenon.h").read_text(), re.MULTILINE))
    declared = set(re.findall(r"\w+", " ".join(path.read_text() for path in include.rglob("*.hpp")))) - {"detail"}
    for name in public:
        assert (
            "::" not in name or set(re.findall(r"\w+", re.split(r"[(\[]", name[name.index("tenon") :])[0])) <= declared
        )
    for component in tenon.components.iterdir():
        assert exported(component) == ["tenon_component_create"]


def test_the_cpp_example(tenon, features):
    output = run(tenon, build(tenon, CXX, EXAMPLES / "gather.cpp"), env=settings(io_psoix_threads=1))
    assert "first value: 50" in output.stdout and " selected: " in output.stdout and "gathers: 1" in output.stdout
    assert output.stderr.startswith("base: TENON_MCA_io_psoix_threads")


def test_the_c_example(tenon, features):
    program = build(tenon, CC, EXAMPLES / "gather.c", "-std=c99")
    assert run(tenon, program).stdout == "first value: 50\n"
    assert "No such file" in run(tenon, program, "absent.npy", status=1).stderr


def test_the_object_examples(tenon):
    assert run(tenon, build(tenon, CXX, EXAMPLES / "objects.cpp"), "d/x").stdout == "headthe body\n"
    env = {"PYTHONPATH": str(next(tenon.root.rglob("libdir.txt")).parents[1])}
    said = run(tenon, sys.executable, "-B", EXAMPLES / "objects.py", "saved", env=env).stdout
    assert said == "[0 1 2 3 4]\n['weights.npy']\n"


def test_no_misuse_of_the_c_api_gets_past_it(tenon):
    run(tenon, build(tenon, CC, SOURCE / "guest/misuse.c", "-std=c99"), tenon.save("t.npy", np.arange(5)))


def test_remote_memory_from_c_and_cpp(tenon):
    run(tenon, build(tenon, CC, SOURCE / "guest/remote.c", "-std=c99"), tenon.save("t.npy", np.arange(5)))
    said = run(tenon, build(tenon, CXX, EXAMPLES / "remote_memory.cpp")).stdout
    assert said == "1.5 0 0.5 of 1000 bytes, through shm\n"


def test_requests_from_c(tenon):
    run(tenon, build(tenon, CC, SOURCE / "guest/requests.c", "-std=c99"), tenon.save("t.npy", np.arange(5)))


def test_embeddings_from_c_and_cpp(tenon):
    run(tenon, build(tenon, CC, SOURCE / "guest/embeddings.c", "-std=c99"))
    assert np.load(tenon.work / "t.npy").tolist() == [10, 20, 30]
    assert run(tenon, build(tenon, CXX, EXAMPLES / "embeddings.cpp")).stdout == "1 2 0 0; 3 4\n"


def test_objects_from_c(tenon):
    run(tenon, build(tenon, CC, SOURCE / "guest/objects.c", "-std=c99"))
    assert (tenon.work / "d/moved").read_bytes() == b"abXY\0Z"


@pytest.mark.parametrize("compiler", ["own", "clang"])
def test_a_component_in_one_file_and_one_command(tenon, compiler):
    command = CXX if compiler == "own" else [need("clang++-19", "clang++")]
    build(tenon, command, EXAMPLES / "serial_io.cpp", *AS_COMPONENT, output="tenon_io_serial.so")
    env = settings(mca_base_component_path=".:SYSTEM_DEFAULT", io="serial", io_serial_pause_us=1)
    assert tenon.candidates(env=env)["serial"]["state"] == "selected"
    assert "io.queue_slots 1\n" in tenon.work_once("--stats", env=env)


def test_a_component_with_a_build_tools_name_is_reported(tenon):
    tenon.write("own/libtenon_io_scripted.so", (DOUBLES / "tenon_io_scripted.so").read_bytes())
    found = tenon.candidates(env=settings(mca_base_component_path="own:SYSTEM_DEFAULT"))["scripted"]
    assert found["state"] == "failed" and "starts with 'lib'" in found["reason"]


def test_a_default_outside_its_range_does_not_compile(tenon):
    source = tenon.write("bad.cpp", (EXAMPLES / "serial_io.cpp").read_text().replace(".max =", ".min = 5, .max ="))
    said = run(tenon, *CXX, "-fsyntax-only", source, *flags(tenon, "--cflags", "tenon"), status=1).stderr
    assert "outside its own min and max" in said


def test_a_component_linked_into_the_application(tenon):
    program = build(tenon, CXX, EXAMPLES / "linked/main.cpp", EXAMPLES / "linked/zeros.cpp", "-O2")
    assert run(tenon, program).stdout == "100 rows, and the last ends in 0\n"


def test_an_application_with_its_own_framework(tenon):
    built = cmake(tenon, EXAMPLES / "myapp")
    assert "libtenon.so" not in run(tenon, "ldd", *built.glob("myapp*")).stdout
    assert run(tenon, built / "myapp", env={"TENON_MCA_greeter": "bold"}).stdout == "Hello, world\n"
    assert run(tenon, built / "myapp", env={"TERM": "xterm"}).stdout == "\x1b[1mHello, world\x1b[0m\n"
    tenon.write("built/etc/myapp-mca-params.conf", "greeter_base_audience = site")
    assert run(tenon, built / "myapp", env={"TERM": "xterm", "MYAPP_MCA_greeter": "^bold"}).stdout == "Hello, site\n"
    assert "myapp_info --explain greeter" in run(tenon, built / "myapp", env={"MYAPP_MCA_greeter": "bold"},
                                                 status=1).stderr
    screen = run(tenon, built / "myapp_info").stdout
    assert screen.startswith("myapp 1.0") and re.search(r"bold +disqualified +50  TERM is not set", screen)
    assert "tenon" not in screen.lower()


def test_find_package_serves_a_project_in_c(tenon, features):
    tenon.write("project/CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(p C)\n"
                f"find_package(Tenon REQUIRED)\nadd_executable(p {EXAMPLES}/gather.c)\n"
                "target_link_libraries(p Tenon::tenon)")
    assert run(tenon, cmake(tenon, "project") / "p").stdout == "first value: 50\n"


@pytest.fixture
def numbers(complete):
    path = complete.save("numbers.npy", np.arange(4_000_000))
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return path


def test_a_guest_with_two_contexts_changes_no_signal_or_binding(complete, numbers):
    guest = build(complete, CC, SOURCE / "guest/guest.c")
    usual = next(name for name, it in complete.candidates().items() if it["state"] == "selected")
    cpu = str(min(os.sched_getaffinity(0)))
    for command in ([guest], ["taskset", "-c", cpu, guest]):
        assert run(complete, *command, numbers).stdout == f"selected {usual}\nselected posix\n"


def test_a_guest_may_exit_with_work_in_flight(complete, numbers):
    guest = build(complete, CC, SOURCE / "guest/guest.c")
    for _ in range(10):
        assert run(complete, guest, numbers, "in-flight", env=NO_LEAK_CHECK).stderr == ""


def test_a_guest_may_open_the_library_privately(complete, numbers):
    run(complete, *CC, "-DWITH_DLOPEN", SOURCE / "guest/guest.c", *flags(complete, "--cflags", "tenon"), "-ldl")
    assert "libtenon" not in run(complete, "ldd", "a.out").stdout
    env = {"TENON_LIBRARY": str(complete.components.parent / "libtenon.so.0")}
    assert "selected posix" in run(complete, "./a.out", numbers, env=env).stdout


def test_a_guest_beside_open_mpi(complete, numbers):
    mpi = [word for it in ("compile", "link") for word in run(complete, need("mpicc"), f"--showme:{it}").stdout.split()]
    guest = build(complete, CC, SOURCE / "guest/guest.c", "-DWITH_MPI", *mpi)
    done = run(complete, "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3", "--mca", "pml", "ob1", "--mca",
               "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "--mca", "plm_rsh_agent", "false", guest,
               numbers, env=NO_LEAK_CHECK)
    assert done.stdout.count("3 ranks") == 3


def test_the_python_example_finds_the_library_of_its_own_moved_tree(tenon, features):
    env = {"PYTHONPATH": str(next(tenon.root.rglob("libdir.txt")).parent.parent)}
    lines = run(tenon, sys.executable, "-B", EXAMPLES / "gather.py", env=env).stdout.splitlines()
    assert lines[0] == "first value: 50, the same both ways: True" and lines[3] == "2"
    *shapes, awaited = run(tenon, sys.executable, "-B", EXAMPLES / "background.py", env=env).stdout.splitlines()
    assert sorted(shapes) == ["(1, 10)", "(2, 10)", "(3, 10)"] and awaited == "3"
    version = run(tenon, sys.executable, "-Bc", "import tenon; print(tenon.__version__)", env=env).stdout
    assert version.split() == flags(tenon, "--modversion", "tenon") == [tenon.snapshot()["version"]]


def test_stats_has_counters_of_every_framework(tenon):
    counters = dict(line.split() for line in tenon.work_once("--stats", "--device", "nearest").splitlines())
    rows, written = 200 * 400, (tenon.work / "out.npy").stat().st_size
    assert int(counters["accelerator.bytes_copied"]) == rows and int(counters["storage.bytes_read"]) > rows
    assert int(counters["storage.bytes_written"]) == int(counters["io.bytes_written"]) == written
    documented = (SOURCE.parent / "docs/counters.md").read_text()
    assert [name for name in counters if f"`{name}`" not in documented] == []


@pytest.mark.parametrize("page", ["embedding", "components", "frameworks", "python", "storage", "transport",
                                  "adding-formats", "requests", "sdk", "layers"])
def test_the_manuals_code_is_the_examples_code(page):
    def squeezed(text):
        return " ".join(text.split())

    sources = [path for path in EXAMPLES.rglob("*") if path.is_file() and path.suffix not in (".pyc", ".o")]
    examples = [squeezed(path.read_text()) for path in sources]
    text = Path(SOURCE.parent, "docs", f"{page}.md").read_text()
    blocks = re.findall(r"```(?:c|cpp|cmake|python)\n(.*?)```", text, re.DOTALL)
    assert blocks and [block for block in blocks if not any(squeezed(block) in code for code in examples)] == []


def test_tenon_calls_nothing_of_openssl_that_a_child_could_find_locked(complete):
    signers = list(complete.root.rglob("tenon_storage_gcs.so"))  # It needs RSA, so it makes `fork` wait meanwhile.
    assert all(b"ForkDelay" in subprocess.check_output(["nm", "-Du", it]) for it in signers)
    others = [it for it in complete.root.rglob("*tenon*.so") if it not in signers]
    symbols = subprocess.check_output(["nm", "-Du", *others], text=True).split()
    base64 = {"EVP_EncodeBlock", "EVP_DecodeBlock"}
    used = {it.split("@")[0] for it in symbols if "@OPENSSL" in it}
    assert {it for it in used if not it.startswith(("SHA256_", "MD5_"))} - base64 == {"CRYPTO_memcmp"}
