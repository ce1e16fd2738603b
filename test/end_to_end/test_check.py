"""tenon_info --check: what breaks jobs."""

import json
import re

import pytest
from installed import CPU_NODE, GPU_NODE, settings


def faults(tenon, *arguments, **options):
    """Those that `--ignore-warnings` leaves."""
    done = tenon.info("--check", "--ignore-warnings", *arguments, status=None, **options)
    assert done.returncode == (1 if done.stdout else 0), done.stderr
    return done.stdout.splitlines()


def test_a_gpu_without_its_component(tenon):
    [fault] = faults(tenon, env=GPU_NODE)
    assert "NVIDIA GPU" in fault and "tenon_accelerator_cuda.so" in fault
    assert faults(tenon, env=CPU_NODE) == faults(tenon, env={**GPU_NODE, **settings(accelerator="null")}) == []


def test_a_component_that_was_built_is_missing_unless_the_site_excludes_it(complete):
    (complete.components / "tenon_table_npy.so").unlink()
    [fault] = faults(complete, env=CPU_NODE)
    assert "table/npy was built" in fault and "tenon_table_npy.so" in fault
    for choice in "^npy", "raw":
        assert complete.info("--check", env={**CPU_NODE, **settings(table=choice)}).stdout == ""


def older(tenon, name):
    version = tenon.snapshot()["version"].encode()
    return re.sub(rb"(?<=\0)" + re.escape(version) + rb"(?=\0)", b"0" + b"." * (len(version) - 1),
                  (tenon.components / name).read_bytes())


def test_a_component_from_an_older_install(tenon):
    path = tenon.write(".tenon/components/tenon_io_posix.so", older(tenon, "tenon_io_posix.so"))
    assert f"{path} is left from another install" in tenon.info("--check", status=1).stdout
    assert faults(tenon) == []  # Nobody loads it.
    [fault] = faults(tenon, env=settings(mca_base_component_path="USER_DEFAULT:SYSTEM_DEFAULT"))
    assert fault.startswith(f"{path} is left from another install: it is of version 0")


@pytest.mark.parametrize("content, mode, cause", [
    ("k" * 64, 0o644, "others have access"), ("\n", 0o600, "is empty"), ("abc", 0o600, "short enough to be guessed"),
    ("k" * 5000, 0o600, "4096"),
])
def test_a_bad_key(tenon, content, mode, cause):
    tenon.write(".tenon/key", content).chmod(mode)
    [fault] = faults(tenon)
    assert cause in fault and ".tenon/key" in fault


def test_an_unreadable_key_and_a_sound_one(tenon):
    assert faults(tenon) == [] and not (tenon.work / ".tenon").exists()
    key = tenon.write(".tenon/key", "k" * 64 + "\r\n")
    key.chmod(0o600)
    assert faults(tenon) == []
    key.chmod(0)
    [fault] = faults(tenon, unprivileged=True)
    assert "Permission denied" in fault


@pytest.mark.parametrize("name, sound, broken", [
    ("transport_base_interface", "nothing*,lo", "nothing*"),
    ("transport_base_key_file", "new/key", "not/mounted/key"),
    ("transport_base_rendezvous_dir", "new", "not/mounted"), ("transport_base_rendezvous_dir", ".", "ca.pem"),
    ("storage_base_ca_file", "ca.pem", "missing.pem"), ("storage_base_ca_file", "ca.pem", "page.pem"),
    ("storage_base_spool_dir", ".", "missing"),
])
def test_what_a_parameter_names_must_be_usable(tenon, name, sound, broken):
    tenon.write("ca.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    tenon.write("page.pem", "<html>404</html>")
    assert faults(tenon, "--mca", name, sound) == []
    [fault] = faults(tenon, "--mca", name, broken)
    assert name in fault
    assert sorted(it.name for it in tenon.work.iterdir()) == ["ca.pem", "page.pem"]


def test_expect(tenon):
    tenon.add("scripted")
    posix_wins = "--mca", "io_posix_priority", "100"
    assert faults(tenon, *posix_wins, "--expect", "io=posix,storage=file", "--expect", "accelerator=null") == []
    assert faults(tenon, *posix_wins, "--expect", "io=scripted,accelerator=cuda") == [
        "io/scripted is expected, but it is outranked; io/posix is selected",
        "accelerator/cuda is expected, but it is not installed; accelerator/null is selected"]
    assert "did you mean io?" in tenon.info("--check", "--expect", "oi=posix", status=2).stderr
    assert "FRAMEWORK=COMPONENT" in tenon.info("--check", "--expect", "posix", status=2).stderr


def test_a_misspelt_name_need_not_drain_a_node_but_a_bad_value_does(tenon):
    env = settings(io_psoix_threads=1)
    tenon.info("--check", env=env, status=1)
    done = tenon.info("--check", "--ignore-warnings", env=env)
    assert done.stdout == "" and "did you mean io_posix_threads?" in done.stderr
    assert len(faults(tenon, env={**env, **settings(io_base_queues="many")})) == 1


def test_a_snapshot_has_the_faults(tenon):
    tenon.write(".tenon/key", "k" * 64).chmod(0o644)
    assert "others have access" in json.dumps(tenon.snapshot("--check", status=1)["problems"])
