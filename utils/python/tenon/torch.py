"""A table as a PyTorch module."""

from __future__ import annotations

import functools
import hashlib
import itertools
import threading
import weakref
from typing import Any

import numpy as np
import torch
import torch.fx

from ._errors import InvalidArgumentError, WrongTypeError
from ._table import Table
from ._tensors import element_type, gather

__all__ = ["Embedding"]

# An operator takes no objects, so a compiled graph names its table.
_tables: dict[str, weakref.ref[Table]] = {}
_lock = threading.Lock()


def _find(name: str) -> Table | None:
    return reference() if (reference := _tables.get(name)) else None


def _register(table: Table) -> str:
    """The name is the same in the next run, so PyTorch's cache of compiled graphs still serves."""
    source = table._source
    subset = source.subset.tobytes() if isinstance(source.subset, np.ndarray) else b""
    digest = hashlib.sha256(f"{source} {table._describe()}".encode() + subset).hexdigest()[:16]
    with _lock:
        name = next(it for n in itertools.count() if (found := _find(it := f"{digest}-{n}")) is None or found is table)
        _tables[name] = weakref.ref(table, functools.partial(_tables.pop, name))
    return name


def _gather_named(ids: torch.Tensor, name: str, _row_shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    if (table := _find(name)) is None:
        raise InvalidArgumentError("this graph's table is not open in this process; make its Embedding first")
    return gather(table, ids, dtype)


def _rows_like(ids: torch.Tensor, _name: str, row_shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    return ids.new_empty((*ids.shape, *row_shape), dtype=dtype)


_library = torch.library.Library("tenon", "DEF")
_library.define("gather(Tensor ids, str name, int[] row_shape, ScalarType dtype) -> Tensor")
_library.impl("gather", _gather_named, "CPU")
_library.impl("gather", _gather_named, "CUDA")
_library.impl("gather", _rows_like, "Meta")
_gather = torch.ops.tenon.gather.default
if hasattr(torch.library, "register_vmap"):  # From PyTorch 2.5.
    torch.library.register_vmap(_gather, lambda _, axes, *arguments: (_gather(*arguments), axes[0]), lib=_library)


class Embedding(torch.nn.Module):  # type: ignore[misc]
    """Frozen: it has no parameters and no state. Ids of any shape give their rows, on the device of the ids.

    On a GPU it enqueues the gather in the current stream, so an id that is out of range is raised by a later call.
    """

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table

    @property
    def table(self) -> Table:
        return self._table

    @table.setter
    def table(self, table: Table) -> None:
        if not isinstance(table, Table):
            raise WrongTypeError(f"an Embedding needs a tenon.Table, and this is a {type(table).__name__}")
        self._table, self.dtype = table, element_type(table)
        self.num_embeddings, *self._row_shape = table.shape
        self.embedding_dim = self._row_shape[-1] if self._row_shape else 1
        self._name = _register(table)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        """Always through the operator, since no tracer can see a gather that passes PyTorch by."""
        if not isinstance(ids, (torch.Tensor, torch.fx.Proxy)):
            raise WrongTypeError(f"ids must be a tensor, and these are a {type(ids).__name__}")
        return _gather(ids, self._name, self._row_shape, self.dtype)

    def extra_repr(self) -> str:
        return repr(self.table)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._name = _register(self.table)
