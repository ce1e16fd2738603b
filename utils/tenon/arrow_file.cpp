#include "utils/tenon/arrow_file.hpp"

#include <ipc_generated.h>

#include <algorithm>
#include <array>

#include <tenon/sdk/text.hpp>

namespace tenon::cli {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;
using Bytes = std::span<const std::byte>;
using Kind = Field::Kind;
using ipc::Type;

constexpr std::int16_t metadata_version = 4;
constexpr std::string_view magic = "ARROW1";
constexpr std::uint32_t continuation = 0xFFFFFFFF;

std::uint64_t padded(std::uint64_t size) { return (size + 7) / 8 * 8; }

bool has_wide_offsets(const Field& field) { return field.format == "+L" || field.format == "U" || field.format == "Z"; }

std::pair<Type, flatbuffers::Offset<void>> add_value_type(Builder& to, const Field& field) {
  const std::string& format = field.format;
  const auto bits = static_cast<std::int32_t>(8 * field.dtype.size());
  const auto position = [](std::string_view among, char letter) {
    return static_cast<std::int16_t>(among.find(letter));
  };
  if (format.starts_with("w:")) {
    return {Type::FixedSizeBinary, ipc::CreateFixedSizeBinary(to, bits / 8).Union()};
  }
  if (format.starts_with("d:")) {
    const auto numbers = sdk::split(std::string_view(format).substr(2));
    const auto number = [&](std::size_t i) { return sdk::to_number<std::int32_t>(numbers.at(i)).value_or(0); };
    return {Type::Decimal, ipc::CreateDecimal(to, number(0), number(1), bits).Union()};
  }
  if (format.size() == 1) {
    const std::int16_t precision = position("efg", format[0]);
    return format == "b"    ? std::pair(Type::Bool, ipc::CreateUnread(to).Union())
           : precision >= 0 ? std::pair(Type::FloatingPoint, ipc::CreateFloatingPoint(to, precision).Union())
                            : std::pair(Type::Int, ipc::CreateInt(to, bits, format == sdk::lower(format)).Union());
  }
  const std::int16_t unit = position("smun", format[2]);
  switch (format[1]) {
    case 'd':
      return {Type::Date, ipc::CreateDate(to, position("Dm", format[2])).Union()};
    case 't':
      return {Type::Time, ipc::CreateTime(to, unit, bits).Union()};
    case 's':
      return {Type::Timestamp, ipc::CreateTimestampDirect(to, unit, format.size() > 4 ? &format[4] : nullptr).Union()};
    case 'D':
      return {Type::Duration, ipc::CreateDuration(to, unit).Union()};
    default:
      return {Type::Interval, ipc::CreateInterval(to, position("MDn", format[2])).Union()};
  }
}

std::pair<Type, flatbuffers::Offset<void>> add_type(Builder& to, const Field& field) {
  if (field.kind == Kind::value) {
    return add_value_type(to, field);
  }
  if (field.kind == Kind::fixed_list) {
    const auto length = sdk::to_number<std::int32_t>(field.format.substr(3));
    if (!length) {
      throw Error(Code::unsupported, "Arrow's rows cannot have 2^31 elements along one axis; write a .npy");
    }
    return {Type::FixedSizeList, ipc::CreateFixedSizeList(to, *length).Union()};
  }
  const std::map<std::string, Type> others{{"n", Type::Null},       {"u", Type::Utf8},        {"U", Type::LargeUtf8},
                                           {"z", Type::Binary},     {"Z", Type::LargeBinary}, {"+l", Type::List},
                                           {"+L", Type::LargeList}, {"+m", Type::Map},        {"+s", Type::Struct}};
  return {others.at(field.format), ipc::CreateUnread(to).Union()};
}

std::vector<flatbuffers::Offset<ipc::Field>> add_children(Builder& to, const Field& parent) {
  std::vector<flatbuffers::Offset<ipc::Field>> added;
  for (const Field& field : parent.children) {
    const auto children = add_children(to, field);
    std::vector<flatbuffers::Offset<ipc::KeyValue>> metadata;
    for (const auto& [key, value] : field.metadata) {
      const auto added_key = to.CreateString(key);
      metadata.push_back(ipc::CreateKeyValue(to, added_key, to.CreateString(value)));
    }
    const auto [kind, type] = add_type(to, field);
    added.push_back(
        ipc::CreateFieldDirect(to, field.name.c_str(), field.is_nullable, kind, type, 0, &children, &metadata));
  }
  return added;
}

/// The nodes and buffers of one record batch, which must not be released meanwhile.
struct Body {
  std::vector<ipc::Node> nodes;
  std::vector<ipc::Buffer> buffers;
  std::vector<Bytes> parts;
  std::uint64_t size = 0;

  void add(const void* data, std::uint64_t bytes) {
    buffers.emplace_back(std::exchange(size, size + padded(bytes)), bytes);
    parts.emplace_back(static_cast<const std::byte*>(data), bytes);
  }

