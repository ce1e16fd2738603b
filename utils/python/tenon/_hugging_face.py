"""Where a `datasets.Dataset` of Hugging Face has its rows.

Its files do not show a slice, a shuffle or a filter. The dataset keeps those as steps to replay, and as row numbers.
"""

from __future__ import annotations

import bisect
import ctypes
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Union

import numpy as np
import numpy.typing as npt

from ._errors import BadFormatError, Error, InvalidArgumentError, UnsupportedError, WrongTypeError, make_error

Rows = Union[range, npt.NDArray[np.int64]]

IN_MEMORY = "a Dataset in memory"
_CLOSE_ON_EXEC = 1


class Column(NamedTuple):
    files: tuple[str, ...]
    member: str  # As the files name it.
    rows: Rows | None  # Of all the files together, unless it has them all in order.
    in_memory: Any = None  # In place of files.


class _Field(NamedTuple):
    name: str
    member: str | None  # None once its values are no longer the file's.
    type: Any


def is_dataset(source: object) -> bool:
    kinds = {it.__name__ for it in type(source).__mro__ if it.__module__.startswith("datasets.")}
    if kinds & {"DatasetDict", "IterableDatasetDict"}:
        raise WrongTypeError("source: this holds several splits; give one, such as dataset['train']")
    if "IterableDataset" in kinds:
        raise WrongTypeError("source: an IterableDataset has no rows by id; load it without streaming")
    if isinstance(source, (list, tuple)) and source and is_dataset(source[0]):
        raise WrongTypeError("source: join Datasets with datasets.concatenate_datasets")
    return "Dataset" in kinds


def _flattened(field: _Field) -> list[_Field]:
    if not sys.modules["pyarrow"].types.is_struct(field.type):
        return [field]
    name, member, struct = field
    return [_Field(f"{name}.{it.name}", member and f"{member}/{it.name}", it.type) for it in struct]


def _replay(fields: list[_Field], step: str, argument: Any) -> list[_Field]:
    """The columns after one step. After a step that it does not know, none is known to be in the file."""
    if step in ("slice", "replace_schema_metadata", "combine_chunks"):
        return fields
    if step == "flatten":
        return [inner for it in fields for inner in _flattened(it)]
    if step == "drop":
        return [it for it in fields if it.name not in ([argument] if isinstance(argument, str) else argument)]
    if step == "select":
        return [it for name in argument for at, it in enumerate(fields) if name in (it.name, at)]
    if step == "rename_columns" and isinstance(argument, list):
        return [it._replace(name=name) for it, name in zip(fields, argument)]
    if step == "cast":
        same = {(it.name, it.type): it.member for it in fields}
        return [_Field(it.name, same.get((it.name, it.type)), it.type) for it in argument]
    return []


def _mapped_files() -> list[tuple[int, str]]:
    """Where each mapping of the process starts, and the present name of its file."""
    with open("/proc/self/maps", "rb") as maps:
        return [(int(it.split(b"-")[0], 16), os.fsdecode(it.split(None, 5)[-1].removesuffix(b"\n"))) for it in maps]


def _is_in_its_file(block: Any, mappings: list[tuple[int, str]]) -> bool:
    """A dataset keeps its old rows after its directory was saved again."""
    buffers = (it for column in block.columns for chunk in column.chunks[:1] for it in chunk.buffers() if it)
    files = {mappings[bisect.bisect(mappings, (it.address + 1, "")) - 1][1] for it in buffers}
    return os.path.realpath(block.path) in files or (not files and os.path.exists(block.path))


def _in_file(block: Any, name: str, mappings: list[tuple[int, str]]) -> tuple[str | None, range, int]:
    """The member that holds that column of the block, its rows there, and how many the file has."""
    arrow = sys.modules["pyarrow"]
    if not hasattr(block, "replays") or not _is_in_its_file(block, mappings):
        return None, range(0), 0
    reader = arrow.ipc.open_stream(arrow.memory_map(block.path))
    fields = [_Field(it.name, it.name, it.type) for it in reader.schema]
    is_sliced = any(step == "slice" for step, *_ in block.replays)
    rows = range(count := reader.read_all().num_rows if is_sliced else len(block))
    for step, arguments, keywords in block.replays:
        fields = _replay(fields, step, next(iter((*arguments, *keywords.values())), None))
        rows = rows[arguments[0] :][: arguments[1]] if step == "slice" else rows
    return next((it.member for it in fields if it.name == name and len(rows) == len(block)), None), rows, count


def _in_files(dataset: Any, name: str) -> Column | None:
    side_by_side = getattr(dataset.data, "blocks", [[dataset.data]])
    blocks = [next((it for it in some if name in it.column_names), None) for some in side_by_side]
    members, runs, total, mappings = set(), list[range](), 0, _mapped_files()
    for block in blocks:
        member, rows, count = _in_file(block, name, mappings)
        members.add(member)
        first = runs.pop().start if runs and runs[-1].stop == total + rows.start else total + rows.start
        runs.append(range(first, total + rows.stop))
        total += count
    if len(members) != 1 or (member := members.pop()) is None:
        return None
    chosen: Rows = runs[0] if len(runs) == 1 else np.concatenate([np.arange(it.start, it.stop) for it in runs])
    files = tuple(os.path.abspath(it.path) for it in blocks if it is not None)
    return Column(files, member, None if runs == [range(total)] else chosen)


def _column_of(dataset: Any, member: str | None) -> str:
    names: list[str] = dataset.column_names
    if member is None and len(names) == 1:
        return names[0]
    for name in member, str(member).partition("/")[0]:
        if member is not None and name in names:
            return str(name)
    asked = "several columns" if member is None else f"no column {member!r}"
    raise InvalidArgumentError(f"the Dataset has {asked}; name one as the member: {', '.join(map(repr, names))}")


def find_column(dataset: Any, member: str | None) -> Column:
    if dataset.format["type"] == "custom":
        raise UnsupportedError("Tenon would not apply the Dataset's transform; give dataset.with_format(None)")
    name = _column_of(dataset, member)
    found = _in_files(dataset, name) or Column((), name, None, dataset.data.table.select([name]))
    rows = found.rows
    if dataset._indices is not None:
        ids = dataset._indices.column(0).to_numpy().astype(np.int64)
        rows = ids if rows is None else ids + rows.start if isinstance(rows, range) else rows[ids]
    return found._replace(member=found.member + (member or name)[len(name) :], rows=rows)


def explained(error: BadFormatError) -> Error:
    cause = re.sub(r"^/proc/self/fd/\d+", IN_MEMORY, str(error))
    advice = "If only rows that the Dataset has dropped are at fault, call its flatten_indices() first"
    return make_error(error.code, error.native_code, error.component, f"{cause}. {advice}")


@contextmanager
def as_file(table: Any) -> Iterator[str]:
    """The path of a copy in memory, which lasts for as long as anything has it open."""
    arrow = sys.modules["pyarrow"]
    # Conda's Python has no os.memfd_create.
    if (descriptor := ctypes.CDLL(None, use_errno=True).memfd_create(b"tenon", _CLOSE_ON_EXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    with open(descriptor, "wb") as file:
        with arrow.ipc.new_stream(file, table.schema) as writer:
            writer.write_table(table)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}"
