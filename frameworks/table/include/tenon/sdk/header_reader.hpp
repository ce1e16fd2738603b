// Reading a file's metadata in small pieces, with few requests.
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <tenon/storage/object.hpp>

namespace tenon::table {

/// It reads ahead, and keeps the last few blocks. If its reads were costly, the node's cache keeps what they gave, for
/// the next reader of that file. One thread uses it at a time.
class TENON_API HeaderReader {
 public:
  /// `head` is the start of the file, if that has been read.
  explicit HeaderReader(storage::Reader file, std::string_view head = {});

  [[nodiscard]] const storage::Reader& file() const { return file_; }

  /// Throws `Code::bad_format` if the file ends first.
  std::string read(std::uint64_t offset, std::uint64_t size);
  /// Fetches these ranges side by side, in place of those that it was given before. They may be guesses, and may pass
  /// the end of the file.
  void read_ahead(std::span<const io::ByteRange> ranges);

  /// Whether `read` would need no request.
  [[nodiscard]] bool has(std::uint64_t offset, std::uint64_t size) const;

  /// Little-endian.
  template <class T>
  T number(std::uint64_t offset) {
    T value{};
    std::memcpy(&value, read(offset, sizeof value).data(), sizeof value);
    return value;
  }

 private:
  struct Block {
    std::uint64_t offset;
    std::string bytes;
  };
  class Record;

  [[nodiscard]] const Block* block_with(std::uint64_t offset, std::uint64_t size) const;
  std::string fetch(std::uint64_t offset, std::uint64_t size);

  storage::Reader file_;
  std::deque<Block> blocks_;
  std::map<std::uint64_t, std::string> ahead_;  // By offset.
  std::shared_ptr<Record> record_;
};

}  // namespace tenon::table
