// `tenon gather`
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <tenon/table/table.hpp>

#include "utils/tenon/fill.hpp"

namespace tenon::cli {

struct GatherOptions {
  std::vector<std::string> sources;
  std::string ids;
  std::string output;
  OpenOptions opening;
  std::vector<std::string> members;  ///< For `gather`, in place of the one in `opening`.
  std::optional<std::uint64_t> buffer_bytes;
  std::optional<DType> as;
  std::optional<Fill> fill;
  std::optional<Pooling> pool;
  std::string offsets;                                               ///< For `pool`.
  std::function<accelerator::Device(const Context&)> choose_device;  ///< Empty for host memory.
};

/// A shell puts part10 before part2, which would give other rows than the same pattern does in quotes.
void refuse_shell_order(const std::vector<std::string>& sources);

void gather(const Context& context, const GatherOptions& options);

}  // namespace tenon::cli
