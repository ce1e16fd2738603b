// The metadata of an Arrow file or stream: its schema, and where each record batch has its buffers.
#pragma once

#include <tenon/sdk/arrow_schema.hpp>
#include <tenon/table/component.hpp>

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
  std::string_view codec{};  ///< Of its buffers, if they are compressed.
  std::vector<Node> nodes;
  std::vector<Buffer> buffers;
  std::vector<std::size_t> view_buffers{0};  ///< How many data buffers the first i views have together.
  std::size_t dictionaries_before = 0;       ///< How many of `Contents::dictionaries` it may use.

  /// These throw if the batch lacks it. The first of a type's buffers is its validity.
  [[nodiscard]] const Node& node(const ArrowType& type) const;
  [[nodiscard]] const Buffer& buffer(const ArrowType& type, std::size_t index) const;
  /// Of a view.
  [[nodiscard]] std::size_t text_buffers(const ArrowType& type) const;
};

/// A stream may replace a dictionary with another of the same id.
struct Dictionary {
  std::int64_t id;
  std::vector<Batch> parts;  ///< The first, and what was added to it.
};

struct Contents {
  bool is_stream = false;
  ArrowColumns columns;
  std::vector<Batch> batches{};  ///< Their buffers lie within the file.
  std::vector<Dictionary> dictionaries{};
  bool is_closed = true;  ///< A stream may end between two batches, without its marker.
};

/// Throws `Code::bad_format`.
Contents read_contents(const storage::Reader& file, std::string_view head);

}  // namespace tenon::table::arrow
