"""What a table is opened from, and how it is opened again in another process."""

from __future__ import annotations

import ctypes
import itertools
import operator
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar, Union

import numpy as np
import numpy.typing as npt

from . import _hugging_face as datasets
from . import _native as native
from . import _types as types
from ._context import Context, handle_of
from ._direct import Gather
from ._errors import BadFormatError, ChangedError, InvalidArgumentError, WrongTypeError, argument
from ._handle import Handle
from ._ids import to_ids

Name = Union[str, "os.PathLike[str]"]
Names = Union[Name, Iterable[Name]]
Self = TypeVar("Self", bound="Opened")

_BLOCK_ROWS = 256


def _layout(
    dtype: npt.DTypeLike, row_shape: Sequence[int], offset: int, rows: int | None
) -> native.LayoutStruct | None:
    if dtype is None:
        if row_shape or offset or rows is not None:
            raise InvalidArgumentError(
                "row_shape, offset and rows describe a file with no header, which needs a dtype too"
            )
        return None
    if not all(0 <= operator.index(size) < 2**63 for size in (*row_shape, offset)):
        raise InvalidArgumentError(f"the row shape {row_shape} and the offset {offset} must be sizes")
    if rows is not None and not 0 <= operator.index(rows) < 2**63:
        raise InvalidArgumentError(f"rows cannot be {rows}; leave it out for all that follow the offset")
    element = types.element_type(dtype)
    if not isinstance(element, str) and element.shape:
        raise InvalidArgumentError(f"give the shape in {element} as row_shape")
    shape = (ctypes.c_uint64 * len(row_shape))(*row_shape)
    count = 0 if rows is None else operator.index(rows) or native.NO_ROWS
    return native.LayoutStruct(types.to_library(element), shape, len(shape), offset, count)


def to_layout(
    dtype: npt.DTypeLike, row_shape: int | Sequence[int], offset: int, rows: int | None = None
) -> native.LayoutStruct | None:
    with argument("dtype, row_shape, offset or rows"):
        return _layout(dtype, tuple(np.atleast_1d(row_shape).tolist()), offset, rows)


def _to_names(source: Names) -> tuple[str, ...]:
    if isinstance(source, (set, frozenset)):
        raise WrongTypeError("source: a set has no order; give a list")
    with argument("source"):
        if isinstance(source, (str, bytes, os.PathLike)) or not isinstance(source, Iterable):
            return (os.fsdecode(source),)
        return tuple(map(os.fsdecode, source))


def _to_subset(rows: datasets.Rows) -> native.SubsetStruct:
    if isinstance(rows, range):
        return native.SubsetStruct(rows.start, len(rows))
    return native.SubsetStruct(0, len(rows), native.address_of(rows))


def _absolute(name: str) -> str:
    return name if re.match(r"[A-Za-z][\w+.-]*:/|/|$", name) else os.path.join(os.getcwd(), name)


@dataclass(frozen=True)
class Source:
    names: tuple[str, ...]
    member: str | None = None
    layout: tuple[Any, ...] = (None, (), 0)  # The arguments of `to_layout`.
    offsets: str = ""
    offsets_member: str | None = None
    subset: datasets.Rows | None = None
    in_memory: Any = None  # A table of pyarrow's, in place of the names.
    format: str | None = None
    windows: tuple[tuple[int, int], ...] = ()  # The size and stride of each call of `Table.windows`.
    scales: str | None = None
    scale_block: tuple[int, ...] | None = None
    casts: tuple[bytes, ...] = ()  # The type of each call of `Table.astype`.

    def of(self, member: str | None) -> Source:
        return replace(self, member=member)

    def absolute(self) -> Source:
        """For a process that may be in another directory."""
        return replace(self, names=tuple(map(_absolute, self.names)), offsets=_absolute(self.offsets))

    @contextmanager
    def struct(self) -> Iterator[native.SourceStruct]:
        with ExitStack() as stack:
            copy = () if self.in_memory is None else (stack.enter_context(datasets.as_file(self.in_memory)),)
            yield self._to_struct(copy or self.names)

    def _to_struct(self, files: Sequence[str]) -> native.SourceStruct:
        layout = to_layout(*self.layout)
        if self.member and layout:
            raise InvalidArgumentError("a file with no header has no members, so give either member or dtype")
        names = (ctypes.c_char_p * len(files))(*map(native.to_c_string, files))
        if not all(it is None or isinstance(it, str) for it in (self.member, self.offsets_member, self.scales)):
            raise WrongTypeError("a member is named by a string, such as '0'. So are scales, which are a member too")
        member, *offsets = (native.to_c_string(it or "") for it in (self.member, self.offsets, self.offsets_member))
        subset = None if self.subset is None else ctypes.pointer(_to_subset(self.subset))
        if not (self.format is None or isinstance(self.format, str)):
            raise WrongTypeError("a format is named by a string, such as 'npy'")
        block = self.scale_block and (ctypes.c_uint64 * 2)(*self.scale_block)
        scales = native.to_c_string(self.scales) if self.scales else None
        rest = *offsets, subset, native.to_c_string(self.format or ""), scales, block
        return native.SourceStruct(names, len(names), member, layout and ctypes.pointer(layout), *rest)


