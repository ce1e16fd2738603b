// All the rows of a table, in host memory that a GPU can be given.
#pragma once

#include <tenon/sdk/mapping.hpp>

#include "frameworks/table/open_member.hpp"

namespace tenon::table {

/// Plain rows of local files or of the node's cache are mapped, so all processes share one copy. Others are copied.
struct HostRows {
  struct Run {
    std::size_t region;
    std::uint64_t offset;  ///< Within that.
    std::uint64_t first_row;
    std::uint64_t stride;
  };

  /// Reads no row yet, except into the node's cache. Throws `Code::out_of_memory` if they would not fit.
  explicit HostRows(const OpenMember& member);
  /// The same, but never mapped.
  static HostRows copy_of(const OpenMember& member) { return {member, nullptr}; }
  void load(const Context& context, const OpenMember& member);

  /// On tmpfs a write through a mapping leaves no trace, so no copy of such a file's rows may be kept.
  static bool can_watch(const OpenMember& member);
  /// Before rows of local files are copied. From then on, any write to those files shows in their status.
  void watch(const OpenMember& member);
  /// Throws `Code::changed` if copies of the rows in `member.files()[file]` may be out of date.
  void require_fresh(const OpenMember& member, std::size_t file) const;

  /// Registered pages keep their bytes when their file is emptied. A cut elsewhere zeroes the rest of the page it is
  /// in.
  enum class Cut { none, emptied, shortened };
  /// What has happened to the files in the node's cache that it maps.
  [[nodiscard]] Cut cut() const;

  bool is_copy;
  std::vector<sdk::Mapping> mappings;
  std::vector<std::span<std::byte>> regions;  ///< Each starts a page, and no two share one.
  std::vector<Run> runs;

 private:
  HostRows(const OpenMember& member, std::shared_ptr<const io::Layout> layout);
  void map(const io::Layout& layout, bool are_node_copies);

  std::shared_ptr<const io::Layout> layout_;  // Of what is mapped.
  std::vector<const io::Chunk*> node_copies_;
  std::vector<io::FileStatus> watched_;
};

}  // namespace tenon::table
