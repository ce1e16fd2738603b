#include <ipc_generated.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/arrow_schema.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {
namespace {

using ipc::Type;
using Layout = StoredArray::Layout;

constexpr const char* extension_name = "ARROW:extension:name";
constexpr const char* extension_metadata = "ARROW:extension:metadata";

[[noreturn]] void refuse_type() {
  refuse("it is damaged, or a column has a type that is newer than this version of Tenon");
}

std::uint64_t bytes_of(int bits, std::initializer_list<int> allowed) {
  if (std::ranges::count(allowed, bits) == 0) {
    refuse_type();
  }
  return static_cast<std::uint64_t>(bits) / 8;
}

/// For the types whose values have a fixed width.
Field value_field(const ipc::Field& field) {
  const auto unit = [](std::int16_t code) {
    return std::array{"s", "ms", "us", "ns"}[static_cast<std::size_t>(code) % 4];
  };
  const auto with_format = [](const std::string& dtype, std::string format) {
    return Field{.kind = Field::Kind::value, .format = std::move(format), .dtype = dtype};
  };
  switch (field.type_type()) {
    case Type::Int: {
      const ipc::Int& type = *field.type_as_Int();
      return Field::of_rows(fmt::format("<{}{}", type.is_signed() ? 'i' : 'u', bytes_of(type.bits(), {8, 16, 32, 64})));
    }
    case Type::FloatingPoint:
      return Field::of_rows(
          fmt::format("<f{}", 2U << (static_cast<unsigned>(field.type_as_FloatingPoint()->precision()) % 3)));
    case Type::Date:
      return field.type_as_Date()->unit() == 0 ? with_format("<i4", "tdD") : with_format("<M8[ms]", "tdm");
    case Type::Time: {
      const char letter = *unit(field.type_as_Time()->unit());
      return with_format(letter == 's' || letter == 'm' ? "<i4" : "<i8", fmt::format("tt{}", letter));
    }
    case Type::Timestamp: {
      Field time = Field::of_rows(fmt::format("<M8[{}]", unit(field.type_as_Timestamp()->unit())));
      time.format += flatbuffers::GetString(field.type_as_Timestamp()->zone());
      return time;
    }
    case Type::Duration:
      return Field::of_rows(fmt::format("<m8[{}]", unit(field.type_as_Duration()->unit())));
    case Type::Decimal: {
      const ipc::Decimal& type = *field.type_as_Decimal();
      return with_format(fmt::format("V{}", bytes_of(type.bits(), {32, 64, 128, 256})),
                         fmt::format("d:{},{},{}", type.precision(), type.scale(), type.bits()));
    }
    case Type::Interval: {
      const std::size_t kind = static_cast<std::size_t>(field.type_as_Interval()->unit()) % 3;
      return with_format(fmt::format("V{}", 4U << kind), std::array{"tiM", "tiD", "tin"}[kind]);
    }
    default: {
      const int bytes = field.type_as_FixedSizeBinary()->bytes();
      return with_format(fmt::format("V{}", bytes), fmt::format("w:{}", bytes));
    }
  }
}

/// The extension types that give lists a shape: Arrow's own tensors, and Array2D and its kin of Hugging Face.
void apply_shape(ArrowType& type) try {
  Field& field = type.field;
  const std::string name = field.metadata.contains(extension_name) ? field.metadata[extension_name] : "";
  if (name == "arrow.fixed_shape_tensor" && field.kind == Field::Kind::fixed_list) {
    const auto tensor = nlohmann::json::parse(field.metadata[extension_metadata]);
    if (field.shape = tensor.at("shape").get<std::vector<std::uint64_t>>(); bytes_in(field.shape, 1) != type.width) {
      refuse(fmt::format("it is damaged: the shape of {} does not fit its lists", sdk::quote(field.name)));
    }
    field.shape.resize(std::max<std::size_t>(field.shape.size(), 1), 1);
    if (const auto order = tensor.find("permutation");
        order != tensor.end() && !order->is_null() &&
        !std::ranges::is_sorted(order->get<std::vector<std::uint64_t>>())) {
      type.permutation = order->get<std::vector<std::uint64_t>>();
      type.problem = "it has transposed tensors within a list or a record";
    }
  } else if (name.starts_with("datasets.features.features.Array")) {
    const auto shape = nlohmann::json::parse(field.metadata[extension_metadata]).at(0);
    field.metadata.clear();
    Field* list = &field;
    for (std::size_t i = 0; i < shape.size() && list->format == "+l"; ++i, list = list->children.data()) {
      if (!shape.at(i).is_null()) {
        list->kind = Field::Kind::fixed_list;
        list->shape = {shape.at(i).get<std::uint32_t>()};
        list->format = fmt::format("+w:{}", list->shape.front());
      }
    }
  }
} catch (const nlohmann::json::exception& error) {
  refuse(
      fmt::format("it is damaged: the tensor type of {}: {}", sdk::quote(type.field.name), sdk::quote(error.what())));
}

class SchemaReader {
 public:
  explicit SchemaReader(std::int16_t version) : unions_have_validity_(version < 4) {}

