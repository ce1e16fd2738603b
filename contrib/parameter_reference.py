"""Turns `tenon_info --json` on stdin into docs/parameters.md on stdout. `make update-docs` runs it."""

from __future__ import annotations

import itertools
import json
import sys
from typing import Any

HEAD = """\
# Parameters

<!-- Generated from the declarations by `make update-docs`. Edit those, not this page. -->

[Configuring](configuring.md) says where to set these, and `tenon_info --param all` shows their values on a node.
Levels 1-3 are for users, 4-6 for tuners and 7-9 for developers. A size is in bytes, or ends in k, m, g or t.

## Every framework and component

| Name | Meaning |
|---|---|
| `FRAMEWORK` | The components to consider: `a,b` for only these, or `^a,b` for all but these. Empty allows all. |
| `FRAMEWORK_base_layers` | The [layers](layers.md) that wrap the selected component, the outermost first. |
| `FRAMEWORK_base_verbose` | The level of its messages. Empty follows `mca_base_verbose`. |
| `FRAMEWORK_COMPONENT_verbose` | The same for one component. Empty follows its framework's. |
| `FRAMEWORK_COMPONENT_priority` | The usable component with the highest one wins. `tenon_info` shows the defaults. |"""


def show_default(parameter: dict[str, Any]) -> str:
    value = parameter["default"]
    if parameter["type"] == "size":
        power = max(power for power in range(5) if value % 1024**power == 0) if value else 0
        value = f"{value // 1024**power}{' kmgt'[power].strip()}"
    elif parameter["type"] not in ("string", "path"):
        value = f"{value:g}" if isinstance(value, float) else json.dumps(value)
    return f"`{value}`" if value != "" else "empty"


def describe(parameter: dict[str, Any]) -> str:
    allowed = "a boolean" if parameter["type"] == "bool" else parameter["allowed"]
    allowed = allowed.removesuffix(", in bytes or with k, m, g or t")
    sentences = [parameter["help"]]
    if allowed not in ("any text", "a path", "a size of 0 or more"):
        sentences.append(f"Takes {allowed}.")
    sentences += [f"Formerly `{synonym}`." for synonym in parameter["synonyms"]]
    return " ".join(sentences).replace("|", "\\|")


def section_of(parameter: dict[str, Any]) -> tuple[bool, str, str]:
    component = "" if parameter["component"] == "base" else "/" + parameter["component"]
    return parameter["framework"] != "mca", parameter["framework"], component


def is_common(parameter: dict[str, Any]) -> bool:
    """Whether every framework, or every component, has such a parameter."""
    start = f"{parameter['framework']}_{parameter['component']}_"
    ending = parameter["name"].removeprefix(start)
    return parameter["framework"] != "mca" and ending in (parameter["framework"], "verbose", "layers", "priority")


def main() -> None:
    print(HEAD)
    parameters = sorted(itertools.filterfalse(is_common, json.load(sys.stdin)["parameters"]), key=section_of)
    for (named, framework, component), members in itertools.groupby(parameters, key=section_of):
        print(f"\n## {framework + component if named else 'The base'}\n")
        print("| Name | Default | Level | Meaning |\n|---|---|---|---|")
        for member in members:
            print(f"| `{member['name']}` | {show_default(member)} | {member['level']} | {describe(member)} |")


if __name__ == "__main__":
    main()
