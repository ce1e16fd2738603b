"""A table as PyTorch's modules."""

from __future__ import annotations

import functools
import hashlib
import itertools
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.fx

from ._errors import InvalidArgumentError, WrongTypeError
from ._table import Table
from ._tensors import element_type, gather

__all__ = ["Embedding", "EmbeddingBag"]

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


def _open_table(name: str) -> Table:
    if (table := _find(name)) is None:
        raise InvalidArgumentError("this graph's table is not open in this process; make its Embedding first")
    return table


def _gather_named(ids: torch.Tensor, name: str, _row_shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    return gather(_open_table(name), ids, dtype)


def _pool_named(
    ids: torch.Tensor,
    offsets: torch.Tensor,
    weights: torch.Tensor | None,
    name: str,
    mode: str,
    padding: int,
    row_shape: list[int],
    dtype: torch.dtype,
) -> torch.Tensor:
    out = _bags_like(ids, offsets, weights, name, mode, padding, row_shape, dtype)
    if offsets.shape[0] and (end := offsets[-1].item()) < ids.shape[0]:  # As in PyTorch, ids may follow the last bag.
        ids, weights = ids[:end], None if weights is None else weights[:end]
    if padding >= 0:
        kept = ids != padding
        offsets = torch.nn.functional.pad(kept.cumsum(0), (1, 0)).index_select(0, offsets)
        ids, weights = ids[kept], None if weights is None else weights[kept]
    table = _open_table(name)
    is_usual = dtype == torch.float32 and table.type_name in ("float32", "float16", "bfloat16")  # That is quicker.
    return table.pool(ids, offsets, mode, weights, dtype=None if is_usual else dtype, out=out)


def _bags_like(ids: torch.Tensor, offsets: torch.Tensor, *rest: Any) -> torch.Tensor:
    *_, row_shape, dtype = rest
    return ids.new_empty((offsets.shape[0] - 1, *row_shape), dtype=dtype)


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
_library.define(
    "pool(Tensor ids, Tensor offsets, Tensor? weights, str name, str mode, int padding, int[] row_shape,"
    " ScalarType dtype) -> Tensor"
)
_library.impl("pool", _pool_named, "CPU")
_library.impl("pool", _pool_named, "CUDA")
_library.impl("pool", _bags_like, "Meta")
_pool = torch.ops.tenon.pool.default


def _require_tensor(ids: object) -> None:
    if not isinstance(ids, (torch.Tensor, torch.fx.Proxy)):
        raise WrongTypeError(f"ids must be a tensor, and these are a {type(ids).__name__}")


class _Frozen(torch.nn.Module):  # type: ignore[misc]
    """It has no parameters and no state. `.to(dtype)` and its like change its type, as they would a parameter's."""

    _chosen_dtype: torch.dtype | None = None

    def __init__(self, table: Table, dtype: torch.dtype | None) -> None:
        super().__init__()
        if not (dtype is None or isinstance(dtype, torch.dtype)):
            raise WrongTypeError(f"dtype must be one of PyTorch's, such as torch.float32, and not {dtype!r}")
        self._chosen_dtype = dtype
        self.table = table

    @property
    def table(self) -> Table:
        return self._table

    @table.setter
    def table(self, table: Table) -> None:
        if not isinstance(table, Table):
            raise WrongTypeError(f"an {type(self).__name__} needs a tenon.Table, and this is a {type(table).__name__}")
        self._table, self.dtype = table, self._chosen_dtype or self._usual_dtype(table)
        self.num_embeddings, *self._row_shape = table.shape
        self.embedding_dim = self._row_shape[-1] if self._row_shape else 1
        self._name = _register(table)

    def _usual_dtype(self, table: Table) -> torch.dtype:
        return element_type(table)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], *arguments: Any, **named: Any) -> Any:
        if (dtype := fn(torch.empty(0, dtype=self.dtype, device="cpu")).dtype) != self.dtype:
            self.dtype = self._chosen_dtype = dtype
        return super()._apply(fn, *arguments, **named)

    def extra_repr(self) -> str:
        return repr(self.table) + (f", dtype={self.dtype}" if self._chosen_dtype else "")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._name = _register(self.table)


