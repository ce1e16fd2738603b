#include "samples.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/text.hpp>

#include "entries.hpp"

namespace tenon::table::tar {
namespace {

constexpr std::size_t max_extensions = 256;
constexpr std::string_view key_member = "__key__";

/// The ranges of one member, and a bit for each sample that has it.
struct Files {
  std::string ranges;
  std::string bits;
  std::uint64_t count = 0;

  void resize(std::uint64_t samples) {
    ranges.resize(samples * sizeof(ValueRange));
    bits.resize((samples + 7) / 8);
  }

  void add(std::uint64_t sample, ValueRange range) {
    resize(sample + 1);
    std::memcpy(&ranges[sample * sizeof range], &range, sizeof range);
    bits.back() = static_cast<char>(bits.back() | 1 << sample % 8);
    ++count;
  }
};

/// Hidden files, as macOS adds them, and what lies under a name such as "__meta__" belong to no sample.
bool is_data(std::string_view path) {
  const std::string_view top = path.substr(0, path.find('/'));
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.find('.') != std::string_view::npos && !name.starts_with('.') &&
         !(top.starts_with("__") && top.ends_with("__"));
}

/// Whether it is whole, the number of samples, their keys, and then each member's name, count, ranges and bits.
std::string make_index(const storage::Reader& archive) {
  std::map<std::string, Files> members{{std::string(key_member), {}}};
  std::string keys;
  std::string key;
  std::uint64_t samples = 0;
  const bool is_whole = for_each_file(archive, [&](const std::string& path, ValueRange bytes) {
    if (!is_data(path)) {
      return;
    }
    const std::size_t dot = path.find('.', path.rfind('/') + 1);
    if (path.compare(0, dot, key) != 0) {
      key = path.substr(0, dot);
      members[std::string(key_member)].add(samples++, {keys.size(), keys.size() + key.size()});
      keys += key;
    }
    Files& files = members[sdk::lower(path.substr(dot + 1))];
    if (files.ranges.size() == samples * sizeof bytes) {
      refuse(sdk::quote(path) + " is in its sample twice");
    }
    if (members.size() > max_extensions + 1) {
      refuse(fmt::format("its files have more than the limit of {} extensions, which start at the first dot of a name",
                         max_extensions));
    }
    files.add(samples - 1, bytes);
  });
  std::string index = sdk::pack(is_whole ? 1U : 0U, samples, keys);
  for (auto& [name, files] : members) {
    files.resize(samples);
    index += sdk::pack(name, files.count, files.ranges, files.bits);
  }
  return index;
}

std::string index_of(const storage::Reader& archive) {
  constexpr std::uint64_t small = 1U << 20U;
  const bool is_costly = archive.size() > small || archive.file() == nullptr;
  if (std::optional<std::string> kept = is_costly ? archive.recall("samples") : std::nullopt) {
    return std::move(*kept);
  }
  std::string index = make_index(archive);
  if (is_costly) {
    archive.remember("samples", index);
  }
  return index;
}

}  // namespace

std::vector<Member> members_of(const Location& location) {
  const storage::Reader& archive = *location.file;
  const auto index = std::make_shared<const std::string>(index_of(archive));
  std::string_view rest = *index;
  const auto take = [&](std::size_t size) { return std::exchange(rest, rest.substr(size)).substr(0, size); };
  const auto number = [&] { return sdk::Fields(take(sizeof(std::uint64_t))).number(); };
  if (number() == 0 && (location.must_be_whole || archive.size() == 0)) {
    refuse("this tar archive has no end marker, so its writer was stopped or has not finished");
  }
  const std::array rows{number()};
  const StoredBytes keys = bytes_in_memory(index, take(number()));
  std::vector<Member> members;
  while (!rest.empty()) {
    const std::string name(take(number()));
    const bool is_key = name == key_member;
    Column column{Field::binary(is_key ? "U" : "Z"), 0, number() != rows.front(), {}, {archive.chunk()}};
    column.field.name = name;
    const StoredBytes ranges = bytes_in_memory(index, take(number()));
    const StoredBytes bits = bytes_in_memory(index, take(number()));
    members.push_back(texts_of(column, rows, ranges,
                               is_key ? keys : StoredBytes{archive.chunk().get(), 0, archive.size()},
                               column.has_nulls ? bits : StoredBytes()));
    members.back().presence = Member::Presence::optional;
  }
  for (const std::string& name : location.names()) {
    if (std::ranges::count(members, name, &Member::name) == 0) {
      members.push_back(
          {.name = name, .dtype = "uint8", .shape = {rows.front()}, .presence = Member::Presence::absent});
    }
  }
  return members;
}

}  // namespace tenon::table::tar
