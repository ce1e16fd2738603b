"""How many connections remote tables use, and that they give them back."""

import contextlib
import os
import threading
from pathlib import Path

import numpy as np
from test_row_cache import saved

import tenon

ROWS = np.arange(4_000_000, dtype=np.int32).reshape(-1, 100)
SCATTERED = np.arange(96) * 400


def connections_to(proxy):
    own = set()
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            own.add(os.readlink(link))
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    # The file is read in pieces, so it may show a socket twice while others come and go.
    return len(own & {f"socket:[{it[9]}]" for it in sockets if it[2].endswith(f":{proxy.server_port:04X}")})


def test_scattered_rows_are_asked_for_32_at_a_time(http, intercept):
    http.put("t", saved(ROWS))
    proxy, together = intercept(http), threading.Barrier(32, timeout=30)
    table = tenon.Table(http.uri("t"), http.context(storage_base_merge_gap=0, storage_base_retries=0))
    proxy.inject("GET", lambda exchange: (together.wait(), exchange.relay()), times=32)
    assert np.array_equal(table[SCATTERED], ROWS[SCATTERED])
    assert proxy.spent() and not together.broken


def test_tables_and_requests_share_the_connections_and_closing_ends_them(s3, intercept):
    for number, part in enumerate(np.split(ROWS, 8)):
        s3.put(f"p{number}", saved(part))
    proxy, counts = intercept(s3), []
    context = s3.context(storage_base_merge_gap=0, storage_base_parallel=6, table_base_cache=0)
    tables = [tenon.Table([s3.uri(f"p{number}") for number in range(8)], context) for _ in range(4)]
    proxy.inject("GET", lambda exchange: (counts.append(connections_to(proxy)), exchange.relay()), times=-1)
    assert all(np.array_equal(it.result(), ROWS[SCATTERED]) for it in [it.gather_async(SCATTERED) for it in tables])
    assert 2 < max(counts) <= 6 + len(tables)
    for table in tables:
        table.close()
    assert connections_to(proxy) <= 2
