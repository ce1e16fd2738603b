"""Ids by key."""

from __future__ import annotations

import array
import math
import operator
import os
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native as native
from ._context import Context
from ._errors import WrongTypeError, argument
from ._handle import Handle
from ._source import Names, Opened, to_source
from ._values import on_host, to_values

Ids = npt.NDArray[np.int64]


def _joined(keys: list[Any]) -> tuple[bytes, Ids, Ids]:
    """Text or bytes, with where each starts and ends. A separator spares a call for each, unless a key holds one."""
    try:
        data = "\0".join(keys).encode(errors="surrogateescape") if isinstance(keys[0], str) else b"\0".join(keys)
        ends = np.append(np.flatnonzero(np.frombuffer(data, np.uint8) == 0), len(data))
        if len(ends) == len(keys):
            return data, np.append(0, ends[:-1] + 1), ends
    except TypeError:
        pass  # Text and bytes are mixed.
    each = [it.encode(errors="surrogateescape") if isinstance(it, str) else bytes(memoryview(it)) for it in keys]
    offsets = np.cumsum([0, *map(len, each)])
    return b"".join(each), offsets[:-1], offsets[1:]


def _has_nulls(column: Any) -> bool:
    """For those of Arrow, Polars and pandas."""
    count = getattr(column, "null_count", None) or getattr(column, "hasnans", False)
    return bool(count() if callable(count) else count)


def _is_null(key: Any) -> bool:
    return key is None or (isinstance(key, float) and math.isnan(key)) or type(key).__name__ == "NAType"


class Index(Opened):
    """Finds the rows of a member of integers, text or bytes by their values. `source` is as for a `Table`.

    The first process builds it and keeps it in the node's cache, where all others map it. A key that two rows have is
    an error. It is thread-safe, works in a forked child, and pickles as these arguments.
    """

    def __init__(
        self, source: Names, context: Context | None = None, *, member: str | None = None, format: str | None = None
    ) -> None:
        if isinstance(source, (Opened, np.ndarray)):
            raise WrongTypeError("an index is opened from the path or URI of its keys, as a table is")
        super().__init__(to_source(source, member, format=format), context)

    def _open(self, source: native.SourceStruct) -> None:
        self._handle = Handle(native.index_open, native.index_destroy, self._owner, source, needs=self._owner)
        self._shown = os.fsdecode(native.index_source(self._handle))
        self._version = native.index_version(self._handle)
        self._rows: int = native.index_rows(self._handle)

    def _describe(self) -> str:
        return f"{self._rows} rows"

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        member = f" member {self._source.member!r}" if self._source.member else ""
        return f"<tenon.Index {self._shown!r}{member}: {self._describe()}{'' if self._handle else ', closed'}>"

    def __contains__(self, key: object) -> bool:
        return bool(self.find([key])[0] != -1)

    def __getitem__(self, key: Any) -> int:
        """As from a dict: the id of one key, or `KeyError`."""
        if np.ndim(key):
            raise WrongTypeError("index[key] takes one key; find takes several")
        if (found := int(self.find([key])[0])) == -1:
            raise KeyError(key)
        return found

    __iter__ = None

    def find(self, keys: Any) -> Ids:
        """The id of each key, in an array of their shape, and -1 where one is absent or null."""
        with argument("keys"):
            if isinstance(keys, (str, bytes, int)):
                return self._find_objects([keys]).reshape(())
            if _has_nulls(keys):  # NumPy would make floats of integers.
                keys = keys.to_pylist() if hasattr(keys, "to_pylist") else keys.to_list()
            if not hasattr(keys := on_host(keys), "__array__"):
                return self._find_objects(keys if isinstance(keys, list) else list(keys))
            given = np.asanyarray(keys)
            if given.dtype.kind in "OT" or not given.size or hasattr(given, "mask"):
                return self._find_objects(given.ravel().tolist()).reshape(given.shape)
            return self._find_array(given)

    def _find_array(self, keys: npt.NDArray[Any]) -> Ids:
        ids = np.empty(keys.shape, np.int64)
        values = to_values("keys", keys).struct()
        native.index_find(self._live_handle(), values, native.address_of(ids))
        return ids

    def _find_objects(self, keys: list[Any]) -> Ids:
        if keys and isinstance(keys[0], (list, tuple)):
            return np.stack([self.find(it) for it in keys])
        try:
            are_texts = not keys or isinstance(keys[0], (str, bytes))
            return self._find_texts(keys) if are_texts else self._find_integers(keys)
        except TypeError:
            present = [at for at, it in enumerate(keys) if not _is_null(it)]
            if len(present) == len(keys):
                kinds = ", ".join(sorted({type(it).__name__ for it in keys}))
                raise TypeError(f"they must be all integers, or all text or bytes, and are {kinds}") from None
        ids = np.full(len(keys), -1)
        ids[present] = self._find_objects([keys[at] for at in present])
        return ids

    def _find_texts(self, keys: list[Any]) -> Ids:
        ids = np.empty(len(keys), np.int64)
        if keys:
            data, *bounds = _joined(keys)
            where = map(native.address_of, bounds)
            native.index_find_texts(self._live_handle(), data, *where, len(keys), native.address_of(ids))
        return ids

    def _find_integers(self, keys: list[Any]) -> Ids:
        try:
            return self._find_array(np.frombuffer(array.array("q", keys), np.int64))
        except OverflowError:  # Some are of uint64, or of no type.
            numbers, ids = np.array([operator.index(it) for it in keys], object), np.full(len(keys), -1)
        for dtype in np.int64, np.uint64:
            fits = (numbers >= int(np.iinfo(dtype).min)) & (numbers <= int(np.iinfo(dtype).max))
            ids[fits] = self._find_array(numbers[fits].astype(dtype))
        return ids
