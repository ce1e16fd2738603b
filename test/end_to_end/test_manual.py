"""The manual's commands give what it shows, and its links lead somewhere."""

import re
import sys

import pytest
from building import run
from installed import SOURCE


def as_pattern(shown):
    """The lines that are shown start the output, or follow a line of dots. Dots within a line stand for any text."""
    lines = ("(?s:.*)" if it == "...\n" else ".*".join(map(re.escape, it.split("..."))) for it in shown)
    return "".join(lines)


def commands_of(page):
    for block in re.findall(r"```console\n(.*?)```", (SOURCE.parent / f"docs/{page}.md").read_text(), re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines(keepends=True)
            yield command, shown


@pytest.mark.parametrize("page", ["first-ten-minutes", "open-mpi", "slow-jobs"])
def test_the_commands_give_what_is_shown(tenon, page):
    # Its own pause would be a guess on a busy machine.
    setup = 'sleep() { until tenon status $! | grep -q fetched; do command sleep 0.1; done; }\n'
    steps = list(commands_of(page))
    script = setup + "".join(f"{command}printf '\\36%s\\36' $?\n" for command, _ in steps)
    (tenon.work / "bin").mkdir()
    tenon.write("bin/python3", f'#!/bin/sh\nexec {sys.executable} -B "$@"').chmod(0o755)
    env = {"PATH": f"{tenon.work}/bin:{tenon.bindir}:{tenon.env['PATH']}", **tenon.for_check,
           "PYTHONPATH": str(next(tenon.root.rglob("libdir.txt")).parents[1])}
    said = run(tenon, "bash", "-c", f"exec 2>&1\n{script}", env=env).stdout.split("\x1e")
    assert len(said) == 2 * len(steps) + 1 > 5
    for (command, shown), output, status in zip(steps, said[::2], said[1::2]):
        assert status == ("1" if "--check" in command else "0"), (command, output)
        assert re.match(as_pattern(shown), output), (command, output)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}


def test_every_link_of_the_installed_manual_leads_somewhere(tenon):
    top = next(tenon.root.rglob("CHANGELOG.md")).parent
    broken, reached = [], set()
    for page in top.rglob("*.md"):
        for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = (page.parent / name).resolve() if name else page
            reached.add((page.name, target.name))
            if not target.is_file() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, name, anchor))
    assert broken == []
    assert [it.name for it in SOURCE.parent.glob("docs/*.md") if ("README.md", it.name) not in reached] == []
