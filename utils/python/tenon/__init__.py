"""Gathers rows from tables of any size, with the best that the node has.

table = tenon.Table("features.npy")
rows = table.gather(ids)
"""

import importlib
from typing import TYPE_CHECKING

from . import storage, transport
from ._batch import Batch
from ._context import Candidate, Context, Message, Selection, Setting, default_context
from ._dataset import Dataset
from ._errors import (
    AlreadyExistsError,
    BadFormatError,
    BadParameterError,
    CancelledError,
    ChangedError,
    Error,
    ForkedError,
    InvalidArgumentError,
    IoError,
    NoSpaceError,
    NotFoundError,
    OutcomeUnknownError,
    OutOfMemoryError,
    OutOfRangeError,
    PermissionDeniedError,
    TimedOutError,
    UnavailableError,
    UnsupportedError,
    WrongTypeError,
)
from ._index import Index
from ._loader import Loader, Sampler
from ._members import Member, members
from ._open import open
from ._ragged import RaggedTable
from ._ragged_rows import Ragged
from ._reader import ObjectReader
from ._request import Request, wait_any
from ._table import Table
from ._table_writer import TableWriter, create
from ._writer import ObjectWriter, TextWriter

if TYPE_CHECKING:
    from . import pyg as pyg
    from . import torch as torch

__version__ = "0.3.0"

__all__ = [
    "AlreadyExistsError",
    "BadFormatError",
    "BadParameterError",
    "Batch",
    "CancelledError",
    "Candidate",
    "ChangedError",
    "Context",
    "Dataset",
    "Error",
    "ForkedError",
    "Index",
    "InvalidArgumentError",
    "IoError",
    "Loader",
    "Member",
    "Message",
    "NoSpaceError",
    "NotFoundError",
    "ObjectReader",
    "ObjectWriter",
    "OutOfMemoryError",
    "OutOfRangeError",
    "OutcomeUnknownError",
    "PermissionDeniedError",
    "Ragged",
    "RaggedTable",
    "Request",
    "Sampler",
    "Selection",
    "Setting",
    "Table",
    "TableWriter",
    "TextWriter",
    "TimedOutError",
    "UnavailableError",
    "UnsupportedError",
    "WrongTypeError",
    "create",
    "default_context",
    "members",
    "open",
    "storage",
    "transport",
    "wait_any",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """`tenon.torch` and `tenon.pyg` import their libraries, and so are themselves imported on first use."""
        if name in ("torch", "pyg"):
            return importlib.import_module(f"tenon.{name}")
        raise AttributeError(f"module 'tenon' has no attribute {name!r}")
