#include "schema.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/arrow_schema.hpp>
#include <tenon/sdk/base64.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table::parquet {
namespace {

using Converted = thrift::Converted;
using Kind = Field::Kind;
using Layout = StoredArray::Layout;
using Physical = thrift::Physical;

Field value_field(const std::string& dtype, std::string format) {
  return {.kind = Kind::value, .format = std::move(format), .dtype = dtype};
}

/// "ms", "us" or "ns", or nothing unless it is a time of that sort. `millis` is the older name for its first unit.
std::string unit_of(const thrift::Element& element, const thrift::Time& time, std::int32_t millis) {
  const auto& unit = time.unit.__isset;
  return unit.nanos                                       ? "ns"
         : unit.micros || element.converted == millis + 1 ? "us"
         : unit.millis || element.converted == millis     ? "ms"
                                                          : "";
}

Field integer_field(const thrift::Element& element, Leaf& leaf) {
  const thrift::Logical& logical = element.logical;
  const bool is_wide = leaf.stored_width == sizeof(std::int64_t);
  if (!is_wide && (logical.__isset.date || element.converted == Converted::DATE)) {
    return value_field("<i4", "tdD");
  }
  if (const std::string unit = unit_of(element, logical.time, Converted::TIME_MILLIS);
      !unit.empty() && is_wide == (unit != "ms")) {
    return value_field(is_wide ? "<i8" : "<i4", fmt::format("tt{}", unit.front()));
  }
  if (const std::string unit = unit_of(element, logical.timestamp, Converted::TIMESTAMP_MILLIS);
      !unit.empty() && is_wide) {
    Field time = Field::of_rows(fmt::format("<M8[{}]", unit));
    time.format += logical.timestamp.is_utc || !logical.__isset.timestamp ? "UTC" : "";
    return time;
  }
  const bool is_old = element.converted >= Converted::UINT_8 && element.converted <= Converted::INT_64;
  const int bits = logical.__isset.integer ? logical.integer.bits
                   : is_old                ? 8 << (element.converted - Converted::UINT_8) % 4
                                           : 0;
  const bool is_signed =
      logical.__isset.integer ? logical.integer.is_signed : !is_old || element.converted >= Converted::INT_8;
  const bool is_narrow = !is_wide && (bits == 8 || bits == 16);
  leaf.conversion = is_narrow ? Conversion::narrow : Conversion::none;
  return Field::of_rows(fmt::format("<{}{}", is_signed ? 'i' : 'u',
                                    is_narrow ? static_cast<std::uint64_t>(bits) / 8 : leaf.stored_width));
}

Field decimal_field(const thrift::Element& element, Leaf& leaf) {
  constexpr std::int32_t digits_in_128_bits = 38;
  const bool is_logical = element.logical.__isset.decimal;
  const std::int32_t precision = is_logical ? element.logical.decimal.precision : element.precision;
  const int bytes = precision > digits_in_128_bits ? 32 : 16;
  leaf.conversion =
      leaf.physical >= Physical::BYTE_ARRAY ? Conversion::big_endian_decimal : Conversion::integer_decimal;
  if (precision < 1 || precision > 2 * digits_in_128_bits) {
    leaf.problem = fmt::format("its decimals have {} digits", precision);
  }
  return value_field(
      fmt::format("V{}", bytes),
      fmt::format("d:{},{},{}", precision, is_logical ? element.logical.decimal.scale : element.scale, 8 * bytes));
}

/// Fills in all of `leaf` but its levels and its width.
Field leaf_field(const thrift::Element& element, Leaf& leaf) {
  constexpr std::array<std::uint64_t, 7> widths{1, 4, 8, 12, 4, 8, 0};
  const auto& is = element.logical.__isset;
  leaf.physical = element.physical;
  const std::uint64_t physical = checked(element.physical, widths.size(), "the number of a column's type");
  leaf.stored_width =
      physical < widths.size() ? widths.at(physical) : checked(element.width, max_page_bytes, "the width of a column");
  if (element.converted == Converted::INTERVAL || (physical == widths.size() && leaf.stored_width == 0)) {
    leaf.problem = fmt::format("its values have the type {}, which Tenon lacks",
                               leaf.stored_width == 0 ? "FIXED_LEN_BYTE_ARRAY(0)" : "INTERVAL");
  }
  const bool is_integer = element.physical == Physical::INT32 || element.physical == Physical::INT64;
  if ((is.decimal || element.converted == Converted::DECIMAL) &&
      (is_integer || element.physical >= Physical::BYTE_ARRAY)) {
    return decimal_field(element, leaf);
  }
  switch (element.physical) {
    case Physical::BOOLEAN:
      return Field::of_rows("bool");
    case Physical::INT96:
      leaf.conversion = Conversion::int96;
      return Field::of_rows("<M8[ns]");
    case Physical::FLOAT:
    case Physical::DOUBLE:
      return Field::of_rows(fmt::format("<f{}", leaf.stored_width));
    case Physical::BYTE_ARRAY:
      return Field::binary(is.text || is.label || is.json || element.converted == Converted::UTF8 ||
                                   element.converted == Converted::ENUM || element.converted == Converted::JSON
                               ? "u"
                               : "z");
    case Physical::FIXED_LEN_BYTE_ARRAY:
      return is.float16 && leaf.stored_width == 2
                 ? Field::of_rows("<f2")
                 : value_field(fmt::format("V{}", leaf.stored_width), fmt::format("w:{}", leaf.stored_width));
    default:
      return integer_field(element, leaf);
  }
}

/// The levels above an element, and where it stands among them.
struct Path {
  std::vector<Level> levels;
  std::uint32_t repetition = 0;
  std::uint32_t existence = 0;
  std::uint32_t definition = 0;
  std::string problem;

