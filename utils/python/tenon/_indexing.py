"""NumPy's ways of indexing, on top of a table's gathers and range reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import argument

if TYPE_CHECKING:
    from ._table import Table

_BLOCK_BYTES = 16 << 20


def block_rows(table: Table) -> int:
    return _BLOCK_BYTES // max(table.nbytes // max(table.shape[0], 1), 1) + 1


def _axes_of(item: Any) -> int:
    """How many of the array's axes one item of an index takes."""
    if item is None or item is Ellipsis:
        return 0
    if type(item) in (int, slice) or getattr(item, "is_cuda", False):
        return 1
    with argument("the index"):
        array = np.asarray(item)
    return array.ndim if array.dtype == bool else 1


def _around_rows(index: tuple[Any, ...], dimensions: int) -> tuple[tuple[Any, ...], Any, tuple[Any, ...]]:
    """The items before the one that chooses the rows, that one, and those after it."""
    axes = [_axes_of(item) for item in index]
    for at, item in enumerate(index):
        if axes[at]:
            return index[:at], item, index[at + 1 :]
        if item is Ellipsis and sum(axes) < dimensions:
            return index[:at], slice(None), index[at:]
    return index, slice(None), ()


def _read(table: Table, ids: range) -> Any:
    if ids.step == 1 or len(ids) < 2:
        return table._read(ids[0] if ids else 0, len(ids))
    return table.gather(np.arange(ids.start, ids.stop, ids.step))


def _range_of(table: Table, rows: slice) -> range:
    with argument("the slice"):
        return range(table.shape[0])[rows]


def _columns_of(table: Table, ids: range, columns: tuple[Any, ...]) -> Any:
    """A few columns of many rows take little memory, since the rows come a block at a time."""
    step, out = block_rows(table), None
    for first in range(0, len(ids), step):
        block = _read(table, ids[first : first + step])[(slice(None), *columns)]
        out = np.empty((len(ids), *block.shape[1:]), block.dtype) if out is None else out
        out[first : first + step] = block
    return out


def _is_basic(item: Any) -> bool:
    return item is None or item is Ellipsis or (isinstance(item, (int, np.integer, slice)) and type(item) is not bool)


def _with_columns(table: Table, index: tuple[Any, ...]) -> Any:
    """NumPy itself applies the index, to just the rows that it chooses."""
    before, rows, after = _around_rows(index, table.ndim)
    if isinstance(rows, slice):
        ids = _range_of(table, rows)
        if len(ids) > block_rows(table) and not before and all(map(_is_basic, after)):
            return _columns_of(table, ids, after)
        return _read(table, ids)[(*before, slice(None), *after)]
    gathered = table.gather(rows)
    id_shape = gathered.shape[: gathered.ndim - table.ndim + 1]
    if not before and after and all(isinstance(it, slice) for it in after):
        return gathered[(*(slice(None) for _ in id_shape), *after)]
    positions = np.arange(int(np.prod(id_shape))).reshape(id_shape)
    return gathered.reshape(positions.size, *table.shape[1:])[(*before, positions if id_shape else 0, *after)]


def take(table: Table, index: Any) -> Any:
    if isinstance(index, slice):
        return _read(table, _range_of(table, index))
    if isinstance(index, tuple) or index is Ellipsis or index is None:
        return _with_columns(table, index if isinstance(index, tuple) else (index,))
    rows = table.gather(index)
    return rows if rows.ndim else rows[()]
