// A unit of pages, decoded into Arrow's layout.
#pragma once

#include "page_table.hpp"

namespace tenon::table::parquet {

struct UnitRequest {
  const Unit* unit;
  const Leaf* leaf;
  const Codec* codec;
  bool is_dictionary;
  bool may_stay_in_place;
  /// What `decode_dictionary` gives. It is only called for values of a fixed width.
  std::function<std::shared_ptr<const Bytes>()> dictionary;
};

/// Gives a description, and then the buffers. Plain values that lie verbatim in the file stay there if they may.
Bytes decode_unit(Window& window, const UnitRequest& request);

/// The values of a dictionary, if they have a fixed width.
Bytes decode_dictionary(Window& window, const Unit& unit, const Leaf& leaf, const Codec& codec);

/// The size of the description that these bytes start with. They have 8 at least.
std::uint64_t description_size(ByteSpan start);

class UnitArray {
 public:
  /// `decoded` is where all of the unit's bytes are, and `stored` where its pages are. Texts may be in `dictionary`.
  UnitArray(ByteSpan description, const StoredBytes& decoded, const StoredBytes& stored,
            const ArrayPointer& dictionary);
  /// For a unit that has outgrown its slot.
  UnitArray() = default;
  UnitArray(const UnitArray&) = delete;
  UnitArray& operator=(const UnitArray&) = delete;
  ~UnitArray() = default;

  [[nodiscard]] const StoredArray* array() const { return array_.get(); }
  [[nodiscard]] bool is_in_place() const { return !points_.empty(); }

 private:
  std::vector<codec::SeekPoint> points_;
  ArrayPointer array_;
};

}  // namespace tenon::table::parquet
