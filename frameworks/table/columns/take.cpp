#include "frameworks/table/columns/take.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <tenon/sdk/value_ranges.hpp>

namespace tenon::table {
namespace {

using Kind = Field::Kind;
using Layout = StoredArray::Layout;

constexpr std::uint64_t most_items = std::uint64_t{1} << 56U;

/// A negative one becomes larger than any array.
std::uint64_t number_at(const std::byte* bytes, std::uint64_t width) {
  std::uint64_t number = 0;
  if (width == sizeof(std::uint32_t)) {
    std::memcpy(&number, bytes, sizeof(std::uint32_t));
  } else {
    std::memcpy(&number, bytes, width);
  }
  return number;
}

/// `first` and `count` come from a file.
ArraySlice slice_of(const StoredArray& array, std::uint64_t first, std::uint64_t count) {
  if (first > array.length || count > array.length - first) [[unlikely]] {
    refuse("it is damaged: the offsets of a row go backwards, or lead past its values");
  }
  return {&array, first, count};
}

std::uint64_t sum(std::uint64_t total, std::uint64_t count, std::uint64_t times = 1) {
  if (__builtin_mul_overflow(count, times, &count) || count > most_items - total) [[unlikely]] {
    throw Error(Code::out_of_memory, "these rows have more values than memory can hold");
  }
  return total + count;
}

std::size_t bytes_of_bits(const ArraySlice& slice) { return (slice.first % 8 + slice.count + 7) / 8; }

/// One array of the result. The steps that it gives to the plan keep it alive.
class Take : public std::enable_shared_from_this<Take> {
 public:
  Take(Plan& plan, const Field& field, std::vector<ArraySlice> slices, Array& out, std::span<std::byte> room)
      : plan_(&plan), field_(&field), slices_(std::move(slices)), out_(&out), room_(room) {}

  void start() {
    while (has([](const StoredArray& it) { return it.layout == Layout::parts; })) {
      if (!locate_parts()) {
        then(&Take::start);
        return;
      }
    }
    is_direct_ = !has([this](const StoredArray& it) { return is_indirect(it); });
    read_bits([this](const StoredArray& it) { return validity_of(it); }, &Take::drop_nulls, &Take::go_on);
  }

 private:
  using Step = void (Take::*)();

  /// What a slice needs of a buffer.
  struct Need {
    const StoredBytes* bytes = nullptr;
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  void then(Step step) {
    plan_->then([self = shared_from_this(), step] { ((*self).*step)(); });
  }

  template <class Test>
  [[nodiscard]] bool has(Test test) const {
    return std::ranges::any_of(slices_, [&](const ArraySlice& it) { return it.array != nullptr && test(*it.array); });
  }

  /// Whether its items are those of another array.
  [[nodiscard]] bool is_indirect(const StoredArray& array) const {
    return array.layout == Layout::dictionary || array.layout == Layout::nulls ||
           (array.layout == Layout::record && field_->kind != Kind::record);
  }

  /// The nulls of the final arrays are read last, together.
  [[nodiscard]] const StoredBytes* validity_of(const StoredArray& array) const {
    return array.validity.size != 0 && (is_direct_ || is_indirect(array)) ? &array.validity : nullptr;
  }

  /// Reads what `needs(slice, add)` asks for into `scratch_`, in order. Returns false if that is nothing.
  template <class Needs>
  bool read(Needs needs) {
    std::uint64_t total = 0;
    const auto for_each_need = [&](auto add) {
      for (const ArraySlice& slice : slices_) {
        if (slice.array != nullptr) {
          needs(slice, add);
        }
      }
    };
    for_each_need([&](const Need& need) { total = sum(total, need.size); });
    if (total == 0) {
      return false;
    }
    scratch_ = Memory(total, 1);
    std::byte* next = scratch_.bytes().data();
    for_each_need([&](const Need& need) {
      plan_->read(*need.bytes, need.offset, {std::exchange(next, next + need.size), need.size});
    });
    return true;
  }

  /// Takes the step `with` the bits of the buffers that `bits_of` chooses, or else the one `without`, if there is one.
  template <class BitsOf>
  void read_bits(BitsOf bits_of, Step with, Step without) {
    if (read([&](const ArraySlice& slice, auto add) {
          if (const StoredBytes* const bits = bits_of(*slice.array)) {
            add(Need{bits, slice.first / 8, bytes_of_bits(slice)});
          }
        })) {
      then(with);
    } else if (without != nullptr) {
      (this->*without)();
    }
  }

