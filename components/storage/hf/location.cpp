#include "location.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/http/url.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::storage::hf {
namespace {

std::string take_segment(std::string_view& rest) {
  const std::string_view segment = rest.substr(0, rest.find('/'));
  rest.remove_prefix(std::min(segment.size() + 1, rest.size()));
  return std::string(segment);
}

bool is_name(const std::string& text) { return !text.empty() && text.front() != '.' && http::encode(text) == text; }

}  // namespace

Location Location::parse(const Uri& uri) {
  const std::string whole = http::plain_path(uri);
  std::string_view rest = whole;
  const bool has_kind = uri.authority == "datasets" || uri.authority == "models" || uri.authority == "spaces";
  const std::string owner = has_kind ? take_segment(rest) : uri.authority;
  const std::string second = take_segment(rest);
  const std::size_t at = std::min(second.find('@'), second.size());
  std::string revision = http::decode(second.substr(std::min(at + 1, second.size())));
  // Any other slash in a revision is written as %2F.
  if (revision == "refs" && (rest.starts_with("convert/") || rest.starts_with("pr/"))) {
    revision += "/" + take_segment(rest);
    revision += "/" + take_segment(rest);
  }
  if (!is_name(owner) || !is_name(second.substr(0, at)) || (at != second.size() && revision.empty())) {
    throw Error(
        Code::invalid_argument,
        fmt::format("{} is not a usable URI: it needs the form hf://datasets/ORG/NAME[@REVISION]/PATH, or for a "
                    "model hf://ORG/NAME[@REVISION]/PATH",
                    sdk::quote(uri.text)),
        0, "storage/hf");
  }
  return {has_kind ? uri.authority : "models", owner + "/" + second.substr(0, at), revision, std::string(rest)};
}

bool Location::has_commit() const {
  return revision.size() == 40 && revision.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace tenon::storage::hf
