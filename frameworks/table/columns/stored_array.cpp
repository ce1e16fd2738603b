#include <algorithm>
#include <array>
#include <cstring>

#include <tenon/io/parts.hpp>
#include <tenon/sdk/lazy.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {
namespace {

using Layout = StoredArray::Layout;

void require(std::uint64_t size, std::uint64_t count, std::uint64_t each) {
  if (bytes_in(std::array{count}, each) > size) {
    refuse("it is damaged: a buffer of a column is too short");
  }
}

std::vector<std::uint64_t> bounds_of(std::span<const ArrayPointer> arrays) {
  std::vector<std::uint64_t> bounds{0};
  for (const ArrayPointer& array : arrays) {
    if (array->length > INT64_MAX - bounds.back()) {
      refuse("it is damaged: a column is longer than any file");
    }
    bounds.push_back(bounds.back() + array->length);
  }
  return bounds;
}

class Joined final : public ArrayParts {
 public:
  explicit Joined(std::vector<ArrayPointer> arrays) : arrays_(std::move(arrays)), parts_(bounds_of(arrays_)) {}

  [[nodiscard]] std::uint64_t length() const { return parts_.rows(); }

  bool locate(std::uint64_t first, std::uint64_t count, std::vector<ArraySlice>& slices,
              Jobs& /*jobs*/) const override {
    while (count != 0) {
      const std::size_t part = parts_.part_of(first);
      const std::uint64_t some = std::min(count, parts_.first_row(part + 1) - first);
      slices.push_back({arrays_[part].get(), first - parts_.first_row(part), some});
      first += some;
      count -= some;
    }
    return true;
  }

 private:
  std::vector<ArrayPointer> arrays_;
  Parts parts_;
};

class RunEnds final : public ArrayParts {
 public:
  RunEnds(std::uint64_t length, ArrayPointer values, std::function<std::vector<std::uint64_t>()> read_ends)
      : length_(length), values_(std::move(values)), read_ends_(std::move(read_ends)) {}

  bool locate(std::uint64_t first, std::uint64_t count, std::vector<ArraySlice>& slices, Jobs& jobs) const override {
    const std::vector<std::uint64_t>* const ends = ends_.find();
    if (ends == nullptr) {
      jobs.to_do.try_emplace(this, [this] { ends_.keep(checked_ends()); });
      return false;
    }
    auto end = std::ranges::upper_bound(*ends, first);
    for (std::uint64_t item = first; item < first + count; ++item) {
      end += *end == item ? 1 : 0;
      slices.push_back({values_.get(), static_cast<std::uint64_t>(end - ends->begin()), 1});
    }
    return true;
  }

 private:
  [[nodiscard]] std::vector<std::uint64_t> checked_ends() const {
    std::vector<std::uint64_t> ends = read_ends_();
    if (ends.empty() || ends.size() > values_->length || ends.back() < length_ ||
        std::ranges::adjacent_find(ends, std::greater_equal()) != ends.end()) {
      refuse("it is damaged: the runs of a column do not rise to its length");
    }
    return ends;
  }

  std::uint64_t length_;
  ArrayPointer values_;
  std::function<std::vector<std::uint64_t>()> read_ends_;
  sdk::Lazy<std::vector<std::uint64_t>> ends_;
};

}  // namespace

ArrayPointer checked_array(StoredArray array) {
  const std::uint64_t length = array.length;
  require(INT64_MAX, length, 1);
  require(array.validity.size, array.validity.size == 0 ? 0 : (length + 7) / 8, 1);
  switch (array.layout) {
    case Layout::bits:
      require(array.data.size, (length + 7) / 8, 1);
      break;
    case Layout::list:
      require(array.data.size, length == 0 ? 0 : length + 1, array.width);
      break;
    case Layout::list_view:
      require(std::min(array.data.size, array.sizes.size), length, array.width);
      break;
    case Layout::fixed_list:
    case Layout::record:
      for (const ArrayPointer& child : array.children) {
        require(child->length, length, array.layout == Layout::record ? 1 : array.width);
      }
      break;
    default:
      require(array.data.size, length, array.width);
  }
  return std::make_shared<const StoredArray>(std::move(array));
}

ArrayPointer joined_array(std::vector<ArrayPointer> arrays) {
  if (arrays.size() == 1) {
    return arrays.front();
  }
  auto joined = std::make_shared<const Joined>(std::move(arrays));
  return checked_array({.layout = Layout::parts, .length = joined->length(), .parts = joined});
}

ArrayPointer run_end_array(std::uint64_t length, ArrayPointer values,
                           std::function<std::vector<std::uint64_t>()> read_ends) {
  return checked_array({.layout = Layout::parts,
                        .length = length,
                        .parts = std::make_shared<RunEnds>(length, std::move(values), std::move(read_ends))});
}

void unpack_bits(const std::byte* packed, std::size_t first, std::span<std::byte> into) {
  for (std::size_t i = 0; i < into.size();) {
    const std::size_t bit = first + i;
    if (bit % 8 != 0 || into.size() - i < 8) {
      into[i++] = packed[bit / 8] >> (bit % 8) & std::byte{1};
      continue;
    }
    // Byte n of eight copies keeps bit n, which the addition carries to its top.
    const std::uint64_t spread =
        std::to_integer<std::uint64_t>(packed[bit / 8]) * 0x0101010101010101 & 0x8040201008040201;
    const std::uint64_t eight = (spread + 0x7F7F7F7F7F7F7F7F) >> 7U & 0x0101010101010101;
    std::memcpy(&into[i], &eight, sizeof eight);
    i += sizeof eight;
  }
}

}  // namespace tenon::table
