// AWS Signature Version 4.
#pragma once

#include <string>
#include <string_view>

#include <tenon/sdk/http/keys.hpp>
#include <tenon/sdk/http/message.hpp>

namespace tenon::storage::s3 {

using http::Keys;
using http::Time;

struct Scope {
  std::string service = "s3";
  std::string region{};
  Time time{};
};

/// Adds the headers that prove `keys`, covering all that `request` has, of which `host` must be one. `path` and `query`
/// are as in its URL. The body is covered only if it is given as `payload`: hashing data would take as long as sending
/// it. Google takes no mix of its own headers and Amazon's, so one `x-goog-` header turns all of the request into its
/// dialect.
void sign(http::Request& request, std::string_view path, std::string_view query, const Keys& keys, const Scope& scope,
          std::string_view payload = {});

/// The value of a `Content-MD5` header.
std::string content_md5(const http::Body& body);

}  // namespace tenon::storage::s3
