#include "strings.hpp"

#include <algorithm>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/value_ranges.hpp>
#include <tenon/storage/decoded_chunk.hpp>

namespace tenon::table::hdf5 {
namespace {

using Bytes = storage::RecentParts::Bytes;

std::uint64_t number_in(std::span<const std::byte> bytes, std::size_t offset, std::size_t size) {
  std::uint64_t number = 0;
  std::memcpy(&number, &bytes[offset], std::min(size, sizeof number));
  return number;
}

[[noreturn]] void damaged() { refuse("it is damaged: a string is not where its dataset says"); }

class HeapStrings {
 public:
  HeapStrings(File& file, const Member& references)
      : file_(file.object()),
        heap_(file),
        references_(bytes_of(file.context(), references)),
        collections_(file.context()) {}

  /// As a `ReadRanges` of a `ValueRange` for each string.
  void read(std::span<const io::Read> ranges) const {
    const std::size_t each = heap_.reference_bytes();
    Bytes references(io::bytes_of(ranges) / sizeof(ValueRange) * each);
    std::vector<io::Read> reads;
    for (std::span rest(references); const auto& [offset, into] : ranges) {
      reads.push_back({offset / sizeof(ValueRange) * each, rest.first(into.size() / sizeof(ValueRange) * each)});
      rest = rest.subspan(reads.back().into.size());
    }
    (*references_.reader)(reads);

    std::map<std::uint64_t, std::vector<Wanted>> by_collection;
    for (std::span<const std::byte> rest(references); const io::Read& range : ranges) {
      for (std::size_t done = 0; done < range.into.size(); done += sizeof(ValueRange), rest = rest.subspan(each)) {
        store_range({}, 0, 0, &range.into[done]);
        if (const std::uint64_t length = number_in(rest, 0, 4); length != 0) {
          by_collection[number_in(rest, 4, heap_.address_bytes)].push_back(
              {number_in(rest, each - 4, 4), length, &range.into[done]});
        }
      }
    }
    const std::vector<std::pair<std::uint64_t, std::vector<Wanted>>> shares(by_collection.begin(), by_collection.end());
    collections_.for_each(file_, shares.size(), [&](std::size_t i) { find(shares[i].first, shares[i].second); });
  }

 private:
  struct Wanted {
    std::uint64_t index;
    std::uint64_t length;
    std::byte* target;
  };

  void find(std::uint64_t address, std::span<const Wanted> strings) const {
    const auto objects = collections_.get(address, [&] { return objects_in(heap_.base + address); });
    for (const auto& [index, length, target] : strings) {
      const ValueRange object =
          index < objects->size() / sizeof object ? load_range(&(*objects)[index * sizeof object]) : ValueRange();
      if (length > object.end - object.begin) {
        damaged();
      }
      store_range({0, length}, object.begin, length, target);
    }
  }

  /// A `ValueRange` for each index. The collection and each object in it have a header that ends in their size.
  [[nodiscard]] Bytes objects_in(std::uint64_t start) const {
    constexpr std::uint64_t window_bytes = 64U << 10U;
    const auto padded = [](std::uint64_t size) { return (size + 7) / 8 * 8; };
    const std::uint64_t header_bytes = padded(8 + heap_.length_bytes);
    Bytes window;
    std::uint64_t window_start = start;
    const auto header_at = [&](std::uint64_t offset, std::uint64_t end) {
      if (!sdk::lies_within(file_.size(), offset, header_bytes) || end > file_.size()) {
        damaged();
      }
      if (offset + header_bytes > window_start + window.size()) {
        window.resize(std::min(end - offset, window_bytes));
        file_.read(window_start = offset, window);
      }
      return std::span<const std::byte>(window).subspan(offset - window_start, header_bytes);
    };
    const auto first = header_at(start, std::min(start + 4096, file_.size()));
    const std::uint64_t size = number_in(first, 8, heap_.length_bytes);
    if (std::memcmp(first.data(), "GCOL\1", 5) != 0 || !sdk::lies_within(file_.size(), start, size)) {
      damaged();
    }
    Bytes objects;
    for (std::uint64_t next = start + header_bytes, end = start + size; next + header_bytes <= end;) {
      const auto header = header_at(next, end);
      const std::uint64_t index = number_in(header, 0, 2);
      const std::uint64_t length = number_in(header, 8, heap_.length_bytes);
      if (index == 0) {  // The free space.
        break;
      }
      objects.resize(std::max(objects.size(), (index + 1) * sizeof(ValueRange)));
      next += header_bytes;
      store_range({0, length}, next, end - next, &objects[index * sizeof(ValueRange)]);
      next += padded(length);
    }
    return objects;
  }

  storage::Reader file_;
  Heap heap_;
  StoredBytes references_;
  storage::RecentParts collections_;
};

Column column_for(const File& file, const Member& references, bool is_text) {
  Column column{.field = Field::binary(is_text ? "U" : "Z"), .chunks = {file.object().chunk()}};
  column.field.name = references.name;
  return column;
}

}  // namespace

std::shared_ptr<const RowSource> with_nul_padding(const Context& context, const Member& stored,
                                                  std::size_t element_bytes, std::vector<PaddedString> strings) {
  return converted_rows(
      context, stored,
      [element_bytes, strings = std::move(strings)](std::span<const std::byte> from, std::span<std::byte> row) {
        sdk::copy_bytes(from, row);
        for (std::size_t element = 0; element < row.size(); element += element_bytes) {
          for (const auto& [offset, size, has_spaces] : strings) {
            const std::string_view text(reinterpret_cast<const char*>(&from[element + offset]), size);
            const std::size_t length = has_spaces ? text.find_last_not_of(' ') + 1 : std::min(text.find('\0'), size);
            std::ranges::fill(row.subspan(element + offset + length, size - length), std::byte{0});
          }
        }
      });
}

Heap::Heap(File& file) {
  const Id creation(file.check(H5Fget_create_plist(file.id())));
  file.check(H5Pget_userblock(creation, &base));
  file.check(H5Pget_sizes(creation, &address_bytes, &length_bytes));
}

Member strings_in_header(File& file, hid_t dataset, const Member& references, bool is_text) {
  if (bytes_in(references.shape, references.dtype.size()) > UINT16_MAX) {
    refuse("it is damaged: a compact dataset is larger than a header can be");
  }
  std::vector<char*> strings(bytes_in(references.shape, 1));
  const sdk::ScopeExit release([&] { std::ranges::for_each(strings, H5free_memory); });
  file.check(file.reading([&] {
    return H5Dread(dataset, Id(H5Dget_type(dataset)), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                   static_cast<void*>(strings.data()));
  }));
  const auto texts = std::make_shared<std::string>();
  const auto ranges = std::make_shared<std::string>();
  for (const char* const string : strings) {
    sdk::append(*ranges, texts->size());
    sdk::append(*ranges, texts->append(string == nullptr ? "" : string).size());
  }
  return texts_of(column_for(file, references, is_text), references.shape, bytes_in_memory(ranges, *ranges),
                  bytes_in_memory(texts, *texts));
}

Member strings_in_heap(File& file, const Member& references, bool is_text) {
  const auto strings = std::make_shared<const HeapStrings>(file, references);
  const StoredBytes ranges{.size = bytes_in(references.shape, sizeof(ValueRange)),
                           .reader = std::make_shared<ReadRanges>(std::bind_front(&HeapStrings::read, strings))};
  return texts_of(column_for(file, references, is_text), references.shape, ranges,
                  {file.object().chunk().get(), 0, file.object().size()});
}

}  // namespace tenon::table::hdf5