  void add(Layout layout) {
    if (levels.size() == max_depth) {
      refuse(fmt::format("a column is nested more than {} deep", max_depth));
    }
    levels.push_back({layout, repetition, existence, definition});
    if (layout == Layout::list) {
      ++repetition;
      existence = ++definition;
    }
  }
};

/// The elements come depth first.
class SchemaReader {
 public:
  explicit SchemaReader(std::span<const thrift::Element> elements) : rest_(elements) {}

  Schema read() {
    for (std::int32_t left = take().children; left > 0; --left) {
      schema_.columns.push_back(field({}));
    }
    return std::move(schema_);
  }

 private:
  [[nodiscard]] const thrift::Element& peek(std::size_t ahead = 0) const {
    if (ahead >= rest_.size()) {
      damaged("its schema ends early");
    }
    return rest_[ahead];
  }

  const thrift::Element& take() {
    const thrift::Element& element = peek();
    rest_ = rest_.subspan(1);
    return element;
  }

  static bool is_repeated(const thrift::Element& element) { return element.repetition == thrift::Repetition::REPEATED; }

  Field field(Path path) {
    const thrift::Element& element = peek();
    const bool is_optional = element.repetition == thrift::Repetition::OPTIONAL;
    path.definition += is_optional ? 1 : 0;
    if (is_repeated(element)) {
      path.add(Layout::list);
    }
    Field made = is_repeated(element) ? Field::list(item(std::move(path))) : item(std::move(path));
    made.name = element.name;
    made.is_nullable = is_optional || made.kind == Kind::null;
    return made;
  }

  /// The next element, whose own repetition `path` has counted.
  Field item(Path path) {
    const thrift::Element& element = take();
    const auto& is = element.logical.__isset;
    const bool is_map =
        is.as_map || element.converted == Converted::MAP || element.converted == Converted::MAP_KEY_VALUE;
    path.problem = is.variant ? "its values have the type VARIANT, which Tenon lacks" : path.problem;
    Field made;
    if (element.children <= 0) {
      made = leaf(element, std::move(path));
    } else if ((is_map || is.as_list || element.converted == Converted::LIST) && element.children == 1 &&
               is_repeated(peek())) {
      path.add(Layout::list);
      made = list(element, is_map, std::move(path));
    } else {
      path.add(Layout::record);
      made = Field::record({});
      for (std::int32_t i = 0; i < element.children; ++i) {
        made.children.push_back(field(path));
      }
    }
    made.name = element.name;
    made.is_nullable = made.kind == Kind::null;
    return made;
  }

