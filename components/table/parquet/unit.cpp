#include "unit.hpp"

#include <deque>
#include <ranges>

#include <tenon/sdk/bytes.hpp>

#include "nesting.hpp"
#include "values.hpp"

namespace tenon::table::parquet {
namespace {

using Layout = StoredArray::Layout;
using Numbers = std::vector<std::uint32_t>;

/// A description is this, its nodes, and its seek points.
struct Counts {
  std::uint32_t nodes;
  std::uint32_t points;
};

/// Each is the only child of the one before. The ranges count from the end of the description. If there are seek
/// points, the last one's data is in the file.
struct Node {
  std::uint64_t layout;
  std::uint64_t length;
  std::uint64_t width;
  io::ByteRange validity{};
  io::ByteRange data{};
  io::ByteRange sizes{};
};

template <class T>
ByteSpan bytes_of(const std::vector<T>& items) {
  return std::as_bytes(std::span(items));
}

/// The buffers that it is given must stay until `finish`.
class UnitWriter {
 public:
  Node& add(Layout layout, std::uint64_t length, std::uint64_t width, std::span<const std::uint8_t> is_valid = {}) {
    Bytes& bits = own_.emplace_back((is_valid.size() + 7) / 8);
    for (std::size_t i = 0; i < is_valid.size(); ++i) {
      bits[i / 8] |= std::byte{is_valid[i]} << i % 8;
    }
    return nodes_.emplace_back(Node{static_cast<std::uint64_t>(layout), length, width, place(bits)});
  }

  io::ByteRange place(ByteSpan buffer) {
    buffers_.push_back(buffer);
    return {std::exchange(size_, size_ + buffer.size()), buffer.size()};
  }

  [[nodiscard]] Bytes finish(const std::vector<codec::SeekPoint>& points) {
    const std::vector<Counts> counts{
        {static_cast<std::uint32_t>(nodes_.size()), static_cast<std::uint32_t>(points.size())}};
    buffers_.insert(buffers_.begin(), {bytes_of(counts), bytes_of(nodes_), bytes_of(points)});
    Bytes all;
    all.reserve(description_size(buffers_.front()) + size_);
    for (const ByteSpan buffer : buffers_) {
      all.insert(all.end(), buffer.begin(), buffer.end());
    }
    return all;
  }

 private:
  std::vector<Node> nodes_;
  std::vector<ByteSpan> buffers_;
  std::deque<Bytes> own_;
  std::uint64_t size_ = 0;
};

/// Parquet leaves nulls out, and Arrow has a place for each.
template <class T>
void make_room_for_nulls(std::vector<T>& values, std::uint64_t each, const Items& items) {
  if (items.is_valid.empty()) {
    return;
  }
  checked(static_cast<std::int64_t>(items.count * each * sizeof(T)), max_page_bytes, "the size of a page's values");
  std::vector<T> spread(items.count * each);
  for (std::size_t i = 0, next = 0; i < items.count; ++i) {
    if (items.is_valid[i] != 0) {
      std::copy_n(&values[next++ * each], each, &spread[i * each]);
    }
  }
  values = std::move(spread);
}

class UnitDecoder {
 public:
  UnitDecoder(Window& window, const UnitRequest& request) : request_(&request), leaf_(request.leaf) {
    const io::ByteRange stored = request.unit->stored;
    Nesting nesting(*leaf_, *request.unit);
    for (std::uint64_t offset = stored.offset; offset < stored.offset + stored.size;) {
      Page page(window, offset, *leaf_, *request.codec);
      offset = page.end();
      if (request.is_dictionary ? page.is_dictionary() : page.is_data()) {
        if (!may_stay(page) || leaf_->width == 0) {
          page.decode();
        }
        shares_.push_back(request.is_dictionary ? Share{0, page.count(), page.count()} : nesting.add(page));
        count_ += shares_.back().count;
        pages_.push_back(std::move(page));
      }
    }
    items_ = request.is_dictionary ? std::vector<Items>{{count_}} : nesting.finish();
    if (items_.front().count != request.unit->rows) {
      damaged("a page has other rows than its index says");
    }
    if (leaf_->is_always_null && !request.is_dictionary && count_ != 0) {
      damaged("a column whose type is null has values");
    }
  }

  Bytes decode() {
    for (std::size_t i = 0; i + 1 < items_.size(); ++i) {
      add_level(leaf_->levels[i], items_[i]);
    }
    leaf_->width == 0 ? add_texts() : add_fixed();
    return out_.finish(points_);
  }

 private:
  [[nodiscard]] bool may_stay(const Page& page) const {
    return request_->may_stay_in_place && leaf_->conversion == Conversion::none &&
           leaf_->physical != thrift::Physical::BOOLEAN && page.may_be_verbatim();
  }

