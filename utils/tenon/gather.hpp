// `tenon gather`
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <tenon/table/table.hpp>

namespace tenon::cli {

struct GatherOptions {
  std::vector<std::string> sources;
  std::string ids;
  std::string output;
  OpenOptions opening;
  std::vector<std::string> members;  ///< For `gather`, in place of the one in `opening`.
  std::optional<std::uint64_t> buffer_bytes;
  std::function<accelerator::Device(const Context&)> choose_device;  ///< Empty for host memory.
};

void gather(const Context& context, const GatherOptions& options);

}  // namespace tenon::cli
