"""Rows as PyTorch's tensors. Only `tenon.torch` and `tenon.pyg` import it."""

from __future__ import annotations

from typing import Any

import torch

from ._errors import UnsupportedError, WrongTypeError
from ._table import Table


def element_type(table: Table) -> torch.dtype:
    if not isinstance(dtype := getattr(torch, table.type_name, None), torch.dtype):
        raise UnsupportedError(f"PyTorch {torch.__version__} has no type for the elements of {table!r}")
    return dtype


def new_rows(table: Table, ids: Any, dtype: torch.dtype) -> torch.Tensor:
    if not isinstance(ids, torch.Tensor):
        raise WrongTypeError(f"ids must be a tensor, and these are a {type(ids).__name__}")
    return torch.empty((*ids.shape, *table.shape[1:]), dtype=dtype, device=ids.device)


def gather(table: Table, ids: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    own = getattr(torch, table.type_name, None)
    if ids.is_cuda and dtype.is_floating_point and own not in (None, dtype):
        return gather(table, ids, element_type(table)).to(dtype)  # A pinned table still needs no work of the host.
    table, out = table if own == dtype else table._in_type(dtype), new_rows(table, ids, dtype)
    if ids.is_cuda:
        # In the current stream, PyTorch's allocator keeps the memory for as long as it does a kernel's.
        table._enqueue(ids, out, None, keeps=False)
        return out
    return table.gather(ids, out)
