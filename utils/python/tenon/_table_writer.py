"""Writing a table by id."""

from __future__ import annotations

import contextlib
import ctypes
import math
import operator
import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native as native
from . import _signals as signals
from . import _types as types
from ._context import Context, handle_of
from ._errors import Error, InvalidArgumentError, OutOfRangeError, WrongTypeError, argument
from ._handle import Handle
from ._ids import to_ids
from ._source import Name, Typed
from ._values import Values, on_host, to_values

_BLOCK_ELEMENTS = 1 << 22


class TableWriter(Typed):
    """What `tenon.create` gives. Threads that share it take turns; another process calls `create` for itself."""

    _handle: Handle | None = None
    _has_unsaved_rows = False

    def __init__(
        self,
        uri: Name,
        shape: int | Sequence[int],
        dtype: Any,
        context: Context | None = None,
        *,
        job: str | None = None,
        member: str | None = None,
    ) -> None:
        with argument("shape"):
            shape = tuple(operator.index(it) for it in np.atleast_1d(np.array(shape, object)))
        if not all(0 <= it < 2**63 for it in shape):
            raise InvalidArgumentError(f"a table cannot have the shape {shape}")
        if not all(it is None or (isinstance(it, str) and it) for it in (job, member)):
            raise WrongTypeError("a job and a member are each named by a string that is not empty")
        with argument("dtype"):
            self._element = types.element_type(dtype)
        self._type_name, self.shape, self.job, self._process = str(self._element), shape, job, os.getpid()
        extents, owner = (ctypes.c_uint64 * len(shape))(*shape), handle_of(context)
        names = (it and native.to_c_string(it) for it in (job, member))
        options = native.CreateOptionsStruct(types.to_library(self._element), extents, len(shape), *names)
        with argument("uri"):
            name = native.to_c_string(os.fsdecode(uri))
        self._handle = Handle(native.table_create, native.table_writer_destroy, owner, name, options, needs=owner)

    def _live_handle(self) -> Handle:
        if (handle := self._handle) is None:
            raise InvalidArgumentError("this table has been committed, or was dropped when its with block raised")
        return handle

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        job = f", job {self.job!r}" if self.job else ""
        return f"<tenon.TableWriter: {self.shape} of {self._type_name}{job}{'' if self._handle else ', closed'}>"

    def __setitem__(self, ids: Any, rows: Any) -> None:
        """Whole rows, by ids or by a slice. They are broadcast as in NumPy, and converted as by `Table.astype`."""
        if isinstance(ids, tuple):
            raise WrongTypeError("whole rows are written, so give only their ids, in a list or an array")
        with argument("the slice"):
            wanted: Any = range(len(self))[ids] if isinstance(ids, slice) else to_ids(on_host(ids))
        needed = (*((len(wanted),) if isinstance(wanted, range) else wanted.shape), *self.shape[1:])
        array, element = to_values("rows", rows, self._element)
        try:
            array = np.broadcast_to(array, needed)
        except ValueError:
            raise InvalidArgumentError(f"the rows have the shape {array.shape}, but these ids need {needed}") from None
        if not isinstance(wanted, range) and (array.flags.c_contiguous or not wanted.ndim):
            self._write(wanted, Values(array, element))
            return
        # In blocks, since broadcast rows take memory only once they are written out.
        if not isinstance(wanted, range) and (bad := wanted[(wanted < 0) | (wanted >= len(self))]).size:
            raise OutOfRangeError(f"id {bad[0]} is outside a table of {len(self)} rows")
        step = _BLOCK_ELEMENTS // max(math.prod(needed[1:]), 1) + 1
        for first in range(0, len(wanted), step):
            some = wanted[first : first + step]
            some = np.arange(some.start, some.stop, some.step) if isinstance(some, range) else some
            self._write(some, Values(array[first : first + step], element))

    def _write(self, ids: npt.NDArray[np.int64], rows: Values) -> None:
        native.table_writer_write(self._live_handle(), native.address_of(ids), ids.size, rows.struct())
        self._has_unsaved_rows = True

    def flush(self) -> None:
        """With a job, the rows that were written now outlive this process."""
        native.table_writer_flush(self._live_handle())
        self._has_unsaved_rows &= not self.job

    def missing(self) -> npt.NDArray[np.int64]:
        """In order, the ids that this writer has not written, and no other has flushed."""
        found: list[npt.NDArray[np.int64]] = []

        def keep(_: object, ids: Any, count: int) -> None:
            found.append(np.empty(count, np.int64))
            ctypes.memmove(native.address_of(found[0]), ids, found[0].nbytes)

        with signals.visitor(keep, 3) as visit:
            native.table_writer_missing(self._live_handle(), native.IdsVisitor(visit), None)
        return found[0]

    def commit(self, fill: Any = None) -> None:
        """Publishes the table whole. One writer calls it, after the others have flushed.

        Rows that are missing are an error, unless `fill` is given for their elements.
        """
        value = None if fill is None else to_values("fill", fill, self._element).struct()
        native.table_writer_commit(self._live_handle(), value)
        self._handle = None

    def __enter__(self) -> TableWriter:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """It flushes a job's table. One that is this writer's own is committed, or after an exception dropped."""
        if self._handle is None:
            return
        if self.job:
            with contextlib.suppress(*[Error] if kind else []):  # The first exception says more.
                self.flush()
        elif kind:
            self._handle = None
        else:
            self.commit()

    def __reduce__(self) -> str:
        raise WrongTypeError("a writer cannot be pickled; each process calls tenon.create, with the same job")

    def __del__(self, process: Any = os.getpid) -> None:
        if self._handle is not None and self._has_unsaved_rows and self._process == process():
            step = "flush" if self.job else "commit"
            warnings.warn(f"{self!r} was dropped without a {step}, so rows are lost", RuntimeWarning, stacklevel=1)


def create(
    uri: Name,
    shape: int | Sequence[int],
    dtype: Any,
    context: Context | None = None,
    *,
    job: str | None = None,
    member: str | None = None,
) -> TableWriter:
    """A .npy or .safetensors table, to be filled by id and in any order. It appears whole, at the commit.

    Writers that name one `job` fill one table, from any processes and nodes, and can resume. `member` names the tensor
    of a safetensors file, in place of "weight".
    """
    return TableWriter(uri, shape, dtype, context, job=job, member=member)
