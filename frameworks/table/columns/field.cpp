#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <tenon/sdk/text.hpp>
#include <tenon/table/field.hpp>

namespace tenon {
namespace {

struct Format {
  std::string_view descr;  // Without its byte order.
  std::string_view format;
};

constexpr std::array<Format, 20> formats{
    {{"b1", "b"},        {"i1", "c"},      {"u1", "C"},       {"i2", "s"},        {"u2", "S"},
     {"i4", "i"},        {"u4", "I"},      {"i8", "l"},       {"u8", "L"},        {"f2", "e"},
     {"f4", "f"},        {"f8", "g"},      {"M8[s]", "tss:"}, {"M8[ms]", "tsm:"}, {"M8[us]", "tsu:"},
     {"M8[ns]", "tsn:"}, {"m8[s]", "tDs"}, {"m8[ms]", "tDm"}, {"m8[us]", "tDu"},  {"m8[ns]", "tDn"}}};

std::string value_type(const Field& field) {
  const std::string& format = field.format;
  if (format.starts_with("d:")) {
    const auto numbers = sdk::split(std::string_view(format).substr(2));
    return fmt::format("decimal({}, {})", numbers.at(0), numbers.at(1));
  }
  if (format.starts_with("w:") && !field.metadata.contains("tenon:dtype")) {
    return fmt::format("binary[{}]", field.dtype.size());
  }
  if (format == "tdD" || format.starts_with("tt") || format.starts_with("ti")) {
    return format == "tdD" ? "date32" : format[1] == 't' ? fmt::format("time{}", 8 * field.dtype.size()) : "interval";
  }
  return field.dtype.name();
}

}  // namespace

Field Field::of_rows(const DType& dtype, std::span<const std::uint64_t> row_shape) {
  if (!row_shape.empty()) {
    return fixed_list(of_rows(dtype, row_shape.subspan(1)), row_shape.front());
  }
  Field field{.kind = Kind::value, .format = fmt::format("w:{}", dtype.size()), .dtype = dtype};
  const auto* const known = std::ranges::find(formats, std::string_view(dtype.descr()).substr(1), &Format::descr);
  if (known != formats.end()) {
    field.format = known->format;
  } else {
    field.metadata["tenon:dtype"] = dtype.name();
  }
  return field;
}

Field Field::binary(std::string format) { return {.kind = Kind::binary, .format = std::move(format)}; }

Field Field::list(Field item, std::string format) {
  item.name = item.name.empty() ? "item" : item.name;
  return {.kind = Kind::list, .format = std::move(format), .children = {std::move(item)}};
}

Field Field::fixed_list(Field item, std::uint64_t length) {
  Field field = list(std::move(item), fmt::format("+w:{}", length));
  field.kind = Kind::fixed_list;
  field.shape = {length};
  return field;
}

Field Field::record(std::vector<Field> fields) {
  return {.kind = Kind::record, .format = "+s", .children = std::move(fields)};
}

Field Field::sparse_row(const DType& index, const DType& value, std::uint64_t columns) {
  Field entry = record({of_rows(index), of_rows(value)});
  entry.children.front().name = "index";
  entry.children.back().name = "value";
  Field row = list(std::move(entry), "+L");
  row.metadata["tenon:columns"] = std::to_string(columns);
  return row;
}

// The metadata may have come from an Arrow file.
std::optional<std::uint64_t> Field::sparse_columns() const {
  const auto found = metadata.find("tenon:columns");
  if (found == metadata.end() || kind != Kind::list || children.front().kind != Kind::record) {
    return std::nullopt;
  }
  const std::vector<Field>& entry = children.front().children;
  const bool fits = entry.size() == 2 && entry.back().kind == Kind::value &&
                    (entry.front().format == "i" || entry.front().format == "l");
  return fits ? sdk::to_number<std::uint64_t>(found->second) : std::nullopt;
}

std::size_t Field::leaves() const {
  std::size_t count = children.empty() ? 1 : 0;
  for (const Field& child : children) {
    count += child.leaves();
  }
  return count;
}

std::string Field::type() const {
  if (const auto columns = sparse_columns()) {
    return fmt::format("sparse<{}>[{}]", children.front().children.back().type(), *columns);
  }
  std::vector<std::string> inner;
  for (const Field& child : format == "+m" ? children.front().children : children) {
    inner.push_back(kind == Kind::record ? child.name + ": " + child.type() : child.type());
  }
  switch (kind) {
    case Kind::null:
      return "null";
    case Kind::value:
      return value_type(*this);
    case Kind::binary:
      return format == "u" || format == "U" ? "string" : "binary";
    case Kind::fixed_list:
      return fmt::format("list<{}>[{}]", inner.front(), fmt::join(shape, ", "));
    default:
      return fmt::format("{}<{}>", kind == Kind::record ? "struct" : format == "+m" ? "map" : "list", sdk::join(inner));
  }
}

}  // namespace tenon
