"""The element types that NumPy lacks, which go by their names in ml_dtypes."""

from __future__ import annotations

import ast
import importlib
from typing import Any, Union

import numpy as np

from ._errors import UnavailableError

ElementType = Union[np.dtype[Any], str]  # A name only where NumPy has no such type.

# By DLPack's codes.
EXTRA_TYPES = {
    4: "bfloat16",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}


def element_type(dtype: Any) -> ElementType:
    """Of anything that `np.dtype` takes, of one of those names, or of a type of PyTorch."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype in EXTRA_TYPES.values():
        return dtype
    made: np.dtype[Any] = np.dtype(dtype)
    return made.type.__name__ if made.isbuiltin == 2 and made.type.__name__ in EXTRA_TYPES.values() else made


def to_library(element: ElementType) -> bytes:
    if isinstance(element, str):
        return element.encode()
    return str(np.lib.format.dtype_to_descr(element)).encode()  # type: ignore[no-untyped-call]


def from_library(name: str, descr: str) -> ElementType:
    if name in EXTRA_TYPES.values():
        return name
    if name.startswith("{"):
        return np.dtype(ast.literal_eval(name))
    fields = ast.literal_eval(descr) if descr.startswith("[") else descr
    dtype: np.dtype[Any] = np.lib.format.descr_to_dtype(fields)  # type: ignore[no-untyped-call]
    return dtype


def size_of(element: ElementType) -> int:
    if isinstance(element, str):
        return 2 if element == "bfloat16" else 1
    return element.itemsize


def are_equal(one: ElementType | None, other: ElementType) -> bool:
    return isinstance(one, str) == isinstance(other, str) and one is not None and bool(one == other)


def to_numpy(element: ElementType) -> np.dtype[Any]:
    if not isinstance(element, str):
        return element
    try:
        dtype: np.dtype[Any] = np.dtype(getattr(importlib.import_module("ml_dtypes"), element))
    except (ImportError, AttributeError):
        advice = "install a recent ml_dtypes, or pass a tensor of that type as out="
        raise UnavailableError(f"NumPy has no {element}; {advice}") from None
    return dtype
