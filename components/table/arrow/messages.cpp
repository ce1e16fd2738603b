#include "messages.hpp"

#include <ipc_generated.h>

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/header_reader.hpp>

namespace tenon::table::arrow {
namespace {

constexpr std::string_view file_magic = "ARROW1";
constexpr std::uint32_t continuation = 0xFFFFFFFF;
constexpr std::uint64_t prefix_bytes = 8;  // That marker, and the size of the metadata.
constexpr std::size_t most_ahead = 256;
constexpr std::uint64_t most_bytes_ahead = 64U << 10U;

[[noreturn]] void damaged(std::uint64_t offset) {
  refuse(fmt::format(
      "it is truncated or damaged: there is no whole Arrow message at offset {}{}", offset,
      offset == 0 ? ". A file with no header needs its layout given, as with --dtype and --row-shape" : ""));
}

template <class Root>
const Root& verified(const std::string& bytes, std::uint64_t offset) {
  if (!flatbuffers::Verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size())
           .VerifyBuffer<Root>(nullptr)) {
    damaged(offset);
  }
  return *flatbuffers::GetRoot<Root>(bytes.data());
}

/// A copy, since the verifier does not see to it that structs are aligned.
template <class To, class From>
std::vector<To> copy_of(const flatbuffers::Vector<From>* items) {
  std::vector<To> copy(flatbuffers::VectorLength(items));
  if (!copy.empty()) {
    std::memcpy(static_cast<void*>(copy.data()), items->Data(), copy.size() * sizeof(To));
  }
  return copy;
}

/// A table may have ten thousand batches, and each read of a service takes a round trip. So they are read ahead.
class Messages {
 public:
  Messages(const storage::Reader& file, std::string_view head) : file_(&file), ahead_{{0, std::string(head)}} {}

  [[nodiscard]] bool has_ahead(std::uint64_t offset) const { return ahead_.contains(offset); }

  /// Reads `size` bytes at each of `offsets`, side by side.
  void read_ahead(std::span<const std::uint64_t> offsets, std::uint64_t size) {
    ahead_.clear();
    std::vector<io::Read> ranges;
    for (const std::uint64_t offset : offsets) {
      if (offset < file_->size() && !has_ahead(offset)) {
        std::string& bytes = ahead_[offset];
        bytes.resize(std::min({size, most_bytes_ahead, file_->size() - offset}));
        ranges.push_back({offset, std::as_writable_bytes(std::span(bytes))});
      }
    }
    file_->read(ranges);
  }

  /// Of the message at `offset`. It is empty at the end of a stream.
  std::string metadata(std::uint64_t offset) {
    std::array<std::uint32_t, 2> prefix{};
    std::memcpy(prefix.data(), read(offset, prefix_bytes).data(), prefix_bytes);
    if (prefix[0] != continuation || prefix[1] > max_message_bytes) {
      damaged(offset);
    }
    const std::string message = read(offset, prefix_bytes + prefix[1]);
    file_->depend_on(offset, message);
    return message.substr(prefix_bytes);
  }

 private:
  std::string read(std::uint64_t offset, std::uint64_t size) {
    if (!sdk::lies_within(file_->size(), offset, size)) {
      damaged(offset);
    }
    std::string& bytes = ahead_[offset];
    if (bytes.size() < size) {
      bytes.resize(size);
      file_->read(offset, std::as_writable_bytes(std::span(bytes)));
    }
    return bytes.substr(0, size);
  }

