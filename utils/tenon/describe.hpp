// `tenon describe`
#pragma once

#include <string>
#include <vector>

#include <tenon/base/context.hpp>

namespace tenon::cli {

struct DescribeOptions {
  std::vector<std::string> sources;
  std::string member;  ///< Empty for all.
  std::string format;
  bool as_json = false;
  bool explains = false;
};

void describe_source(const Context& context, const DescribeOptions& options);

}  // namespace tenon::cli
