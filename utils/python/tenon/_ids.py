"""Row ids, from whatever holds them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from ._errors import OutOfRangeError, WrongTypeError

_INT64 = np.iinfo(np.int64)


def to_ids(ids: Any, name: str = "ids") -> npt.NDArray[np.int64]:
    """A C-ordered array of the same shape. Nothing is rounded or wrapped on the way."""
    try:
        array = np.asarray(ids)
        if type(ids) is not np.ndarray and np.ma.is_masked(ids):  # type: ignore[no-untyped-call]
            raise TypeError("some of these are masked; ids.compressed() leaves them out")
        # NumPy makes floats or objects of integers that no one type can hold.
        if array.dtype.kind in "fO" and isinstance(ids, (int, list, tuple)):
            array = np.vectorize(operator.index, otypes=[object])(np.array(ids, dtype=object))
        elif array.dtype.kind not in "iu" and array.size:
            hint = "; np.flatnonzero turns a mask into ids" if array.dtype.kind == "b" else ""
            raise TypeError(f"this {type(ids).__name__} holds {array.dtype}{hint}")
    except (TypeError, ValueError, RuntimeError) as error:
        raise WrongTypeError(f"{name} must be integers in host memory: {error}") from None
    if array.size and not np.can_cast(array.dtype, np.int64):
        for extreme in int(array.min()), int(array.max()):
            if not _INT64.min <= extreme <= _INT64.max:
                raise OutOfRangeError(f"id {extreme} is outside every table: ids are signed 64-bit")
    return np.asarray(array, dtype=np.int64, order="C")
