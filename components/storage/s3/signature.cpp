#include "signature.hpp"

#include <openssl/md5.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tenon/sdk/base64.hpp>
#include <tenon/sdk/http/tokens.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::s3 {
namespace {

using sdk::hmac_sha256;
using sdk::sha256;

std::string hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), ""));
}

/// Not through gmtime, whose lock a forked child can inherit held.
std::string timestamp(Time now) {
  const auto midnight = std::chrono::floor<std::chrono::days>(now);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss time(now - midnight);
  return fmt::format("{:04}{:02}{:02}T{:02}{:02}{:02}Z", int{date.year()}, unsigned{date.month()}, unsigned{date.day()},
                     time.hours().count(), time.minutes().count(), time.seconds().count());
}

http::Headers in_googles_words(const http::Headers& headers) {
  constexpr std::string_view amazons = "x-amz-";
  http::Headers renamed;
  for (const auto& [name, value] : headers) {
    renamed[name.starts_with(amazons) ? "x-goog-" + name.substr(amazons.size()) : name] = value;
  }
  return renamed;
}

}  // namespace

void sign(http::Request& request, std::string_view path, std::string_view query, const Keys& keys, const Scope& scope,
          std::string_view payload) {
  const bool is_google = std::ranges::any_of(request.headers, [](auto& it) { return it.first.starts_with("x-goog-"); });
  const std::string maker = is_google ? "GOOG4" : "AWS4";
  const std::string time = timestamp(scope.time);
  const std::string digest = request.body.size == payload.size() ? hex(sha256(payload)) : "UNSIGNED-PAYLOAD";
  request.headers["x-amz-date"] = time;
  request.headers["x-amz-content-sha256"] = digest;
  if (!keys.token.empty()) {
    request.headers["x-amz-security-token"] = keys.token;
  }
  if (is_google) {
    request.headers = in_googles_words(request.headers);
  }

  std::string lines;
  std::vector<std::string> names;
  for (const auto& [name, value] : request.headers) {
    lines += fmt::format("{}:{}\n", name, fmt::join(sdk::split(value, " \t"), " "));
    names.push_back(name);
  }
  const std::string covered = sdk::join(names, ";");
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, path, query, lines, covered, digest);
  const std::vector<std::string> steps{time.substr(0, time.find('T')), scope.region,
                                       is_google ? "storage" : scope.service, sdk::lower(maker) + "_request"};
  std::string key = maker + keys.secret;
  for (const std::string& step : steps) {
    key = hmac_sha256(key, step);
  }
  const std::string where = sdk::join(steps, "/");
  const std::string proof =
      hmac_sha256(key, fmt::format("{}-HMAC-SHA256\n{}\n{}\n{}", maker, time, where, hex(sha256(canonical))));
  request.headers["authorization"] = fmt::format("{}-HMAC-SHA256 Credential={}/{},SignedHeaders={},Signature={}", maker,
                                                 keys.id, where, covered, hex(proof));
}

std::string content_md5(const http::Body& body) {
  MD5_CTX state;  // Not EVP, for the reason in sha256.hpp.
  MD5_Init(&state);
  std::vector<std::byte> piece;
  for (std::uint64_t at = 0; at < body.size; at += piece.size()) {
    piece.resize(std::min<std::uint64_t>(body.size - at, 1U << 20U));
    body.read(at, piece);
    MD5_Update(&state, piece.data(), piece.size());
  }
  std::array<unsigned char, MD5_DIGEST_LENGTH> digest{};
  MD5_Final(digest.data(), &state);
  return sdk::to_base64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace tenon::storage::s3
