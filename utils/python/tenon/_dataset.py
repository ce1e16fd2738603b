"""Several members of a source, gathered together."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import _batch as batches
from . import _hugging_face as datasets
from . import _native as native
from ._batch import Batch
from ._context import Context, handle_of
from ._errors import BadFormatError, InvalidArgumentError, WrongTypeError, argument
from ._handle import Handle
from ._ids import to_ids
from ._members import Member
from ._members import members as list_members
from ._request import Request
from ._source import Opened, Source, to_source


def _c_names(names: Sequence[str]) -> tuple[Any, int]:
    return (ctypes.c_char_p * len(names))(*map(native.to_c_string, names)), len(names)


def _to_members(members: Iterable[str] | None) -> tuple[str, ...]:
    if isinstance(members, (set, frozenset)):
        raise WrongTypeError("members: a set has no order; give a list")
    with argument("members"):
        names = () if members is None else (members,) if isinstance(members, str) else tuple(dict.fromkeys(members))
    if not all(isinstance(it, str) for it in names):
        raise WrongTypeError("a member is named by a string, such as '0'")
    if members is not None and not names:
        raise InvalidArgumentError("members is empty; leave it out for all of them")
    return names


def _select(dataset: Handle, names: Sequence[str]) -> Handle:
    return Handle(native.dataset_select, native.dataset_destroy, dataset, *_c_names(names), needs=dataset)


def _zip(parts: dict[str, Handle]) -> Handle:
    handles = (ctypes.c_void_p * len(parts))(*(it._as_parameter_ for it in parts.values()))
    return Handle(native.dataset_zip, native.dataset_destroy, handles, *_c_names(list(parts)), needs=parts)


def _are_together(one: Source, other: Source) -> bool:
    """Whether two columns of a `datasets.Dataset` are the same rows of the same files."""
    if not one.names or one.names != other.names or type(one.subset) is not type(other.subset):
        return False
    same: Any = one.subset is other.subset or one.subset == other.subset
    return bool(np.all(same))


def _is_in_memory(part: Source | Opened) -> bool:
    """Its copy has another name and version each time that it is opened."""
    return part.in_memory is not None if isinstance(part, Source) else part._shown == datasets.IN_MEMORY


def _describe(member: Member) -> str:
    extents = ", ".join("ragged" if it is None else str(it) for it in member.shape[1:])
    return f"{member.name!r}: {member.type}" + (f"[{extents}]" if extents and member.type == member.type_name else "")


def _matching(dataset: Any, names: Sequence[str]) -> Iterator[str]:
    for name in names or dataset.column_names:
        pattern = re.compile("[^/]*".join(map(re.escape, name.split("*"))))
        known = list_members(dataset) if "*" in name and "/" in name else dataset.column_names
        yield from ([] if name in known else [*filter(pattern.fullmatch, known)]) or [name]


def _columns_of(dataset: Any, names: Sequence[str]) -> dict[str, Source]:
    """Columns that lie together share their row numbers."""
    columns: dict[str, Source] = {}
    for name in _matching(dataset, names):
        column = to_source(dataset, name)
        columns[name] = next((it.of(column.member) for it in columns.values() if _are_together(it, column)), column)
    return columns


class Dataset(Opened):
    """Members with one number of rows, which may have nulls, text and nesting. Keep it open.

    `source` is as for a `Table`, or a dict of tables. `members` are names, or patterns with `*`. By default it has all
    that can be read and have the usual length. It is shared and pickled as a `Table` is.
    """

    _source: Any  # A `Source`, or by name the columns of a `datasets.Dataset` or the tables of a dict.

    def __init__(
        self,
        source: Any,
        context: Context | None = None,
        *,
        members: Iterable[str] | None = None,
        format: str | None = None,
    ) -> None:
        self._names = _to_members(members)
        if datasets.is_dataset(source):
            self._source, self._context = _columns_of(source, self._names), context
        elif isinstance(source, Mapping):
            if missing := [it for it in self._names if it not in source]:
                raise InvalidArgumentError(f"the dict has no table {missing[0]!r}")
            self._source, self._context = {it: source[it] for it in self._names or _to_members(source)}, context
            if others := [name for name, it in self._source.items() if not isinstance(it, Opened)]:
                raise WrongTypeError(f"source: {others[0]!r} must be a Table, a RaggedTable or a Dataset of one member")
        else:
            super().__init__(to_source(source, format=format), context)
            return
        self._open_source(self._source)

    def _open_source(self, source: Any) -> None:
        self._owner = handle_of(self._context)
        left_out: dict[str, str] = {}
        if isinstance(source, Source):
            self._handle = self._open_members(source, self._names)
        elif all(isinstance(it, Opened) for it in source.values()):
            self._handle = _zip({name: it._as_dataset() for name, it in source.items()})
        else:
            self._handle = _zip(self._open_columns(source, left_out))
        self._schema = batches.schema_of(self._handle)
        self._schema.left_out.update(left_out)
        self._rows: int = native.dataset_rows(self._handle)
        self._shown = os.fsdecode(native.dataset_source(self._handle))
        self._version = native.dataset_version(self._handle)
        if isinstance(source, dict) and any(map(_is_in_memory, source.values())):
            self._shown, self._version = datasets.IN_MEMORY, b""

    def _open_members(self, source: Source, names: Sequence[str]) -> Handle:
        with source.of(None).struct() as struct:
            arguments = self._owner, struct, *_c_names(names)
            return Handle(native.dataset_open, native.dataset_destroy, *arguments, needs=self._owner)

    def _open_columns(self, columns: dict[str, Source], left_out: dict[str, str]) -> dict[str, Handle]:
        """Those that lie together are opened together, unless one of them cannot be read."""
        opened: dict[str, Handle] = {}
        for name, column in columns.items():
            if name in opened:
                continue
            together = {key: str(it.member) for key, it in columns.items() if it is column or _are_together(it, column)}
            for members in together, {name: together[name]}:
                try:
                    handle = self._open_members(column, list(dict.fromkeys(members.values())))
                except BadFormatError as error:
                    if self._names:
                        raise
                    left_out[name] = str(error)
                else:
                    opened.update({key: _select(handle, [member]) for key, member in members.items()})
                    left_out.pop(name, None)
                    break
        return {name: opened[name] for name in columns if name in opened}

    def _as_dataset(self) -> Handle:
        return self._live_handle()

    def _describe(self) -> str:
        return f"{self._rows} rows of {', '.join(map(_describe, self.members.values()))}"

    @property
    def members(self) -> dict[str, Member]:
        return dict(self._schema.members)

    @property
    def left_out(self) -> dict[str, str]:
        """The source's other members, each with the reason."""
        return dict(self._schema.left_out)

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        left_out = f"; left_out has {len(self.left_out)} more" if self.left_out else ""
        return f"<tenon.Dataset {self._shown!r}: {self._describe()}{left_out}>"

    def _with(self, members: Iterable[str] | None) -> tuple[Handle, batches.Schema]:
        if members is None:
            return self._live_handle(), self._schema
        some = _select(self._live_handle(), _to_members(members))
        return some, batches.schema_of(some)

    def gather(self, ids: Any, *, members: Iterable[str] | None = None) -> Batch:
        """These rows, in this order, of all its members or of some."""
        return batches.gather(*self._with(members), to_ids(ids))

    def gather_async(self, ids: Any, *, members: Iterable[str] | None = None) -> Request[Batch]:
        """The same in the background."""
        return batches.gather_async(*self._with(members), to_ids(ids), lambda batch: batch)

    def __getitem__(self, index: Any) -> Any:
        """A batch for ids or a slice, and a dict for one id."""
        if isinstance(index, str):
            raise WrongTypeError(
                f"a Dataset is indexed by rows; dataset.gather(ids, members=[{index!r}]) has that member"
            )
        ids = self._ids_of(index)
        return self.gather(ids) if ids.ndim else self.gather(ids).rows()[0]

    def _rows_of(self, ids: Any) -> list[Any]:
        return self.gather(ids).rows()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Row by row, though it reads blocks."""
        return self._in_blocks()
