"""What tenon_info prints."""

import json
import os
import pty
import re

import jsonschema
import pytest
from installed import CPU_NODE, GPU_NODE, SOURCE, as_node, by_name, settings

SCHEMA = json.loads((SOURCE.parent / "docs/snapshot.schema.json").read_text())
NASTY = "a:b\\c\"d\n\x1b[31m%s{}é\udcff"


def test_the_default_screen_fits_80_columns_and_has_every_component(tenon):
    tenon.add("scripted")
    tenon.add("a_component_with_a_very_long_name" * 2, b"junk")
    screen = tenon.info(env=settings(io_scripted_query="é" * 100 + " /a/path" * 30), under=as_node("no-uring")).stdout
    assert max(map(len, screen.splitlines())) <= 80
    assert re.search(r"scripted +selected +90  é", screen) and re.search(r"posix +available +10  pread", screen)
    assert "\x1b" not in screen


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(tenon, env, coloured):
    screen, terminal = pty.openpty()
    tenon.info(stdout=terminal, env=env)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)


def without_extras(schema):
    """Readers must allow keys that they do not know, but every key that is written must be documented."""
    if not isinstance(schema, dict):
        return schema
    strict = {key: without_extras(value) for key, value in schema.items()}
    if schema.get("type") == "object":
        strict.update(additionalProperties=False, required=list(schema["properties"]))
    return strict


def test_the_json_follows_its_schema_and_is_the_same_each_time(tenon):
    for name in ("gpu", "scripted"):
        tenon.add(name)
    tenon.add("junk", b"junk")
    tenon.write(".tenon/mca-params.conf", "io_base_queues = 2\nio_base_queues = 3\nunknown = 1")
    env = {**GPU_NODE, **settings(io="^aio", io_scripted_query="fault")}
    first = tenon.info("--json", env=env).stdout
    assert first == tenon.info("--json", env=env).stdout
    jsonschema.validate(json.loads(first), without_extras(SCHEMA))
    frameworks = by_name(json.loads(first)["frameworks"])
    assert frameworks["storage"]["selected"] is None
    assert by_name(frameworks["io"]["components"])[frameworks["io"]["selected"]]["state"] == "selected"


def test_a_parameter_shows_its_source_and_what_it_overrules(tenon):
    site = tenon.site_file("tenon-mca-params.conf", "\nio_base_scratch = 1m")
    env = settings(io_base_scratch="2M")
    shown = tenon.info("--param", "io", "base", "--mca", "io_base_scratch", "3145728", env=env).stdout
    entry = next(block for block in shown.split("\n\n") if block.startswith("io_base_scratch = 3m"))
    assert re.findall(r"(Source|Overrules|Default): +(.*)", entry) == [
        ("Source", "api"), ("Overrules", "2m from environment TENON_MCA_io_base_scratch"),
        ("Overrules", f"1m from file {site}:2"), ("Default", "4m")]
    assert "io_posix_threads" not in shown
    parameter = by_name(tenon.snapshot()["parameters"])["io_base_scratch"]
    assert [parameter[key] for key in ("type", "value", "default", "source", "origin")] == [
        "size", 1 << 20, 4 << 20, "file", f"{site}:2"]


def test_the_override_file_rules_both_tools(tenon):
    policy = tenon.site_file("tenon-mca-params-override.conf", "io = posix")
    said = tenon.work_once("-mca", "io", "^posix", "--mca", "io_base_verbose", "10")
    assert f"overruled by site policy: {policy}:1" in said and "selected posix" in said
    assert by_name(tenon.snapshot()["parameters"])["io"]["source"] == "override"
    tenon.info("--check", "--mca", "io", "^posix")
    policy.chmod(0)
    assert "Permission denied" in tenon.work_once(unprivileged=True, status=1)


def test_an_unreadable_site_file_is_reported(tenon):
    tenon.site_file("tenon-mca-params.d/10-a.conf", "io = posix").chmod(0)
    assert "10-a.conf: Permission denied" in tenon.work_once(unprivileged=True)


