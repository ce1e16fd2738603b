"""Prints the milliseconds of one shuffled epoch, from opening on: one_epoch.py tenon|datasets DIRECTORY BATCH"""

from __future__ import annotations

import importlib
import sys
import time
from typing import Any

import numpy as np

reader, saved, size = sys.argv[1], sys.argv[2], int(sys.argv[3])
library = importlib.import_module(reader)
loading = importlib.import_module("torch.utils.data") if reader == "datasets" else None


def as_it_is(batch: Any) -> Any:
    return batch


start = time.perf_counter()
if loading:
    # Asking for whole batches is several times as fast as collating rows.
    data = library.load_from_disk(saved).with_format("numpy")
    sampler = loading.BatchSampler(loading.RandomSampler(data), size, drop_last=False)
    loader = loading.DataLoader(data, batch_size=None, sampler=sampler, num_workers=2, collate_fn=as_it_is)
else:
    data = library.Dataset(saved)
    loader = library.Loader(data, size)
labels = [dict(batch)["label"].copy() for batch in loader]
elapsed = time.perf_counter() - start
if not np.array_equal(np.sort(np.concatenate(labels)), np.arange(len(data))):
    raise SystemExit("wrong rows")
print(elapsed * 1000)
