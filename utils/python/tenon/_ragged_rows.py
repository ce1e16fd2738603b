"""Rows of different lengths, in memory."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from ._errors import InvalidArgumentError, OutOfRangeError, argument


class Ragged:
    """Row i is `values[offsets[i]:offsets[i + 1]]`, or None where `mask[i]` is set.

    `mask` is None unless a row is null. `values` is a masked array if a value is.
    """

    def __init__(self, offsets: npt.NDArray[np.int64], values: Any, mask: npt.NDArray[np.bool_] | None = None) -> None:
        self.offsets, self.values, self.mask = offsets, values, mask

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"<tenon.Ragged: {len(self)} rows with {len(self.values)} values of {self.values.dtype}>"

    def __getitem__(self, index: Any) -> Any:
        """One row, or a `Ragged` for a slice."""
        if isinstance(index, slice):
            return self._take(np.arange(len(self))[index])
        with argument("the index"):
            row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise OutOfRangeError(f"there is no row {row} among {len(self)}")
        row %= len(self)
        is_null = self.mask is not None and self.mask[row]
        return None if is_null else self.values[self.offsets[row] : self.offsets[row + 1]]

    def __iter__(self) -> Iterator[Any]:
        offsets, values = self.offsets.tolist(), self.values
        rows = (values[begin:end] for begin, end in zip(offsets, offsets[1:]))
        return rows if self.mask is None else (None if is_null else it for it, is_null in zip(rows, self.mask))

    def _take(self, rows: npt.NDArray[np.int64], longest: int | None = None) -> Ragged:
        lengths = self.lengths()[rows].clip(0, longest)
        offsets = np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths)])
        positions = np.arange(offsets[-1]) + np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        return Ragged(offsets, self.values[positions], None if self.mask is None else self.mask[rows])

    def lengths(self) -> npt.NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]

    def tolist(self) -> list[Any]:
        return [None if it is None else it.tolist() for it in self]

    def padded(self, value: Any, length: int | None = None) -> npt.NDArray[Any]:
        """One array, with `value` after the end of each row and for nulls. Rows longer than `length` are cut.

        By default `length` is that of the longest row.
        """
        lengths, dtype = self.lengths(), self.values.dtype
        longest = int(lengths.max(initial=0))
        with argument("length"):
            width = longest if length is None else operator.index(length)
        if width < 0:
            raise InvalidArgumentError(f"the length cannot be {width}")
        with argument("value"):
            if dtype.kind in "iu" and not (np.iinfo(dtype).min <= value <= np.iinfo(dtype).max and value == int(value)):
                raise InvalidArgumentError(f"{dtype} cannot hold {value}; pad with another value, or convert .values")
            out = np.full((len(self), width, *self.values.shape[1:]), value, dtype)
        values = self.values if longest <= width else self._take(np.arange(len(self)), width).values
        out[np.arange(width) < lengths[:, None]] = values.filled(value) if hasattr(values, "filled") else values
        return out
