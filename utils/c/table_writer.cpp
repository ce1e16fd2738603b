#include "utils/c/boundary.hpp"

using namespace tenon;
using c::array_at;
using c::guarded;
using c::required;

struct tenon_table_writer {
  TableWriter value;
};

tenon_error* tenon_table_create(const tenon_context* context, const char* uri, const tenon_create_options* options,
                                tenon_table_writer** writer) {
  return c::create(writer, [&] {
    const auto given = c::sized(options, TENON_SIZE_THROUGH(tenon_create_options, member), "options");
    const auto shape = array_at(given.shape, given.dimensions, "options.shape");
    return TableWriter(c::owner(context), required(uri, "uri"), {shape.begin(), shape.end()},
                       required(given.dtype, "options.dtype"),
                       {given.job == nullptr ? "" : given.job, given.member == nullptr ? "" : given.member});
  });
}

tenon_error* tenon_table_writer_write(tenon_table_writer* writer, const int64_t* ids, size_t count,
                                      const tenon_values* rows) {
  return guarded(
      [&] { required(writer, "writer")->value.write(array_at(ids, count, "ids"), c::to_values(rows, "rows")); });
}

tenon_error* tenon_table_writer_flush(tenon_table_writer* writer) {
  return guarded([&] { required(writer, "writer")->value.flush(); });
}

tenon_error* tenon_table_writer_missing(tenon_table_writer* writer, void (*visit)(void*, const int64_t*, size_t),
                                        void* data) {
  return guarded([&] {
    const std::vector<std::int64_t> ids = required(writer, "writer")->value.missing();
    required(visit, "visit")(data, ids.data(), ids.size());
  });
}

tenon_error* tenon_table_writer_commit(tenon_table_writer* writer, const tenon_values* fill) {
  return guarded([&] {
    required(writer, "writer")
        ->value.commit(fill == nullptr ? std::nullopt : std::optional(c::to_values(fill, "fill")));
  });
}

void tenon_table_writer_destroy(tenon_table_writer* writer) { delete writer; }
