"""<tenon/tenon.h>, in ctypes. Every call releases the GIL."""

from __future__ import annotations

import os
import threading
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
    sizeof,
)
from pathlib import Path
from typing import Any, Callable, TypeVar

from . import _signals
from ._errors import InvalidArgumentError, argument, make_error
from ._locate import load_library

T = TypeVar("T")


class _Sized(Structure):
    """Each of the API's structs starts with its own size, which is filled in here."""

    _fields_ = (("size", c_size_t),)

    def __init__(self, *values: Any) -> None:
        super().__init__(sizeof(self), *values)


def _fields(**types: Any) -> Any:
    return tuple(types.items())


SinkFunction = CFUNCTYPE(None, c_void_p, c_int, c_char_p, c_char_p)
DoneFunction = CFUNCTYPE(None, c_void_p)
TextVisitor = CFUNCTYPE(None, c_void_p, c_char_p)
CounterVisitor = CFUNCTYPE(None, c_void_p, c_char_p, c_uint64)
IdsVisitor = CFUNCTYPE(None, c_void_p, POINTER(c_int64), c_size_t)
NO_ROWS = END_OF_EPOCH = 2**64 - 1
NEAREST_DEVICE = -1


class SettingStruct(_Sized):
    _fields_ = _fields(type=c_char_p, value=c_char_p, source=c_char_p, origin=c_char_p, secret=c_int)


class EntryStruct(_Sized):
    _fields_ = _fields(name=c_char_p, kind=c_char_p, link=c_int, bytes=c_uint64, modified=c_int64, version=c_char_p)


class CandidateStruct(_Sized):
    _fields_ = _fields(name=c_char_p, state=c_char_p, priority=c_int, reason=c_char_p, remedy=c_char_p, path=c_char_p)


class OptionsStruct(_Sized):
    _fields_ = _fields(parameters=POINTER(c_char_p), sink=SinkFunction, sink_data=c_void_p)


class LayoutStruct(_Sized):
    _fields_ = _fields(
        dtype=c_char_p, row_shape=POINTER(c_uint64), row_dimensions=c_size_t, offset=c_uint64, rows=c_uint64
    )


class SubsetStruct(_Sized):
    _fields_ = _fields(first=c_uint64, count=c_uint64, ids=c_void_p)


class SourceStruct(_Sized):
    _fields_ = _fields(
        names=POINTER(c_char_p), count=c_size_t, member=c_char_p, layout=POINTER(LayoutStruct), offsets=c_char_p,
        offsets_member=c_char_p, subset=POINTER(SubsetStruct), format=c_char_p, scales=c_char_p,
        scale_block=POINTER(c_uint64)
    )


class RaggedInfoStruct(_Sized):
    _fields_ = _fields(
        source=c_char_p, version=c_char_p, dtype=c_char_p, type_name=c_char_p, rows=c_uint64,
        value_shape=POINTER(c_uint64), value_dimensions=c_size_t, value_bytes=c_uint64
    )


class MemberStruct(_Sized):
    _fields_ = _fields(
        name=c_char_p, type_name=c_char_p, shape=POINTER(c_uint64), dimensions=c_size_t, problem=c_char_p,
        is_ragged=c_int, type=c_char_p, has_nulls=c_int, needs_dataset=c_int
    )


class SamplerOptionsStruct(_Sized):
    _fields_ = _fields(
        batch_size=c_uint64, shuffle=c_int, seed=c_uint64, rank=c_uint64, world_size=c_uint64, drop_last=c_int
    )


class SamplerStateStruct(_Sized):
    _fields_ = _fields(rows=c_uint64, shuffle=c_int, seed=c_uint64, epoch=c_uint64, position=c_uint64)


class ArrowSchema(Structure):
    """This and `ArrowArray` are only read, and only as far as their children."""


class ArrowArray(Structure):
    pass


ArrowSchema._fields_ = _fields(
    format=c_char_p, name=c_char_p, metadata=c_void_p, flags=c_int64, n_children=c_int64,
    children=POINTER(POINTER(ArrowSchema))
)
ArrowArray._fields_ = _fields(
    length=c_int64, null_count=c_int64, offset=c_int64, n_buffers=c_int64, n_children=c_int64,
    buffers=POINTER(c_void_p), children=POINTER(POINTER(ArrowArray))
)


