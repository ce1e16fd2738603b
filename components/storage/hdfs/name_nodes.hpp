// Where the NameNodes that a URI means take HTTP.
#pragma once

#include <string>
#include <vector>

#include <tenon/storage/uri.hpp>

namespace tenon::storage::hdfs {

/// Removes what leads to the API from a path such as /gateway/lab/webhdfs/v1/data/x, and returns "/gateway/lab".
std::string take_gateway_path(Uri& uri);

/// URLs such as "http://nn1:9870", in the order in which to try them. An empty `conf_dir` means Hadoop's usual one.
/// Throws if there is none.
std::vector<std::string> find_name_nodes(const Uri& uri, const std::string& gateway, std::string conf_dir);

}  // namespace tenon::storage::hdfs
