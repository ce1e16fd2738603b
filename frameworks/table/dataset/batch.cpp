// A batch, and its way out through Arrow's C data interface.
#include <algorithm>
#include <cerrno>

#include <tenon/sdk/text.hpp>

#include "frameworks/table/internals.hpp"

namespace tenon {
namespace {

using table::Array;
using table::Memory;
using Kind = Field::Kind;

/// What an exported schema or array points to. A consumer may move a child out, so each has its own.
template <class Struct>
struct Owned {
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  explicit Owned(std::size_t count) : children(count) {
    std::ranges::transform(children, std::back_inserter(pointers), [](Struct& it) { return &it; });
  }
  ~Owned() {
    for (Struct& child : children) {
      if (child.release != nullptr) {
        child.release(&child);
      }
    }
  }

  static void release(Struct* exported) {
    delete static_cast<Owned*>(exported->private_data);
    exported->release = nullptr;
  }

  std::vector<Struct> children;
  std::vector<Struct*> pointers;
  std::shared_ptr<const void> batch;
  std::string format;
  std::string metadata;
  std::vector<const void*> buffers;
  Memory converted;
};

bool has_offsets(const Field& field) { return field.kind == Kind::list || field.kind == Kind::binary; }

bool has_wide_offsets(const Field& field, const Array& array) {
  const bool needs_them = array.offsets.as<std::uint64_t>().back() > INT32_MAX;
  if (needs_them && field.format == "+m") {
    throw Error(Code::out_of_range, "Arrow's maps hold 2^31 entries at most; gather fewer rows");
  }
  return needs_them || field.format != sdk::lower(field.format);
}

std::string packed(const std::map<std::string, std::string>& metadata) {
  std::string bytes;
  const auto add_size = [&](std::size_t size) {
    const auto number = static_cast<std::int32_t>(size);
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  add_size(metadata.size());
  for (const auto& [key, value] : metadata) {
    add_size(key.size());
    bytes += key;
    add_size(value.size());
    bytes += value;
  }
  return bytes;
}

void export_schema(const std::shared_ptr<const void>& type, const Field& field, const Array& array, ArrowSchema& out) {
  auto owned = std::make_unique<Owned<ArrowSchema>>(field.children.size());
  owned->batch = type;
  owned->format = has_offsets(field) && has_wide_offsets(field, array) ? sdk::upper(field.format) : field.format;
  owned->metadata = field.metadata.empty() ? "" : packed(field.metadata);
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    export_schema(type, field.children[i], array.children[i], owned->children[i]);
  }
  out = {.format = owned->format.c_str(),
         .name = field.name.c_str(),
         .metadata = field.metadata.empty() ? nullptr : owned->metadata.data(),
         .flags = field.is_nullable ? ARROW_FLAG_NULLABLE : 0,
         .n_children = std::ssize(field.children),
         .children = owned->pointers.data(),
         .dictionary = nullptr,
         .release = Owned<ArrowSchema>::release,
         .private_data = owned.get()};
  (void)owned.release();  // NOLINT(bugprone-unused-return-value)
}

/// The offsets or the values as Arrow has them, if ours differ.
Memory converted(const Field& field, const Array& array) {
  Memory memory;
  const std::span<const std::byte> values = array.values.bytes();
  if (has_offsets(field) && !has_wide_offsets(field, array)) {
    memory = Memory(array.length + 1, sizeof(std::uint32_t));
    std::ranges::transform(array.offsets.as<std::uint64_t>(), memory.as<std::uint32_t>().begin(),
                           [](std::uint64_t offset) { return static_cast<std::uint32_t>(offset); });
  } else if (field.format == "b") {
    memory = Memory((array.length + 7) / 8, 1);
    std::ranges::fill(memory.bytes(), std::byte{0});
    for (std::size_t i = 0; i < values.size(); ++i) {
      memory.bytes()[i / 8] |= std::byte{values[i] != std::byte{0}} << i % 8;
    }
  } else if (field.dtype.descr().starts_with('>') && !field.format.starts_with("w:")) {
    const std::size_t width = field.dtype.size();
    memory = Memory(array.length, width);
    for (std::size_t at = 0; at < values.size(); at += width) {
      std::ranges::reverse_copy(values.subspan(at, width), &memory.bytes()[at]);
    }
  }
  return memory;
}

void export_array(const std::shared_ptr<const void>& batch, const Field& field, const Array& array, ArrowArray& out) {
  auto owned = std::make_unique<Owned<ArrowArray>>(field.children.size());
  owned->batch = batch;
  owned->converted = converted(field, array);
  if (field.kind != Kind::null) {
    owned->buffers.push_back(array.validity.bytes().data());
  }
  if (field.kind == Kind::value || has_offsets(field)) {
    const Memory& own = field.kind == Kind::value ? array.values : array.offsets;
    owned->buffers.push_back((owned->converted.bytes().empty() ? own : owned->converted).bytes().data());
  }
  if (field.kind == Kind::binary) {
    owned->buffers.push_back(array.children.front().values.bytes().data());
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    export_array(batch, field.children[i], array.children[i], owned->children[i]);
  }
  out = {.length = static_cast<std::int64_t>(array.length),
         .null_count = static_cast<std::int64_t>(array.nulls),
         .offset = 0,
         .n_buffers = std::ssize(owned->buffers),
         .n_children = std::ssize(field.children),
         .buffers = owned->buffers.data(),
         .children = owned->pointers.data(),
         .dictionary = nullptr,
         .release = Owned<ArrowArray>::release,
         .private_data = owned.get()};
  (void)owned.release();  // NOLINT(bugprone-unused-return-value)
}

struct Stream {
  Batch batch;
  bool has_ended = false;
  std::string error{};

  static Stream& of(const ArrowArrayStream* stream) { return *static_cast<Stream*>(stream->private_data); }

  int export_to(ArrowSchema* schema, ArrowArray* array) try {
    ArrowSchema any_schema{};
    ArrowArray any_array{};
    batch.export_to(any_schema, any_array);
    schema != nullptr ? void(*schema = any_schema) : any_schema.release(&any_schema);
    array != nullptr ? void(*array = any_array) : any_array.release(&any_array);
    return 0;
  } catch (const std::exception& failure) {
    error = failure.what();
    return ENOMEM;
  }
};

}  // namespace

Batch::Batch() : Batch(table::Internals::batch_of(std::make_shared<const Field>(Field::record({})), {})) {}

std::uint64_t Batch::rows() const noexcept { return shared_->rows.length; }

std::uint64_t Batch::bytes() const noexcept { return shared_->rows.bytes(); }

void Batch::export_to(ArrowSchema& schema, ArrowArray& array) const {
  export_schema(shared_->type, *shared_->type, shared_->rows, schema);
  try {
    export_array(shared_, *shared_->type, shared_->rows, array);
  } catch (...) {
    schema.release(&schema);
    throw;
  }
}

void Batch::export_to(ArrowArrayStream& stream) const {
  stream = {
      .get_schema = [](ArrowArrayStream* self, ArrowSchema* out) { return Stream::of(self).export_to(out, nullptr); },
      .get_next =
          [](ArrowArrayStream* self, ArrowArray* out) {
            *out = {};
            return std::exchange(Stream::of(self).has_ended, true) ? 0 : Stream::of(self).export_to(nullptr, out);
          },
      .get_last_error = [](ArrowArrayStream* self) { return Stream::of(self).error.c_str(); },
      .release =
          [](ArrowArrayStream* self) {
            delete &Stream::of(self);
            self->release = nullptr;
          },
      .private_data = new Stream{*this}};
}

}  // namespace tenon
