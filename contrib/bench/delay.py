"""A TCP relay on loopback that holds each request back, as a distant service would."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

PIPE_BYTES = 1 << 20


class Relay(NamedTuple):
    port: int
    answered: list[int]  # The sizes of what the server has sent.


def relay(client: socket.socket, server: socket.socket, seconds: float, answered: list[int]) -> None:
    """A request begins when the client sends after the server has. Splicing keeps the relay's own cost small."""
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    last, readable = server, select.poll()
    for end in client, server:
        readable.register(end, select.POLLIN)
    with contextlib.suppress(ConnectionError), open(reading, "rb"), open(writing, "wb"):
        while True:
            source = client if readable.poll()[0][0] == client.fileno() else server
            if source is client and last is server:
                time.sleep(seconds)
            last, target = source, server if source is client else client
            count = os.splice(source.fileno(), writing, PIPE_BYTES)  # type: ignore[attr-defined]
            if count == 0:
                return
            if source is server:
                answered.append(count)
            while count > 0:
                count -= os.splice(reading, target.fileno(), count)  # type: ignore[attr-defined]


@contextlib.contextmanager
def delayed(port: int, seconds: float) -> Iterator[Relay]:
    answered: list[int] = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as server:
                for end in (self.request, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                relay(self.request, server, seconds, answered)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        listener.socket.listen(1024)
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield Relay(listener.server_address[1], answered)
        finally:
            listener.shutdown()
