#include "frameworks/table/numbers/fill.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/converter.hpp>

namespace tenon::table {

std::vector<std::byte> fill_element(const Context& context, const Values& fill, const DType& dtype) {
  if (fill.size() != 1) {
    throw Error(Code::invalid_argument, fmt::format("fill must be one value, and not {}", fill.size()));
  }
  const auto in_type = [&](const DType& to, const DType& from, std::span<const std::byte> bytes) {
    return Converter(context, from, to).converted("fill", bytes);
  };
  std::vector<std::byte> element = in_type(dtype, fill.dtype(), fill.bytes());
  if (const auto type = number_of(dtype); type && fill.dtype() != dtype) {
    const auto as_double = [&](const DType& from, std::span<const std::byte> bytes) {
      double value = 0;
      sdk::copy_bytes(in_type("float64", from, bytes), std::as_writable_bytes(std::span(&value, 1)));
      return value;
    };
    const double given = as_double(fill.dtype(), fill.bytes());
    const double kept = as_double(dtype, element);
    if (op::is_integer(*type) ? kept != given
                              : std::fpclassify(kept) != std::fpclassify(given) && !std::isfinite(kept)) {
      throw Error(Code::invalid_argument,
                  fmt::format("fill has the value {}, which does not fit {}", given, dtype.name()));
    }
  }
  return element;
}

void repeat(std::span<const std::byte> element, std::span<std::byte> into) {
  sdk::copy_bytes(element.first(std::min(element.size(), into.size())), into);
  for (std::size_t done = element.size(); done < into.size(); done *= 2) {
    sdk::copy_bytes(into.first(std::min(done, into.size() - done)), into.subspan(done));
  }
}

void gather_filled(const OpenMember& member, std::vector<std::int64_t> ids, std::span<const std::byte> element,
                   std::span<std::byte> out) {
  const std::size_t row_bytes = member.row_bytes();
  std::vector<std::size_t> absent;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == -1) {
      absent.push_back(i);
      ids[i] = 0;  // So that an error names the right position.
    }
  }
  RowBatch batch(member.name(), absent.size() == ids.size() ? 1 : member.rows(), row_bytes, ids, out);
  if (!absent.empty() && row_bytes != 0) {
    std::vector<std::byte*> places(ids.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      places[i] = batch.target(i);
    }
    for (const std::size_t i : absent) {
      repeat(element, {std::exchange(places[i], nullptr), row_bytes});
    }
    batch = batch.redirected(places);
  }
  const RowBatch::NullVisitor fill_nulls = std::bind_front(repeat, element);
  member.gather(member.may_have_nulls() ? batch.with_nulls(fill_nulls) : batch);
}

}  // namespace tenon::table
