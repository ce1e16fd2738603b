#include "frameworks/table/index/keys.hpp"

#include <cstring>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/converter.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/table/internals.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t integer_size = sizeof(std::uint64_t);

bool is_integer(const DType& dtype) {
  const auto type = number_of(dtype);
  return type && op::is_integer(*type) && *type != op::Number::boolean;
}

/// Their 64 bits. A zero byte follows those of one that is too large for int64, which sets it apart from a negative
/// one.
Keys integer_keys(const Context& context, const Values& values) {
  const bool is_unsigned = number_of(values.dtype()) == op::Number::uint64;
  const std::vector<std::byte> wide =
      Converter(context, values.dtype(), is_unsigned ? "uint64" : "int64").converted("a key", values.bytes());
  Keys keys{std::vector<std::string_view>(values.size()), std::vector<char>(values.size() * (integer_size + 1))};
  for (std::size_t i = 0; i < keys.views.size(); ++i) {
    char* const key = &keys.storage[i * (integer_size + 1)];
    std::memcpy(key, &wide[i * integer_size], integer_size);
    keys.views[i] = {key,
                     integer_size + (is_unsigned && static_cast<unsigned char>(key[integer_size - 1]) >= 0x80 ? 1 : 0)};
  }
  return keys;
}

/// It writes at most four bytes, and returns their end.
char* write_utf8(std::uint32_t point, char* into) {
  const unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  *into++ = static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | point >> 6 * more);
  for (unsigned left = more; left-- != 0;) {
    *into++ = static_cast<char>(0x80U | (point >> 6 * left & 0x3FU));
  }
  return into;
}

Keys unicode_keys(const Context& context, const Values& values) {
  const std::vector<std::byte> points = Converter(context, values.dtype().descr().front() + std::string("u4"), "uint32")
                                            .converted("a key", values.bytes());
  Keys keys{std::vector<std::string_view>(values.size()), std::vector<char>(points.size())};
  for (std::size_t i = 0; i < keys.views.size(); ++i) {
    const std::size_t start = i * values.dtype().size();
    char* end = &keys.storage[start];
    for (std::size_t at = start; at < start + values.dtype().size(); at += sizeof(std::uint32_t)) {
      std::uint32_t point = 0;
      std::memcpy(&point, &points[at], sizeof point);
      end = write_utf8(point, end);
    }
    keys.views[i] = without_padding({&keys.storage[start], end});
  }
  return keys;
}

const char* chars_of(std::span<const std::byte> bytes) { return reinterpret_cast<const char*>(bytes.data()); }

Keys text_keys(const Array& texts) {
  const auto offsets = texts.offsets.as<std::uint64_t>();
  Keys keys{std::vector<std::string_view>(texts.length)};
  for (std::size_t i = 0; i < keys.views.size(); ++i) {
    keys.views[i] = {chars_of(texts.children.front().values.bytes()) + offsets[i], offsets[i + 1] - offsets[i]};
  }
  return keys;
}

}  // namespace

bool is_key_type(const DType& dtype) {
  const std::string& descr = dtype.descr();
  return dtype.size() != 0 &&
         (is_integer(dtype) || descr.starts_with("|S") || descr.starts_with("|V") || descr[1] == 'U');
}

std::string_view without_padding(std::string_view key) { return key.substr(0, key.find_last_not_of('\0') + 1); }

Keys keys_of(const Context& context, const Values& values) {
  const char kind = values.dtype().descr()[1];
  if (kind != 'S' && kind != 'V') {
    return kind == 'U' ? unicode_keys(context, values) : integer_keys(context, values);
  }
  Keys keys{std::vector<std::string_view>(values.size())};
  for (std::size_t i = 0; i < keys.views.size(); ++i) {
    const std::string_view key(chars_of(values.bytes()) + i * values.dtype().size(), values.dtype().size());
    keys.views[i] = kind == 'S' ? without_padding(key) : key;
  }
  return keys;
}

KeyColumn::KeyColumn(Context context, Dataset dataset)
    : context_(std::move(context)),
      dataset_(std::move(dataset)),
      has_integers_(field().kind == Field::Kind::value && is_integer(field().dtype)) {
  const std::string source = sdk::printable(dataset_.source());
  if (const std::vector<MemberInfo> members = dataset_.members(); members.size() != 1) {
    std::vector<std::string> names;
    std::ranges::transform(members, std::back_inserter(names),
                           [](const MemberInfo& it) { return sdk::quote(it.name); });
    throw Error(Code::invalid_argument, fmt::format("{}: an index is of one member; name one of these{}", source,
                                                    sdk::indented_lines(names, 20)));
  }
  if (field().kind != Field::Kind::binary && (field().kind != Field::Kind::value || !is_key_type(field().dtype))) {
    throw Error(Code::invalid_argument, fmt::format("{}: its rows are {}, but a key is one integer, or text or bytes",
                                                    source, sdk::printable(field().type())));
  }
}

void KeyColumn::scan(const std::function<void(std::uint64_t, std::string_view)>& take) const {
  constexpr std::uint64_t batch_bytes = 8U << 20U;
  std::vector<std::int64_t> ids;
  for (std::uint64_t first = 0, step = 64; first < dataset_.rows(); first += ids.size()) {
    sdk::interruption_point();
    ids.resize(std::min(step, dataset_.rows() - first));
    std::iota(ids.begin(), ids.end(), static_cast<std::int64_t>(first));
    const Batch batch = dataset_.gather(ids);
    const Array& rows = Internals::rows_of(batch).children.front();
    const Keys keys =
        field().kind == Field::Kind::binary ? text_keys(rows) : keys_of(context_, {field().dtype, rows.values.bytes()});
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (!rows.is_null(i)) {
        take(first + i, keys.views[i]);
      }
    }
    step = std::clamp<std::uint64_t>(batch_bytes / (batch.bytes() / ids.size() + 64), 1, 16 * step);
  }
}

std::string KeyColumn::shown(std::string_view key) const {
  if (!has_integers_) {
    return sdk::quote(key);
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, key.data(), sizeof bits);
  return key.size() == integer_size ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
}

}  // namespace tenon::table
