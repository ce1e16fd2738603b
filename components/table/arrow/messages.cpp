#include "messages.hpp"

#include <ipc_generated.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/header_reader.hpp>

#include "guesses.hpp"

namespace tenon::table::arrow {
namespace {

constexpr std::string_view file_magic = "ARROW1";
constexpr std::uint32_t continuation = 0xFFFFFFFF;
constexpr std::uint64_t prefix_bytes = 8;  // That marker, and the size of the metadata.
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

/// Of the message at `offset`. It is empty at the end of a stream.
std::string metadata_at(HeaderReader& reader, std::uint64_t offset) {
  if (!sdk::lies_within(reader.file().size(), offset, prefix_bytes)) {
    damaged(offset);
  }
  const auto [marker, size] = reader.number<std::array<std::uint32_t, 2>>(offset);
  if (marker != continuation || size > max_message_bytes ||
      !sdk::lies_within(reader.file().size(), offset, prefix_bytes + size)) {
    damaged(offset);
  }
  return reader.read(offset, prefix_bytes + size).substr(prefix_bytes);
}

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

/// Only a message says where the next one is, and a table may have ten thousand. So their places are guessed.
Contents read_stream(const storage::Reader& file, std::string_view head) {
  HeaderReader reader(file, head);
  Contents contents{true, read_schema(verified<ipc::Message>(metadata_at(reader, 0), 0).header_as_Schema()), {}, false};
  std::vector<std::uint64_t> sizes;
  for (std::uint64_t offset = 0; offset != file.size();) {
    const std::string metadata = metadata_at(reader, offset);
    if (metadata.empty()) {
      contents.is_closed = true;
      break;
    }
    const std::uint64_t size = add_message(metadata, offset, file.size(), contents);
    sizes.insert(sizes.end(), offset == 0 ? 0 : 1, size);
    offset += size;
    if (offset != file.size() && !reader.has(offset, prefix_bytes)) {
      const io::ByteRange next{offset, std::min(prefix_bytes + metadata.size(), most_bytes_ahead)};
      reader.read_ahead(guess_messages(next, sizes, file.file() == nullptr));
    }
  }
  return contents;
}

/// It ends in a footer, the size of that, and the magic again.
Contents read_file(const storage::Reader& file, std::string_view head) {
  HeaderReader reader(file, head);
  const std::uint64_t end = file.size() - std::min(file.size(), sizeof(std::uint32_t) + file_magic.size());
  const auto size = reader.number<std::uint32_t>(end);
  if (reader.read(end + sizeof size, file_magic.size()) != file_magic || size > std::min(end, max_message_bytes)) {
    refuse("it is truncated, or its writer was not closed: it lacks the footer of an Arrow file");
  }
  const std::string bytes = reader.read(end - size, size);
  const auto& footer = verified<ipc::Footer>(bytes, end - size);
  Contents contents{false, read_schema(footer.schema()), {}};
  const auto blocks = copy_of<ipc::Block>(footer.batches());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!reader.has(blocks[i].offset(), prefix_bytes)) {
      std::vector<io::ByteRange> ranges;
      for (const ipc::Block& block : std::span(blocks).subspan(i, std::min(most_ahead, blocks.size() - i))) {
        ranges.push_back({block.offset(), std::min<std::uint64_t>(block.metadata_size(), most_bytes_ahead)});
      }
      reader.read_ahead(ranges);
    }
    add_message(metadata_at(reader, blocks[i].offset()), blocks[i].offset(), file.size(), contents);
  }
  return contents;
}

}  // namespace

Contents read_contents(const storage::Reader& file, std::string_view head) {
  return head.starts_with(file_magic) ? read_file(file, head) : read_stream(file, head);
}

}  // namespace tenon::table::arrow
