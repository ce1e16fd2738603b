// How a format describes a column that may have nulls, text, dictionaries or nesting.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include <tenon/codec/component.hpp>
#include <tenon/io/chunk.hpp>
#include <tenon/table/field.hpp>

namespace tenon::table {

/// Reads ranges of some bytes. There is at least one, and none is empty. Any number of threads call it at once.
using ReadRanges = std::function<void(std::span<const io::Read>)>;

/// One buffer of a stored array.
struct StoredBytes {
  const io::Chunk* chunk = nullptr;  ///< One of the column's `chunks`.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  const std::byte* memory = nullptr;  ///< In place of the chunk.
  /// If there are any, the buffer lies in pieces. They rise from 0, and their `stored` counts from `offset`.
  std::span<const codec::SeekPoint> points{};
  std::shared_ptr<const ReadRanges> reader{};  ///< In place of the chunk, for bytes that are worked out.
};

struct StoredArray;
using ArrayPointer = std::shared_ptr<const StoredArray>;

/// Consecutive items of an array. Without an array, they are null.
struct ArraySlice {
  const StoredArray* array;
  std::uint64_t first;
  std::uint64_t count;
};

/// An array in parts, which it may find only when they are first needed. Any number of threads use it at once.
class TENON_API ArrayParts {
 public:
  /// What a part may ask of the gather that needs it.
  struct Jobs {
    /// They are done side by side, each key's once, and then the items are located again.
    std::map<const void*, std::function<void()>> to_do;
    /// For arrays that last only as long as this gather.
    std::map<const void*, std::shared_ptr<void>> kept;
  };

  ArrayParts() = default;
  ArrayParts(const ArrayParts&) = delete;
  ArrayParts& operator=(const ArrayParts&) = delete;
  virtual ~ArrayParts() = default;

  /// Appends where these items are, or else adds jobs and returns false.
  virtual bool locate(std::uint64_t first, std::uint64_t count, std::vector<ArraySlice>& slices, Jobs& jobs) const = 0;
};

/// Where the buffers of an array are. The layouts are Arrow's, except that text is a list of bytes.
struct StoredArray {
  enum class Layout : std::uint8_t {
    nulls,
    values,      ///< `data` has `width` bytes for each item.
    bits,        ///< `data` has a boolean for each item.
    list,        ///< `data` has offsets of `width` bytes into the child, and one more at the end.
    list_view,   ///< `data` has such offsets in any order, and `sizes` has the lengths.
    text_view,   ///< `data` has Arrow's views. The first child is those same bytes, and the others are the long texts.
    fixed_list,  ///< Each item is `width` items of the child.
    record,      ///< Where the column's type has no record, it stands for its only child.
    dictionary,  ///< `data` has positions in the child, of `width` bytes.
    parts,
    ranges,  ///< `data` has a `ValueRange` of the child for each item, so `width` is 16.
  };

  Layout layout = Layout::nulls;
  std::uint64_t length = 0;
  std::uint64_t width = 0;
  StoredBytes validity{};  ///< A bit for each item, or empty if none is null.
  StoredBytes data{};
  StoredBytes sizes{};
  std::vector<ArrayPointer> children{};
  std::shared_ptr<const ArrayParts> parts{};
};

/// Throws `Code::bad_format` if a buffer or a child is too short. What the buffers hold is checked when it is read.
TENON_API ArrayPointer checked_array(StoredArray array);
/// The items of all `arrays`, one after the other.
TENON_API ArrayPointer joined_array(std::vector<ArrayPointer> arrays);
/// `length` items in runs. `values` has an item for each run. `read_ends` is called when they are first needed.
TENON_API ArrayPointer run_end_array(std::uint64_t length, ArrayPointer values,
                                     std::function<std::vector<std::uint64_t>()> read_ends);

/// Writes a byte for each bit of `packed`, from bit `first` on.
TENON_API void unpack_bits(const std::byte* packed, std::size_t first, std::span<std::byte> into);

struct Column {
  Field field;
  std::uint64_t rows = 0;
  bool has_nulls = false;  ///< At any depth, as far as the metadata says.
  /// One array. Or one for each leaf of the type, in which each record has only the child that leads to that leaf.
  /// A listing needs none.
  std::vector<ArrayPointer> arrays{};
  std::vector<std::shared_ptr<const io::Chunk>> chunks{};
  /// For a field of a record: the source's own column that it is in.
  std::shared_ptr<const Field> within{};
};

}  // namespace tenon::table
