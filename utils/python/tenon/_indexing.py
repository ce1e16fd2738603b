"""NumPy's ways of indexing, on top of a table's gathers and range reads."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from ._errors import argument
from ._ids import to_ids
from ._streams import is_on_device

_BLOCK_BYTES = 16 << 20
_FEW_COLUMNS = 16
_MOST_COLUMNS = 256


class Table(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def nbytes(self) -> int: ...

    @property
    def _merged_gap(self) -> int: ...

    def gather(self, ids: Any) -> Any: ...

    def _read(self, ids: Any, first: int, shape: tuple[int, ...]) -> Any: ...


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


def _read(table: Table, ids: Any, first: int, shape: tuple[int, ...]) -> Any:
    """`ids` are a range, or an array of one dimension."""
    if isinstance(ids, range) and ids.step != 1 and len(ids) > 1:
        ids = np.arange(ids.start, ids.stop, ids.step)
    return table._read(ids, first, shape) if isinstance(ids, range) or shape != table.shape[1:] else table.gather(ids)


def _range_of(table: Table, rows: slice) -> range:
    try:
        return range(table.shape[0])[rows]
    except (TypeError, ValueError):  # Only now, since `argument` takes as long as a small read.
        with argument("the slice"):
            raise


class _Window(NamedTuple):
    """The part of each row that an index can reach."""

    firsts: list[int]  # The element that it starts with. Columns that lie far apart each have their own.
    shape: tuple[int, ...]
    inner: tuple[Any, ...]  # The same index, for an array of that shape.


def _is_basic(item: Any) -> bool:
    return item is None or item is Ellipsis or (isinstance(item, (int, np.integer, slice)) and type(item) is not bool)


def _lie_apart(count: int, gap: int, merged_gap: int) -> bool:
    """Whether to read each of `count` columns by itself, which takes a pass over the rows for each."""
    return gap > max(_FEW_COLUMNS, merged_gap) and count <= min(max(_FEW_COLUMNS, gap // _FEW_COLUMNS), _MOST_COLUMNS)


def _reach(item: Any, extent: int, merged_gap: int) -> tuple[Any, Any] | None:
    """The positions that are read of an axis, and the item for those alone. None leaves any error to NumPy."""
    if isinstance(item, slice):
        with argument("the index"):
            chosen = range(extent)[item]
        if not chosen:
            return None
        if _lie_apart(len(chosen), abs(chosen.step), merged_gap):
            return sorted(chosen), slice(None, None, chosen.step // abs(chosen.step))
        return range(min(chosen[0], chosen[-1]), max(chosen[0], chosen[-1]) + 1), slice(None, None, chosen.step)
    if type(item) is int:
        return (range(item % extent, item % extent + 1), 0) if -extent <= item < extent else None
    array = np.asarray(False if item is Ellipsis or getattr(item, "is_cuda", False) else item)
    if array.dtype.kind not in "iu" or not array.size or int(array.min()) < -extent or int(array.max()) >= extent:
        return None
    array = array.astype(np.int64) % extent
    distinct = np.unique(array)
    if _lie_apart(len(distinct), int(distinct[-1] - distinct[0]) // len(distinct), merged_gap):
        return distinct.tolist(), np.searchsorted(distinct, array)
    return range(distinct[0], distinct[-1] + 1), array - distinct[0]


def _window_of(table: Table, index: tuple[Any, ...]) -> _Window:
    """It goes on to the next axis as long as one position is chosen, since the window is then still in one piece."""
    firsts, shape, items, axis = [0], list(table.shape[1:]), list(index), 0
    for at, item in enumerate(index):
        if item is None or (item is Ellipsis and sum(map(_axes_of, index)) == len(shape)):
            continue
        step = math.prod(shape[axis + 1 :])
        if axis == len(shape) or (reach := _reach(item, shape[axis], table._merged_gap // max(step, 1))) is None:
            break
        positions, items[at] = reach
        shape[axis] = len(positions)
        firsts = [firsts[0] + it * step for it in (positions[:1] if isinstance(positions, range) else positions)]
        if len(positions) > 1:
            break
        axis += 1
    return _Window(firsts, tuple(shape), tuple(items))


def _fetch(table: Table, ids: Any, window: _Window) -> Any:
    if len(window.firsts) == 1:
        return _read(table, ids, window.firsts[0], window.shape)
    each = (math.prod(window.shape) // len(window.firsts),)
    columns = [_read(table, ids, first, each) for first in window.firsts]
    return np.concatenate(columns, axis=1, dtype=columns[0].dtype).reshape(len(ids), *window.shape)


def _in_blocks(table: Table, ids: Any, window: _Window) -> Any:
    """For an index that takes the same of each row, and less than its window. None if it is no such index."""
    index, size = (slice(None), *window.inner), math.prod(window.shape)
    step = block_rows(table) * math.prod(table.shape[1:]) // max(size, 1) + 1
    if len(ids) <= step:
        return None
    none, *shape = np.empty((0, *window.shape))[index].shape
    if none != 0 or not 0 < math.prod(shape) < size:
        return None
    out = None
    for first in range(0, len(ids), step):
        block = _fetch(table, ids[first : first + step], window)[index]
        out = np.empty((len(ids), *shape), block.dtype) if out is None else out
        out[first : first + step] = block
    return out


def _positions(id_shape: tuple[int, ...]) -> Any:
    return np.arange(math.prod(id_shape)).reshape(id_shape) if id_shape else 0


def _with_columns(table: Table, index: tuple[Any, ...]) -> Any:
    """NumPy itself applies the index, to just the rows and columns that it chooses."""
    before, rows, after = _around_rows(index, len(table.shape))
    window = _window_of(table, after)
    if isinstance(rows, slice):
        ids = _range_of(table, rows)
        if not before and (out := _in_blocks(table, ids, window)) is not None:
            return out
        return _fetch(table, ids, window)[(*before, slice(None), *window.inner)]
    if is_on_device(rows):
        gathered = table.gather(rows)
        id_shape = gathered.shape[: gathered.ndim - len(table.shape) + 1]
        return gathered.reshape(math.prod(id_shape), *table.shape[1:])[(*before, _positions(id_shape), *after)]
    array = to_ids(rows)
    if array.ndim and not before and all(map(_is_basic, after)):
        if (out := _in_blocks(table, array.reshape(-1), window)) is None:
            out = _fetch(table, array.reshape(-1), window)[(slice(None), *window.inner)]
        return out.reshape(array.shape + out.shape[1:])
    return _fetch(table, array.reshape(-1), window)[(*before, _positions(array.shape), *window.inner)]


def take(table: Table, index: Any) -> Any:
    if isinstance(index, slice):
        return _read(table, _range_of(table, index), 0, table.shape[1:])
    if isinstance(index, tuple) or index is Ellipsis or index is None:
        return _with_columns(table, index if isinstance(index, tuple) else (index,))
    rows = table.gather(index)
    return rows if rows.ndim else rows[()]
