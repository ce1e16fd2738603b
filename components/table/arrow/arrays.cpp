#include "arrays.hpp"

#include <algorithm>
#include <cstring>

namespace tenon::table::arrow {
namespace {

using Layout = StoredArray::Layout;

class ArrayBuilder {
 public:
  ArrayBuilder(const Contents& contents, const storage::Reader& file) : contents_(&contents), file_(&file) {}

  ArrayPointer joined(const ArrowType& type, std::span<const Batch> batches) {
    std::vector<ArrayPointer> arrays;
    for (const Batch& batch : batches) {
      if (arrays.emplace_back(build(type, batch))->length != batch.length) {
        refuse("it is damaged: a column has another length than its record batch");
      }
    }
    return joined_array(std::move(arrays));
  }

 private:
  ArrayPointer build(const ArrowType& type, const Batch& batch) {
    const auto [length, nulls] = batch.node(type);
    if (type.layout == Layout::nulls || length == 0) {
      return checked_array({.length = length});
    }
    if (type.layout == Layout::parts) {
      return runs(type, batch);
    }
    const auto bytes = [&](std::size_t index) {
      return StoredBytes{chunk_, batch.buffer(type, index).offset, batch.buffer(type, index).size};
    };
    const auto add_text = [&](StoredArray& array, std::size_t index) {
      array.children.push_back(checked_array({Layout::values, bytes(index).size, 1, {}, bytes(index)}));
    };
    if (nulls != 0 && bytes(0).size == 0) {
      refuse("it is damaged: a column has nulls, but does not say where");
    }
    StoredArray array{type.layout, length, type.width, nulls == 0 ? StoredBytes() : bytes(0)};
    array.data = type.layout == Layout::record || type.layout == Layout::fixed_list ? StoredBytes() : bytes(1);
    array.sizes = type.layout == Layout::list_view ? bytes(2) : StoredBytes();
    if (type.layout == Layout::text_view) {
      for (std::size_t i = 0; i <= batch.text_buffers(type); ++i) {
        add_text(array, 1 + i);
      }
    } else if (type.layout == Layout::list && type.children.empty()) {
      add_text(array, 2);
    }
    for (const ArrowType& child : type.children) {
      array.children.push_back(type.layout == Layout::dictionary ? dictionary(type, batch) : build(child, batch));
    }
    return checked_array(std::move(array));
  }

  /// The latest one before the batch. One that is all null needs none.
  ArrayPointer dictionary(const ArrowType& type, const Batch& batch) {
    const auto earlier =
        std::span(contents_->dictionaries).first(std::min(batch.dictionaries_before, contents_->dictionaries.size()));
    const auto found = std::ranges::find(earlier.rbegin(), earlier.rend(), type.dictionary, &Dictionary::id);
    if (found == earlier.rend()) {
      return checked_array({});
    }
    ArrayPointer& array = dictionaries_[{&type, &*found}];
    return array = array ? array : joined(type.children.front(), found->parts);
  }

  ArrayPointer runs(const ArrowType& type, const Batch& batch) {
    const ArrayPointer ends = build(type.children.front(), batch);
    return run_end_array(batch.node(type).length, build(type.children.back(), batch), [ends, file = *file_] {
      std::vector<std::byte> bytes(ends->length * ends->width);
      file.read(ends->data.offset, bytes);
      std::vector<std::uint64_t> numbers(ends->width == 0 ? 0 : ends->length);
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        std::memcpy(&numbers[i], &bytes[i * ends->width], ends->width);
      }
      return numbers;
    });
  }

  const Contents* contents_;
  const storage::Reader* file_;
  const io::Chunk* chunk_ = file_->chunk().get();
  std::map<std::pair<const ArrowType*, const Dictionary*>, ArrayPointer> dictionaries_;
};

bool has_nulls(const ArrowType& type, std::span<const Batch> batches, const Contents& contents) {
  const auto in_child = [&](const ArrowType& child) {
    return type.layout != Layout::dictionary
               ? has_nulls(child, batches, contents)
               : std::ranges::any_of(contents.dictionaries, [&](const Dictionary& it) {
                   return it.id == type.dictionary && has_nulls(child, it.parts, contents);
                 });
  };
  return std::ranges::any_of(batches, [&](const Batch& it) { return it.node(type).nulls != 0; }) ||
         std::ranges::any_of(type.children, in_child);
}

}  // namespace

ArrayPointer array_of(const ArrowType& type, const Contents& contents, const storage::Reader& file) {
  return ArrayBuilder(contents, file).joined(type, contents.batches);
}

bool has_nulls(const ArrowType& type, const Contents& contents) { return has_nulls(type, contents.batches, contents); }

}  // namespace tenon::table::arrow