  void add_level(const Level& level, const Items& items) {
    const Numbers& offsets = items.offsets;
    const auto differs = [&](std::uint32_t begin, std::uint32_t end) { return end - begin != offsets[1]; };
    if (level.layout == Layout::record) {
      out_.add(Layout::record, items.count, 0, items.is_valid);
    } else if (items.count != 0 && items.is_valid.empty() && offsets.front() == 0 &&
               std::ranges::adjacent_find(offsets, differs) == offsets.end()) {
      out_.add(Layout::fixed_list, items.count, offsets[1]);
    } else {
      out_.add(Layout::list, items.count, sizeof(std::uint32_t), items.is_valid).data = out_.place(bytes_of(offsets));
    }
  }

  /// Sets the seek points, if every page has some for that range of its values. Returns how many bytes those are.
  std::uint64_t stay_in_place(std::span<const io::ByteRange> ranges) {
    std::uint64_t before = 0;
    for (std::size_t i = 0; i < pages_.size(); before += ranges[i++].size) {
      if (ranges[i].size == 0) {
        continue;
      }
      const auto points = may_stay(pages_[i]) && before + ranges[i].size <= UINT32_MAX
                              ? pages_[i].seek_points(ranges[i], request_->unit->stored.offset)
                              : std::vector<codec::SeekPoint>();
      if (points.empty()) {
        points_.clear();
        return 0;
      }
      for (const auto& [decoded, stored] : points) {
        points_.push_back({static_cast<std::uint32_t>(before + decoded), stored});
      }
    }
    return before;
  }

  /// A page that is not in the dictionary is decoded whole. Of texts, the bytes of other units' rows stay behind.
  void add_share(std::size_t page) {
    const Share share = shares_[page];
    const auto keep_share = [&](auto& items, std::uint64_t each) {
      const auto start = items.end() - static_cast<std::ptrdiff_t>(share.total * each);
      items.erase(start, start + static_cast<std::ptrdiff_t>(share.first * each));
      items.resize(items.size() - (share.total - share.first - share.count) * each);
    };
    add_values(*leaf_, pages_[page].encoding(), pages_[page].values(), share.total, values_);
    keep_share(values_.bytes, leaf_->width);
    keep_share(values_.starts, leaf_->width == 0 ? 1 : 0);
    keep_share(values_.sizes, leaf_->width == 0 ? 1 : 0);
  }

  Numbers positions_in(std::size_t page) {
    return read_positions(pages_[page].values(), shares_[page].first, shares_[page].count);
  }

  void add_fixed() {
    const Items& items = items_.back();
    std::vector<io::ByteRange> ranges;
    for (const Share& share : shares_) {
      ranges.push_back({share.first * leaf_->width, share.count * leaf_->width});
    }
    Node& node = out_.add(Layout::values, items.count, leaf_->width, items.is_valid);
    if (node.data.size = items.is_valid.empty() ? stay_in_place(ranges) : 0; node.data.size != 0) {
      return;
    }
    for (std::size_t i = 0; i < pages_.size(); ++i) {
      if (uses_dictionary(pages_[i].encoding()) && shares_[i].count != 0) {
        add_from_dictionary(*request_->dictionary(), leaf_->width, positions_in(i), values_.bytes);
      } else if (shares_[i].count != 0) {
        add_share(i);
      }
    }
    make_room_for_nulls(values_.bytes, leaf_->width, items);
    node.data = out_.place(values_.bytes);
  }

  /// Texts in a dictionary stay there. Positions then count the unit's own texts first, and the dictionary's after
  /// them.
  void add_texts() {
    std::uint64_t own = 0;
    for (std::size_t i = 0; i < pages_.size(); ++i) {
      own += uses_dictionary(pages_[i].encoding()) ? 0 : shares_[i].count;
    }
    const bool is_indirect = own != count_;
    std::vector<io::ByteRange> ranges;
    for (std::size_t i = 0; i < pages_.size(); ++i) {
      const std::size_t before = values_.bytes.size();
      if (uses_dictionary(pages_[i].encoding())) {
        for (const std::uint32_t position : positions_in(i)) {
          positions_.push_back(static_cast<std::uint32_t>(own + std::min<std::uint64_t>(position, max_page_values)));
        }
      } else {
        add_share(i);
        for (std::uint64_t text = values_.sizes.size() - shares_[i].count; is_indirect && text < values_.sizes.size();
             ++text) {
          positions_.push_back(static_cast<std::uint32_t>(text));
        }
      }
      ranges.push_back({0, values_.bytes.size() - before});
    }
    if (is_indirect) {
      make_room_for_nulls(positions_, 1, items_.back());
      out_.add(Layout::dictionary, positions_.size(), sizeof(std::uint32_t), items_.back().is_valid).data =
          out_.place(bytes_of(positions_));
    }
    add_own_texts(is_indirect ? Items{own} : items_.back(), ranges);
  }

