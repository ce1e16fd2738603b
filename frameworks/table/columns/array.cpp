#include "frameworks/table/columns/array.hpp"

#include <sys/mman.h>

#include <tenon/sdk/limits.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {

Memory::Memory(std::uint64_t count, std::uint64_t width) {
  constexpr std::size_t huge_page = 2U << 20U;
  constexpr std::uint64_t large = 1U << 30U;
  std::uint64_t size = 0;
  if (__builtin_mul_overflow(count, width, &size) || size > INT64_MAX) {
    throw Error(Code::out_of_memory, "these rows have more values than memory can hold");
  }
  if (size >= large) {
    sdk::require_memory(size);
  }
  owner_ = std::make_unique_for_overwrite<std::byte[]>(size);
  bytes_ = {owner_.get(), size};
  // Faults on small pages would take longer than filling them.
  void* start = bytes_.data();
  if (std::size_t room = size; size >= 2 * huge_page && std::align(huge_page, 1, start, room) != nullptr) {
    madvise(start, room / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

std::uint64_t Array::bytes() const {
  std::uint64_t total = validity.bytes().size() + offsets.bytes().size() + values.bytes().size();
  for (const Array& child : children) {
    total += child.bytes();
  }
  return total;
}

namespace {
const Field byte = Field::of_rows("uint8");  // NOLINT(cert-err58-cpp,bugprone-throwing-static-initialization)
}  // namespace

const Field& item_of(const Field& field) { return field.kind == Field::Kind::binary ? byte : field.children.front(); }

std::uint64_t length_of(const Field& fixed_list) { return bytes_in(fixed_list.shape, 1); }

ArrayPointer view_of(const Field& field, const Array& array) {
  using Kind = Field::Kind;
  using Layout = StoredArray::Layout;
  const auto stored = [](const Memory& it) {
    return StoredBytes{.size = it.bytes().size(), .memory = it.bytes().data()};
  };
  StoredArray view{.length = array.length, .validity = stored(array.validity)};
  if (field.kind == Kind::value) {
    std::tie(view.layout, view.width, view.data) = std::tuple(Layout::values, field.dtype.size(), stored(array.values));
  } else if (field.kind == Kind::list || field.kind == Kind::binary) {
    std::tie(view.layout, view.width, view.data) =
        std::tuple(Layout::list, sizeof(std::int64_t), stored(array.offsets));
  } else if (field.kind == Kind::fixed_list) {
    std::tie(view.layout, view.width) = std::tuple(Layout::fixed_list, length_of(field));
  } else if (field.kind == Kind::record) {
    view.layout = Layout::record;
  }
  for (std::size_t i = 0; i < array.children.size(); ++i) {
    view.children.push_back(
        view_of(field.kind == Kind::record ? field.children[i] : item_of(field), array.children[i]));
  }
  return checked_array(std::move(view));
}

}  // namespace tenon::table
