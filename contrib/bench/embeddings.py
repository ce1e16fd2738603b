"""Converting, pooling, finding keys and writing by id, beside what people use for each."""

from __future__ import annotations

import argparse
import importlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from contest import GIB, Contest, Contestant, Event, Suite
from epochs import milliseconds

import tenon

WIDTH = 768
KEYS = 1_000_000


def per_batch(take: Callable[[Any], Any], check: Callable[[Any], Any], rows: int, count: int) -> Contestant:
    """The mean of 100 batches of new ids, after as many that are not timed. `check` gives the right result."""

    def run(number: int) -> float:
        warm_ups, batches = np.random.default_rng(number).integers(0, rows, (2, 100, count))
        time.sleep(0.3)  # Until the other side's threads have stopped spinning.
        for ids in warm_ups:
            take(ids)
        elapsed = milliseconds(lambda: [take(it).shape for it in batches])
        if not np.allclose(take(batches[-1]), check(batches[-1]), rtol=1e-4, atol=1e-4):
            raise SystemExit("wrong rows")
        return elapsed / len(batches)

    return run


def saved(tensor: Any, path: Path) -> tenon.Table:
    """Read once, as the peer's table is loaded."""
    with tenon.create(path, tensor.shape, tensor.dtype) as out:
        out[:] = tensor
    table = tenon.Table(path)
    table.gather(np.arange(len(table)), tensor.new_empty(tensor.shape))
    return table


def convert(name: str, directory: Path, dtype: str, gib: float) -> Contest:
    torch = importlib.import_module("torch")
    loaded = torch.randn(int(gib * 50_000), WIDTH).to(getattr(torch, dtype))
    table = saved(loaded, directory / f"{dtype}.safetensors")
    takes: dict[str, Callable[[Any], Any]] = {
        "tenon": lambda ids: table.gather(ids, dtype="float32"),
        "index_select": lambda ids: loaded.index_select(0, torch.from_numpy(ids)).float(),
    }
    contestants = {who: per_batch(it, takes["index_select"], len(table), 10_000) for who, it in takes.items()}
    return Contest(name, contestants, {"index_select": 2})


