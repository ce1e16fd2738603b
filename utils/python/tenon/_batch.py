"""Rows of a dataset."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from . import _arrow as arrow
from . import _direct as direct
from . import _native as native
from ._handle import Handle
from ._members import Member, to_member
from ._request import Request, RequestHandle

T = TypeVar("T")


class Schema(NamedTuple):
    """What all batches of a dataset share."""

    members: dict[str, Member]
    positions: dict[str, int]
    left_out: dict[str, str]


class Batch(Mapping[str, Any]):
    """Each member's rows by its name: an array, a `Ragged`, a `csr_array` or a list.

    pyarrow, Polars and DuckDB take it as it is. A member is converted when it is first asked for.
    It pickles as a plain dict.
    """

    def __init__(self, handle: Handle, schema: Schema) -> None:
        self._handle, self._schema = handle, schema
        self._converted: dict[str, Any] = {}
        self._array: arrow.Array | None = None

    def _record(self) -> arrow.Array:
        if self._array is None:
            schema, array = ctypes.POINTER(native.ArrowSchema)(), ctypes.POINTER(native.ArrowArray)()
            native.batch_view(self._handle, schema, array)
            self._array = arrow.Array(schema[0], array[0], self._handle)
        return self._array

    @property
    def num_rows(self) -> int:
        """As in any mapping, `len` counts the members."""
        return self._record().length

    def __getitem__(self, name: str) -> Any:
        if name in self._converted:
            return self._converted[name]
        if name not in self._schema.members:
            why = self._schema.left_out.get(name) or f"the members are {', '.join(map(repr, self))}"
            raise KeyError(f"{name!r}: {why}")
        member, array = self._schema.members[name], self._record().child(self._schema.positions[name])
        if member.is_sparse:
            values: Any = array.to_sparse(member.shape[1] or 0)
        elif member.needs_dataset or array.is_bytes():
            values = array.to_list()
        elif member.shape[1:2] == (None,):
            values = array.to_ragged(member.shape[2:])
        else:
            values = array.to_array(member.shape[1:])
        return self._converted.setdefault(name, values)

    def __contains__(self, name: object) -> bool:
        return name in self._schema.members

    def __iter__(self) -> Iterator[str]:
        return iter(self._schema.members)

    def __len__(self) -> int:
        return len(self._schema.members)

    def __repr__(self) -> str:
        return f"<tenon.Batch: {self.num_rows} rows of {', '.join(map(repr, self))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each row."""
        return [dict(zip(self, row)) for row in zip(*map(arrow.rows_of, self.values()))]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        (schema, at_schema), (array, at_array) = map(direct.arrow_capsule, ("arrow_schema", "arrow_array"))
        native.batch_export(self._handle, at_schema, at_array)
        return schema, array

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        stream, address = direct.arrow_capsule("arrow_array_stream")
        native.batch_export_stream(self._handle, address)
        return stream


def schema_of(dataset: Handle) -> Schema:
    members = native.collect(native.dataset_members, to_member, dataset)
    readable = {it.name: it for it in members if not it.problem}
    left_out = {it.name: it.problem for it in members if it.problem}
    return Schema(readable, {name: at for at, name in enumerate(readable)}, left_out)


def gather(dataset: Handle, schema: Schema, ids: Any) -> Batch:
    """`ids` are an array from `to_ids`."""
    return Batch(Handle(native.dataset_gather, native.batch_destroy, dataset, native.address_of(ids), ids.size), schema)


def gather_async(dataset: Handle, schema: Schema, ids: Any, finish: Callable[[Batch], T]) -> Request[T]:
    batch = Handle(native.batch_create, native.batch_destroy)
    arguments = dataset, native.address_of(ids), ids.size, batch
    started = RequestHandle(native.dataset_gather_async, *arguments, needs=(dataset, batch))
    return Request(started, Batch(batch, schema), finish)
