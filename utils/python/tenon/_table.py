"""Rows by id."""

from __future__ import annotations

import ctypes
import itertools
import math
import numbers
import operator
import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar, overload

import numpy as np
import numpy.typing as npt

from . import _collation as collation
from . import _direct as direct
from . import _indexing as indexing
from . import _native as native
from . import _output as output
from . import _streams as streams
from . import _types as types
from ._context import Context, default_context
from ._errors import InvalidArgumentError, WrongTypeError, argument
from ._handle import Handle
from ._ids import to_ids
from ._request import Request, RequestHandle
from ._source import Names, Opened, Source, Typed, to_source
from ._values import on_host, to_values

Array = npt.NDArray[Any]
Out = TypeVar("Out")

_POOLING_MODES = "sum", "mean", "max"


def _library_type(dtype: Any) -> bytes:
    with argument("dtype"):
        return types.to_library(types.element_type(dtype))


def _two_sizes(name: str, sizes: Any) -> tuple[int, int]:
    with argument(name):
        one, other = map(operator.index, sizes)
    if not (0 < one < 2**63 and 0 < other < 2**63):
        raise InvalidArgumentError(f"{name} cannot be {one} and {other}")
    return one, other


class Table(Typed, Opened):
    """A read-only array in files or at `tenon://` servers, indexed by its first dimension. Keep it open.

    `source` may be a list, or a pattern with `*`, whose rows then follow each other, or a `datasets.Dataset`. `member`
    names one array of a source that holds several, and with `*` joins all that match. A file with no header needs
    `dtype`, and may have `row_shape`, `offset` and `rows`. Beside `member`, `dtype` is as `astype`. `scales` names the
    member that the rows are multiplied by. `format` names the component that is to open it. A table is thread-safe,
    works in a forked child, and pickles as these arguments.
    """

    def __init__(
        self,
        source: Names,
        context: Context | None = None,
        *,
        member: str | None = None,
        format: str | None = None,
        dtype: npt.DTypeLike = None,
        row_shape: int | Sequence[int] = (),
        offset: int = 0,
        rows: int | None = None,
        scales: str | None = None,
        scale_block: tuple[int, int] | None = None,
    ) -> None:
        casts: tuple[bytes, ...] = ()
        if member and dtype is not None:  # A file with members has a header.
            casts, dtype = (_library_type(dtype),), None
        block = None if scale_block is None else _two_sizes("scale_block", scale_block)
        found = to_source(source, member, (dtype, row_shape, offset, rows), format=format)
        super().__init__(replace(found, scales=scales, scale_block=block, casts=casts), context)

    def _open(self, source: native.SourceStruct) -> None:
        self._adopt(native.table_open, self._owner, source)
        for window in self._source.windows:
            self._adopt(native.table_windows, self._handle, *window)
        for dtype in self._source.casts:
            self._adopt(native.table_astype, self._handle, dtype)

    def _derive(self, source: Source, create: Any, *arguments: Any) -> Table:
        table = Table.__new__(Table)
        table._source, table._context, table._owner = source, self._context, self._owner
        table._adopt(create, self._live_handle(), *arguments)
        table._shown, table._version = self._shown, self._version
        return table

    def _adopt(self, create: Any, *arguments: Any) -> None:
        self._in_flight = streams.InFlight()  # Destroying the handle waits for its gathers, so it outlasts that.
        self._handle = Handle(create, native.table_destroy, *arguments, needs=(self._owner, self._in_flight))
        self._shown = os.fsdecode(native.table_source(self._handle))
        self._version = native.table_version(self._handle)
        self._type_name = native.table_type_name(self._handle).decode()
        self._element = types.from_library(self._type_name, native.table_dtype(self._handle).decode())
        self._shape = tuple(native.table_shape(self._handle)[: native.table_dimensions(self._handle)])
        self._direct = direct.bind("gather", self._handle, self._element, self._shape[1:])
        self._converted: dict[Any, Table] = {}
        self._direct_pool: direct.Gather | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    def _describe(self) -> str:
        return f"{self._shape} of {self._element}"

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return int(math.prod(self._shape))

    @property
    def nbytes(self) -> int:
        return self.size * types.size_of(self._element)

    @property
    def _merged_gap(self) -> int:
        """In elements. A service sends the bytes between columns that lie closer, so those are read in one pass."""
        if "://" not in self._shown or self._shown.lower().startswith(("file:", "tenon:")):
            return 0
        gap = (self._context or default_context()).setting("storage_base_merge_gap").value
        return int(gap) // max(types.size_of(self._element), 1)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        power = min(max(self.nbytes.bit_length() - 1, 0) // 10, 5)
        size = f"{self.nbytes / 1024**power:.1f} {' KMGTP'[power]}iB" if power else f"{self.nbytes} B"
        member = f" member {self._source.member!r}" if self._source.member else ""
        closed = "" if self._handle else ", closed"
        return f"<tenon.Table {self._shown!r}{member}: {self._describe()}, {size}{closed}>"

    def explain(self) -> str:
        """Its format, store, queue, transport and layout, and how much of it is in memory."""
        return native.text_from(native.table_explain, self._live_handle())

    def __getitem__(self, index: Any) -> Any:
        """As an array is indexed, except that ids are never negative or a mask. A slice may count from the end."""
        return indexing.take(self, index)

    def _read(self, ids: range | Array, first: int, shape: output.Shape) -> Array:
        """The elements from `first` on of each row, in that shape. `ids` is flat, and as a range has the step 1."""
        out = np.empty((len(ids), *shape), self.dtype)
        rest = len(ids), first, math.prod(shape), native.address_of(out), out.nbytes
        if isinstance(ids, range):
            native.table_read_columns(self._live_handle(), ids[0] if ids else 0, *rest)
        else:
            native.table_gather_columns(self._live_handle(), native.address_of(ids), *rest)
        return out

    def _rows_of(self, ids: Any) -> list[Any]:
        return collation.as_list(self.gather, ids, self._shape[1:], self._type_name)

    def _as_dataset(self) -> Handle:
        return Handle(native.dataset_of_table, native.dataset_destroy, self._live_handle(), needs=self._owner)

    def windows(self, size: int, stride: int | None = None) -> Table:
        """A table whose row i is `self[i * stride : i * stride + size]`. By default the windows follow each other.

        Rows at the end that fill no window are left out.
        """
        with argument("size or stride"):
            window = operator.index(size), operator.index(size if stride is None else stride)
        if not all(0 < it < 2**63 for it in window):
            raise InvalidArgumentError(f"windows cannot have the size {window[0]} and the stride {window[1]}")
        source = replace(self._source, windows=(*self._source.windows, window))
        return self._derive(source, native.table_windows, *window)

    def astype(self, dtype: npt.DTypeLike) -> Table:
        """The same rows, converted as they are copied. Nothing is read now.

        It rounds as PyTorch does, and a gather of a value that does not fit an integer type is an error.
        """
        name = _library_type(dtype)
        return self._derive(replace(self._source, casts=(*self._source.casts, name)), native.table_astype, name)

    def _in_type(self, dtype: Any) -> Table:
        """As `astype`, but it is kept for the next call."""
        if dtype is None:
            return self
        if isinstance(dtype, Hashable) and dtype in self._converted:
            return self._converted[dtype]
        if _library_type(dtype) == types.to_library(self._element):
            return self
        return self._converted.setdefault(dtype, self.astype(dtype))

    def __array__(self, dtype: npt.DTypeLike = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise InvalidArgumentError("a table cannot become an array without a copy")
        return np.asarray(self[:], dtype)

    def __eq__(self, other: object) -> Any:
        is_text = isinstance(other, (str, bytes)) and self._type_name[1] in "SU"
        # A plain False would pass for a mask. An array compares itself.
        if is_text or isinstance(other, (numbers.Number, np.generic, list, tuple)) or hasattr(other, "is_cuda"):
            raise WrongTypeError("a table is not compared element by element; compare table[:]")
        return NotImplemented

    __hash__ = Opened.__hash__

    def blocks(self, rows: int | None = None) -> Iterator[Array]:
        """All the rows in order, `rows` at a time, or about 16 MiB."""
        if (step := indexing.block_rows(self) if rows is None else rows) < 1:
            raise InvalidArgumentError(f"a block cannot have {rows} rows")
        return (self[first : first + step] for first in range(0, len(self), step))

    def __iter__(self) -> Iterator[Any]:
        """Row by row, though it reads blocks."""
        if self._has_own_rows("__iter__"):
            return map(self.__getitem__, range(len(self)))
        return itertools.chain.from_iterable(self.blocks())

    @overload
    def gather(
        self, ids: Any, *, dtype: Any = None, fill: Any = None, pinned: bool = False, device: int | None = None
    ) -> Array: ...

    @overload
    def gather(self, ids: Any, out: Out, *, dtype: Any = None, fill: Any = None, stream: Any = None) -> Out: ...

    def gather(
        self,
        ids: Any,
        out: Any = None,
        *,
        dtype: Any = None,
        fill: Any = None,
        stream: Any = None,
        pinned: bool = False,
        device: int | None = None,
    ) -> Any:
        """What `np.load(source)[ids]` gives, in a new array, pinned for the GPU `device` if asked, or in `out`.

        `dtype` is as for `astype`. `fill` stands for each null, and for all of the row of an id that is -1.
        `ids` and `out` may be on a GPU. They are then used in `stream`, and the rows are there when this returns.
        """
        if dtype is not None:
            options: dict[str, Any] = {"stream": stream, "pinned": pinned, "device": device}
            return self._in_type(dtype).gather(ids, out, fill=fill, **options)
        if (gather := self._direct) and fill is None and stream is None and not pinned and device is None:
            if (rows := gather(ids, out)) is not None:
                return rows
            direct.notice_torch()
            if not streams.is_on_device(ids) and (rows := gather(ids := to_ids(ids), out)) is not None:
                return rows
        if streams.is_on_device(ids) or fill is not None:
            given = streams.describe(ids, self._owner, self._stream_for(stream, ids, out))
            out = self._new_out(out, given.shape, pinned, device)
            buffer, _target = self._buffer_for(out, given.shape, given.stream)
            if fill is None:
                native.table_gather_ids(self._live_handle(), given.struct, buffer)
            else:
                value = to_values("fill", fill, self._element).struct()
                native.table_gather_or(self._live_handle(), given.struct, value, buffer)
            return out
        rows, arguments, _needs = self._prepare(ids, out, stream, pinned, device)
        native.table_gather(*arguments)
        return rows

    def pool(
        self,
        ids: Any,
        offsets: Any,
        mode: str = "sum",
        weights: Any = None,
        *,
        dtype: Any = None,
        out: Any = None,
        stream: Any = None,
    ) -> Any:
        """The "sum", "mean" or "max" of each bag of rows. Bag i has `ids[offsets[i] : offsets[i + 1]]`.

        An empty bag gives zeros. A sum may have `weights`, one for each id. The result is float32, or float64 for that
        type and for integers of 32 or 64 bits, unless `dtype` is given. `out` may be on a GPU.
        """
        if mode not in _POOLING_MODES:
            raise InvalidArgumentError(f"the mode must be 'sum', 'mean' or 'max', and not {mode!r}")
        if (pool := self._direct_pool) and weights is None and dtype is None and stream is None:
            if (bags := pool(ids, out, offsets, _POOLING_MODES.index(mode))) is not None:
                return bags
        handle, ids, offsets = self._live_handle(), to_ids(on_host(ids)), to_ids(on_host(offsets), "offsets")
        if ids.ndim != 1 or offsets.ndim != 1 or not offsets.size:
            raise InvalidArgumentError("ids and offsets must have one dimension, with one offset more than bags")
        with argument("dtype"):
            usual = native.table_pooled_dtype(handle).decode() or "float32"  # Without one, the call says why.
            element = types.element_type(usual if dtype is None else dtype)
        direct.notice_torch()
        self._direct_pool = pool or direct.bind("pool", handle, np.dtype(usual), self._shape[1:])
        bags = offsets.size - 1
        out = np.empty((bags, *self._shape[1:]), types.to_numpy(element)) if out is None else out
        stream = None if stream is None else output.stream_handle(stream)
        buffer, _target = self._buffer_for(out, (bags,), stream, element=element)
        factors = None if weights is None else ctypes.pointer(to_values("weights", weights).struct())
        options = native.PoolOptionsStruct(_POOLING_MODES.index(mode), factors, types.to_library(element))
        native.table_pool(handle, native.address_of(ids), ids.size, native.address_of(offsets), bags, options, buffer)
        return out

    @overload
    def gather_async(
        self, ids: Any, *, dtype: Any = None, pinned: bool = False, device: int | None = None
    ) -> Request[Array]: ...

    @overload
    def gather_async(self, ids: Any, out: Out, *, dtype: Any = None, stream: Any = None) -> Request[Out]: ...

    def gather_async(
        self,
        ids: Any,
        out: Any = None,
        *,
        dtype: Any = None,
        stream: Any = None,
        pinned: bool = False,
        device: int | None = None,
    ) -> Request[Any]:
        """`gather` in the background. `ids` may be changed at once, but `out` not before the request is done."""
        rows, arguments, needs = self._in_type(dtype)._prepare(ids, out, stream, pinned, device)
        return Request(RequestHandle(native.table_gather_async, *arguments, needs=needs), rows)

    def prefetch(self, ids: Any) -> Request[None]:
        """Brings these rows into the node's cache, or those of a file into the page cache, in the background.

        The request need not be kept. If it is not, its error is lost, and a gather of those rows raises it again.
        """
        wanted, handle = to_ids(ids), self._live_handle()
        started = RequestHandle(native.table_prefetch, handle, wanted.ctypes.data, wanted.size, needs=handle)
        request: Request[None] = Request(started, None)
        request.add_done_callback(lambda _: None)  # Otherwise dropping it would wait.
        return request

    def pin(self, device: Any = None, *, hot: Any = None) -> None:
        """From now on that GPU reads the table by itself, and keeps the rows with the ids `hot` in its own memory.

        `device` is a number, "nearest", or a device of PyTorch. The default is PyTorch's current one once it uses a
        GPU, and else the nearest. If this raises, the table works as before.
        """
        given = None if hot is None else streams.describe(on_host(hot), self._owner, 0)
        native.table_pin(self._live_handle(), streams.to_device(device), given and given.struct)

    def enqueue(self, ids: Any, out: Out, *, stream: Any = None) -> Out:
        """Puts a gather into `stream`, as a kernel would be, and returns `out` at once. It can be captured in a graph.

        A row that cannot be had is zeroed, and `synchronize`, or the table's next call, raises the error.
        """
        self._enqueue(ids, out, stream, keeps=True)
        return out

    def _enqueue(self, ids: Any, out: Any, stream: Any, *, keeps: bool) -> None:
        handle, number = self._live_handle(), ctypes.c_uint64(1)
        given = streams.describe(ids, self._owner, self._stream_for(stream, ids, out))
        buffer, target = self._buffer_for(out, given.shape, given.stream, is_ordered=True)
        if given.is_copy and streams.is_capturing(self._owner, buffer):
            raise InvalidArgumentError(
                "a graph would replay a copy of these ids for ever; give a contiguous array or tensor of int32 or int64"
            )
        try:
            native.table_enqueue(handle, given.struct, buffer, number)
        finally:  # A signal handler may raise after the work has gone into the stream.
            self._in_flight.add(handle, number.value, (given, target) if keeps else None)

    def synchronize(self) -> None:
        """Waits for what was enqueued, and raises its first error."""
        handle = self._live_handle()
        try:
            native.table_synchronize(handle)
        finally:
            self._in_flight.release(handle)
        for table in list(self._converted.values()):
            table.synchronize()

    def close(self) -> None:
        """A graph that holds one of its gathers must not be replayed afterwards."""
        self._converted.clear()
        self._direct_pool = None
        self._in_flight.close()
        super().close()
        self._in_flight = streams.InFlight()  # The handle keeps the old one for as long as it needs it.

    @staticmethod
    def _stream_for(stream: Any, ids: Any, out: Any) -> int | None:
        return streams.current_stream(out, ids) if stream is None else output.stream_handle(stream)

    def _new_out(self, out: Any, id_shape: output.Shape, pinned: bool, device: int | None) -> Any:
        if (pinned and out is not None) or (device is not None and not pinned):
            raise InvalidArgumentError("pinned=True makes a new array, so it cannot go with out; device goes with it")
        if out is not None:
            return out
        shape = id_shape + self._shape[1:]
        return output.pinned_array(self._owner, device, shape, self.dtype) if pinned else np.empty(shape, self.dtype)

    def _buffer_for(
        self,
        out: Any,
        id_shape: output.Shape,
        stream: int | None,
        *,
        is_ordered: bool = False,
        element: types.ElementType | None = None,
    ) -> tuple[native.BufferStruct, output.Output]:
        with argument("out"):
            target = output.describe(out, stream, is_ordered=is_ordered)
        buffer = target.checked(id_shape + self._shape[1:], self._element if element is None else element)
        target.wait_until_free(self._owner, buffer.bytes)
        output.mark_modified(out)
        return buffer, target

    def _prepare(
        self, ids: Any, out: Any, stream: Any, pinned: bool, device: int | None
    ) -> tuple[Any, tuple[Any, ...], object]:
        """The result, the arguments of the native call, and what must live as long as that works."""
        handle, ids = self._live_handle(), to_ids(ids)
        out = self._new_out(out, ids.shape, pinned, device)
        buffer, target = self._buffer_for(out, ids.shape, None if stream is None else output.stream_handle(stream))
        # The library refuses ids that lie in `out`.
        if -ids.nbytes < native.address_of(ids) - target.address < buffer.bytes:
            ids = ids.copy()
        return out, (handle, native.address_of(ids), ids.size, buffer), (ids, target, stream, handle)