  /// The repeated element is next. It usually only wraps the item, but older writers make it the item itself.
  Field list(const thrift::Element& parent, bool is_map, Path path) {
    const thrift::Element& repeated = peek();
    if (repeated.children == 1 && !is_repeated(peek(1)) && repeated.name != "array" &&
        repeated.name != parent.name + "_tuple") {
      take();
      return Field::list(field(std::move(path)));
    }
    Field entry = item(std::move(path));
    const bool has_pairs =
        is_map && entry.kind == Kind::record && entry.children.size() == 2 && !entry.children.front().is_nullable;
    return Field::list(std::move(entry), has_pairs ? "+m" : "+l");
  }

  Field leaf(const thrift::Element& element, Path path) {
    if (!element.__isset.physical) {
      refuse(fmt::format("the group {} has no fields", sdk::quote(element.name)));
    }
    path.add(Layout::values);
    Leaf& made =
        schema_.leaves.emplace_back(Leaf{.levels = std::move(path.levels), .problem = std::move(path.problem)});
    const Field type = leaf_field(element, made);
    made.width = type.dtype.size();
    made.is_always_null = element.logical.__isset.always_null;
    return made.is_always_null ? Field() : type;
  }

  std::span<const thrift::Element> rest_;
  Schema schema_;
};

/// Restores what Parquet's own types cannot say: the lengths of fixed lists, time zones, durations and extensions.
void restore(Field& field, const Field& original) {
  const bool are_lists = field.format == "+l" && (original.kind == Kind::fixed_list || original.format == "+L");
  const bool are_texts = field.kind == Kind::binary && sdk::lower(original.format) == field.format;
  if (are_lists || are_texts || (field.format == "l" && original.format.starts_with("tD"))) {
    std::tie(field.kind, field.format, field.dtype, field.shape) =
        std::tie(original.kind, original.format, original.dtype, original.shape);
  } else if (constexpr std::size_t zone = 4; field.format.starts_with("ts") && original.format.starts_with("ts")) {
    field.format = field.format.substr(0, zone) + original.format.substr(zone);
  }
  if (field.format == original.format && field.children.size() == original.children.size()) {
    field.metadata = original.metadata;
    for (std::size_t i = 0; i < field.children.size(); ++i) {
      restore(field.children[i], original.children[i]);
    }
  }
}

/// It is one message of an Arrow stream, in base64. The file can be read without it.
void restore_arrow_types(const std::string& text, Schema& schema) try {
  const std::string message = sdk::from_base64(text).value_or("");
  const std::size_t prefix = message.starts_with("\xFF\xFF\xFF\xFF") ? 8 : 4;
  const ArrowColumns original = read_arrow_schema(message.substr(std::min(prefix, message.size())), false);
  for (std::size_t i = 0, leaf = 0; original.types.size() == schema.columns.size() && i < schema.columns.size(); ++i) {
    restore(schema.columns[i], original.types[i].field);
    schema.leaves[leaf].permutation = original.types[i].permutation;
    if (!original.types[i].problem.empty() && original.types[i].permutation.empty()) {
      schema.leaves[leaf].problem = original.types[i].problem;
    }
    leaf += schema.columns[i].leaves();
  }
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace

Schema read_schema(const thrift::Footer& footer) {
  Schema schema = SchemaReader(footer.schema).read();
  if (const auto arrow = std::ranges::find(footer.metadata, "ARROW:schema", &thrift::KeyValue::key);
      arrow != footer.metadata.end()) {
    restore_arrow_types(arrow->value, schema);
  }
  return schema;
}

}  // namespace tenon::table::parquet