class BufferStruct(_Sized):
    _fields_ = _fields(data=c_void_p, bytes=c_size_t, on_device=c_int, stream=c_void_p)


class IdsStruct(_Sized):
    _fields_ = _fields(data=c_void_p, count=c_size_t, bits=c_int, on_device=c_int)


class ValuesStruct(_Sized):
    _fields_ = _fields(dtype=c_char_p, data=c_void_p, count=c_size_t)


class PoolOptionsStruct(_Sized):
    _fields_ = _fields(mode=c_int, weights=POINTER(ValuesStruct), dtype=c_char_p)


class CreateOptionsStruct(_Sized):
    _fields_ = _fields(dtype=c_char_p, shape=POINTER(c_uint64), dimensions=c_size_t, job=c_char_p, member=c_char_p)


class WriteOptionsStruct(_Sized):
    _fields_ = _fields(exclusive=c_int, spool=c_int, expected_size=c_uint64)


class ServerOptionsStruct(_Sized):
    _fields_ = _fields(listen=c_char_p, quota=c_uint64)


class RegionOptionsStruct(_Sized):
    _fields_ = _fields(writable=c_int, metadata=c_char_p, metadata_bytes=c_size_t)


class ServeOptionsStruct(_Sized):
    _fields_ = _fields(shard=c_char_p, partition=c_char_p, preload=c_int, layout=POINTER(LayoutStruct))


class RegionInfoStruct(_Sized):
    _fields_ = _fields(
        name=c_char_p, bytes=c_uint64, writable=c_int, in_memory=c_int, metadata=c_void_p, metadata_bytes=c_size_t
    )


class ClientStruct(_Sized):
    _fields_ = _fields(address=c_char_p, component=c_char_p, reason=c_char_p)


class IdentityStruct(_Sized):
    _fields_ = _fields(host=c_char_p, job=c_char_p, incarnation=c_char_p)


_library = load_library()


def library_path() -> Path:
    """Wherever the system has found it."""
    found = (c_char_p * 4)()  # A Dl_info, which starts with the file's name.
    _library.dladdr(_library.tenon_table_gather, found)
    return Path(os.fsdecode(found[0] or b""))


def _function(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_library, f"tenon_{name}", None)
    if function is None:
        raise ImportError(f"{_library._name} lacks tenon_{name}, so it is older than this package; upgrade Tenon")
    function.restype, function.argtypes = result, arguments
    return function


_error_code = _function("error_code", c_int, c_void_p)
_error_native_code = _function("error_native_code", c_int, c_void_p)
_error_component = _function("error_component", c_char_p, c_void_p)
_error_message = _function("error_message", c_char_p, c_void_p)
_error_destroy = _function("error_destroy", None, c_void_p)
_signals.watch(_function("set_interrupt_check", None, _signals.Check, c_void_p))


def raise_if_error(error: int | None, *_: Any) -> None:
    if _signals.raised and threading.get_ident() in _signals.raised:
        _error_destroy(error)
        _signals.deliver()
    if error:
        texts = os.fsdecode(_error_component(error)), os.fsdecode(_error_message(error))
        exception = make_error(_error_code(error), _error_native_code(error), *texts)
        _error_destroy(error)
        try:
            raise exception
        finally:
            del exception  # Or it would be in a cycle with this frame, and keep the caller's buffers alive.


def _checked(name: str, *arguments: Any) -> Any:
    function = _function(name, c_void_p, *arguments)
    function.errcheck = raise_if_error
    return function


def _visitor(struct: type[_Sized]) -> Any:
    return CFUNCTYPE(None, c_void_p, POINTER(struct))


def collect(function: Any, convert: Callable[[Any], T], *arguments: Any) -> list[T]:
    """Calls a function that ends in a visitor. Each struct is converted at once, since it lasts only for its visit."""
    found: list[T] = []
    with _signals.visitor(lambda _, it: found.append(convert(it[0])), 2) as visit:
        function(*arguments, function.argtypes[-2](visit), None)
    return found


def text_from(function: Any, handle: Any) -> str:
    """Calls a function that shows one text to a visitor."""
    found: list[bytes] = []
    with _signals.visitor(lambda _, text: found.append(text), 2) as visit:
        function(handle, TextVisitor(visit), None)
    return os.fsdecode(found[0])


