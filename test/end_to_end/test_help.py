"""The man pages and the completions keep up with the tools."""

import re
import shutil
import subprocess

import pytest

SUBCOMMANDS = ["gather", "describe", "cp", "mv", "cat", "ls", "stat", "rm", "run", "serve", "ping", "status",
               "profile", "find", "missing", "commit", "cache", "cache list", "cache load", "cache clear"]
COMMANDS = pytest.mark.parametrize("command", ["tenon", "tenon_info", *(f"tenon {it}" for it in SUBCOMMANDS)])


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def complete(tenon, line):
    """What bash offers at the end of `line`."""
    words = line.split(" ")
    script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '"_$1" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
    file = next(tenon.root.rglob(f"bash-completion/completions/{words[0]}"))
    env = {**tenon.env, "PATH": f"{tenon.bindir}:{tenon.env['PATH']}"}
    return subprocess.check_output(["bash", "-c", script, "bash", file, *words], env=env, text=True).split()


@pytest.mark.parametrize("command", ["tenon_check", *COMMANDS.args[1]])
def test_the_man_page_renders_and_has_every_option(tenon, command):
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    page = next(tenon.root.rglob(f"man1/{command.split()[0]}.1"))
    rendered = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", page], capture_output=True, text=True)
    assert rendered.stderr == ""
    assert {"--help"} < options_in(tenon.run(*command.split(), "--help").stdout) <= options_in(rendered.stdout)


@COMMANDS
def test_completion_offers_every_option(tenon, command):
    documented = options_in(tenon.run(*command.split(), "--help").stdout) - {"--params", "--parseable"}
    assert set(complete(tenon, command + " --")) == documented


@pytest.mark.parametrize("line, offered", [
    ("tenon g", ["gather"]),
    ("tenon cache l", ["list", "load"]),
    ("tenon gather --mca io_posix_t", ["io_posix_threads"]),
    ("tenon gather --ids ", []),
    ("tenon_info --mca io_base_mm", ["io_base_mmap"]),
    ("tenon_info --explain io/p", ["io/posix"]),
    ("tenon_info --param st", ["storage"]),
    ("tenon_info --param storage f", ["file"]),
    ("tenon_info --path sys", ["sysconfdir"]),
])
def test_completion_knows_this_installations_names(tenon, line, offered):
    assert complete(tenon, line) == offered
