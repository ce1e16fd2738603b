"""A source that can be made to stall."""

import contextlib
import http.server
import threading
import time
from pathlib import Path

from built import require_component


class Stalling(http.server.BaseHTTPRequestHandler):
    """Serves t.npy in ranges, up to the server's `readable` and after its `delay`, until its `stalls` is set."""

    def do_GET(self):
        if self.server.stalls:
            self.server.stalled.append(self)
            self.rfile.read()
            return
        data = Path("t.npy").read_bytes()
        first, last = map(int, self.headers["range"][6:].split("-"))
        if last > self.server.readable:
            self.wfile.write(b"HTTP/1.0 403 Forbidden\r\n\r\n")
            return
        time.sleep(self.server.delay)
        self.server.sizes.append(len(data[first : last + 1]))
        head = f"HTTP/1.0 206 OK\r\nContent-Range: bytes {first}-{last}/{len(data)}\r\n\r\n"
        self.wfile.write(head.encode() + data[first : last + 1])


@contextlib.contextmanager
def stalling_web():
    require_component("http")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Stalling) as web:
        web.stalls, web.stalled, web.uri = False, [], f"http://127.0.0.1:{web.server_port}/t.npy"
        web.readable, web.delay, web.sizes = float("inf"), 0, []
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield web
        finally:
            web.shutdown()