def quantized(name: str, directory: Path, kind: str, gib: float) -> Contest:
    """Random blocks, in which each byte is small enough that every scale is finite."""
    gguf, rows, path = importlib.import_module("gguf"), int(gib * 50_000), directory / f"{kind}.gguf"
    values, size = gguf.GGML_QUANT_SIZES[number := gguf.GGMLQuantizationType[kind]]
    writer = gguf.GGUFWriter(path, "llama")
    blocks = np.random.default_rng(0).integers(0, 64, (rows, WIDTH // values * size), np.uint8)
    writer.add_tensor("token_embd.weight", blocks, raw_dtype=number)
    for step in writer.write_header_to_file, writer.write_kv_data_to_file, writer.write_tensors_to_file, writer.close:
        step()
    table, mapped = tenon.Table(path), gguf.GGUFReader(path).tensors[0].data
    takes: dict[str, Callable[[Any], Any]] = {
        "tenon": table.gather, "gguf-py": lambda ids: gguf.quants.dequantize(mapped[ids], number)}
    contestants = {who: per_batch(it, takes["gguf-py"], rows, 1024) for who, it in takes.items()}
    return Contest(name, contestants, {"gguf-py": 5})


def bags(name: str, directory: Path, caller: str, gib: float) -> Contest:
    torch = importlib.import_module("torch")
    loaded, offsets = torch.randn(int(gib * 500_000), 64), np.arange(2049) * 40
    table, starts = saved(loaded, directory / "bags.npy"), torch.from_numpy(offsets[:-1])
    module = tenon.torch.EmbeddingBag(table)

    def peer(ids: Any) -> Any:
        return torch.nn.functional.embedding_bag(torch.from_numpy(ids), loaded, starts, mode="sum")

    takes: dict[str, Callable[[Any], Any]] = {
        "pool": lambda ids: table.pool(ids, offsets), "module": lambda ids: module(torch.from_numpy(ids), starts)}
    ours, theirs = (per_batch(it, peer, len(table), offsets[-1]) for it in (takes[caller], peer))
    return Contest(name, {"tenon": ours, "embedding_bag": theirs}, {"embedding_bag": 0.9})


def index(name: str, directory: Path, case: str, _gib: float) -> Contest:
    """The dict is built from keys that are already in a list. Each lookup gets new objects, as from a request."""
    kind, step = case.split("-")
    numbers, path = np.random.default_rng(0).choice(2**40, KEYS, replace=False), directory / f"{kind}.parquet"

    def keys_of(some: Any) -> list[Any]:
        return [f"doc-{it:x}" if kind == "text" else it for it in some.tolist()]

    keys, arrow = keys_of(numbers), importlib.import_module("pyarrow")
    importlib.import_module("pyarrow.parquet").write_table(arrow.table({"key": keys}), path)
    context = tenon.Context({"cache_disk_dir": str(directory / "cache")})
    kept, known = tenon.Index(path, context), dict(zip(keys, range(KEYS)))

    def finding(find: Callable[[list[Any]], Any]) -> Contestant:
        def run(number: int) -> float:
            ids, found = np.random.default_rng(number).integers(0, KEYS, 100_000), list[Any]()
            wanted = keys_of(numbers[ids])
            elapsed = milliseconds(lambda: found.append(find(wanted)))
            if not np.array_equal(found[0], ids):
                raise SystemExit("wrong ids")
            return elapsed

        return run

    def making(make: Callable[[], Any]) -> Contestant:
        def run(_: int) -> float:
            made: list[Any] = []
            return milliseconds(lambda: made.append(make()))

        return run

    if step == "find":
        ours, theirs = finding(kept.find), finding(lambda it: list(map(known.get, it)))
        return Contest(name, {"tenon": ours, "dict": theirs}, {"dict": 1})
    context = context if step == "open" else tenon.Context({"cache_base_size": 0})
    ours, theirs = making(lambda: tenon.Index(path, context)), making(lambda: dict(zip(keys, range(KEYS))))
    return Contest(name, {"tenon": ours, "dict": theirs}, {"dict": 20} if step == "open" else {})


def write(name: str, directory: Path, kind: str, gib: float) -> Contest:
    """Batches of 1,024 rows in random order. Each row starts with its id."""
    path, shape = directory / "written.npy", (int(gib / 2 * GIB) // (4 * WIDTH), WIDTH)
    context = tenon.Context({"storage_base_spool_dir": str(directory)})

    def timed(begin: Callable[[], Any], end: str) -> Contestant:
        def run(number: int) -> float:
            random = np.random.default_rng(number)
            order, rows = random.permutation(shape[0]), random.random((1024, WIDTH), np.float32)

            def work() -> None:
                out = begin()
                for ids in np.array_split(order, range(1024, shape[0], 1024)):
                    rows[: len(ids), 0] = ids
                    out[ids] = rows[: len(ids)]
                getattr(out, end)()

            os.sync()
            elapsed = milliseconds(work)
            if not np.array_equal(tenon.Table(path)[:, 0], np.arange(shape[0])):
                raise SystemExit("wrong rows")
            path.unlink()
            return elapsed

        return run

    ours = timed(lambda: tenon.create(path, shape, "f4", context, job="bench" if kind == "job" else None), "commit")
    peer = timed(lambda: importlib.import_module("numpy.lib.format").open_memmap(path, "w+", "f4", shape), "flush")
    return Contest(name, {"tenon": ours, "open_memmap": peer}, {"open_memmap": 1})


KINDS = {"convert": (convert, ["float16", "float8_e4m3fn"]), "gguf": (quantized, ["Q4_0", "Q4_K"]),
         "bags": (bags, ["pool", "module"]), "write": (write, ["own", "job"]),
         "index": (index, [f"{kind}-{step}" for kind in ("int", "text") for step in ("build", "open", "find")])}


def events(names: list[str], arguments: argparse.Namespace) -> Iterator[Event]:
    for name in names:
        _, kind, case = name.split("/")
        with tempfile.TemporaryDirectory(dir=arguments.directory) as directory:
            yield KINDS[kind][0](name, Path(directory), case, arguments.gib)


CASES = [f"embeddings/{kind}/{case}" for kind, (_, cases) in KINDS.items() for case in cases]
SUITE = Suite(CASES, events, lambda _: [], modules=("gguf", "pyarrow", "torch"))
