"""The compiled way to a gather, which is installed with the library if Python's headers were there to build it."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
import sysconfig
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native as native
from . import _output as output
from . import _signals as signals
from . import _types as types
from ._errors import UnavailableError
from ._handle import Handle

# Takes ids and `out`, and to pool also offsets and a mode. It gives the rows, or None if it does not know those.
Gather = Callable[..., Any]

_LAYOUT = 4  # Of the state that `bind` passes, since the package and the library may be of different versions.
# The type of tensors, PyTorch's int64, its types by name, and what marks a tuple of tensors as modified.
_torch: list[Any] = []


def _load() -> Any:
    spec = importlib.util.spec_from_file_location("tenon._compiled", native.library_path().with_name("tenon-python.so"))
    if spec is None or sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return None
    with contextlib.suppress(ImportError):
        module = importlib.util.module_from_spec(spec)
        return module if module.LAYOUT == _LAYOUT else None
    return None


_module = _load()


def notice_torch() -> None:
    """Once the program has imported PyTorch, tensors take the compiled way too."""
    if _torch or "torch.utils.dlpack" not in sys.modules:  # Which PyTorch imports after what is used here.
        return
    torch = sys.modules["torch"]
    try:
        (mark := torch._C._increment_version)(())
    except (AttributeError, TypeError, RuntimeError):  # Before PyTorch 2.5.

        def mark(tensors: tuple[Any]) -> None:
            output.mark_modified(*tensors)

    # A complex tensor may be a conjugated view.
    by_name = {name: it for name, it in vars(torch).items() if isinstance(it, torch.dtype) and not it.is_complex}
    _torch[:] = torch.Tensor, torch.int64, by_name, mark


def bind(call: str, table: Handle, element: types.ElementType, row_shape: tuple[int, ...]) -> Gather:
    """`call` is "gather" or "pool" for a table, or "row" for a ragged one. The result keeps `table` alive."""
    if _module is None:
        return lambda *_: None
    dtype = None
    with contextlib.suppress(UnavailableError):
        dtype = types.to_numpy(element)
    name = element if isinstance(element, str) else element.name if element.isnative else ""
    rows = table._as_parameter_.value, dtype, name, types.size_of(element), row_shape
    state = *rows, np.ndarray, np.empty, np.int64, _torch, signals.raised, native.raise_if_error, table
    gather: Gather = _module.bind(call, state)
    return gather


def arrow_capsule(name: str) -> tuple[object, int]:
    """A capsule that holds an empty struct of Arrow's and releases it, and the address of that struct."""
    if _module is None:
        raise UnavailableError("passing a batch to Arrow needs Tenon's compiled module; build it with libpython3-dev")
    made: tuple[object, int] = _module.arrow_capsule(name)
    return made
