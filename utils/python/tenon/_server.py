"""Offering memory, files and tables to other processes."""

from __future__ import annotations

import atexit
import ctypes
import math
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Union

import numpy as np
import numpy.typing as npt

from . import _native as native
from ._buffers import bytes_of, to_size
from ._context import Context, handle_of
from ._errors import UnsupportedError, WrongTypeError, argument
from ._files import Name
from ._handle import Handle, Living
from ._source import Names, to_source

Part = Union[str, tuple[int, int], None]


@dataclass(frozen=True)
class Client:
    address: str
    component: str
    reason: str  # The client's account of why that one.


def _to_client(it: native.ClientStruct) -> Client:
    return Client(*native.texts(it, "address", "component", "reason"))


def _options(writable: bool, metadata: bytes) -> native.RegionOptionsStruct:
    data = bytes_of(metadata).tobytes()
    return native.RegionOptionsStruct(bool(writable), data, len(data))


def _part_text(part: Part) -> bytes | None:
    return None if part is None else native.to_c_string("/".join(map(str, part)) if isinstance(part, tuple) else part)


class Server:
    """It takes its port at once, and serves from `start()` until `close()` or the end of a `with` block.

    `quota` is the bytes that clients may allocate, all together.
    """

    def __init__(self, context: Context | None = None, *, listen: str = "127.0.0.1:0", quota: int = 0) -> None:
        owner = handle_of(context)
        options = native.ServerOptionsStruct(native.to_c_string(listen), to_size("quota", quota))
        self._exposed: list[object] = []
        self._handle = Handle(native.server_create, native.server_destroy, owner, options, needs=(owner, self._exposed))
        self._lock = threading.RLock()
        self._process = os.getpid()
        self.address = os.fsdecode(native.server_address(self._handle))
        _running.add(self)

    def _turn(self) -> Any:
        """In a child the lock may be held for ever, and the library refuses anyway."""
        return self._lock if self._process == os.getpid() else threading.RLock()

    def _call(self, function: Any, *arguments: Any) -> None:
        with self._turn():
            function(self._handle, *arguments)

    def allocate(
        self,
        name: str,
        shape: int | Sequence[int],
        dtype: npt.DTypeLike = np.uint8,
        *,
        writable: bool = False,
        metadata: bytes = b"",
    ) -> npt.NDArray[Any]:
        """Zeros to fill in. Clients on this host map this kind alone. `writable` says whether they may write too."""
        with argument("shape or dtype"):
            extents = [to_size("shape", extent) for extent in np.atleast_1d(shape).tolist()]
            element = np.dtype(dtype)
        if element.hasobject:
            raise WrongTypeError("a region cannot hold objects")
        size, memory = to_size("the size", math.prod(extents) * element.itemsize), ctypes.c_void_p()
        self._call(native.server_allocate, native.to_c_string(name), size, _options(writable, metadata), memory)
        if memory.value is None:
            return np.zeros(extents, element)
        block: Any = (ctypes.c_byte * size).from_address(memory.value)
        block.owner = self
        return np.ndarray(extents, element, buffer=block)

    def expose(self, name: str, buffer: Any, *, writable: bool = False, metadata: bytes = b"") -> None:
        """The caller's own contiguous memory, which the server keeps alive."""
        view = bytes_of(buffer, writable=writable)
        self._exposed.append(view)
        where = native.address_of(view), view.size
        self._call(native.server_expose, native.to_c_string(name), *where, _options(writable, metadata))

    def expose_file(self, name: str, path: Name, *, writable: bool = False, metadata: bytes = b"") -> None:
        self._call(native.server_expose_file, *map(native.to_c_string, (name, path)), _options(writable, metadata))

    def serve(
        self,
        name: str,
        source: Names,
        *,
        shard: Part = None,
        partition: Part = None,
        preload: bool = False,
        member: str | None = None,
        format: str | None = None,
        dtype: npt.DTypeLike = None,
        row_shape: int | Sequence[int] = (),
        offset: int = 0,
        rows: int | None = None,
    ) -> None:
        """A table, as `tenon serve` offers it. A part is (I, N), "I/N" or "auto"."""
        options = native.ServeOptionsStruct(_part_text(shard), _part_text(partition), bool(preload))
        given = to_source(source, member, (dtype, row_shape, offset, rows), format=format)
        if given.in_memory is not None:
            raise UnsupportedError("a server offers files, and this column is only in memory; save the Dataset first")
        with given.struct() as struct:
            self._call(native.server_serve, native.to_c_string(name), struct, options)

    def start(self) -> None:
        """Also announces the regions that it has by now in `transport_base_rendezvous_dir`, if there is a job."""
        self._call(native.server_start)

    def clients(self) -> list[Client]:
        with self._turn():
            return native.collect(native.server_clients, _to_client, self._handle)

    def close(self) -> None:
        """Stops serving. Arrays from `allocate` stay valid."""
        self._call(native.server_stop)
        self._exposed.clear()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<tenon.transport.Server on {self.address}>"


_running: Living[Server] = Living()


@atexit.register
def _close_all() -> None:
    """While Python ends, their threads must not call a sink or read what has been freed."""
    for server in _running:
        server.close()