def parameter_names(text):
    return set(re.findall(r"^(\w+) = ", text, re.MULTILINE))


def test_level_and_all_choose_the_parameters(tenon):
    levels = {parameter["name"]: parameter["level"] for parameter in tenon.snapshot()["parameters"]}
    everything = tenon.info("--all").stdout
    assert parameter_names(everything) == parameter_names(tenon.info("--param", "all", "all").stdout) == set(levels)
    assert all(word in everything for word in ("selected", "sysconfdir:", "compiler:"))
    assert parameter_names(tenon.info("--level", "3").stdout) == {name for name in levels if levels[name] <= 3}
    assert parameter_names(tenon.info("--param", "io", "posix", "-l", "3").stdout) == {"io_posix_priority"}


def test_explain_gives_each_standing_and_remedy(tenon):
    tenon.require("uring", "aio")
    text = " ".join(tenon.info("--explain", "io", "--mca", "io_posix_priority", "50", under=as_node("uring-denied"))
                    .stdout.split())
    assert "io: aio is selected" in text and "Allow io_uring_setup" in text
    assert "aio has the same rank and comes first by name" in text and "set by io_posix_priority from api" in text
    assert "io/aio" not in tenon.info("--explain", "io/posix").stdout
    assert "wherever it works" in tenon.info("--explain", "transport/tcp").stdout
    assert "it is used for file unless" in tenon.info("--explain", "storage/file").stdout


def test_paths_config_and_version(tenon):
    assert tenon.info("--path", "pkglibdir").stdout.split() == ["pkglibdir:", str(tenon.components)]
    assert f"path:bindir:{tenon.bindir}" in tenon.info("--path", "--parsable").stdout.splitlines()
    assert "io/posix" in tenon.info("--config").stdout
    assert tenon.info("--version").stdout == tenon.run("tenon", "--version").stdout
    assert tenon.snapshot()["version"] in tenon.info("-V").stdout


def test_any_bytes_stay_data(tenon):
    directory = tenon.work / NASTY.replace(":", "")
    directory.mkdir()
    tenon.add("scripted").rename(directory / "tenon_io_scripted.so")
    env = settings(io_scripted_constructor=NASTY, mca_base_component_path=f"{directory}:SYSTEM_DEFAULT")
    snapshot = tenon.snapshot(env=env, errors="strict")
    assert by_name(snapshot["parameters"])["io_scripted_constructor"]["value"] == NASTY.replace("\udcff", "\ufffd")
    records = [[re.sub(rb"\\x(..)", lambda m: bytes.fromhex(m[1].decode()), field) for field in line.split(b":")]
               for line in tenon.info("--all", "--parsable", env=env, errors=None).stdout.splitlines()]
    assert [*b"mca io scripted param io_scripted_constructor value".split(), os.fsencode(NASTY)] in records
    assert [*b"mca io scripted path".split(), bytes(directory / "tenon_io_scripted.so")] in records
    assert "\x1b" not in tenon.info("--all", "--explain", "io", env=env, errors="strict").stdout


@pytest.mark.parametrize("arguments", ["--all", "--all --parsable", "--json"])
def test_a_secret_is_never_printed(tenon, arguments):
    tenon.add("scripted")
    tenon.write(".tenon/mca-params.conf", "io_scripted_token = hunter1")
    done = tenon.info(*arguments.split(), env=settings(io_scripted_token="hunter2", mca_base_verbose="max"))
    assert "(hidden)" in done.stdout and "hunter" not in done.stdout + done.stderr


def test_a_bad_setting_fails_but_the_report_still_comes(tenon):
    done = tenon.info("--json", env={**tenon.for_check, **settings(io_posix_priority="high")}, status=1)
    assert "TENON_MCA_io_posix_priority: io_posix_priority cannot be 'high'" in done.stderr
    assert len(json.loads(done.stdout)["problems"]) == 1


