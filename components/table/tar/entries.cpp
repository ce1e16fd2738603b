#include "entries.hpp"

#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::table::tar {
namespace {

constexpr std::uint64_t block = 512;
constexpr std::uint64_t max_extension_bytes = 1U << 20U;

[[noreturn]] void damaged(std::uint64_t offset) {
  refuse(fmt::format("it is damaged, or no tar archive: there is no header at offset {}", offset));
}

std::string_view text_in(std::string_view field) { return field.substr(0, field.find('\0')); }

/// In octal, or after a first byte of 0x80 in base 256.
std::optional<std::uint64_t> number_in(std::string_view field) {
  if (field.front() == '\x80') {
    return std::accumulate(field.begin() + 1, field.end(), std::uint64_t{0}, [](std::uint64_t sum, char byte) {
      return sum >> 56U != 0 ? UINT64_MAX : sum << 8U | static_cast<unsigned char>(byte);
    });
  }
  const std::string_view digits = sdk::trim(text_in(field));
  return digits.empty() ? 0 : sdk::to_number<std::uint64_t>(digits, 8);
}

/// It counts its own field as spaces.
bool has_right_sum(std::string_view header) {
  const auto sum_of = [](std::string_view bytes) {
    return std::accumulate(bytes.begin(), bytes.end(), 0U,
                           [](unsigned sum, char it) { return sum + static_cast<unsigned char>(it); });
  };
  const std::string_view field = header.substr(148, 8);
  return number_in(field) == sum_of(header) - sum_of(field) + 8U * ' ';
}

/// What earlier entries say of the next file.
struct Overrides {
  std::optional<std::string> name;
  std::optional<std::uint64_t> size;
  bool is_sparse = false;

  /// Each record is "LENGTH KEY=VALUE\n".
  void add_pax(std::string_view records, std::uint64_t offset) {
    while (!records.empty() && records.front() != '\0') {
      const std::size_t space = records.find(' ');
      const std::size_t length = sdk::to_number<std::size_t>(records.substr(0, space)).value_or(0);
      if (space == std::string_view::npos || length < space + 2 || length > records.size()) {
        damaged(offset);
      }
      const std::string_view record = records.substr(space + 1, length - space - 2);
      name = record.starts_with("path=") ? std::string(record.substr(5)) : name;
      size = record.starts_with("size=") ? sdk::to_number<std::uint64_t>(record.substr(5)).value_or(UINT64_MAX) : size;
      is_sparse |= record.starts_with("GNU.sparse.");
      records.remove_prefix(length);
    }
  }
};

/// It reads through files that are small beside the cost of a read, and skips the others.
class Window {
 public:
  explicit Window(const storage::Reader& file) : file_(&file) {}

  std::string_view at(std::uint64_t offset, std::uint64_t size) {
    if (!sdk::lies_within(file_->size(), offset, size)) {
      refuse("it is truncated: it ends within a file or its header");
    }
    if (offset < start_ || offset + size > start_ + bytes_.size()) {
      sdk::interruption_point();
      const bool is_local = file_->file() != nullptr;
      const bool is_near =
          offset - last_ < (is_local ? 8U << 10U : 4U << 20U) || stride_ < (is_local ? 8U << 10U : 4U << 20U);
      bytes_.resize(std::min(std::max<std::uint64_t>(size, !is_near   ? 8 * block
                                                           : is_local ? 128U << 10U
                                                                      : 16U << 20U),
                             file_->size() - offset));
      file_->read(start_ = offset, std::as_writable_bytes(std::span(bytes_)));
    }
    stride_ = (7 * stride_ + (offset - std::exchange(last_, offset))) / 8;
    return std::string_view(bytes_).substr(offset - start_, size);
  }

 private:
  const storage::Reader* file_;
  std::string bytes_;
  std::uint64_t start_ = 0;
  std::uint64_t last_ = 0;
  std::uint64_t stride_ = 0;  // A running mean.
};

struct Entry {
  char type;
  std::uint64_t size;
  std::string name;
};

Entry entry_in(std::string_view header, std::uint64_t offset, const Overrides& overrides) {
  const char type = header[156];
  const bool is_extension = type == 'x' || type == 'L';
  const auto stated = overrides.size && !is_extension ? overrides.size : number_in(header.substr(124, 12));
  const std::uint64_t size = type >= '1' && type <= '6' ? 0 : stated.value_or(0);
  if (!has_right_sum(header) || !stated || (is_extension && size > max_extension_bytes)) {
    damaged(offset);
  }
  const std::string prefix(header.substr(257, 6) == std::string_view("ustar", 6) ? text_in(header.substr(345, 155))
                                                                                 : "");
  return {type, size,
          overrides.name.value_or(prefix + (prefix.empty() ? "" : "/") + std::string(text_in(header.substr(0, 100))))};
}

void require_zeros(Window& window, std::uint64_t offset, std::uint64_t end) {
  for (std::uint64_t next = offset; next < end; next += block) {
    if (window.at(next, std::min(block, end - next)).find_first_not_of('\0') != std::string_view::npos) {
      refuse(fmt::format("data follows the zeros at offset {}, so it is damaged, or is several tar archives in a row",
                         offset));
    }
  }
}

}  // namespace

bool for_each_file(const storage::Reader& archive,
                   const std::function<void(const std::string& name, ValueRange bytes)>& take) {
  Window window(archive);
  Overrides overrides;
  for (std::uint64_t offset = 0; offset < archive.size();) {
    const std::string_view header = window.at(offset, block);
    if (header.find_first_not_of('\0') == std::string_view::npos) {
      require_zeros(window, offset, archive.size());
      return true;
    }
    const auto [type, size, name] = entry_in(header, offset, overrides);
    if (!sdk::lies_within(archive.size(), offset + block, size)) {
      refuse("it is truncated: it ends within a file or its header");
    }
    if (type == 'x') {
      overrides.add_pax(window.at(offset + block, size), offset);
    } else if (type == 'L') {
      overrides.name = text_in(window.at(offset + block, size));
    } else if (type == 'S' || overrides.is_sparse) {
      refuse(sdk::quote(name) + " is stored as a sparse file, without its zeros; pack it without --sparse");
    } else if (type == '1') {
      refuse(sdk::quote(name) +
             " is a hard link, which WebDataset would silently leave out; pack it with --hard-dereference");
    } else if (type != 'K') {
      if ((type == '0' || type == '\0' || type == '7') && !name.ends_with('/')) {
        take(name, {offset + block, offset + block + size});
      }
      overrides = {};
    }
    offset += block + (size + block - 1) / block * block;
  }
  return false;
}

}  // namespace tenon::table::tar