  /// Returns false if some offsets have outgrown the 32 bits that the schema gives them.
  bool add_children(const Field& parent, const ArrowSchema& schema, const ArrowArray& array) {
    for (std::size_t i = 0; i < parent.children.size(); ++i) {
      if (parent.children[i].format != schema.children[i]->format) {
        return false;
      }
      add_own(parent.children[i], *array.children[i]);
      if (!add_children(parent.children[i], *schema.children[i], *array.children[i])) {
        return false;
      }
    }
    return true;
  }

  void add_own(const Field& field, const ArrowArray& array) {
    const auto length = static_cast<std::uint64_t>(array.length);
    nodes.emplace_back(length, array.null_count);
    if (field.kind != Kind::null) {
      add(array.buffers[0], array.null_count == 0 ? 0 : (length + 7) / 8);
    }
    if (field.kind == Kind::value) {
      add(array.buffers[1], field.format == "b" ? (length + 7) / 8 : length * field.dtype.size());
    } else if (field.kind == Kind::list || field.kind == Kind::binary) {
      add(array.buffers[1], (length + 1) * (has_wide_offsets(field) ? 8 : 4));
    }
    if (field.kind == Kind::binary) {
      add(array.buffers[2], has_wide_offsets(field) ? static_cast<const std::uint64_t*>(array.buffers[1])[length]
                                                    : static_cast<const std::uint32_t*>(array.buffers[1])[length]);
    }
  }
};

class FileWriter {
 public:
  FileWriter(const Field& type, Destination& out) : type_(&type), out_(&out) {
    write_padded(std::as_bytes(std::span(magic)));
    Builder to;
    write_message(to, ipc::CreateMessage(to, metadata_version, ipc::Header::Schema, add_schema(to).Union()));
  }

  /// As `Body::add_children`.
  bool write(const Batch& batch) {
    ArrowSchema schema{};
    ArrowArray array{};
    batch.export_to(schema, array);
    const auto release = [](auto* it) { it->release(it); };
    const std::unique_ptr<ArrowSchema, decltype(release)> own_schema(&schema);
    const std::unique_ptr<ArrowArray, decltype(release)> own_array(&array);
    Body body;
    if (!body.add_children(*type_, schema, array)) {
      return false;
    }
    Builder to;
    const std::uint64_t start = offset_;
    const auto header = ipc::CreateRecordBatchDirect(to, batch.rows(), &body.nodes, &body.buffers);
    write_message(to, ipc::CreateMessage(to, metadata_version, ipc::Header::RecordBatch, header.Union(), body.size));
    blocks_.emplace_back(start, offset_ - start, body.size);
    std::ranges::for_each(body.parts, [this](Bytes part) { write_padded(part); });
    return true;
  }

  void finish() {
    write_words({continuation, 0});
    Builder to;
    to.Finish(ipc::CreateFooterDirect(to, metadata_version, add_schema(to), nullptr, &blocks_));
    out_->write(std::as_bytes(std::span(to.GetBufferPointer(), to.GetSize())));
    write_words({to.GetSize()});
    out_->write(std::as_bytes(std::span(magic)));
  }

 private:
  flatbuffers::Offset<ipc::Schema> add_schema(Builder& to) const {
    const auto fields = add_children(to, *type_);
    return ipc::CreateSchemaDirect(to, 0, &fields);
  }

  void write_words(std::initializer_list<std::uint32_t> words) {
    out_->write(std::as_bytes(std::span(words)));
    offset_ += words.size() * sizeof(std::uint32_t);
  }

  void write_padded(Bytes bytes) {
    constexpr std::array<std::byte, 8> zeros{};
    out_->write(bytes);
    out_->write(std::span(zeros).first(padded(bytes.size()) - bytes.size()));
    offset_ += padded(bytes.size());
  }

  void write_message(Builder& to, flatbuffers::Offset<ipc::Message> message) {
    to.Finish(message);
    write_words({continuation, static_cast<std::uint32_t>(padded(to.GetSize()))});
    write_padded(std::as_bytes(std::span(to.GetBufferPointer(), to.GetSize())));
  }

  const Field* type_;
  Destination* out_;
  std::uint64_t offset_ = 0;
  std::vector<ipc::Block> blocks_;
};

}  // namespace

void write_arrow_file(const Dataset& dataset, std::span<const std::int64_t> ids, std::uint64_t buffer_bytes,
                      Destination& out) {
  constexpr std::uint64_t bytes_per_id = 128;  // What planning takes.
  FileWriter file(dataset.type(), out);
  for (std::size_t step = 16; !ids.empty();) {
    const Batch batch = dataset.gather(ids.first(std::min(step, ids.size())));
    if (file.write(batch)) {
      ids = ids.subspan(batch.rows());
      step = std::clamp<std::size_t>(buffer_bytes / (batch.bytes() / batch.rows() + bytes_per_id), 1, 64 * step);
    } else if (step = batch.rows() / 2; step == 0) {
      throw Error(Code::bad_format, "a row has more values than its type allows");
    }
  }
  file.finish();
}

}  // namespace tenon::cli
