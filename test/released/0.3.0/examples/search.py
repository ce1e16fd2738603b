"""Three ranks embed a Parquet corpus into one table. One is killed and resumes. A query then ranks rows by key.

It makes the corpus and a model of word vectors first. To use a store, give the table's URI as the argument.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import tenon

DOCUMENTS, WORDS, WIDTH, RANKS, BATCH = 6000, 5000, 64, 3, 500


def make_inputs() -> None:
    random = np.random.default_rng(0)
    with tenon.create("words.safetensors", (WORDS, WIDTH), "float16") as words:
        words[:] = random.standard_normal((WORDS, WIDTH))
    tokens = [random.integers(0, WORDS, length) for length in random.integers(5, 40, DOCUMENTS)]
    pq.write_table(pa.table({"doc_id": [f"doc-{it}" for it in range(DOCUMENTS)], "tokens": tokens}), "corpus.parquet")


def embed(words: tenon.Table, tokens: Any, offsets: Any) -> Any:
    vectors = words.pool(tokens, offsets, "mean")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def run_rank(uri: str, rank: int, dies: bool) -> None:
    words, corpus = tenon.Table("words.safetensors"), tenon.RaggedTable("corpus.parquet", member="tokens")
    out = tenon.create(uri, (len(corpus), WIDTH), "float16", job="run7")
    missing = out.missing()
    own = missing[missing % RANKS == rank]
    for first in range(0, len(own), BATCH):
        offsets, tokens = corpus.gather(ids := own[first : first + BATCH])
        out[ids] = embed(words, tokens, offsets)
        if dies and first == BATCH:
            os.kill(os.getpid(), signal.SIGKILL)
        out.flush()


def launch(uri: str, ranks: list[int], victim: int | None = None) -> None:
    processes = [multiprocessing.Process(target=run_rank, args=(uri, it, it == victim)) for it in ranks]
    for process in processes:
        process.start()
    for process in processes:
        process.join()


def main(uri: str = "vectors.npy") -> None:
    make_inputs()
    launch(uri, list(range(RANKS)), victim=1)
    out = tenon.create(uri, (DOCUMENTS, WIDTH), "float16", job="run7")
    print(f"rank 1 was killed, and {len(out.missing())} rows are missing")
    launch(uri, [1])
    out.commit()

    words = tenon.RaggedTable("corpus.parquet", member="tokens")[4321][:-1]  # Nearly all of one document.
    query = embed(tenon.Table("words.safetensors"), words, [0, len(words)])[0]
    candidates = ["doc-17", "doc-4321", "deleted", "doc-5999"]  # As a keyword search would give them.
    ids = tenon.Index("corpus.parquet", member="doc_id").find(candidates)
    scores = tenon.Table(uri).gather(ids, dtype="float32", fill=0) @ query
    print(f"the best is {candidates[scores.argmax()]}; absent: {[key for key, it in zip(candidates, ids) if it == -1]}")


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    main(*sys.argv[1:])
