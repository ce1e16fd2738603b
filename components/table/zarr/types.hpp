// Zarr's data types and fill values. Each function throws `Code::bad_format` or a JSON error.
#pragma once

#include <nlohmann/json.hpp>

#include "store.hpp"

namespace tenon::table::zarr {

using Json = nlohmann::json;

/// Zarr 3 has either a name alone, or an object with a name and a configuration.
std::string name_of(const Json& extension);
const Json& configuration_of(const Json& extension);

DType dtype_of_v2(const Json& type);
DType dtype_of_v3(const Json& type, bool is_big_endian);

/// One element. For null, it is zero.
Bytes fill_of(const Json& value, const DType& dtype);
/// For elements of variable length.
std::string fill_text_of(const Json& value, bool is_text);

}  // namespace tenon::table::zarr