def to_source(
    source: Names,
    member: str | None = None,
    layout: tuple[Any, ...] = Source.layout,
    offsets: str = "",
    offsets_member: str | None = None,
    *,
    format: str | None = None,
) -> Source:
    if not datasets.is_dataset(source):
        return Source(_to_names(source), member, layout, offsets, offsets_member, format=format)
    if layout[0] is not None or offsets or offsets_member:
        raise InvalidArgumentError("a Dataset describes its own rows, so give neither a dtype nor offsets")
    column = datasets.find_column(source, member)
    return Source(column.files, column.member, layout, subset=column.rows, in_memory=column.in_memory, format=format)


class Opened:
    """What tables and datasets share. Opening sets the attributes below."""

    _handle: Handle | None
    _direct: Gather | None = None
    _shown: str
    _version: bytes

    def __init__(self, source: Source, context: Context | None) -> None:
        self._source, self._context = source.absolute(), context
        self._open_source(source)

    def _open_source(self, source: Source) -> None:
        self._owner = handle_of(self._context)
        try:
            with source.struct() as struct:
                self._open(struct)
        except BadFormatError as error:
            if source.subset is None and source.in_memory is None:
                raise
            raise datasets.explained(error) from None
        if source.in_memory is not None:
            self._shown, self._version = datasets.IN_MEMORY, b""

    def _describe(self) -> str:
        """Its shape and type."""
        raise NotImplementedError

    def _open(self, source: native.SourceStruct) -> None:
        raise NotImplementedError

    def _live_handle(self) -> Handle:
        if (handle := self._handle) is None:
            raise InvalidArgumentError(f"{self._shown} is closed")
        return handle

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: Any) -> Any:
        raise NotImplementedError

    def _as_dataset(self) -> Handle:
        raise NotImplementedError

    def _rows_of(self, ids: Any) -> list[Any]:
        raise NotImplementedError

    def _ids_of(self, index: Any) -> npt.NDArray[np.int64]:
        if not isinstance(index, slice):
            return to_ids(index)
        with argument("the slice"):
            return np.arange(*index.indices(len(self)), dtype=np.int64)

    def _has_own_rows(self, method: str) -> bool:
        """Whether a subclass has its own `__getitem__`, and no `method` to go with it."""
        owner = next(it for it in type(self).__mro__ if "__getitem__" in vars(it) or method in vars(it))
        return method not in vars(owner) and not owner.__module__.startswith("tenon.")

    def __getitems__(self, ids: Any) -> list[Any]:
        """PyTorch's `DataLoader` asks for a whole batch with this."""
        return [self[it] for it in ids] if self._has_own_rows("__getitems__") else self._rows_of(ids)

    def _in_blocks(self) -> Iterator[Any]:
        if self._has_own_rows("__iter__"):
            return map(self.__getitem__, range(len(self)))
        blocks = (np.arange(it, min(it + _BLOCK_ROWS, len(self))) for it in range(0, len(self), _BLOCK_ROWS))
        return itertools.chain.from_iterable(map(self._rows_of, blocks))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this. PyG would find no array, and copy the whole table into each batch as it is."""
        caller = sys._getframe(1)
        if caller.f_code.co_name in ("is_node_attr", "is_edge_attr") and "torch_geometric" in caller.f_code.co_filename:
            raise WrongTypeError(f"a Data cannot hold {self!r}; put it into a tenon.pyg.FeatureStore")
        return type(self)

    def __getstate__(self) -> dict[str, Any]:
        unpicklable = dict.fromkeys(["_handle", "_direct", "_owner", "_in_flight", "_converted", "_direct_pool"])
        return {**self.__dict__, **unpicklable, "_pickled_by": (os.uname().nodename, os.getpid())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_arguments" in state:  # As release 0.1.0 stored a table.
            name, self._context, *layout = self.__dict__.pop("_arguments")
            self._source = Source((name,), layout=tuple(layout))
        pickled = self._describe() if "_shown" in state else None
        self._open_source(self._source)
        if pickled not in (None, self._describe()):
            raise ChangedError(f"{self._shown} held {pickled} when it was pickled, but now holds {self._describe()}")
        # A worker must read what its parent reads. A pickle that outlives its program may find other values.
        host, process = state.get("_pickled_by", ("", 0))
        if host == os.uname().nodename and os.path.exists(f"/proc/{process}") and self._version != state["_version"]:
            raise ChangedError(f"{self._shown} was replaced after process {process} opened it; open it again there")

    def close(self) -> None:
        """Lets go of the files and of pinned buffers, once its gathers have ended and its requests are dropped."""
        self._handle = self._direct = None

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Typed:
    """What both kinds of table share."""

    _type_name: str
    _element: types.ElementType

    @property
    def dtype(self) -> np.dtype[Any]:
        """For bfloat16 and the 8-bit floats, this needs ml_dtypes."""
        return types.to_numpy(self._element)

    @property
    def type_name(self) -> str:
        """NumPy's or ml_dtypes' name of the type."""
        return self._type_name
