#include "arrays.hpp"

#include <algorithm>
#include <cstring>

#include <tenon/sdk/text.hpp>

#include "compressed.hpp"

namespace tenon::table::arrow {
namespace {

using Layout = StoredArray::Layout;

class ArrayBuilder {
 public:
  /// `places` has every compressed buffer that it will need.
  ArrayBuilder(const Contents& contents, const io::Chunk& file, const CompressedBuffers::Places& places)
      : contents_(&contents), file_(&file), places_(&places) {}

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
      const Batch::Buffer& buffer = batch.buffer(type, index);
      return batch.codec.empty() || buffer.size == 0 ? StoredBytes{file_, buffer.offset, buffer.size}
                                                     : places_->at(&buffer);
    };
    const auto add_text = [&](StoredArray& array, std::size_t index) {
      array.children.push_back(checked_array({Layout::values, bytes(index).size, 1, StoredBytes(), bytes(index)}));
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
    return run_end_array(batch.node(type).length, build(type.children.back(), batch), [ends] {
      std::vector<std::byte> bytes(ends->length * ends->width);
      if (!bytes.empty()) {
        ends->data.chunk->read(ends->data.offset, bytes);
      }
      std::vector<std::uint64_t> numbers(ends->width == 0 ? 0 : ends->length);
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        std::memcpy(&numbers[i], &bytes[i * ends->width], ends->width);
      }
      return numbers;
    });
  }

  const Contents* contents_;
  const io::Chunk* file_;
  const CompressedBuffers::Places* places_;
  std::map<std::pair<const ArrowType*, const Dictionary*>, ArrayPointer> dictionaries_;
};

/// Calls `visit(type, batch)` for the type and all below it, in the record batches or dictionaries that hold them.
template <class Visit>
void for_each_node(const ArrowType& type, std::span<const Batch> batches, const Contents& contents,
                   const Visit& visit) {
  std::ranges::for_each(batches, [&](const Batch& batch) { visit(type, batch); });
  for (const ArrowType& child : type.children) {
    if (type.layout != Layout::dictionary) {
      for_each_node(child, batches, contents, visit);
      continue;
    }
    for (const Dictionary& dictionary : contents.dictionaries) {
      if (dictionary.id == type.dictionary) {
        for_each_node(child, dictionary.parts, contents, visit);
      }
    }
  }
}

}  // namespace

void add_array(Column& column, const Context& context, const ArrowType& type, const Contents& contents,
               const storage::Reader& file) {
  CompressedBuffers::Codecs compressed;
  std::string nodes;
  for_each_node(type, contents.batches, contents, [&](const ArrowType& part, const Batch& batch) {
    if (batch.codec.empty()) {
      return;
    }
    nodes += std::to_string(part.place.nodes) + ' ';
    const std::size_t buffers = part.buffers + (part.layout == Layout::text_view ? batch.text_buffers(part) : 0);
    for (std::size_t i = 0; i < buffers; ++i) {
      if (batch.buffer(part, i).size != 0) {
        compressed[&batch.buffer(part, i)] = batch.codec;
      }
    }
  });
  CompressedBuffers::Places places;
  column.chunks = {file.chunk()};
  if (!compressed.empty()) {
    column.chunks.push_back(
        CompressedBuffers::open(context, file, "decoded column " + sdk::digest(nodes), compressed, places));
  }
  column.arrays = {ArrayBuilder(contents, *column.chunks.front(), places).joined(type, contents.batches)};
}

bool has_nulls(const ArrowType& type, const Contents& contents) {
  bool found = false;
  for_each_node(type, contents.batches, contents,
                [&](const ArrowType& part, const Batch& batch) { found |= batch.node(part).nulls != 0; });
  return found;
}

}  // namespace tenon::table::arrow