class Embedding(_Frozen):
    """Ids of any shape give their rows, on the device of the ids, and in `dtype` or else the table's own type.

    It is frozen. On a GPU it enqueues the gather in the current stream, so a bad id is raised by a later call.
    """

    def __init__(self, table: Table, dtype: torch.dtype | None = None) -> None:
        super().__init__(table, dtype)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        """Always through the operator, since no tracer can see a gather that passes PyTorch by."""
        _require_tensor(ids)
        return _gather(ids, self._name, self._row_shape, self.dtype)


class EmbeddingBag(_Frozen):
    """A frozen `torch.nn.EmbeddingBag`, whose default mode is "sum". It pools on the host, in float32 or wider.

    The result is on the device of the ids. It has `dtype`, or else the table's type if that is a float of 16 bits or
    more, or else float32.
    """

    def __init__(
        self,
        table: Table,
        mode: str = "sum",
        *,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__(table, dtype)
        if mode not in ("sum", "mean", "max"):
            raise InvalidArgumentError(f"the mode must be 'sum', 'mean' or 'max', and not {mode!r}")
        if padding_idx is not None and not -len(table) <= padding_idx < len(table):
            raise InvalidArgumentError(f"padding_idx {padding_idx} is outside a table of {len(table)} rows")
        self.mode, self.include_last_offset = mode, include_last_offset
        self.padding_idx = None if padding_idx is None else padding_idx % len(table)

    def _usual_dtype(self, table: Table) -> torch.dtype:
        return element_type(table) if table.type_name in ("float16", "bfloat16", "float64") else torch.float32

    def forward(
        self, input: torch.Tensor, offsets: torch.Tensor | None = None, per_sample_weights: torch.Tensor | None = None
    ) -> torch.Tensor:
        """`input` has a bag in each row, or has one dimension, and then `offsets` says where each bag starts."""
        _require_tensor(input)
        if input.dim() != (2 if offsets is None else 1):
            raise InvalidArgumentError("input must have two dimensions, or else one and offsets")
        if per_sample_weights is not None and per_sample_weights.shape != input.shape:
            raise InvalidArgumentError("per_sample_weights must have the shape of input")
        if offsets is None:
            offsets = torch.arange(input.shape[0] + 1, device=input.device) * input.shape[1]
        elif not self.include_last_offset:
            offsets = torch.nn.functional.pad(offsets, (0, 1), value=input.shape[0])
        ids, weights = input.reshape(-1), None if per_sample_weights is None else per_sample_weights.reshape(-1)
        if weights is not None and weights.requires_grad and torch.is_grad_enabled() and self.mode == "sum":
            return self._sum_with_gradient(ids, offsets, weights)
        padding = -1 if self.padding_idx is None else self.padding_idx
        weights = None if weights is None else weights.detach()
        return _pool(ids, offsets, weights, self._name, self.mode, padding, self._row_shape, self.dtype)

    def _sum_with_gradient(self, ids: torch.Tensor, offsets: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """The gradient of a weight needs its row, so here the rows are gathered."""
        wide = torch.float64 if self.dtype == torch.float64 else torch.float32
        rows = _gather(ids, self._name, self._row_shape, wide)
        weights = weights if self.padding_idx is None else weights * (ids != self.padding_idx)
        bags = torch.repeat_interleave(offsets.diff(), output_size=ids.shape[0])
        terms = rows * weights.to(wide).reshape(-1, *[1] * len(self._row_shape))
        return rows.new_zeros((offsets.shape[0] - 1, *self._row_shape)).index_add(0, bags, terms).to(self.dtype)
