"""Rows of different lengths."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _batch as batches
from . import _direct as direct
from . import _native as native
from . import _output as output
from . import _types as types
from ._context import Context
from ._errors import InvalidArgumentError, argument
from ._handle import Handle
from ._ids import to_ids
from ._ragged_rows import Ragged
from ._request import Request
from ._source import Name, Names, Opened, Typed, to_source

_IDS_AT_ONCE = 1 << 20


class RaggedTable(Typed, Opened):
    """Megatron documents, a column of Arrow lists, or any array together with the offsets of its rows, as in CSR form.

    `offsets` is the source of those offsets, and `offsets_member` their member in it, or else in `source`. The other
    arguments are those of `Table`, and it is shared and pickled as a `Table` is.
    """

    def __init__(
        self,
        source: Names,
        context: Context | None = None,
        *,
        member: str | None = None,
        format: str | None = None,
        offsets: Name | None = None,
        offsets_member: str | None = None,
        dtype: npt.DTypeLike = None,
        row_shape: int | Sequence[int] = (),
        offset: int = 0,
        rows: int | None = None,
    ) -> None:
        with argument("offsets"):
            index = "" if offsets is None else os.fsdecode(offsets)
        layout = dtype, row_shape, offset, rows
        super().__init__(to_source(source, member, layout, index, offsets_member, format=format), context)

    def _open(self, source: native.SourceStruct) -> None:
        self._handle = Handle(native.ragged_open, native.ragged_destroy, self._owner, source, needs=self._owner)
        info = native.RaggedInfoStruct()
        native.ragged_describe(self._handle, info)
        self._shown, self._version, self._type_name = os.fsdecode(info.source), info.version, info.type_name.decode()
        self._element = types.from_library(self._type_name, info.dtype.decode())
        self._rows: int = info.rows
        self._value_shape = tuple(info.value_shape[: info.value_dimensions])
        self._direct = direct.bind("row", self._handle, self._element, self._value_shape)

    @property
    def value_shape(self) -> tuple[int, ...]:
        """Empty where a value is one number."""
        return self._value_shape

    def _describe(self) -> str:
        values = f", each value of the shape {self._value_shape}" if self._value_shape else ""
        return f"{self._rows} rows of {self._element}{values}"

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        return f"<tenon.RaggedTable {self._shown!r}: {self._describe()}>"

    def explain(self) -> str:
        """As `Table.explain`."""
        return native.text_from(native.ragged_explain, self._live_handle())

    def __getitem__(self, index: Any) -> Any:
        """The values of one row, or a `Ragged` for ids or a slice."""
        if (row := self._direct) and (values := row(index, None)) is not None:
            return values
        ids = self._ids_of(index)
        return Ragged(*self.gather(ids)) if ids.ndim else self.gather(ids)[1]

    def _rows_of(self, ids: Any) -> list[Any]:
        return list(Ragged(*self.gather(ids)))

    def __iter__(self) -> Iterator[Any]:
        """Row by row, though it reads blocks."""
        return self._in_blocks()

    def _as_dataset(self) -> Handle:
        return Handle(native.dataset_of_ragged, native.dataset_destroy, self._live_handle(), needs=self._owner)

    def _find(self, ids: npt.NDArray[np.int64]) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
        starts, offsets = np.empty(ids.size, np.int64), np.empty(ids.size + 1, np.int64)
        places = native.address_of(starts), native.address_of(offsets)
        native.ragged_find(self._live_handle(), native.address_of(ids), ids.size, *places)
        return starts, offsets

    def lengths(self, ids: Any = None) -> npt.NDArray[np.int64]:
        """How many values these rows have, or all rows. It reads none of the values."""
        if ids is not None:
            return np.diff(self._find(ids := to_ids(ids))[1]).reshape(ids.shape)
        lengths = np.empty(len(self), np.int64)
        for first in range(0, len(self), _IDS_AT_ONCE):
            block = slice(first, first + _IDS_AT_ONCE)
            lengths[block] = self.lengths(self._ids_of(block))
        return lengths

    def gather_async(self, ids: Any) -> Request[tuple[npt.NDArray[np.int64], Any]]:
        """`gather` in the background."""
        dtype, shape = self.dtype, self._value_shape

        def finish(batch: batches.Batch) -> tuple[npt.NDArray[np.int64], Any]:
            rows = batch._record().child().to_ragged(shape)
            return rows.offsets, rows.values.astype(dtype, copy=False)

        dataset = self._as_dataset()
        return batches.gather_async(dataset, batches.schema_of(dataset), to_ids(ids), finish)

    def gather(self, ids: Any, out: Any = None) -> tuple[npt.NDArray[np.int64], Any]:
        """`offsets, values`, where the row of `ids[i]` is `values[offsets[i]:offsets[i + 1]]`.

        `out` is host memory with room for at least those values, and `values` is then its first part.
        """
        handle, ids = self._live_handle(), to_ids(ids).reshape(-1)
        starts, offsets = self._find(ids)
        shape = (int(offsets[-1]), *self._value_shape)
        with argument("out"):
            if out is None:
                out = np.empty(shape, self.dtype)
            values = (out if hasattr(out, "shape") else memoryview(out))[: shape[0]]  # A bytearray's slice is a copy.
            target = output.describe(values, None)
        buffer = target.checked(shape, self._element)
        if buffer.on_device:
            raise InvalidArgumentError("out must be host memory for a ragged table")
        output.mark_modified(values)
        into = buffer.data, buffer.bytes
        native.ragged_read(handle, native.address_of(starts), native.address_of(offsets), ids.size, *into)
        return offsets, values