_OUT = POINTER(c_void_p)
_GATHER = c_void_p, c_void_p, c_size_t, POINTER(BufferStruct)

context_create = _checked("context_create", POINTER(OptionsStruct), _OUT)
context_destroy = _function("context_destroy", None, c_void_p)
stop_sinks = _function("stop_sinks", None)
context_setting = _checked("context_setting", c_void_p, c_char_p, _visitor(SettingStruct), c_void_p)
context_selection = _checked("context_selection", c_void_p, c_char_p, _visitor(CandidateStruct), c_void_p)
context_counters = _checked("context_counters", c_void_p, CounterVisitor, c_void_p)
memory_allocate_pinned = _checked("memory_allocate_pinned", c_void_p, c_int, c_size_t, _OUT)
memory_data = _function("memory_data", c_void_p, c_void_p)
memory_destroy = _function("memory_destroy", None, c_void_p)
ragged_open = _checked("ragged_open", c_void_p, POINTER(SourceStruct), _OUT)
ragged_destroy = _function("ragged_destroy", None, c_void_p)
ragged_describe = _checked("ragged_describe", c_void_p, POINTER(RaggedInfoStruct))
ragged_explain = _checked("ragged_explain", c_void_p, TextVisitor, c_void_p)
ragged_find = _checked("ragged_find", c_void_p, c_void_p, c_size_t, c_void_p, c_void_p)
ragged_read = _checked("ragged_read", c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t)
table_open = _checked("table_open_source", c_void_p, POINTER(SourceStruct), _OUT)
members = _checked("members", c_void_p, POINTER(SourceStruct), _visitor(MemberStruct), c_void_p)
table_explain = _checked("table_explain", c_void_p, TextVisitor, c_void_p)
table_type_name = _function("table_type_name", c_char_p, c_void_p)
table_destroy = _function("table_destroy", None, c_void_p)
table_source = _function("table_source", c_char_p, c_void_p)
table_version = _function("table_version", c_char_p, c_void_p)
table_dtype = _function("table_dtype", c_char_p, c_void_p)
table_dimensions = _function("table_dimensions", c_size_t, c_void_p)
table_shape = _function("table_shape", POINTER(c_uint64), c_void_p)
buffer_wait = _checked("buffer_wait", c_void_p, POINTER(BufferStruct))
stream_after = _checked("stream_after", c_void_p, c_int, c_void_p, c_void_p)
stream_is_capturing = _checked("stream_is_capturing", c_void_p, POINTER(BufferStruct), POINTER(c_int))
table_gather = _checked("table_gather", *_GATHER)
table_gather_async = _checked("table_gather_async", *_GATHER, _OUT)
table_prefetch = _checked("table_prefetch", c_void_p, c_void_p, c_size_t, _OUT)
_COLUMNS = c_uint64, c_uint64, c_void_p, c_size_t
table_gather_columns = _checked("table_gather_columns", c_void_p, c_void_p, c_size_t, *_COLUMNS)
table_read_columns = _checked("table_read_columns", c_void_p, c_uint64, c_uint64, *_COLUMNS)
table_gather_ids = _checked("table_gather_ids", c_void_p, POINTER(IdsStruct), POINTER(BufferStruct))
table_pin = _checked("table_pin", c_void_p, c_int, POINTER(IdsStruct))
table_enqueue = _checked("table_enqueue", c_void_p, POINTER(IdsStruct), POINTER(BufferStruct), POINTER(c_uint64))
table_synchronize = _checked("table_synchronize", c_void_p)
table_finished = _function("table_finished", c_uint64, c_void_p)
table_windows = _checked("table_windows", c_void_p, c_uint64, c_uint64, _OUT)
table_astype = _checked("table_astype", c_void_p, c_char_p, _OUT)
_VALUES = POINTER(ValuesStruct)
table_gather_or = _checked("table_gather_or", c_void_p, POINTER(IdsStruct), _VALUES, POINTER(BufferStruct))
table_pooled_dtype = _function("table_pooled_dtype", c_char_p, c_void_p)
_BAGS = c_void_p, c_size_t, c_void_p, c_size_t
table_pool = _checked("table_pool", c_void_p, *_BAGS, POINTER(PoolOptionsStruct), POINTER(BufferStruct))
table_create = _checked("table_create", c_void_p, c_char_p, POINTER(CreateOptionsStruct), _OUT)
table_writer_write = _checked("table_writer_write", c_void_p, c_void_p, c_size_t, _VALUES)
table_writer_flush = _checked("table_writer_flush", c_void_p)
table_writer_missing = _checked("table_writer_missing", c_void_p, IdsVisitor, c_void_p)
table_writer_commit = _checked("table_writer_commit", c_void_p, _VALUES)
table_writer_destroy = _function("table_writer_destroy", None, c_void_p)
index_open = _checked("index_open", c_void_p, POINTER(SourceStruct), _OUT)
index_destroy = _function("index_destroy", None, c_void_p)
index_source = _function("index_source", c_char_p, c_void_p)
index_version = _function("index_version", c_char_p, c_void_p)
index_rows = _function("index_rows", c_uint64, c_void_p)
index_find = _checked("index_find", c_void_p, _VALUES, c_void_p)
index_find_texts = _checked("index_find_texts", c_void_p, c_char_p, c_void_p, c_void_p, c_size_t, c_void_p)
_NAMES = POINTER(c_char_p), c_size_t
dataset_open = _checked("dataset_open", c_void_p, POINTER(SourceStruct), *_NAMES, _OUT)
dataset_of_table = _checked("dataset_of_table", c_void_p, _OUT)
dataset_of_ragged = _checked("dataset_of_ragged", c_void_p, _OUT)
dataset_select = _checked("dataset_select", c_void_p, *_NAMES, _OUT)
dataset_zip = _checked("dataset_zip", POINTER(c_void_p), *_NAMES, _OUT)
dataset_destroy = _function("dataset_destroy", None, c_void_p)
dataset_source = _function("dataset_source", c_char_p, c_void_p)
dataset_version = _function("dataset_version", c_char_p, c_void_p)
dataset_rows = _function("dataset_rows", c_uint64, c_void_p)
dataset_members = _checked("dataset_members", c_void_p, _visitor(MemberStruct), c_void_p)
dataset_gather = _checked("dataset_gather", c_void_p, c_void_p, c_size_t, _OUT)
dataset_gather_async = _checked("dataset_gather_async", c_void_p, c_void_p, c_size_t, c_void_p, _OUT)
batch_create = _checked("batch_create", _OUT)
batch_destroy = _function("batch_destroy", None, c_void_p)
batch_view = _checked("batch_view", c_void_p, POINTER(POINTER(ArrowSchema)), POINTER(POINTER(ArrowArray)))
batch_export = _checked("batch_export", c_void_p, c_void_p, c_void_p)
batch_export_stream = _checked("batch_export_stream", c_void_p, c_void_p)
sampler_create = _checked("sampler_create", c_uint64, POINTER(SamplerOptionsStruct), _OUT)
sampler_destroy = _function("sampler_destroy", None, c_void_p)
sampler_batches = _function("sampler_batches", c_uint64, c_void_p)
sampler_start = _checked("sampler_start", c_void_p)
sampler_next = _checked("sampler_next", c_void_p, c_void_p, POINTER(c_size_t))
sampler_set_epoch = _checked("sampler_set_epoch", c_void_p, c_uint64)
sampler_save = _checked("sampler_save", c_void_p, POINTER(SamplerStateStruct))
sampler_load = _checked("sampler_load", c_void_p, POINTER(SamplerStateStruct))
loader_create = _checked("loader_create", c_void_p, c_void_p, c_size_t, _OUT)
loader_destroy = _function("loader_destroy", None, c_void_p)
loader_next = _checked("loader_next", c_void_p, _OUT)
wait_any = _checked("wait_any", POINTER(c_void_p), c_size_t, c_double, POINTER(c_size_t))
request_cancel = _checked("request_cancel", c_void_p)
request_on_done = _checked("request_on_done", c_void_p, DoneFunction, c_void_p)
request_descriptor = _checked("request_descriptor", c_void_p, POINTER(c_int))
request_wait = _checked("request_wait", c_void_p)
request_destroy = _function("request_destroy", None, c_void_p)
reader_open = _checked("reader_open", c_void_p, c_char_p, _OUT)
reader_destroy = _function("reader_destroy", None, c_void_p)
reader_size = _function("reader_size", c_uint64, c_void_p)
reader_read = _checked("reader_read", c_void_p, c_uint64, c_void_p, c_size_t)
reader_read_ranges = _checked("reader_read_ranges", c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t)
writer_open = _checked("writer_open", c_void_p, c_char_p, POINTER(WriteOptionsStruct), _OUT)
writer_write = _checked("writer_write", c_void_p, c_void_p, c_size_t)
writer_write_at = _checked("writer_write_at", c_void_p, c_uint64, c_void_p, c_size_t)
writer_commit = _checked("writer_commit", c_void_p)
writer_destroy = _function("writer_destroy", None, c_void_p)
listing_open = _checked("listing_open", c_void_p, c_char_p, _OUT)
listing_next = _checked("listing_next", c_void_p, POINTER(POINTER(EntryStruct)))
listing_destroy = _function("listing_destroy", None, c_void_p)
storage_stat = _checked("storage_stat", c_void_p, c_char_p, _visitor(EntryStruct), c_void_p)
storage_copy = _checked("storage_copy", c_void_p, c_char_p, c_char_p, c_int)
storage_rename = _checked("storage_rename", c_void_p, c_char_p, c_char_p, c_int)
storage_remove = _checked("storage_remove", c_void_p, c_char_p)
storage_make_directory = _checked("storage_make_directory", c_void_p, c_char_p)
storage_capabilities = _checked("storage_capabilities", c_void_p, c_char_p, POINTER(c_uint))
server_create = _checked("server_create", c_void_p, POINTER(ServerOptionsStruct), _OUT)
server_stop = _function("server_stop", None, c_void_p)
server_destroy = _function("server_destroy", None, c_void_p)
server_start = _checked("server_start", c_void_p)
server_address = _function("server_address", c_char_p, c_void_p)
server_clients = _checked("server_clients", c_void_p, _visitor(ClientStruct), c_void_p)
server_allocate = _checked("server_allocate", c_void_p, c_char_p, c_uint64, POINTER(RegionOptionsStruct), _OUT)
server_expose = _checked("server_expose", c_void_p, c_char_p, c_void_p, c_size_t, POINTER(RegionOptionsStruct))
server_expose_file = _checked("server_expose_file", c_void_p, c_char_p, c_char_p, POINTER(RegionOptionsStruct))
server_serve = _checked("server_serve_source", c_void_p, c_char_p, POINTER(SourceStruct), POINTER(ServeOptionsStruct))
peer_connect = _checked("peer_connect", c_void_p, c_char_p, _OUT)
peer_destroy = _function("peer_destroy", None, c_void_p)
peer_ping = _checked("peer_ping", c_void_p, POINTER(c_double))
peer_identity = _checked("peer_identity", c_void_p, _visitor(IdentityStruct), c_void_p)
peer_selection = _checked("peer_selection", c_void_p, _visitor(CandidateStruct), c_void_p)
peer_list = _checked("peer_list", c_void_p, _visitor(RegionInfoStruct), c_void_p)
region_open = _checked("region_open", c_void_p, c_char_p, _OUT)
region_allocate = _checked("region_allocate", c_void_p, c_char_p, c_uint64, _OUT)
region_free = _checked("region_free", c_void_p)
region_destroy = _function("region_destroy", None, c_void_p)
region_describe = _function("region_describe", POINTER(RegionInfoStruct), c_void_p)
region_read = _checked("region_read", c_void_p, c_uint64, c_void_p, c_size_t, _OUT)
region_read_ranges = _checked("region_read_ranges", c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, _OUT)
region_write = _checked("region_write", c_void_p, c_uint64, c_void_p, c_size_t, _OUT)
region_gather = _checked("region_gather", c_void_p, c_uint64, c_uint64, c_void_p, c_size_t, c_void_p, c_size_t, _OUT)


def to_c_string(text: str | bytes | os.PathLike[str]) -> bytes:
    with argument("a name"):
        encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise InvalidArgumentError("a name or value holds a NUL")
    return encoded


def texts(struct: Any, *fields: str) -> list[str]:
    return [os.fsdecode(getattr(struct, field)) for field in fields]


def address_of(array: Any) -> int:
    """Not `array.ctypes`, which imports a module, and so fails in a `__del__` while Python exits."""
    return int(array.__array_interface__["data"][0])
