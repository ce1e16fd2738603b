"""A table's rows as PyTorch's `DataLoader` wants a batch: a list, which the default collation stacks again."""

from __future__ import annotations

import functools
import operator
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

_last = threading.local()  # Its `batch` has the rows of this thread's last list, and the array that they are views of.


def _collate(usual: Any, batch: Any, **options: Any) -> Any:
    """One copy, where `usual` makes a tensor of each row. Any batch but the last one, unchanged, is left to that."""
    rows, array = vars(_last).pop("batch", ((), None))
    if len(batch) == len(rows) and all(map(operator.is_, batch, rows)):
        return sys.modules["torch"].from_numpy(array.copy())
    return usual(batch, **options)


def as_list(gather: Callable[..., Any], ids: Any, row_shape: tuple[int, ...], type_name: str) -> list[Any]:
    torch = sys.modules.get("torch")
    dtype = getattr(torch, type_name, None)
    if torch and dtype is not None and type_name.startswith(("bfloat", "float8")):  # It takes no such array.
        return list(gather(ids, torch.empty((*np.shape(ids), *row_shape), dtype=dtype)))
    rows = list(array := gather(ids))
    collations = getattr(sys.modules.get("torch.utils.data._utils.collate"), "default_collate_fn_map", {})
    if dtype is not None and array.ndim > 1 and (usual := collations.get(np.ndarray)):
        if getattr(usual, "func", None) is not _collate:
            collations[np.ndarray] = functools.partial(_collate, usual)
        _last.batch = tuple(rows), array
    return rows
