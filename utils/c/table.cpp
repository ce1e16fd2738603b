#include "utils/c/boundary.hpp"

using namespace tenon;
using c::array_at;
using c::guarded;
using c::required;

namespace {

/// With its stream.
std::pair<Buffer, void*> to_output(const tenon_buffer* given) {
  const auto out = c::sized(given, TENON_SIZE_THROUGH(tenon_buffer, stream), "out");
  const auto bytes = array_at(static_cast<std::byte*>(out.data), out.bytes, "out.data");
  return {out.on_device != 0 ? Buffer::on_device(out.data, out.bytes, out.stream) : Buffer(bytes), out.stream};
}

Buffer to_buffer(const tenon_buffer* given) {
  const auto [out, stream] = to_output(given);
  if (!out.is_on_device() && stream != nullptr) {
    throw Error(Code::invalid_argument, "a stream is given, but the buffer is host memory");
  }
  return out;
}

template <class T>
IdBuffer ids_of(const tenon_ids& ids) {
  const auto values = array_at(static_cast<const T*>(ids.data), ids.count, "ids.data");
  return ids.on_device != 0 ? IdBuffer::on_device(values.data(), values.size()) : IdBuffer(values);
}

IdBuffer to_ids(const tenon_ids* given) {
  const auto ids = c::sized(given, TENON_SIZE_THROUGH(tenon_ids, on_device), "ids");
  if (ids.bits != 32 && ids.bits != 64) {
    throw Error(Code::invalid_argument, "ids.bits must be 32 or 64");
  }
  return ids.bits == 32 ? ids_of<std::int32_t>(ids) : ids_of<std::int64_t>(ids);
}

PoolOptions to_pool_options(const tenon_pool_options* given) {
  const auto options = c::sized(given, TENON_SIZE_THROUGH(tenon_pool_options, dtype), "options");
  if (options.mode < TENON_POOL_SUM || options.mode > TENON_POOL_MAX) {
    throw Error(Code::invalid_argument, "options.mode is none of TENON_POOL_SUM, TENON_POOL_MEAN and TENON_POOL_MAX");
  }
  return {static_cast<Pooling>(options.mode),
          options.weights == nullptr ? std::nullopt : std::optional(c::to_values(options.weights, "weights")),
          options.dtype == nullptr ? std::nullopt : std::optional<DType>(options.dtype)};
}

/// So that a program which names the first GPU also runs on a node that has none.
accelerator::Device to_device(const Context& context, int index) {
  using accelerator::Device;
  return index == TENON_NEAREST_DEVICE ? Device::nearest(context)
         : index == 0                  ? Device::all(context).front()
                                       : Device(context, index);
}

}  // namespace

tenon_error* tenon_table_open(const tenon_context* context, const char* source, const tenon_layout* layout,
                              tenon_table** table) {
  return c::create(table, [&] {
    const Context& owner = required(context, "context")->value;
    required(source, "source");
    return tenon_table{layout == nullptr ? Table(owner, source) : Table(owner, source, c::to_layout(layout)), owner};
  });
}

tenon_error* tenon_table_open_source(const tenon_context* context, const tenon_source* source, tenon_table** table) {
  return c::create(table, [&] {
    const auto [names, options] = c::to_table_source(source);
    const Context& owner = c::owner(context);
    return tenon_table{Table::join(owner, names, options), owner};
  });
}

tenon_error* tenon_table_windows(const tenon_table* table, uint64_t size, uint64_t stride, tenon_table** windows) {
  return c::create(windows,
                   [&] { return tenon_table{required(table, "table")->value.windows(size, stride), table->context}; });
}

void c::show_members(std::span<const MemberInfo> members, void (*visit)(void*, const tenon_member*), void* data) {
  for (const MemberInfo& it : members) {
    const tenon_member shown{sizeof shown,         it.name.c_str(),         it.dtype.name().c_str(), it.shape.data(),
                             it.shape.size(),      it.problem.c_str(),      it.is_ragged ? 1 : 0,    it.type.c_str(),
                             it.has_nulls ? 1 : 0, it.needs_dataset ? 1 : 0};
    visit(data, &shown);
  }
}

tenon_error* tenon_members(const tenon_context* context, const tenon_source* source,
                           void (*visit)(void*, const tenon_member*), void* data) {
  return guarded([&] {
    required(visit, "visit");
    const auto [names, options] = c::to_source(source);
    c::show_members(members(c::owner(context), names, options.format), visit, data);
  });
}

tenon_error* tenon_table_explain(const tenon_table* table, void (*visit)(void*, const char*), void* data) {
  return guarded([&] { required(visit, "visit")(data, required(table, "table")->value.explain().c_str()); });
}

void tenon_table_destroy(tenon_table* table) { delete table; }

const char* tenon_table_source(const tenon_table* table) {
  return table == nullptr ? "" : table->value.source().c_str();
}
const char* tenon_table_version(const tenon_table* table) {
  return table == nullptr ? "" : table->value.version().c_str();
}
const char* tenon_table_dtype(const tenon_table* table) {
  return table == nullptr ? "" : table->value.dtype().descr().c_str();
}
const char* tenon_table_type_name(const tenon_table* table) {
  return table == nullptr ? "" : table->value.dtype().name().c_str();
}
size_t tenon_table_dimensions(const tenon_table* table) { return table == nullptr ? 0 : table->value.shape().size(); }
const uint64_t* tenon_table_shape(const tenon_table* table) {
  return table == nullptr ? nullptr : table->value.shape().data();
}
uint64_t tenon_table_row_bytes(const tenon_table* table) { return table == nullptr ? 0 : table->value.row_bytes(); }

