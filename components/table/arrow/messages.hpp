// The metadata of an Arrow file or stream: its schema, and where each record batch has its buffers.
#pragma once

#include "schema.hpp"

namespace tenon::table::arrow {

inline constexpr std::uint64_t max_message_bytes = 256U << 20U;

struct Batch {
  struct Node {
    std::uint64_t length;
    std::uint64_t nulls;
  };
  struct Buffer {
    std::uint64_t offset;  ///< In the file.
    std::uint64_t size;
  };

  std::uint64_t length = 0;
  bool is_compressed = false;
  std::vector<Node> nodes;
  std::vector<Buffer> buffers;
  std::vector<std::size_t> view_buffers{0};  ///< How many data buffers the first i views have together.

  /// `later` counts on from the level's first buffer after its validity.
  [[nodiscard]] const Buffer& buffer(const Level& level, std::size_t later = 0) const {
    return buffers[level.buffer + view_buffers[level.views_before] + later];
  }
};

struct Contents {
  bool is_stream = false;
  Schema schema;
  std::vector<Batch> batches;  ///< Each has the nodes and buffers that the schema asks for, within the file.
  bool is_closed = true;       ///< A stream may end between two batches, without its marker.
};

/// Throws `Code::bad_format`.
Contents read_contents(const storage::Reader& file, std::string_view head);

}  // namespace tenon::table::arrow
