// One page of a column chunk, of which no more is read or decoded than is asked for.
#pragma once

#include "runs.hpp"
#include "schema.hpp"

namespace tenon::table::parquet {

/// The file's bytes up to `end`, through the stretches that were read last.
class Window {
 public:
  using Read = std::function<void(std::span<const io::Read>)>;

  /// It reads `least` bytes at once, or more.
  Window(Read read, std::uint64_t end, std::uint64_t least) : read_(std::move(read)), end_(end), least_(least) {}

  [[nodiscard]] std::uint64_t end() const { return end_; }
  /// At least `size` bytes, or all up to the end. They last until the next call.
  ByteSpan at(std::uint64_t offset, std::uint64_t size);
  [[nodiscard]] bool has(std::uint64_t offset, std::uint64_t size) const { return !find(offset, size).empty(); }
  /// Side by side, in place of what it had. They rise, and may pass the end.
  void read(std::span<const io::ByteRange> ranges);

 private:
  struct Stretch {
    std::uint64_t offset;
    std::uint64_t size;
    std::unique_ptr<std::byte[]> bytes;
  };

  [[nodiscard]] ByteSpan find(std::uint64_t offset, std::uint64_t size) const;

  Read read_;
  std::uint64_t end_;
  std::uint64_t least_;
  std::vector<Stretch> ahead_;
  Stretch last_{};
};

struct Codec {
  std::string_view name{};  ///< Empty if pages are stored as they are.
  const codec::Component* decoder = nullptr;
  bool has_hadoop_frames = false;

  [[nodiscard]] bool has_seek_points() const {
    return decoder == nullptr || (!has_hadoop_frames && decoder->has_seek_points(name));
  }
};

class Page {
 public:
  /// Reads its header. The arguments must outlast it.
  Page(Window& window, std::uint64_t offset, const Leaf& leaf, const Codec& codec);

  [[nodiscard]] std::uint64_t end() const { return body_ + stored_size_; }
  [[nodiscard]] bool is_dictionary() const { return header_.kind == thrift::PageKind::DICTIONARY; }
  [[nodiscard]] bool is_data() const {
    return header_.kind == thrift::PageKind::DATA || header_.kind == thrift::PageKind::DATA_V2;
  }
  /// With nulls and empty lists.
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::int32_t encoding() const { return encoding_; }
  /// Whether its values are plain, and its codec has left them nearly as long as they were.
  [[nodiscard]] bool may_be_verbatim() const;

  struct Levels {
    Runs repetitions;
    Runs definitions;
  };
  /// They last as long as the page, or until `values` is called.
  Levels levels();
  /// Decodes the whole page. They last as long as it does, or until the window moves.
  ByteSpan values();
  /// Where that range of those lies, counted from `base` in the file. Empty if it is too scattered.
  std::vector<codec::SeekPoint> seek_points(io::ByteRange range, std::uint64_t base);

  /// Before `levels`, if `values` will follow: that spares decoding the start twice.
  void decode();

 private:
  void read_header(std::uint64_t offset);
  /// All that follows the header, once its checksum is found to be right.
  ByteSpan stored();
  /// The first `size` bytes of the decoded page.
  ByteSpan start(std::uint64_t size);
  /// Within the decoded page.
  io::ByteRange level_range(std::uint64_t offset, std::uint32_t max_level, bool is_repetition);
  std::uint64_t values_offset();

  Window* window_;
  const Leaf* leaf_;
  const Codec* codec_;
  thrift::PageHeader header_;
  std::uint64_t body_ = 0;
  std::uint64_t stored_size_ = 0;
  std::uint64_t decoded_size_ = 0;
  std::uint64_t verbatim_size_ = 0;  // What is not compressed comes first: the levels in version 2, or all.
  std::uint64_t count_ = 0;
  std::int32_t encoding_ = 0;
  bool is_verified_ = false;
  std::unique_ptr<std::byte[]> decoded_;
  std::uint64_t known_ = 0;  // How many bytes that has.
  std::optional<std::uint64_t> values_offset_;
};

}  // namespace tenon::table::parquet