tenon_error* tenon_buffer_wait(const tenon_context* context, const tenon_buffer* buffer) {
  return guarded([&] {
    const Context& owner = c::owner(context);
    if (const Buffer it = to_buffer(buffer); it.is_on_device() && !it.bytes().empty()) {
      accelerator::Device(owner, accelerator::locate(owner, it.bytes().data()).device)
          .borrow_stream(it.stream())
          .wait();
    }
  });
}

tenon_error* tenon_stream_after(const tenon_context* context, int device, void* stream, void* earlier) {
  return guarded([&] {
    const accelerator::Device it = to_device(c::owner(context), device);
    it.borrow_stream(stream).after(it.borrow_stream(earlier).record());
  });
}

tenon_error* tenon_stream_is_capturing(const tenon_context* context, const tenon_buffer* out, int* capturing) {
  return guarded([&] {
    const Context& owner = c::owner(context);
    const auto [buffer, stream] = to_output(out);
    *required(capturing, "the place for the result") = 0;
    // The default stream cannot be captured.
    if (stream != nullptr) {
      const int index = buffer.is_on_device() ? accelerator::locate(owner, buffer.bytes().data()).device : 0;
      *capturing = to_device(owner, std::max(index, 0)).borrow_stream(stream).is_capturing() ? 1 : 0;
    }
  });
}

tenon_error* tenon_table_gather(const tenon_table* table, const int64_t* ids, size_t count, const tenon_buffer* out) {
  return guarded([&] { required(table, "table")->value.gather(array_at(ids, count, "ids"), to_buffer(out)); });
}

tenon_error* tenon_table_gather_async(const tenon_table* table, const int64_t* ids, size_t count,
                                      const tenon_buffer* out, tenon_request** request) {
  return c::create(request, [&] {
    return required(table, "table")->value.gather_async(array_at(ids, count, "ids"), to_buffer(out));
  });
}

tenon_error* tenon_table_prefetch(const tenon_table* table, const int64_t* ids, size_t count, tenon_request** request) {
  return c::create(request, [&] { return required(table, "table")->value.prefetch(array_at(ids, count, "ids")); });
}

tenon_error* tenon_table_gather_ids(const tenon_table* table, const tenon_ids* ids, const tenon_buffer* out) {
  return guarded([&] {
    const auto [buffer, stream] = to_output(out);
    required(table, "table")->value.gather(to_ids(ids), buffer, stream);
  });
}

tenon_error* tenon_table_astype(const tenon_table* table, const char* dtype, tenon_table** converted) {
  return c::create(converted, [&] {
    return tenon_table{required(table, "table")->value.astype(required(dtype, "dtype")), table->context};
  });
}

tenon_error* tenon_table_gather_or(const tenon_table* table, const tenon_ids* ids, const tenon_values* fill,
                                   const tenon_buffer* out) {
  return guarded([&] {
    const auto [buffer, stream] = to_output(out);
    required(table, "table")->value.gather_or(to_ids(ids), c::to_values(fill, "fill"), buffer, stream);
  });
}

const char* tenon_table_pooled_dtype(const tenon_table* table) {
  const char* name = "";
  tenon_error_destroy(
      guarded([&] { name = required(table, "table")->value.pooled_dtype().size() == 4 ? "float32" : "float64"; }));
  return name;
}

tenon_error* tenon_table_pool(const tenon_table* table, const int64_t* ids, size_t count, const int64_t* offsets,
                              size_t bags, const tenon_pool_options* options, const tenon_buffer* out) {
  return guarded([&] {
    required(table, "table")
        ->value.pool(array_at(ids, count, "ids"), array_at(offsets, bags + 1, "offsets"), to_buffer(out),
                     options == nullptr ? PoolOptions() : to_pool_options(options));
  });
}

tenon_error* tenon_table_pin(const tenon_table* table, int device, const tenon_ids* hot) {
  return guarded([&] {
    const accelerator::Device chosen = to_device(required(table, "table")->context, device);
    hot == nullptr ? table->value.pin(chosen) : table->value.pin(chosen, to_ids(hot));
  });
}

tenon_error* tenon_table_enqueue(const tenon_table* table, const tenon_ids* ids, const tenon_buffer* out,
                                 uint64_t* number) {
  return guarded([&] {
    const auto [buffer, stream] = to_output(out);
    const std::uint64_t given = required(table, "table")->value.enqueue(to_ids(ids), buffer, stream);
    if (number != nullptr) {
      *number = given;
    }
  });
}

tenon_error* tenon_table_synchronize(const tenon_table* table) {
  return guarded([&] { required(table, "table")->value.synchronize(); });
}

uint64_t tenon_table_finished(const tenon_table* table) {
  std::uint64_t finished = 0;
  tenon_error_destroy(guarded([&] { finished = required(table, "table")->value.finished(); }));
  return finished;
}

tenon_error* tenon_table_read(const tenon_table* table, uint64_t first, uint64_t count, void* data, size_t bytes) {
  return guarded([&] { required(table, "table")->value.read(first, count, c::room_at(data, bytes)); });
}

tenon_error* tenon_table_gather_columns(const tenon_table* table, const int64_t* ids, size_t count,
                                        uint64_t first_column, uint64_t columns, void* data, size_t bytes) {
  return guarded([&] {
    required(table, "table")
        ->value.gather_columns(c::array_at(ids, count, "ids"), {first_column, columns}, c::room_at(data, bytes));
  });
}

tenon_error* tenon_table_read_columns(const tenon_table* table, uint64_t first, uint64_t count, uint64_t first_column,
                                      uint64_t columns, void* data, size_t bytes) {
  return guarded([&] {
    required(table, "table")->value.read_columns(first, count, {first_column, columns}, c::room_at(data, bytes));
  });
}
