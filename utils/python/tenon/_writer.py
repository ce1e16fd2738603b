"""An object as a file to write, which appears whole or not at all."""

from __future__ import annotations

import atexit
import functools
import gc
import io
import operator
import os
import sys
import warnings
from types import TracebackType
from typing import Any

from . import _native as native
from . import _signals
from ._context import Context, handle_of
from ._errors import Error, InvalidArgumentError, UnsupportedError, argument
from ._files import STEP, File, Name, address, as_bytes, locked, seek_target
from ._handle import Handle, Living


def _flush_wrappers(file: object) -> None:
    """Outermost first. A wrapper does not tell its file what it holds back, so only the collector can find it."""
    for wrapper in gc.get_referrers(file):
        if isinstance(wrapper, io.TextIOWrapper) and wrapper.buffer is file:
            _flush(wrapper)
        elif isinstance(wrapper, io.BufferedWriter) and wrapper.raw is file:
            _flush_wrappers(wrapper)
            _flush(wrapper)


def _flush(wrapper: io.IOBase) -> None:
    try:
        wrapper.flush()
    except RuntimeError as error:
        # A BufferedWriter refuses while it closes its file, and by then it has flushed.
        if isinstance(error, Error) or "reentrant" not in str(error):
            raise


def _warn_if_dropped(unsaved: list[bool]) -> None:
    if unsaved:
        warnings.warn("not committed, since it was dropped without close()", RuntimeWarning, stacklevel=4)


class ObjectWriter(File):
    """Nothing is visible until it commits, which `close` and the clean end of a `with` block do.

    After an exception, or when it is merely dropped, the name stays as it was.
    """

    mode = "wb"
    _handle: Handle | None = None

    def __init__(
        self, uri: Name, context: Context | None = None, *, replace: bool = True, spool: bool = False, size: int = 0
    ) -> None:
        super().__init__()
        owner = handle_of(context)
        with argument("size"):
            expected = max(operator.index(size), 0)
        options = native.WriteOptionsStruct(not replace, spool, expected)
        arguments = owner, native.to_c_string(uri), options
        self._unsaved: list[bool] = []  # Shared with the handle, which warns if it is merely dropped.
        warn = functools.partial(_warn_if_dropped, self._unsaved)
        self._handle = Handle(native.writer_open, native.writer_destroy, *arguments, needs=owner, wait=warn)
        self._unsaved.append(True)
        self._spools = spool
        self._position = self._size = 0
        self._in_block = self._failed = self._is_wrapped = False
        self._exception_before = sys.exc_info()[1]
        _unfinished.add(self)

    def writable(self) -> bool:
        self._is_wrapped, self._frozen = True, gc.get_freeze_count()  # Every wrapper asks when it is made.
        return True

    def seekable(self) -> bool:
        return self._spools

    def tell(self) -> int:
        return self._position

    @locked
    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if not self._spools:
            raise UnsupportedError("this file only appends; open it with spool=True to seek")
        self._position = seek_target(offset, whence, self._position, self._size)
        return self._position

    @locked
    def write(self, buffer: Any) -> int:
        if self.closed:
            raise InvalidArgumentError("the file is closed")
        view = as_bytes(buffer)
        try:
            for at in range(0, len(view), STEP):
                some = address(view) + at, min(STEP, len(view) - at)
                if self._spools:
                    native.writer_write_at(self._handle, self._position + at, *some)
                else:
                    native.writer_write(self._handle, *some)
        except BaseException:
            self._failed = True
            self.abort()
            raise
        self._position += len(view)
        self._size = max(self._size, self._position) if view else self._size
        return len(view)

    def commit(self) -> None:
        """Publishes the object now, and closes the file."""
        try:
            self._flush_wrappers()  # Without the lock, since a wrapper takes its own first.
            with self._lock:
                if self._handle is None:
                    cause = "a write failed" if self._failed else "it has ended"
                    raise InvalidArgumentError(f"nothing to commit: {cause}")
                _signals.deliver()
                native.writer_commit(self._handle)
                self._discard()
        finally:
            self.abort()

    def _flush_wrappers(self) -> None:
        if self._is_wrapped and not self.closed:
            if gc.get_freeze_count() > self._frozen:
                gc.unfreeze()  # Or the wrapper could not be found, and its text would be lost.
            _flush_wrappers(self)

    def abort(self) -> None:
        """Discards what was written, and closes the file."""
        self._discard()
        _signals.deliver()

    def _discard(self) -> None:
        self._unsaved.clear()
        self._handle = self._exception_before = None
        super().close()

    def close(self) -> None:
        """A wrapper closes its file even after an exception, so in a `with` block that block's end decides."""
        if self._in_block:
            self._flush_wrappers()
            super().close()
        elif sys.exc_info()[1] not in (None, self._exception_before):
            if self._handle is not None:
                warnings.warn("not committed, since it was closed during an exception", RuntimeWarning, stacklevel=2)
            self.abort()
        elif self._handle is not None or self._failed:
            self.commit()

    def __enter__(self) -> ObjectWriter:
        super().__enter__()
        self._in_block = True
        return self

    def __exit__(self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None) -> None:
        self._in_block = False
        if kind is not None:
            self.abort()
        elif self._handle is not None or self._failed:
            self.commit()

    def _dealloc_warn(self, _: object = None) -> None:
        """A TextIOWrapper that is dropped calls this before it closes its file."""
        if self._handle is not None and not self._in_block:
            self._discard()
            _warn_if_dropped([True])


class TextWriter(io.TextIOWrapper):
    """An `ObjectWriter` for text, which commits when that would."""

    def __init__(self, file: ObjectWriter, encoding: str | None, errors: str | None, newline: str | None) -> None:
        self._file = file
        # A wrapper leaves the byte-order mark of UTF-16 out unless it can seek when it is made.
        spools, file._spools = file._spools, True
        try:
            super().__init__(file, encoding, errors, newline)  # type: ignore[arg-type]
        except BaseException:
            file.abort()
            raise
        file._spools, file._is_wrapped = spools, False

    def seekable(self) -> bool:
        return self._file.seekable()

    # A plain wrapper loses text that several threads write.
    def write(self, text: str, /) -> int:
        with self._file._lock:
            return super().write(text)

    def flush(self) -> None:
        with self._file._lock:
            super().flush()

    def commit(self) -> None:
        """Publishes the object now, and closes the file."""
        if not self.closed:
            self.flush()
        self._file.commit()

    def abort(self) -> None:
        """Discards what was written, and closes the file."""
        self._file.abort()

    def close(self) -> None:
        if self.closed:
            self._file.close()  # Which raises if a write has failed.
        super().close()

    def __enter__(self) -> TextWriter:
        self._file.__enter__()
        return self

    def __exit__(self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None) -> None:
        if kind is None and not self.closed:
            self.flush()
        self._file.__exit__(kind, None, None)


_unfinished: Living[ObjectWriter] = Living()
os.register_at_fork(after_in_child=_unfinished.clear)


@atexit.register
def _abort_all() -> None:
    for writer in _unfinished:
        writer._in_block = False
        writer._dealloc_warn()