  ArrowType read(const ipc::Field& field, ArrowPlace& next) const {
    if (field.type() == nullptr || field.type_type() == Type::NONE || field.type_type() > Type::MAX) {
      refuse_type();
    }
    if (field.dictionary() == nullptr) {
      return read_values(field, next);
    }
    ArrowPlace in_dictionary;
    ArrowType values = read_values(field, in_dictionary);
    const ipc::Int* const positions = field.dictionary()->positions();
    ArrowType type{values.field, Layout::dictionary,
                   positions == nullptr ? 4 : bytes_of(positions->bits(), {8, 16, 32, 64}), next};
    type.field.metadata.erase(extension_name);
    type.field.is_nullable = true;
    type.children.push_back(std::move(values));
    type.buffers = 2;
    type.dictionary = field.dictionary()->id();
    next = {next.nodes + 1, next.buffers + 2, next.views};
    return type;
  }

 private:
  [[nodiscard]] std::size_t buffers_of(const ipc::Field& field) const {
    switch (field.type_type()) {
      case Type::Null:
      case Type::RunEndEncoded:
        return 0;
      case Type::Struct:
      case Type::FixedSizeList:
        return 1;
      case Type::Union:
        return (field.type_as_Union()->mode() == 0 ? 1U : 2U) + (unions_have_validity_ ? 1U : 0U);
      case Type::Binary:
      case Type::Utf8:
      case Type::LargeBinary:
      case Type::LargeUtf8:
      case Type::ListView:
      case Type::LargeListView:
        return 3;
      default:
        return 2;
    }
  }

  ArrowType read_values(const ipc::Field& field, ArrowPlace& next) const {
    const bool is_view = field.type_type() == Type::BinaryView || field.type_type() == Type::Utf8View;
    const ArrowPlace place =
        std::exchange(next, {next.nodes + 1, next.buffers + buffers_of(field), next.views + (is_view ? 1 : 0)});
    std::vector<ArrowType> children;
    for (flatbuffers::uoffset_t i = 0; i < flatbuffers::VectorLength(field.children()); ++i) {
      children.push_back(read(*field.children()->Get(i), next));
    }
    ArrowType type = interpret(field, children);
    type.place = place;
    type.buffers = buffers_of(field);
    type.children =
        type.field.children.empty() && type.layout != Layout::parts ? std::vector<ArrowType>() : std::move(children);
    type.field.name = flatbuffers::GetString(field.name());
    type.field.is_nullable = field.nullable() || type.layout == Layout::parts || type.layout == Layout::nulls;
    for (flatbuffers::uoffset_t i = 0; i < flatbuffers::VectorLength(field.metadata()); ++i) {
      const ipc::KeyValue& entry = *field.metadata()->Get(i);
      type.field.metadata[flatbuffers::GetString(entry.key())] = flatbuffers::GetString(entry.value());
    }
    apply_shape(type);
    if (is_view || type.layout == Layout::list_view || type.layout == Layout::parts) {
      type.field.metadata.erase(extension_name);  // A batch has another storage type than the extension's.
    }
    return type;
  }