  /// For short texts, their places would take nearly as much room as a copy.
  void add_own_texts(const Items& items, std::span<const io::ByteRange> ranges) {
    constexpr std::uint64_t short_text = 64;
    const std::uint64_t in_place = values_.bytes.size() >= short_text * items.count ? stay_in_place(ranges) : 0;
    make_room_for_nulls(values_.starts, 1, items);
    make_room_for_nulls(values_.sizes, 1, items);
    Node& texts =
        out_.add(in_place != 0 ? Layout::list_view : Layout::list, items.count, sizeof(std::uint32_t), items.is_valid);
    if (in_place != 0) {
      texts.data = out_.place(bytes_of(values_.starts));
      texts.sizes = out_.place(bytes_of(values_.sizes));
      out_.add(Layout::values, in_place, 1).data.size = in_place;
      return;
    }
    std::uint32_t end = 0;
    for (std::size_t i = 0; i < items.count; ++i) {
      if (values_.sizes[i] != 0) {
        std::memmove(&values_.bytes[end], &values_.bytes[values_.starts[i]], values_.sizes[i]);
      }
      values_.starts[i] = std::exchange(end, end + values_.sizes[i]);
    }
    values_.starts.push_back(end);
    texts.data = out_.place(bytes_of(values_.starts));
    out_.add(Layout::values, end, 1).data = out_.place(ByteSpan(values_.bytes).first(end));
  }

  const UnitRequest* request_;
  const Leaf* leaf_;
  std::vector<Page> pages_;
  std::vector<Share> shares_;  // Of each page.
  std::uint64_t count_ = 0;    // Of all those values.
  std::vector<Items> items_;
  Values values_;
  Numbers positions_;
  std::vector<codec::SeekPoint> points_;
  UnitWriter out_;
};

template <class T>
std::vector<T> take_all(ByteSpan& bytes, std::size_t count) {
  const ByteSpan taken = take_bytes(bytes, count * sizeof(T));
  std::vector<T> items(count);
  sdk::copy_bytes(taken, std::as_writable_bytes(std::span(items)));
  return items;
}

}  // namespace

Bytes decode_unit(Window& window, const UnitRequest& request) { return UnitDecoder(window, request).decode(); }

Bytes decode_dictionary(Window& window, const Unit& unit, const Leaf& leaf, const Codec& codec) {
  Values values;
  if (unit.stored.size != 0) {
    if (Page page(window, unit.stored.offset, leaf, codec); page.is_dictionary()) {
      add_values(leaf, page.encoding(), page.values(), page.count(), values);
    }
  }
  return std::move(values.bytes);
}

std::uint64_t description_size(ByteSpan start) {
  const Counts counts = take_all<Counts>(start, 1).front();
  return sizeof counts + counts.nodes * sizeof(Node) + counts.points * sizeof(codec::SeekPoint);
}

UnitArray::UnitArray(ByteSpan description, const StoredBytes& decoded, const StoredBytes& stored,
                     const ArrayPointer& dictionary) {
  const std::uint64_t start = description_size(description);
  const Counts counts = take_all<Counts>(description, 1).front();
  const std::vector<Node> nodes = take_all<Node>(description, counts.nodes);
  points_ = take_all<codec::SeekPoint>(description, counts.points);
  const auto bytes_at = [&](io::ByteRange range) {
    if (!sdk::lies_within(decoded.size, start + range.offset, range.size)) {
      refuse("its decoded pages in the node's cache are damaged; run 'tenon cache clear'");
    }
    const std::uint64_t offset = start + range.offset;
    return StoredBytes{decoded.chunk, decoded.offset + offset, range.size,
                       decoded.memory == nullptr ? nullptr : decoded.memory + offset};
  };
  for (const Node& node : std::views::reverse(nodes)) {
    StoredArray array{static_cast<Layout>(node.layout), node.length, node.width, bytes_at(node.validity)};
    array.data = !array_ && is_in_place() ? StoredBytes{stored.chunk, stored.offset, node.data.size, nullptr, points_}
                                          : bytes_at(node.data);
    array.sizes = bytes_at(node.sizes);
    if (array.layout == Layout::dictionary) {
      array_ = array_->length == 0 ? dictionary : joined_array({array_, dictionary});
    }
    array.children.assign(array_ ? 1 : 0, array_);
    array_ = checked_array(std::move(array));
  }
}

}  // namespace tenon::table::parquet
