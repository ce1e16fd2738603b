"""The command line. What would fail half an hour into a run is refused before it."""

from __future__ import annotations

import argparse
import fnmatch
import importlib.util
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from contest import Suite


def parse(suites: list[Suite], description: str | None) -> argparse.Namespace:
    """In the result, `cases` has the names to run, and `for_root` those that were asked for but need root."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("cases", nargs="*", default=["*"], help="names or patterns, as in 'cold-*/skewed/owner'")
    parser.add_argument("--list", action="store_true", help="print the names of the cases")
    parser.add_argument("--build", type=Path, default=Path(), help="the build directory")
    parser.add_argument("--directory", type=Path, default=Path("/var/tmp"), help="on the disk to be measured")
    parser.add_argument("--gib", type=float, default=4, help="the table's size, for gathers from a file")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each contestant")
    parser.add_argument("--lance", metavar="PYTHON", help="a Python that has Lance, which is then a peer for Parquet")
    parser.add_argument("--mca", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
                        help="a parameter for gathers from a file")
    arguments = parser.parse_intermixed_args()

    known = {case: suite for suite in suites for case in suite.cases}
    picks = {it: fnmatch.filter(known, it) + fnmatch.filter(known, f"{it}/*") for it in arguments.cases}
    if unknown := [pattern for pattern, cases in picks.items() if not cases]:
        parser.error(f"no such case: {', '.join(unknown)}; see --list")
    arguments.cases = [case for case in known if any(case in cases for cases in picks.values())]
    if not arguments.list:
        arguments.for_root = [case for case in arguments.cases if os.geteuid() != 0 and known[case].needs_root(case)]
        arguments.cases = [case for case in arguments.cases if case not in arguments.for_root]
        needed = {module for case in arguments.cases for module in known[case].modules}
        arguments.lacking = sorted(it for it in needed if not importlib.util.find_spec(it))
        arguments.cases = [case for case in arguments.cases if not {*known[case].modules} & {*arguments.lacking}]
        programs = {program for case in arguments.cases for program in known[case].programs(case)}
        if found := list(obstacles(arguments, programs)):
            parser.error("; ".join(found))
    return arguments


def obstacles(arguments: argparse.Namespace, programs: set[str]) -> Iterator[str]:
    if not arguments.cases:
        yield f"these cases need {', '.join(arguments.lacking) or 'root'}"
    if missing := sorted(it for it in programs if not shutil.which(it)):
        yield f"not in PATH: {', '.join(missing)} ('contrib/release-check bench' installs every peer)"
    if arguments.repeats < 1:
        yield "--repeats must be at least 1"
    if not 0.001 <= arguments.gib <= 16:
        yield "--gib must be from 0.001 to 16"
    if not arguments.directory.is_dir() or not os.access(arguments.directory, os.W_OK):
        yield f"{arguments.directory} is not a directory that can be written to"