def test_check_is_silent_on_a_healthy_node_and_gives_one_line_a_cause(tenon):
    tenon.add("gpu")
    done = tenon.info("--check", env={**CPU_NODE, **settings(mca_base_component_show_load_errors="all")})
    assert done.stdout + done.stderr == ""
    env = settings(io_psoix_threads=1, io_base_mmap="1\n2", storage="fiel,file",
                   mca_base_component_show_load_errors="none")
    lines = tenon.info("--check", env={**GPU_NODE, **env}, status=1).stdout.splitlines()
    causes = ["did you mean io_posix_threads?", "io_base_mmap cannot be", "did you mean file?", "libvendor.so",
              "no accelerator component for it"]
    assert len(lines) == len(causes) and all(any(cause in line for line in lines) for cause in causes)


def test_check_fails_on_an_unusable_request_or_an_empty_framework(tenon):
    tenon.require("uring")
    assert "io/uring was asked for" in tenon.info(
        "--check", "--mca", "io", "uring,posix", under=as_node("no-uring"), status=1).stdout
    none = "--mca", "storage", "^" + ",".join(tenon.candidates("storage"))
    assert tenon.info("--check", *none, status=1).stdout == "no storage component is usable\n"
    assert "No component is usable" in tenon.info(*none).stdout
    assert "'.' (--mca or the API)" in tenon.work_once("--mca", "mca_base_component_path", ".", status=1)
    tenon.work_once("--mca", "mca_base_component_path", "")


@pytest.mark.parametrize("arguments, hint", [
    ("--bogus", "--help"), ("--level 10", "--help"), ("--mca io", "--help"), ("--diff", "--help"),
    ("--check --diff a", "--help"), ("--param oi", "did you mean io?"), ("--explain io/posxi", "did you mean posix?"),
    ("--explain posix", "io/posix"), ("--param io_posix", "io/posix"),
    ("--path libdri", "did you mean libdir?"),
])
def test_wrong_usage_exits_2(tenon, arguments, hint):
    assert hint in tenon.info(*arguments.split(), status=2).stderr


def test_a_report_that_cannot_be_written_fails(tenon):
    with open("/dev/full", "w") as full:
        assert "No space left" in tenon.info("--json", stdout=full, status=1).stderr


@pytest.mark.parametrize("value, shown", [
    ("http://me:hunter2@host:9000/x", "http://***@host:9000/x"), ("https://me:a/b@hunter2@host", "https://***@host"),
    ("https://hunter2@host", "https://***@host"), ("me:hunter2@host:9000", "***@host:9000"),
    ("123@host", "123@host"), ("http://host/a@b", "http://host/a@b"), ("/data/a:b@c", "/data/a:b@c"),
])
def test_a_login_in_a_value_is_never_shown(tenon, value, shown):
    env = settings(transport_base_job=value)
    assert by_name(tenon.snapshot(env=env)["parameters"])["transport_base_job"]["value"] == shown
    old = tenon.snapshot()
    plain = tenon.write("plain.json", json.dumps(old))
    by_name(old["parameters"])["transport_base_job"]["value"] = value
    unmasked = tenon.write("unmasked.json", json.dumps(old))
    wrong = {**env, **settings(io_base_queues=value)}
    for words, variables in (["--all"], env), (["--all", "--parsable"], env), (["--check"], wrong), (
        ["--diff", plain, unmasked], {}
    ):
        done = tenon.info(*words, env=variables, status=None)
        assert "hunter2" not in done.stdout + done.stderr and done.stdout + done.stderr


def test_param_takes_one_parameters_name(tenon):
    said = tenon.info("--param", "io_posix_threads", "--mca", "io_posix_threads", "9", "--parsable").stdout
    assert ":io_posix_threads:value:9\n" in said and all(":io_posix_threads:" in it for it in said.splitlines())
    assert "did you mean io_posix_threads?" in tenon.info("--param", "io_posix_thread", status=2).stderr
