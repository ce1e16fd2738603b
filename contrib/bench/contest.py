"""Runs Tenon and its peers in turns, and prints medians, spread and ratios."""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

GIB = 1 << 30
Key = TypeVar("Key")
Value = TypeVar("Value")

# Takes the number of the round, does and verifies the work once, and returns the milliseconds that count.
Contestant = Callable[[int], float]


class Score(NamedTuple):
    case: str
    peer: str
    ratio: float
    target: float


class Event(Protocol):
    def hold(self, rounds: int) -> list[Score]: ...


@dataclass(frozen=True)
class Suite:
    """`events` sets up what the cases share, and gives those that are named. `programs` are those that a case runs."""

    cases: list[str]
    events: Callable[[list[str], argparse.Namespace], Iterator[Event]]
    programs: Callable[[str], list[str]]
    needs_root: Callable[[str], bool] = field(default=lambda _: False)
    modules: tuple[str, ...] = ()  # Without these, its cases are left out.


def in_turns(runs: Mapping[Key, Callable[[int], Value]], rounds: int) -> dict[Key, list[Value]]:
    keys = list(runs)
    results: dict[Key, list[Value]] = {key: [] for key in keys}
    for number in range(rounds):
        # Nobody always goes first.
        for key in keys[number % len(keys) :] + keys[: number % len(keys)]:
            results[key].append(runs[key](number))
    return results


def show(case: str, who: str, times: Sequence[float], remark: str) -> None:
    spread = f"({min(times):.4g}-{max(times):.4g})"
    print(f"{case:46}{who:20}{statistics.median(times):10.4g} ms  {spread:22}{remark}".rstrip(), flush=True)


@dataclass(frozen=True)
class Contest:
    name: str
    contestants: Mapping[str, Contestant]  # The first is Tenon.
    # Tenon's speed as a multiple of a peer's. "a|b" is the faster of the two.
    targets: Mapping[str, float] = field(default_factory=dict)

    def hold(self, rounds: int) -> list[Score]:
        times = in_turns(self.contestants, rounds)
        medians = {name: statistics.median(runs) for name, runs in times.items()}
        own = next(iter(medians))
        targets = {min(peers.split("|"), key=medians.__getitem__): it for peers, it in self.targets.items()}
        for name, runs in times.items():
            ratio = medians[name] / medians[own]
            remark = "" if name == own else f"{own} is {ratio:.2f}x, {medians[own] - medians[name]:+.3g} ms"
            if name in targets:
                remark += f"; {targets[name]:.3g}x is {'met' if ratio >= targets[name] else 'MISSED'}"
            show(self.name, name, runs, remark)
        return [Score(self.name, name, medians[name] / medians[own], target) for name, target in targets.items()]


class Cost(NamedTuple):
    milliseconds: float
    mebibytes: float


@dataclass(frozen=True)
class Growth:
    """One job at several sizes, each compared with the one before."""

    name: str
    unit: str
    sizes: Mapping[int, Callable[[int], Cost]]

    def hold(self, rounds: int) -> list[Score]:
        before = None
        for size, costs in in_turns(self.sizes, rounds).items():
            times, memories = zip(*costs)
            now = size, statistics.median(times), statistics.median(memories)
            remark = f"{now[2]:.1f} MiB"
            if before:
                remark += "; the job grew {:.3g}x, time {:.3g}x, memory {:.3g}x".format(
                    *(new / old for new, old in zip(now, before))
                )
            show(self.name, f"{size} {self.unit}", times, remark)
            before = now
        return []
