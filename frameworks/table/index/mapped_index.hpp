// An index's hash table, in the node's cache or else in files of this process.
#pragma once

#include <array>

#include <tenon/sdk/mapping.hpp>

#include "frameworks/table/index/key_version.hpp"

namespace tenon::table {

/// One of the table's two files. Another program may cut it short, so it is read under a `BusErrorGuard`.
class MappedFile {
 public:
  /// Its first `size` bytes are the table's.
  MappedFile(int descriptor, std::uint64_t size);

  [[nodiscard]] std::span<const std::byte> bytes() const { return mapping_.bytes().first(size_); }
  [[nodiscard]] std::span<const std::byte> whole() const { return mapping_.bytes(); }
  /// The end of a cut file reads as zeros, or faults.
  [[nodiscard]] bool is_intact() const;

 private:
  sdk::Mapping mapping_;
  std::uint64_t size_;
  std::array<std::byte, 32> end_{};  // In the cache, that is its seal.
};

struct MappedIndex {
  /// Returns false if a file has been cut short.
  [[nodiscard]] bool find(const Context& context, std::span<const std::string_view> keys,
                          std::span<std::int64_t> ids) const;

  MappedFile starts;
  MappedFile records;
};

/// It builds the index unless the cache has it, or another process is doing so.
MappedIndex map_index(const Context& context, const KeyColumn& column, const KeyVersion& version);

}  // namespace tenon::table
