"""Numbers that the caller gives: a fill value, weights, keys, or rows to write."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native as native
from . import _types as types
from ._errors import argument


class Values(NamedTuple):
    array: npt.NDArray[Any]
    element: types.ElementType  # Where NumPy lacks it, the array has integers of its size.

    def struct(self) -> native.ValuesStruct:
        """It keeps the memory alive."""
        array = np.ascontiguousarray(self.array)
        struct = native.ValuesStruct(types.to_library(self.element), native.address_of(array), array.size)
        struct.owner = array
        return struct


def on_host(values: Any) -> Any:
    """A tensor's copy in host memory, or anything else as it is."""
    return values.detach().cpu() if hasattr(values, "is_cuda") else values


def to_values(name: str, values: Any, target: types.ElementType = "") -> Values:
    """The library converts numbers to numbers. For any other `target`, NumPy does."""
    with argument(name):
        if hasattr(values := on_host(values), "is_cuda"):
            if isinstance(element := types.element_type(values.dtype), str):
                torch = sys.modules["torch"]
                return Values(values.view(torch.int16 if element == "bfloat16" else torch.int8).numpy(), element)
            values = values.resolve_conj().resolve_neg().numpy()
        if np.ma.is_masked(values):  # type: ignore[no-untyped-call]
            raise TypeError("some of these are masked; give values.filled(...)")
        array = np.asarray(values, None if isinstance(target, str) or target.kind in "biuf" else target)
        if array.dtype.kind == "O":
            raise TypeError("these are Python objects, or integers of more than 64 bits")
        return Values(array, types.element_type(array.dtype))
