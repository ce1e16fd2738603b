#include "header.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table::gguf {
namespace {

constexpr std::uint32_t string_type = 8;
constexpr std::array<std::uint8_t, 13> value_sizes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};  // By type. 9 is an array.
constexpr std::uint64_t longest_name = 65535;
constexpr std::uint64_t most_tensors = 1U << 20U;
constexpr std::uint32_t most_dimensions = 8;
constexpr unsigned most_nesting = 8;

/// It reads in growing blocks, since a tokenizer's keys are megabytes of short strings.
class Cursor {
 public:
  explicit Cursor(HeaderReader reader) : reader_(std::move(reader)) {}

  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  void skip(std::uint64_t size) {
    if (!sdk::lies_within(reader_.file().size(), offset_, size)) {
      refuse("it is truncated or damaged: its header passes the end of the file");
    }
    offset_ += size;
  }

  /// It lasts until the next call.
  std::string_view take(std::uint64_t size) {
    const std::uint64_t start = offset_;
    skip(size);
    if (offset_ > block_start_ + block_.size()) {
      const std::uint64_t ahead = std::clamp<std::uint64_t>(start, 4096, 4U << 20U);
      block_ = reader_.read(start, std::min(std::max(size, ahead), reader_.file().size() - start));
      block_start_ = start;
    }
    return std::string_view(block_).substr(start - block_start_, size);
  }

  std::uint64_t number(std::size_t size) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(size).data(), size);
    return value;
  }

  std::string name() {
    const std::uint64_t size = number(8);
    if (size > longest_name) {
      refuse(fmt::format("it is damaged: a name in its header would have {} bytes", size));
    }
    return std::string(take(size));
  }

 private:
  HeaderReader reader_;
  std::uint64_t offset_ = 0;
  std::uint64_t block_start_ = 0;
  std::string block_;
};

std::size_t size_of_value(std::uint64_t type) {
  if (type >= value_sizes.size()) {
    refuse(fmt::format("it is damaged: a key in its header has the unknown type {}", type));
  }
  return value_sizes[type];
}

void skip_values(Cursor& cursor, std::uint64_t type, std::uint64_t count, unsigned depth = 0) {
  if (depth > most_nesting) {
    refuse(fmt::format("a key in its header has arrays nested more than {} deep", most_nesting));
  }
  if (const std::size_t size = size_of_value(type); size != 0) {
    cursor.skip(bytes_in({&count, 1}, size));
    return;
  }
  for (; count != 0; --count) {
    if (type == string_type) {
      cursor.skip(cursor.number(8));
    } else {
      const std::uint64_t item_type = cursor.number(4);
      skip_values(cursor, item_type, cursor.number(8), depth + 1);
    }
  }
}

void check_version(Cursor& cursor) {
  if (cursor.take(4) != "GGUF") {
    refuse("it does not start as a GGUF file does");
  }
  const std::uint64_t version = cursor.number(4);
  if (version != 2 && version != 3) {
    refuse(version >> 24U != 0 && version << 40U == 0
               ? "it is a GGUF file for big-endian machines; convert it with gguf-convert-endian"
               : fmt::format("it has version {} of GGUF, and only 2 and 3 are known", version));
  }
}

Tensor read_tensor(Cursor& cursor) {
  Tensor tensor{cursor.name()};
  const std::uint64_t dimensions = cursor.number(4);
  if (dimensions > most_dimensions) {
    refuse(fmt::format("it is damaged: {} would have {} dimensions", sdk::quote(tensor.name), dimensions));
  }
  while (tensor.shape.size() < dimensions) {
    tensor.shape.insert(tensor.shape.begin(), cursor.number(8));
  }
  tensor.type = static_cast<std::uint32_t>(cursor.number(4));
  tensor.offset = std::min<std::uint64_t>(cursor.number(8), INT64_MAX);
  return tensor;
}

}  // namespace

Header read_header(HeaderReader reader) {
  Cursor cursor(std::move(reader));
  check_version(cursor);
  const std::uint64_t tensors = cursor.number(8);
  if (tensors > most_tensors) {
    refuse(fmt::format("it would have {} tensors, and the limit is {}", tensors, most_tensors));
  }
  Header header;
  std::uint64_t alignment = 32;
  for (std::uint64_t keys = cursor.number(8); keys != 0; --keys) {
    const std::string key = cursor.name();
    const std::uint64_t type = cursor.number(4);
    std::uint64_t* const wanted = key == "general.alignment" ? &alignment
                                  : key == "split.no"        ? &header.part
                                  : key == "split.count"     ? &header.parts
                                                             : nullptr;
    if (wanted != nullptr && size_of_value(type) != 0) {
      *wanted = cursor.number(size_of_value(type));
    } else {
      skip_values(cursor, type, 1);
    }
  }
  if (!std::has_single_bit(alignment) || alignment > UINT32_MAX) {
    refuse(fmt::format("it is damaged: its alignment is {}, and no power of two", alignment));
  }
  while (header.tensors.size() < tensors) {
    header.tensors.push_back(read_tensor(cursor));
  }
  for (Tensor& tensor : header.tensors) {
    tensor.offset += (cursor.offset() + alignment - 1) / alignment * alignment;
  }
  return header;
}

}  // namespace tenon::table::gguf
