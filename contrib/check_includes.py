"""Checks that includes point one way, and that private headers stay private."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LEVELS = {"base": 0, "trace": 1, "accelerator": 2, "cache": 2, "codec": 2, "io": 2, "op": 2,
          "storage": 3, "transport": 3, "table": 4, "c": 5, "test": 7}
PROGRAMS = 6  # Every layer that is not named.
SOURCE_DIRECTORIES = ("base", "frameworks", "components", "utils", "contrib", "test")
SYSTEM_HEADERS = ("stddef.h", "stdint.h", "sys/mman.h", "unistd.h")
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])(.+?)[>"]')


def layer_of(path: Path) -> str:
    """A framework's name for the framework and its components; otherwise the directory that stands for it."""
    return path.parts[1] if path.parts[0] in ("frameworks", "components", "utils") else path.parts[0]


def is_public(path: Path) -> bool:
    return "include" in path.parts


def resolve(top: Path, source: Path, name: str) -> Path | None:
    """The project's file that `name` means in `source`, relative to `top`."""
    roots = [top / source.parent, top, top / "base/include", *top.glob("*/*/include")]
    found = next((root / name for root in roots if (root / name).is_file()), None)
    return found.resolve().relative_to(top) if found and found.name != "config.h" else None


def objection(source: Path, name: str, target: Path | None) -> str | None:
    if target is None:
        foreign = is_public(source) and "." in name and name not in SYSTEM_HEADERS
        return "a public header may include only the standard library" if foreign else None
    if is_public(source) and not is_public(target):
        return "a public header may not include a private one"
    own, other = layer_of(source), layer_of(target)
    if target.parts[0] == "components":
        is_allowed = source.parts[0] == "test" or source.parent == target.parent
        return None if is_allowed else "a component's files are its own"
    if source.parts[0] == "components" and not is_public(target):
        return "a component may include only installed headers"
    if source.parts[0] == target.parts[0] == "frameworks" and own != other and not is_public(target):
        return "a framework may not include another's private headers"
    if own != other and LEVELS.get(other, PROGRAMS) >= LEVELS.get(own, PROGRAMS):
        return f"{own} may not depend on {other}"
    return None


def violations(top: Path) -> Iterator[str]:
    for directory in SOURCE_DIRECTORIES:
        for path in sorted((top / directory).rglob("*")):
            source = path.relative_to(top)
            if path.suffix not in (".c", ".h", ".cpp", ".hpp") or source.parts[:2] == ("test", "out"):
                continue
            for number, line in enumerate(path.read_text().splitlines(), 1):
                match = INCLUDE.match(line)
                if match and (why := objection(source, match[2], resolve(top, source, match[2]))):
                    yield f"{source}:{number}: {match[2]}: {why}"


if __name__ == "__main__":
    found = list(violations(Path(sys.argv[1]).resolve()))
    sys.exit("\n".join(found) if found else 0)