  /// Returns false if some must wait for the plan's jobs.
  bool locate_parts() {
    std::vector<ArraySlice> located;
    located.reserve(slices_.size());
    bool has_all = true;
    for (const ArraySlice& slice : slices_) {
      const std::size_t before = located.size();
      const bool has_parts = slice.array != nullptr && slice.array->layout == Layout::parts;
      if (!has_parts || !slice.array->parts->locate(slice.first, slice.count, located, plan_->jobs())) {
        has_all &= !has_parts;
        located.resize(before);
        located.push_back(slice);
      }
    }
    slices_ = std::move(located);
    return has_all;
  }

  void drop_nulls() {
    const std::uint8_t* bits = scratch_.as<std::uint8_t>().data();
    for (const ArraySlice& slice : std::exchange(slices_, {})) {
      if (slice.array == nullptr || validity_of(*slice.array) == nullptr) {
        slices_.push_back(slice);
        continue;
      }
      for (std::uint64_t i = 0, bit = slice.first % 8; i < slice.count; ++i, ++bit) {
        append(slices_, {(bits[bit / 8] >> bit % 8 & 1U) != 0 ? slice.array : nullptr, slice.first + i, 1});
      }
      bits += bytes_of_bits(slice);
    }
    go_on();
  }

  void go_on() {
    if (is_direct_) {
      take_items();
      return;
    }
    const bool reads = read([](const ArraySlice& slice, auto add) {
      if (const StoredArray& array = *slice.array; array.layout == Layout::dictionary) {
        add(Need{&array.data, slice.first * array.width, slice.count * array.width});
      }
    });
    reads ? then(&Take::follow) : follow();
  }

  void follow() {
    const std::byte* positions = scratch_.bytes().data();
    for (const ArraySlice& slice : std::exchange(slices_, {})) {
      const StoredArray* const array = slice.array;
      if (array == nullptr || !is_indirect(*array)) {
        append(slices_, slice);
      } else if (array->layout != Layout::dictionary) {
        append(slices_, {array->children.empty() ? nullptr : array->children.front().get(), slice.first, slice.count});
      } else {
        for (std::uint64_t i = 0; i < slice.count; ++i, positions += array->width) {
          append(slices_, slice_of(*array->children.front(), number_at(positions, array->width), 1));
        }
      }
    }
    start();
  }

  void take_items() {
    note_nulls();
    if (field_->kind == Kind::value) {
      take_values();
    } else if (field_->kind == Kind::record) {
      take_records();
    } else if (field_->kind != Kind::null) {
      read(needs_of_lists) ? then(&Take::take_lists) : take_lists();
    }
  }

  void note_nulls() {
    for (const ArraySlice& slice : slices_) {
      out_->length = sum(out_->length, slice.count);
      out_->nulls += slice.array == nullptr ? slice.count : 0;
    }
    if (out_->nulls == 0 || field_->kind == Kind::null) {
      return;
    }
    out_->validity = Memory((out_->length + 7) / 8, 1);
    const auto bits = out_->validity.as<std::uint8_t>();
    std::ranges::fill(bits, 0);
    for (std::uint64_t item = 0; const ArraySlice& slice : slices_) {
      for (std::uint64_t i = item; slice.array != nullptr && i < item + slice.count; ++i) {
        bits[i / 8] |= static_cast<std::uint8_t>(1U << i % 8);
      }
      item += slice.count;
    }
  }

  void take_values() {
    const std::uint64_t width = field_->dtype.size();
    const bool fits = width != 0 && room_.size() % width == 0 && room_.size() / width == out_->length;
    out_->values = fits && !room_.empty() ? Memory(room_) : Memory(out_->length, width);
    std::span<std::byte> rest = out_->values.bytes();
    for (const ArraySlice& slice : slices_) {
      const std::span<std::byte> into = rest.first(slice.count * width);
      rest = rest.subspan(into.size());
      if (slice.array == nullptr) {
        std::ranges::fill(into, std::byte{0});
      } else if (slice.array->layout != Layout::bits) {
        plan_->fill(slice.array->data, slice.first * width, into);
      }
    }
    read_bits([](const StoredArray& it) { return it.layout == Layout::bits ? &it.data : nullptr; }, &Take::unpack,
              nullptr);
  }

  void unpack() {
    const std::byte* bits = scratch_.bytes().data();
    for (std::size_t item = 0; const ArraySlice& slice : slices_) {
      if (slice.array != nullptr && slice.array->layout == Layout::bits) {
        unpack_bits(bits, slice.first % 8, out_->values.bytes().subspan(item, slice.count));
        bits += bytes_of_bits(slice);
      }
      item += slice.count;
    }
  }

  void take_records() {
    out_->children.resize(field_->children.size());
    for (std::size_t i = 0; i < field_->children.size(); ++i) {
      std::vector<ArraySlice> slices = slices_;
      for (ArraySlice& slice : slices) {
        slice.array = slice.array == nullptr ? nullptr : slice.array->children.at(i).get();
      }
      take(*plan_, field_->children[i], std::move(slices), out_->children[i]);
    }
  }

