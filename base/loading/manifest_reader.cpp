#include "base/loading/manifest_reader.hpp"

#include <bit>
#include <map>
#include <utility>

#include <tenon/sdk/text.hpp>

namespace tenon::detail {
namespace {

struct Damaged {};

/// The keys of the component, or of one parameter.
class Record {
 public:
  void set(std::string_view key, std::string_view value) { fields_[key] = value; }

  [[nodiscard]] std::string_view text(std::string_view key) const {
    const auto found = fields_.find(key);
    return found == fields_.end() ? std::string_view() : found->second;
  }

  [[nodiscard]] std::int64_t number(std::string_view key) const {
    const auto bits = to_number<std::uint64_t>(text(key), 16);
    if (!bits) {
      throw Damaged{};
    }
    return static_cast<std::int64_t>(*bits);
  }

  [[nodiscard]] int small_number(std::string_view key) const { return static_cast<int>(number(key)); }

  [[nodiscard]] ParamInfo::Literal literal(std::string_view key, ParamType type) const {
    switch (type) {
      case ParamType::boolean:
        return number(key) != 0;
      case ParamType::integer:
      case ParamType::size:
        return number(key);
      case ParamType::real:
        return std::bit_cast<double>(number(key));
      case ParamType::text:
      case ParamType::path:
        return text(key);
    }
    throw Damaged{};
  }

 private:
  std::map<std::string_view, std::string_view> fields_;
};

std::string_view take_string(std::string_view& bytes) {
  const std::size_t end = bytes.find('\0');
  if (end == std::string_view::npos) {
    throw Damaged{};
  }
  return std::exchange(bytes, bytes.substr(end + 1)).substr(0, end);
}

std::vector<Record> split_records(std::string_view bytes) {
  std::vector<Record> records(1);
  while (!bytes.empty()) {
    const std::string_view key = take_string(bytes);
    if (key == "param") {
      records.emplace_back();
    }
    records.back().set(key, take_string(bytes));
  }
  return records;
}

ParamInfo to_param(const Record& record) {
  const auto type = static_cast<ParamType>(record.small_number("type"));
  return {.name = record.text("param"),
          .type = type,
          .fallback = record.literal("default", type),
          .min = record.literal("min", type),
          .max = record.literal("max", type),
          .choices = record.text("choices"),
          .level = record.small_number("level"),
          .synonyms = record.text("synonyms"),
          .secret = record.number("secret") != 0,
          .help = record.text("help")};
}

About to_about(const Record& record) {
  return {.name = record.text("name"),
          .priority = record.small_number("priority"),
          .summary = record.text("summary"),
          .version = record.text("version"),
          .hardware = {record.text("hardware"), record.text("hardware_pci"), record.text("hardware_files")},
          .keys = record.text("keys"),
          .intrusive = record.number("intrusive") != 0,
          .layer = !record.text("layer").empty() && record.number("layer") != 0};
}

}  // namespace

std::optional<Manifest> Manifest::decode(std::string encoded) {
  Manifest manifest{.bytes = std::make_shared<const std::string>(std::move(encoded))};
  try {
    const std::vector<Record> records = split_records(*manifest.bytes);
    manifest.base_abi = records[0].small_number("base_abi");
    manifest.framework = records[0].text("framework");
    manifest.framework_abi = records[0].small_number("framework_abi");
    manifest.sdk = records[0].text("sdk");
    manifest.about = to_about(records[0]);
    for (std::size_t i = 1; i < records.size(); ++i) {
      manifest.params.push_back(to_param(records[i]));
    }
  } catch (const Damaged&) {
    return std::nullopt;
  }
  return manifest;
}

}  // namespace tenon::detail