  static ArrowType interpret(const ipc::Field& field, std::span<const ArrowType> children) {
    const auto last_child = [&](std::size_t count) {
      return children.size() == count ? children.back().field : (refuse_type(), Field());
    };
    switch (const Type type = field.type_type()) {
      case Type::Null:
        return {};
      case Type::Bool:
        return {Field::of_rows("bool"), Layout::bits};
      case Type::Utf8:
      case Type::Binary:
        return {Field::binary(type == Type::Utf8 ? "u" : "z"), Layout::list, 4};
      case Type::LargeUtf8:
      case Type::LargeBinary:
        return {Field::binary(type == Type::LargeUtf8 ? "U" : "Z"), Layout::list, 8};
      case Type::Utf8View:
      case Type::BinaryView:
        return {Field::binary(type == Type::Utf8View ? "U" : "Z"), Layout::text_view, 16};
      case Type::List:
      case Type::ListView:
        return {Field::list(last_child(1)), type == Type::List ? Layout::list : Layout::list_view, 4};
      case Type::LargeList:
      case Type::LargeListView:
        return {Field::list(last_child(1), "+L"), type == Type::LargeList ? Layout::list : Layout::list_view, 8};
      case Type::Map:
        if (last_child(1).kind != Field::Kind::record || last_child(1).children.size() != 2) {
          refuse_type();
        }
        return {Field::list(last_child(1), "+m"), Layout::list, 4};
      case Type::FixedSizeList: {
        const auto length = static_cast<std::uint32_t>(field.type_as_FixedSizeList()->length());
        return {Field::fixed_list(last_child(1), length), Layout::fixed_list, length};
      }
      case Type::Struct: {
        std::vector<Field> fields;
        std::ranges::transform(children, std::back_inserter(fields), &ArrowType::field);
        return {Field::record(std::move(fields)), Layout::record};
      }
      case Type::RunEndEncoded:
        if (last_child(2);
            children.front().layout != Layout::values || children.front().width > sizeof(std::uint64_t)) {
          refuse_type();
        }
        return {last_child(2), Layout::parts};
      case Type::Union:
        return {.field = {}, .problem = "its values have the type Union, which Tenon lacks"};
      default: {
        const Field values = value_field(field);
        return {values, Layout::values, values.dtype.size()};
      }
    }
  }

  bool unions_have_validity_;
};

template <class Root>
const Root& verified(const std::string& bytes) {
  if (!flatbuffers::Verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size())
           .VerifyBuffer<Root>(nullptr)) {
    refuse("it is damaged: its Arrow schema cannot be parsed");
  }
  return *flatbuffers::GetRoot<Root>(bytes.data());
}

ArrowColumns read_columns(const ipc::Schema* schema, std::int16_t version) {
  if (schema == nullptr || schema->is_big_endian() != 0) {
    refuse(schema == nullptr ? "it is damaged: it has no schema" : "it is big-endian");
  }
  ArrowColumns columns;
  for (flatbuffers::uoffset_t i = 0; i < flatbuffers::VectorLength(schema->fields()); ++i) {
    columns.types.push_back(SchemaReader(version).read(*schema->fields()->Get(i), columns.end));
  }
  return columns;
}

}  // namespace

ArrowColumns read_arrow_schema(const std::string& bytes, bool is_footer) try {
  if (is_footer) {
    const auto& footer = verified<ipc::Footer>(bytes);
    return read_columns(footer.schema(), footer.version());
  }
  const auto& message = verified<ipc::Message>(bytes);
  return read_columns(message.header_as_Schema(), message.version());
} catch (const Error& error) {
  throw Error(Code::bad_format, error.what());  // A type of an impossible width is the file's fault.
}

}  // namespace tenon::table
