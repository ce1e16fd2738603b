"""From an array of Arrow's C data interface to NumPy and Python. Tenon's arrays have no offset and no dictionary."""

from __future__ import annotations

import ctypes
import decimal
import functools
import importlib
import math
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _types as types
from ._errors import BadFormatError
from ._ragged_rows import Ragged

_NUMBERS = dict(zip("cCsSiIlLefg", "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split()))
_TIMES = {"tdD": "i4", "tdm": "M8[ms]", "tts": "i4", "ttm": "i4", "ttu": "i8", "ttn": "i8"}
_INTERVALS = {"tiM": "i4", "tiD": "i4,i4", "tin": "i4,i4,i8"}
_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_TEXTS = ("u", "U", "z", "Z")


@functools.lru_cache(maxsize=256)
def _dtype_of(format: str) -> np.dtype[Any]:
    if format.startswith(("ts", "tD")):
        return np.dtype(f"{'M' if format[1] == 's' else 'm'}8[{_UNITS[format[2]]}]")
    if format.startswith(("w:", "d:")):
        return np.dtype(f"V{format[2:] if format[0] == 'w' else int(format.rpartition(',')[2]) // 8}")
    return np.dtype({**_NUMBERS, **_TIMES, **_INTERVALS}[format])


class _Memory:
    """Keeps `owner` alive for as long as an array uses its bytes."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 3}


class Array:
    """A schema and an array of the interface, which last as long as `owner`."""

    def __init__(self, schema: Any, array: Any, owner: object) -> None:
        self._schema, self._array, self._owner = schema, array, owner
        self._format: str = schema.format.decode(errors="replace")
        self.length: int = array.length

    def child(self, index: int = 0) -> Array:
        return Array(self._schema.children[index][0], self._array.children[index][0], self._owner)

    def _buffer(self, index: int, size: int) -> npt.NDArray[np.uint8]:
        return np.asarray(_Memory(self._owner, self._array.buffers[index], size)) if size else np.empty(0, np.uint8)

    def _bits(self, index: int) -> npt.NDArray[np.bool_]:
        packed = self._buffer(index, (self.length + 7) // 8)
        return np.unpackbits(packed, count=self.length, bitorder="little").view(np.bool_)

    def _mask(self) -> npt.NDArray[np.bool_] | None:
        return ~self._bits(0) if self._array.null_count else None

    def _offsets(self) -> npt.NDArray[Any]:
        width = 8 if self._format[-1].isupper() else 4
        return self._buffer(1, (self.length + 1) * width).view(f"i{width}")

    def _own_dtype(self) -> np.dtype[Any] | None:
        """Of fixed-size binary that stands for a type which Arrow lacks. That is its only metadata."""
        key, start = b"tenon:dtype", self._schema.metadata
        if not start or ctypes.string_at(start + 4, 4) != len(key).to_bytes(4, "little"):
            return None
        if ctypes.string_at(start + 8, len(key)) != key:
            return None
        size = ctypes.c_int32.from_buffer_copy(ctypes.string_at(start + 8 + len(key), 4)).value
        name = ctypes.string_at(start + 12 + len(key), size).decode()
        return types.to_numpy(types.from_library(name, name))

    def _numbers(self) -> npt.NDArray[Any]:
        if self._format == "b":
            return self._bits(1)
        dtype = _dtype_of(self._format)
        data = self._buffer(1, self.length * dtype.itemsize)
        if self._format.startswith("w:") and (own := self._own_dtype()) is not None and own.itemsize == dtype.itemsize:
            dtype = own
        values = data.view(dtype) if dtype.itemsize else np.empty(self.length, dtype)
        return values.astype("M8[D]") if self._format == "tdD" else values

    def is_bytes(self) -> bool:
        return self._format in _TEXTS or (self._format.startswith("w:") and self._own_dtype() is None)

    def to_array(self, row_shape: tuple[Any, ...]) -> Any:
        """For values, or fixed lists of them. What lies under a null is null too."""
        leaf = self
        while leaf._format.startswith("+w"):
            leaf = leaf.child()
        values, mask = leaf._numbers().reshape(self.length, *row_shape), leaf._mask()
        return values if mask is None else np.ma.MaskedArray(values, mask.reshape(values.shape))  # type: ignore[no-untyped-call]

    def to_ragged(self, value_shape: tuple[Any, ...]) -> Ragged:
        offsets = self._offsets().astype(np.int64)  # A copy, since Arrow would trust edited ones.
        values = self._buffer(2, int(offsets[-1])) if self._format in _TEXTS else self.child().to_array(value_shape)
        return Ragged(offsets, values, self._mask())

    def to_sparse(self, columns: int) -> Any:
        indices, values = (self.child().child(it)._numbers() for it in range(2))
        if len(indices) and indices.view(f"u{indices.itemsize}").max() >= columns:  # SciPy would trust them.
            raise BadFormatError("a sparse matrix is damaged: an index lies outside its shape")
        offsets = self._offsets().astype(indices.dtype if len(indices) < 2**31 else np.int64)
        return importlib.import_module("scipy.sparse").csr_array((values, indices, offsets), (self.length, columns))

    def to_list(self) -> list[Any]:
        if self._format == "n":
            return [None] * self.length
        items = self._items()
        if (mask := self._mask()) is not None:
            for position in np.flatnonzero(mask).tolist():
                items[position] = None
        return items

    def _fields(self) -> list[list[Any]]:
        return [self.child(it).to_list() for it in range(self._schema.n_children)]

    def _items(self) -> list[Any]:
        format = self._format
        if format in _TEXTS:
            return self._texts()
        if format == "+s":
            names = [
                self._schema.children[it][0].name.decode(errors="replace") for it in range(self._schema.n_children)
            ]
            return [dict(zip(names, it)) for it in zip(*self._fields())] if names else [{} for _ in range(self.length)]
        if format.startswith("+"):
            items = list(zip(*self.child()._fields())) if format == "+m" else self.child().to_list()
            if format.startswith("+w"):
                width = int(format[3:])
                return [items[it * width : (it + 1) * width] for it in range(self.length)]
            offsets = self._offsets().tolist()
            return [items[begin:end] for begin, end in zip(offsets, offsets[1:])]
        values = self._numbers()
        if format.startswith("d:"):
            scale = int(format.split(",")[1])
            digits = (int.from_bytes(it, "little", signed=True) for it in values.tolist())
            return [decimal.Decimal(f"{it}e{-scale}") for it in digits]
        return list(values if format.startswith(("tsn", "tDn")) else values.tolist())  # Python has no nanoseconds.

    def _texts(self) -> list[Any]:
        offsets = self._offsets().tolist()
        data = self._buffer(2, offsets[-1]).data
        if self._format in ("z", "Z"):
            return [bytes(data[begin:end]) for begin, end in zip(offsets, offsets[1:])]
        try:
            return [str(data[begin:end], "utf-8") for begin, end in zip(offsets, offsets[1:])]
        except UnicodeDecodeError as error:
            name, near = self._schema.name.decode(errors="replace"), error.object[max(error.start - 40, 0) : error.end]
            raise BadFormatError(f"a text of {name!r} is damaged, or not in UTF-8: {near!r}") from None


def rows_of(values: Any) -> list[Any]:
    """A member of a batch, row by row. A row that is all null is None."""
    if hasattr(values, "toarray"):  # PyTorch cannot collate sparse rows.
        return list(values.toarray())
    if not isinstance(values, np.ndarray) or not hasattr(values, "mask"):
        return list(values)
    mask = np.ma.getmaskarray(values).reshape(len(values), math.prod(values.shape[1:]))  # type: ignore[no-untyped-call]
    plain = np.asarray(values)
    return [None if it.all() else values[row] if it.any() else plain[row] for row, it in enumerate(mask)]
