#include "utils/c/boundary.hpp"

using namespace tenon;
using c::array_at;
using c::guarded;
using c::required;

tenon_error* tenon_ragged_open(const tenon_context* context, const tenon_source* source, tenon_ragged** table) {
  return c::create(table, [&] {
    const auto [names, options] = c::to_source(source);
    return RaggedTable::join(c::owner(context), names, options);
  });
}

void tenon_ragged_destroy(tenon_ragged* table) { delete table; }

tenon_error* tenon_ragged_describe(const tenon_ragged* table, tenon_ragged_info* info) {
  return guarded([&] {
    const RaggedTable& it = required(table, "table")->value;
    c::sized(info, sizeof *info, "info");
    *info = {info->size,
             it.source().c_str(),
             it.version().c_str(),
             it.dtype().descr().c_str(),
             it.dtype().name().c_str(),
             it.rows(),
             it.value_shape().data(),
             it.value_shape().size(),
             it.value_bytes()};
  });
}

tenon_error* tenon_ragged_explain(const tenon_ragged* table, void (*visit)(void*, const char*), void* data) {
  return guarded([&] { required(visit, "visit")(data, required(table, "table")->value.explain().c_str()); });
}

tenon_error* tenon_ragged_find(const tenon_ragged* table, const int64_t* ids, size_t count, int64_t* starts,
                               int64_t* offsets) {
  return guarded([&] {
    required(table, "table")
        ->value.find(array_at(ids, count, "ids"), array_at(starts, count, "starts"),
                     array_at(offsets, count + 1, "offsets"));
  });
}

tenon_error* tenon_ragged_read(const tenon_ragged* table, const int64_t* starts, const int64_t* offsets, size_t count,
                               void* values, size_t bytes) {
  return guarded([&] {
    required(table, "table")
        ->value.read(array_at(starts, count, "starts"), array_at(offsets, count + 1, "offsets"),
                     array_at(static_cast<std::byte*>(values), bytes, "values"));
  });
}
