"""What a source holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from . import _native as native
from ._context import Context, handle_of
from ._hugging_face import is_dataset
from ._source import Names, Source, to_source


@dataclass(frozen=True)
class Member:
    """`type_name` is NumPy's or ml_dtypes'. `problem` says why it cannot be read in place, or is empty.

    Where the rows differ in length, `shape[1]` is None, and the member is for a `RaggedTable`. `type` is for people:
    `type_name`, or else such as "string" or "list<string>". If it `needs_dataset`, neither kind of table can hold it.
    """

    name: str
    shape: tuple[int | None, ...]
    type_name: str
    problem: str
    type: str = field(default="", compare=False)
    has_nulls: bool = False
    needs_dataset: bool = False

    @property
    def is_sparse(self) -> bool:
        """A `Table` gives its rows with their zeros, and a `Dataset` as a `scipy.sparse.csr_array`."""
        return self.type.startswith("sparse<")


def to_member(it: native.MemberStruct) -> Member:
    name, *texts = native.texts(it, "name", "type_name", "problem", "type")
    shape = (None if it.is_ragged and axis == 1 else it.shape[axis] for axis in range(it.dimensions))
    return Member(name, tuple(shape), texts[0], texts[1], texts[2], bool(it.has_nulls), bool(it.needs_dataset))


def _members_of(source: Source, context: Context | None) -> list[Member]:
    with source.struct() as struct:
        return native.collect(native.members, to_member, handle_of(context), struct)


def _columns_of(dataset: Any, context: Context | None) -> Iterator[Member]:
    by_files: dict[object, list[Member]] = {}
    for name in dataset.column_names:
        source = to_source(dataset, name)
        if (key := source.names or name) not in by_files:
            by_files[key] = _members_of(source, context)
        for it in by_files[key]:
            if f"{it.name}/".startswith(stored := f"{source.member}/"):
                yield replace(it, name=name + it.name[len(stored) - 1 :], shape=(len(dataset), *it.shape[1:]))


def members(source: Names, context: Context | None = None, *, format: str | None = None) -> dict[str, Member]:
    """The arrays in `source` by name. The one array of a .npy is called "".

    It reads only headers, but scans tar shards and files of lines once.
    """
    if is_dataset(source):
        return {it.name: it for it in _columns_of(source, context)}
    return {it.name: it for it in _members_of(to_source(source, format=format), context)}
