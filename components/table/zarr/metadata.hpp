// What the JSON of a Zarr array says, in either version.
#pragma once

#include <tenon/sdk/chunked_array.hpp>

#include "types.hpp"

namespace tenon::table::zarr {

struct Sharding {
  std::vector<std::uint64_t> cells;  ///< How many chunks a shard has along each axis.
  std::vector<codec::Stage> index_codecs;
  bool is_index_first = false;
};

struct Metadata {
  DType dtype = "uint8";
  std::string text_format{};  ///< For elements of variable length: "U" or "Z". The grid then counts each as one byte.
  std::string fill_text{};
  Grid grid{};
  std::vector<codec::Stage> codecs{};
  std::optional<Sharding> sharding{};
  std::string key_prefix{};  ///< "c" or nothing.
  std::string separator{};
};

/// It also takes NaN and Infinity, as Python writes them. Throws `Code::bad_format`, as the other does.
Json parse_json(const Object& object);

Metadata metadata_of(const Json& array);

}  // namespace tenon::table::zarr
