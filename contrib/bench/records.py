"""The rows of an ordinary training set: a label, a vector, tokens and text."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

WIDTH = 768


def vectors(rows: int) -> Any:
    made = np.random.default_rng(0).standard_normal((rows, WIDTH), np.float32)
    return made / np.linalg.norm(made, axis=1, keepdims=True)


def as_lists(values: Any, lengths: Any) -> Any:
    arrow = importlib.import_module("pyarrow")
    return arrow.ListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32), values.reshape(-1))


def records(rows: int) -> Any:
    """A table of pyarrow's. A text has about 2 KB, in words that recur as a language's do.

    The label is the row's number.
    """
    arrow, random = importlib.import_module("pyarrow"), np.random.default_rng(1)
    words = [bytes(random.integers(97, 123, size, np.uint8)).decode() for size in random.integers(2, 9, 50_000)]
    lengths = random.integers(100, 560, rows)
    tokens = as_lists((random.zipf(1.2, int(lengths.sum())) % len(words)).astype(np.int32), lengths)
    spelled = arrow.ListArray.from_arrays(tokens.offsets, arrow.array(words).take(tokens.values))
    return arrow.table(
        {
            "label": np.arange(rows),
            "vector": arrow.FixedSizeListArray.from_arrays(vectors(rows).reshape(-1), WIDTH),
            "tokens": tokens,
            "text": importlib.import_module("pyarrow.compute").binary_join(spelled, " "),
        }
    )
