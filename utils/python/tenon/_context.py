"""Parameters, the selection record and counters."""

from __future__ import annotations

import atexit
import ctypes
import functools
import numbers
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Union, final

import numpy as np

from . import _native as native
from . import _signals as signals
from ._errors import WrongTypeError, argument
from ._handle import Handle, inside_sink

Value = Union[bool, int, float, str]

_PARSERS: dict[str, Callable[[str], Value]] = {"bool": "true".__eq__, "int": int, "float": float}


@dataclass(frozen=True)
class Message:
    level: int  # 0 for errors, 20 for warnings; see the verbosity levels.
    stream: str
    text: str


@dataclass(frozen=True)
class Setting:
    value: Value
    source: str  # "default", "file", "environment", "api" or "override"
    origin: str  # "FILE:LINE", the variable's name, or ""
    secret: bool = False

    def __repr__(self) -> str:
        value = "***" if self.secret else repr(self.value)
        return f"Setting(value={value}, source={self.source!r}, origin={self.origin!r})"


@dataclass(frozen=True)
class Candidate:
    name: str
    state: str  # "selected", "available", "disqualified", "excluded", "failed" or "untried"
    priority: int
    reason: str
    remedy: str
    path: str


@dataclass(frozen=True)
class Selection:
    framework: str
    selected: str | None  # None where the choice is per use, or nothing is usable.
    candidates: tuple[Candidate, ...]


def _to_candidate(it: native.CandidateStruct) -> Candidate:
    name, state, reason, remedy, path = native.texts(it, "name", "state", "reason", "remedy", "path")
    return Candidate(name, state, it.priority, reason, remedy, path)


def _to_setting(it: native.SettingStruct) -> Setting:
    kind, value, source, origin = native.texts(it, "type", "value", "source", "origin")
    return Setting(_PARSERS.get(kind, str)(value), source, origin, bool(it.secret))


def read_selection(framework: str, function: Any, *arguments: Any) -> Selection:
    candidates = native.collect(function, _to_candidate, *arguments)
    selected = next((it.name for it in candidates if it.state == "selected"), None)
    return Selection(framework, selected, tuple(candidates))


def _to_text(name: str, value: object) -> str:
    if isinstance(value, (list, tuple)):
        return ",".join(_to_text(name, item) for item in value)
    if isinstance(value, os.PathLike):
        return os.path.abspath(os.fsdecode(value))
    if not isinstance(value, (str, numbers.Real, np.bool_)):
        raise WrongTypeError(f"the parameter {name} cannot be a {type(value).__name__}")
    return str(value)


def _forwarding_to(sink: Callable[[Message], object]) -> Any:
    if not callable(sink):
        raise WrongTypeError(f"a sink must be callable, and a {type(sink).__name__} is not")

    def forward(_: object, level: int, stream: bytes, text: bytes) -> None:
        try:
            with inside_sink():
                sink(Message(level, os.fsdecode(stream), os.fsdecode(text)))
        except KeyboardInterrupt as exception:
            signals.raised[threading.get_ident()] = exception

    return native.SinkFunction(forward)


# Daemon threads outlive the interpreter, and must not call into it then.
atexit.register(native.stop_sinks)


@final
class Context:
    """Reads parameters once, and owns components and threads. It pickles as its parameters.

    `sink`, which any thread may call, takes every message in place of stderr.
    """

    def __init__(
        self,
        parameters: Mapping[str, Value | Sequence[str] | os.PathLike[str]] | None = None,
        sink: Callable[[Message], object] | None = None,
    ) -> None:
        with argument("parameters must be a dict"):
            self._parameters = {name: _to_text(name, value) for name, value in (parameters or {}).items()}
        words = [native.to_c_string(word) for pair in self._parameters.items() for word in pair]
        terminated = (ctypes.c_char_p * (len(words) + 1))(*words)
        options = native.OptionsStruct(terminated)
        if sink is not None:
            options.sink = _forwarding_to(sink)
        self._handle = Handle(native.context_create, native.context_destroy, options, needs=options)

    def __reduce__(self) -> tuple[type[Context], tuple[dict[str, str]]]:
        return Context, (self._parameters,)

    def __repr__(self) -> str:
        return f"<tenon.Context with {', '.join(self._parameters) or 'no parameters'} set>"

    def setting(self, name: str) -> Setting:
        """A parameter's value, and where it came from. A size is in bytes."""
        return native.collect(native.context_setting, _to_setting, self._handle, native.to_c_string(name))[0]

    def selection(self, framework: str) -> Selection:
        """Why each component won or lost. It opens the framework."""
        return read_selection(framework, native.context_selection, self._handle, native.to_c_string(framework))

    def counters(self) -> dict[str, int]:
        """What the frameworks have done so far. The names may change."""
        counts: dict[str, int] = {}
        with signals.visitor(lambda _, name, count: counts.update({name.decode(): count}), 3) as visit:
            native.context_counters(self._handle, native.CounterVisitor(visit), None)
        return counts


@functools.cache
def default_context() -> Context:
    """The one that tables use unless given another. It is made on first use."""
    return Context()


def handle_of(context: Context | None) -> Handle:
    if context is not None and not isinstance(context, Context):
        raise WrongTypeError(f"context must be a tenon.Context, not a {type(context).__name__}")
    return (context or default_context())._handle