  const storage::Reader* file_;
  std::map<std::uint64_t, std::string> ahead_;
};

/// Adds the message at `offset` if it is a record batch, and returns its whole size.
std::uint64_t add_message(const std::string& metadata, std::uint64_t offset, std::uint64_t file_size,
                          Contents& contents) {
  const auto& message = verified<ipc::Message>(metadata, offset);
  const std::uint64_t body = offset + prefix_bytes + metadata.size();
  const ipc::RecordBatch* const found = message.header_as_RecordBatch();
  const ipc::Header expected = offset == 0 ? ipc::Header::Schema : ipc::Header::DictionaryBatch;
  if (!sdk::lies_within(file_size, body, message.body_size()) ||
      (found == nullptr && (!contents.is_stream || message.header_type() != expected))) {
    damaged(offset);
  }
  if (found != nullptr && found->length() != 0) {
    Batch batch{found->length(), found->compression() != nullptr, copy_of<Batch::Node>(found->nodes()),
                copy_of<Batch::Buffer>(found->buffers())};
    for (const std::uint64_t count : copy_of<std::uint64_t>(found->view_buffers())) {
      batch.view_buffers.push_back(batch.view_buffers.back() + std::min<std::size_t>(count, UINT32_MAX));
    }
    const Schema& schema = contents.schema;
    if (batch.nodes.size() != schema.nodes || batch.view_buffers.size() != schema.views + 1 ||
        batch.buffers.size() != schema.buffers + batch.view_buffers.back()) {
      refuse(fmt::format("it is damaged: the record batch at offset {} does not fit the schema", offset));
    }
    for (Batch::Buffer& buffer : batch.buffers) {
      if (!sdk::lies_within(message.body_size(), buffer.offset, buffer.size)) {
        damaged(offset);
      }
      buffer.offset += body;
    }
    contents.batches.push_back(std::move(batch));
  }
  return body + message.body_size() - offset;
}

/// Only a message says where the next one is. But after two of one size, those that follow mostly have it too.
Contents read_stream(const storage::Reader& file, std::string_view head) {
  Messages messages(file, head);
  Contents contents{true, read_schema(verified<ipc::Message>(messages.metadata(0), 0).header_as_Schema()), {}, false};
  std::size_t alike = 0;
  for (std::uint64_t offset = 0, last_size = 0; offset != file.size();) {
    const std::string metadata = messages.metadata(offset);
    if (metadata.empty()) {
      contents.is_closed = true;
      break;
    }
    const std::uint64_t size = add_message(metadata, offset, file.size(), contents);
    alike = std::exchange(last_size, size) == size ? alike + 1 : 0;
    offset += size;
    if (!messages.has_ahead(offset)) {
      std::vector<std::uint64_t> guesses;
      for (std::size_t i = 0; i <= std::min(4 * alike, most_ahead); ++i) {
        guesses.push_back(offset + i * size);
      }
      messages.read_ahead(guesses, prefix_bytes + metadata.size());
    }
  }
  return contents;
}

/// It ends in a footer, the size of that, and the magic again.
Contents read_file(const storage::Reader& file, std::string_view head) {
  HeaderReader tail(file, head);
  const std::uint64_t end = file.size() - std::min(file.size(), sizeof(std::uint32_t) + file_magic.size());
  const auto size = tail.number<std::uint32_t>(end);
  if (tail.read(end + sizeof size, file_magic.size()) != file_magic || size > std::min(end, max_message_bytes)) {
    refuse("it is truncated, or its writer was not closed: it lacks the footer of an Arrow file");
  }
  const std::string bytes = tail.read(end - size, size);
  const auto& footer = verified<ipc::Footer>(bytes, end - size);
  Contents contents{false, read_schema(footer.schema()), {}};
  Messages messages(file, head);
  const auto blocks = copy_of<ipc::Block>(footer.batches());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!messages.has_ahead(blocks[i].offset())) {
      std::vector<std::uint64_t> offsets(std::min(most_ahead, blocks.size() - i));
      std::ranges::transform(std::span(blocks).subspan(i, offsets.size()), offsets.begin(), &ipc::Block::offset);
      messages.read_ahead(offsets, blocks[i].metadata_size());
    }
    add_message(messages.metadata(blocks[i].offset()), blocks[i].offset(), file.size(), contents);
  }
  return contents;
}

}  // namespace

Contents read_contents(const storage::Reader& file, std::string_view head) {
  return head.starts_with(file_magic) ? read_file(file, head) : read_stream(file, head);
}

}  // namespace tenon::table::arrow
