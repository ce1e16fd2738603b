#include "messages.hpp"

#include <ipc_generated.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/guesses.hpp>
#include <tenon/sdk/header_reader.hpp>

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

struct Metadata {
  std::string bytes;   // Empty at the end of a stream.
  std::uint64_t body;  // Where it ends.
};

/// Before Arrow 0.15, a message had no marker before its size.
Metadata metadata_at(HeaderReader& reader, std::uint64_t offset) {
  const auto word_at = [&](std::uint64_t at) {
    if (!sdk::lies_within(reader.file().size(), at, sizeof continuation)) {
      damaged(offset);
    }
    return reader.number<std::uint32_t>(at);
  };
  const std::uint64_t prefix = word_at(offset) == continuation ? prefix_bytes : sizeof continuation;
  const std::uint64_t size = word_at(offset + prefix - sizeof continuation);
  if (size > max_message_bytes || !sdk::lies_within(reader.file().size(), offset, prefix + size)) {
    damaged(offset);
  }
  return {reader.read(offset, prefix + size).substr(prefix), offset + prefix + size};
}

Batch batch_of(const ipc::RecordBatch& found, io::ByteRange body, std::uint64_t offset) {
  const std::string_view codec = found.compression() == nullptr      ? ""
                                 : found.compression()->codec() == 0 ? "lz4_frame"
                                                                     : "zstd";
  Batch batch{found.length(), codec, copy_of<Batch::Node>(found.nodes()), copy_of<Batch::Buffer>(found.buffers())};
  for (const std::uint64_t count : copy_of<std::uint64_t>(found.view_buffers())) {
    batch.view_buffers.push_back(batch.view_buffers.back() + std::min<std::size_t>(count, UINT32_MAX));
  }
  for (Batch::Buffer& buffer : batch.buffers) {
    if (!sdk::lies_within(body.size, buffer.offset, buffer.size)) {
      damaged(offset);
    }
    buffer.offset += body.offset;
  }
  return batch;
}

void add_dictionary(const ipc::DictionaryBatch& header, Batch values, Contents& contents) {
  const auto end = contents.dictionaries.rend();
  const auto earlier =
      header.is_delta() ? std::ranges::find(contents.dictionaries.rbegin(), end, header.id(), &Dictionary::id) : end;
  values.dictionaries_before = contents.is_stream ? contents.dictionaries.size() : SIZE_MAX;
  (earlier == end ? contents.dictionaries.emplace_back(Dictionary{header.id(), {}}) : *earlier)
      .parts.push_back(std::move(values));
}

/// Adds the message at `offset`, and returns where it ends.
std::uint64_t add_message(const Metadata& metadata, std::uint64_t offset, std::uint64_t file_size, Contents& contents) {
  const auto& message = verified<ipc::Message>(metadata.bytes, offset);
  const io::ByteRange body{metadata.body, message.body_size()};
  const ipc::DictionaryBatch* const dictionary = message.header_as_DictionaryBatch();
  const ipc::RecordBatch* const found = dictionary != nullptr ? dictionary->values() : message.header_as_RecordBatch();
  if (!sdk::lies_within(file_size, body.offset, body.size) ||
      (found == nullptr && !(contents.is_stream && offset == 0))) {
    damaged(offset);
  }
  if (dictionary != nullptr && found != nullptr) {
    add_dictionary(*dictionary, batch_of(*found, body, offset), contents);
  } else if (found != nullptr && found->length() != 0) {
    Batch& batch = contents.batches.emplace_back(batch_of(*found, body, offset));
    batch.dictionaries_before = contents.dictionaries.size();
    if (const ArrowPlace& all = contents.columns.end; batch.nodes.size() != all.nodes ||
                                                      batch.view_buffers.size() != all.views + 1 ||
                                                      batch.buffers.size() != all.buffers + batch.view_buffers.back()) {
      refuse(fmt::format("it is damaged: the record batch at offset {} does not fit the schema", offset));
    }
  }
  return body.offset + body.size;
}

/// Only a message says where the next one is, and a table may have ten thousand. So their places are guessed.
Contents read_stream(const storage::Reader& file, std::string_view head) {
  HeaderReader reader(file, head);
  const std::string schema = metadata_at(reader, 0).bytes;
  verified<ipc::Message>(schema, 0);
  Contents contents{.is_stream = true, .columns = read_arrow_schema(schema, false), .is_closed = false};
  std::vector<std::uint64_t> sizes;
  for (std::uint64_t offset = 0; offset != file.size();) {
    const Metadata metadata = metadata_at(reader, offset);
    if (metadata.bytes.empty()) {
      contents.is_closed = true;
      break;
    }
    const std::uint64_t size = add_message(metadata, offset, file.size(), contents) - offset;
    sizes.insert(sizes.end(), offset == 0 ? 0 : 1, size);
    offset += size;
    if (offset != file.size() && !reader.has(offset, prefix_bytes)) {
      const io::ByteRange next{offset, std::min(prefix_bytes + metadata.bytes.size(), most_bytes_ahead)};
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
  Contents contents{false, read_arrow_schema(bytes, true)};
  auto blocks = copy_of<ipc::Block>(footer.dictionaries());
  std::ranges::copy(copy_of<ipc::Block>(footer.batches()), std::back_inserter(blocks));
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

template <class Item>
const Item& item_at(const std::vector<Item>& items, std::size_t index) {
  if (index >= items.size()) {
    refuse("it is damaged: a dictionary does not fit the schema");
  }
  return items[index];
}

}  // namespace

const Batch::Node& Batch::node(const ArrowType& type) const { return item_at(nodes, type.place.nodes); }

const Batch::Buffer& Batch::buffer(const ArrowType& type, std::size_t index) const {
  return item_at(buffers, type.place.buffers + item_at(view_buffers, type.place.views) + index);
}

std::size_t Batch::text_buffers(const ArrowType& type) const {
  return item_at(view_buffers, type.place.views + 1) - view_buffers[type.place.views];
}

Contents read_contents(const storage::Reader& file, std::string_view head) {
  return head.starts_with(file_magic) ? read_file(file, head) : read_stream(file, head);
}

}  // namespace tenon::table::arrow
