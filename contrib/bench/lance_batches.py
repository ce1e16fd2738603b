"""Prints the milliseconds that Lance takes for a batch from its own copy: lance_batches.py FILE.parquet IDS.npy

The first row of ids only warms it up. Lance needs a Python of its own.
"""

from __future__ import annotations

import importlib
import os
import sys
import time

import numpy as np

lance, copy = importlib.import_module("lance"), sys.argv[1] + ".lance"
if not os.path.exists(copy):
    lance.write_dataset(importlib.import_module("pyarrow.parquet").read_table(sys.argv[1]), copy)
data, (first, *batches) = lance.dataset(copy), np.load(sys.argv[2])
data.to_table(), data.take(first)
start = time.perf_counter()
for ids in batches:
    rows = data.take(ids)
print((time.perf_counter() - start) * 1000 / len(batches))
if not rows.equals(data.to_table().take(ids)):
    raise SystemExit("wrong rows")
