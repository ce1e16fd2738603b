// Offering a table, or a part of one, to `Table`s in other processes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <tenon/table/table.hpp>
#include <tenon/transport/server.hpp>

namespace tenon {

/// Part `index` of `count`.
struct TENON_API Part {
  std::uint64_t index = 0;
  std::uint64_t count = 1;

  /// "I/N", or "auto" for this process's rank under the innermost of `srun`, `mpirun` and `torchrun`.
  /// With no launcher that is an error, never 0.
  static Part parse(std::string_view text);
};

/// At most one of `shard` and `partition` is set. With either, `%r` in the source stands for the part's index.
struct ServeOptions {
  std::optional<Part> shard{};      ///< The source is the whole table. Serve it from row floor(index * rows / count).
  std::optional<Part> partition{};  ///< The source is already this part.
  bool preload = false;             ///< Copy the rows into memory, which clients on this host then share.
  std::optional<RawLayout> layout{};
  std::string member{};  ///< These two are as in `OpenOptions`.
  std::string format{};
};

/// `source` is a path or a storage URI, which may be larger than memory. `name` may not hold a `/`.
TENON_API void serve(transport::Server& server, std::string_view name, std::string_view source,
                     const ServeOptions& options = {});
/// The rows of all `sources`, as in `Table::join`.
TENON_API void serve_joined(transport::Server& server, std::string_view name, const std::vector<std::string>& sources,
                            const ServeOptions& options = {});

}  // namespace tenon
