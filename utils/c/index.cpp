#include "utils/c/boundary.hpp"

using namespace tenon;
using c::array_at;
using c::guarded;
using c::required;

struct tenon_index {
  Index value;
};

tenon_error* tenon_index_open(const tenon_context* context, const tenon_source* source, tenon_index** index) {
  return c::create(index, [&] {
    const auto [names, options] = c::to_table_source(source);
    return Index::join(c::owner(context), names, options);
  });
}

void tenon_index_destroy(tenon_index* index) { delete index; }

const char* tenon_index_source(const tenon_index* index) {
  return index == nullptr ? "" : index->value.source().c_str();
}
const char* tenon_index_version(const tenon_index* index) {
  return index == nullptr ? "" : index->value.version().c_str();
}
uint64_t tenon_index_rows(const tenon_index* index) { return index == nullptr ? 0 : index->value.rows(); }

tenon_error* tenon_index_find(const tenon_index* index, const tenon_values* keys, int64_t* ids) {
  return guarded([&] {
    const Values values = c::to_values(keys, "keys");
    required(index, "index")->value.find(values, array_at(ids, values.size(), "ids"));
  });
}

tenon_error* tenon_index_find_texts(const tenon_index* index, const void* data, const uint64_t* starts,
                                    const uint64_t* ends, size_t count, int64_t* ids) {
  return guarded([&] {
    const auto first = array_at(starts, count, "starts");
    const auto last = array_at(ends, count, "ends");
    std::vector<std::string_view> keys(count);
    for (std::size_t i = 0; i < count; ++i) {
      if (first[i] > last[i]) {
        throw Error(Code::invalid_argument, "a key ends before it starts");
      }
      keys[i] = {array_at(static_cast<const char*>(data), last[i], "data").data() + first[i], last[i] - first[i]};
    }
    required(index, "index")->value.find(keys, array_at(ids, count, "ids"));
  });
}