  static constexpr auto needs_of_lists = [](const ArraySlice& slice, auto add) {
    const StoredArray& array = *slice.array;
    const std::uint64_t offset = slice.first * array.width;
    if (array.layout != Layout::fixed_list) {
      add(Need{&array.data, offset, (slice.count + (array.layout == Layout::list ? 1 : 0)) * array.width});
    }
    if (array.layout == Layout::list_view) {
      add(Need{&array.sizes, offset, slice.count * array.width});
    }
  };

  /// A view has its length, and then either up to 12 bytes of text, or a prefix, a buffer and an offset in that.
  static ArraySlice text_of(const StoredArray& array, std::uint64_t item, const std::byte* view) {
    constexpr std::uint64_t word = 4;
    const std::uint64_t length = number_at(view, word);
    if (length <= array.width - word) {
      return {array.children.front().get(), item * array.width + word, length};
    }
    const std::uint64_t buffer = number_at(view + 2 * word, word) + 1;
    if (buffer >= array.children.size()) {
      refuse("it is damaged: a text lies in a buffer that it does not have");
    }
    return slice_of(*array.children[buffer], number_at(view + 3 * word, word), length);
  }

  /// The items of the `i`-th list of `slice`. `read` is what `needs_of_lists` has asked for it.
  static ArraySlice list_of(const ArraySlice& slice, std::uint64_t i, const std::byte* read) {
    const StoredArray& array = *slice.array;
    const auto number = [&](std::uint64_t at) { return number_at(read + at * array.width, array.width); };
    switch (array.layout) {
      case Layout::fixed_list:
        return {array.children.front().get(), (slice.first + i) * array.width, array.width};
      case Layout::list:
        return slice_of(*array.children.front(), number(i), number(i + 1) - number(i));
      case Layout::ranges: {
        const ValueRange range = load_range(read + i * sizeof range);
        return slice_of(*array.children.front(), range.begin, range.end - range.begin);
      }
      case Layout::list_view:
        return slice_of(*array.children.front(), number(i), number(slice.count + i));
      default:
        return text_of(array, slice.first + i, read + i * array.width);
    }
  }

  /// Such lists are not visited one by one: empty ones take no room, so a small file may hold any number.
  static bool is_one_run(const ArraySlice& slice, std::uint64_t length) {
    return slice.array == nullptr || (slice.array->layout == Layout::fixed_list && slice.array->width == length);
  }

  void take_lists() {
    const bool is_fixed = field_->kind == Kind::fixed_list;
    const std::uint64_t length = is_fixed ? length_of(*field_) : 0;
    out_->offsets = Memory(is_fixed ? 0 : out_->length + 1, sizeof(std::uint64_t));
    std::uint64_t* offset = out_->offsets.as<std::uint64_t>().data();
    std::uint64_t total = 0;
    std::vector<ArraySlice> items;
    items.reserve(slices_.size());
    const std::byte* read = scratch_.bytes().data();
    for (const ArraySlice& slice : slices_) {
      if (is_fixed && is_one_run(slice, length)) {
        total = sum(total, slice.count, length);
        const StoredArray* const child = slice.array == nullptr ? nullptr : slice.array->children.front().get();
        append(items, {child, slice.first * length, slice.count * length});
        continue;
      }
      for (std::uint64_t i = 0; i < slice.count; ++i) {
        const ArraySlice list = slice.array == nullptr ? ArraySlice{} : list_of(slice, i, read);
        if (!is_fixed) {
          *offset++ = total;
        } else if (list.count != length) [[unlikely]] {
          refuse(
              fmt::format("a list has {} values, and not {} as the others have. Lists of different lengths are for a "
                          "RaggedTable or a Dataset",
                          list.count, length));
        }
        total = sum(total, list.count);
        append(items, list);
      }
      if (slice.array != nullptr) {
        needs_of_lists(slice, [&](const Need& need) { read += need.size; });
      }
    }
    if (!is_fixed) {
      *offset = total;
    }
    if (field_->kind == Kind::binary || !field_->children.empty()) {
      take(*plan_, item_of(*field_), std::move(items), out_->children.emplace_back(), room_);
    }
  }

  Plan* plan_;
  const Field* field_;
  std::vector<ArraySlice> slices_;
  Array* out_;
  std::span<std::byte> room_;
  bool is_direct_ = false;  // No slice is indirect.
  Memory scratch_;
};

}  // namespace

void take(Plan& plan, const Field& field, std::vector<ArraySlice> slices, Array& out, std::span<std::byte> room) {
  std::make_shared<Take>(plan, field, std::move(slices), out, room)->start();
}

}  // namespace tenon::table
