#include "frameworks/table/opening/not_data.hpp"

#include <algorithm>
#include <array>

#include <tenon/sdk/text.hpp>

namespace tenon::detail {
namespace {

using namespace std::string_view_literals;

/// Tokens may start with its two bytes, so the rest of its header must fit too.
bool is_gzip(std::string_view head) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(head[at]); };
  return head.starts_with("\x1f\x8b\x08") && head.size() > 9 && byte(3) < 32 && byte(8) <= 4 &&
         (byte(9) <= 19 || byte(9) == 255);
}

std::string_view compressor_of(std::string_view head) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> signatures{
      {{"\x28\xb5\x2f\xfd", "zstd"}, {"\xfd\x37zXZ\0"sv, "xz"}, {"\x04\x22\x4d\x18", "lz4"}}};
  const auto* const found =
      std::ranges::find_if(signatures, [&](const auto& it) { return head.starts_with(it.first); });
  const bool is_bzip2 = head.starts_with("BZh") && head.find("1AY&SY") == 4;
  return found != signatures.end() ? found->second : is_gzip(head) ? "gzip" : is_bzip2 ? "bzip2" : "";
}

}  // namespace

std::string why_not_data(std::string_view head) {
  if (const std::string_view compressor = compressor_of(head); !compressor.empty()) {
    return "it is compressed with " + std::string(compressor) +
           " as a whole, so no row can be reached without all before it; decompress it first";
  }
  const std::string text = lower(trim(without_bom(head.substr(0, 1024))));
  if (text.starts_with("version https://git-lfs.github.com/spec/")) {
    return "it is a Git LFS pointer, not the file itself; run 'git lfs pull'";
  }
  if (text.starts_with("/annex/objects/")) {
    return "it is a git-annex pointer, not the file itself; run 'git annex get'";
  }
  const auto has = [&](std::string_view tag) { return text.starts_with('<') && text.find(tag) != std::string::npos; };
  if (has("<!doctype html") || has("<html")) {
    return "it is an HTML page, not the data; a download may have saved a login or an error page";
  }
  return has("<error><code>") ? "it is a storage service's error in XML, not the data; download it again" : "";
}

}  // namespace tenon::detail
