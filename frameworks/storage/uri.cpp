#include <algorithm>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/uri.hpp>

namespace tenon::storage {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view cause) {
  throw Error(Code::invalid_argument, fmt::format("{} is not a usable path or URI: {}", sdk::quote(text), cause));
}

std::string percent_decoded(const Uri& uri) {
  std::string path;
  for (std::string_view rest = uri.path; !rest.empty();) {
    const bool escaped = rest.front() == '%';
    const auto byte = escaped && rest.size() > 2 ? sdk::to_number<unsigned char>(rest.substr(1, 2), 16) : std::nullopt;
    if (escaped && byte.value_or(0) == 0) {
      refuse(uri.text, "in a file: URI, % starts an escape such as %20; write %25, or give the plain path");
    }
    path += byte ? static_cast<char>(*byte) : rest.front();
    rest.remove_prefix(escaped ? 3 : 1);
  }
  return path;
}

std::string without_secrets(const Uri& uri) {
  std::string text = uri.text;
  if ((uri.scheme == "az" || uri.scheme.starts_with("abfs")) && uri.authority.find(':') == std::string::npos) {
    return text;  // What stands before an @ is the container.
  }
  if (const std::size_t query = text.find('?'); query != std::string::npos && uri.scheme.starts_with("http")) {
    text.replace(query + 1, std::string::npos, "***");
  }
  const std::size_t start = std::min(text.find_first_not_of('/', text.find('/')), text.size());
  if (uri.authority.empty() && uri.scheme.starts_with("http")) {
    const std::size_t at = text.rfind('@');  // Of a login after too few or too many slashes.
    return at == std::string::npos ? text : text.replace(start, at - start, "***");
  }
  std::size_t at = uri.authority.rfind('@');
  // A slash in a password ends the authority early, at what cannot be a port.
  if (const std::size_t colon = uri.authority.rfind(':');
      at == std::string::npos && colon != std::string::npos &&
      uri.authority.find_first_not_of("0123456789]", colon + 1) != std::string::npos) {
    at = std::string_view(text).substr(start).find('@');
  }
  return at == std::string::npos ? text : text.replace(start, at, "***");
}

}  // namespace

Uri Uri::parse(std::string_view text) {
  if (text.empty() || text.find('\0') != std::string_view::npos) {
    throw Error(Code::invalid_argument, text.empty() ? "the path or URI is empty" : "the path or URI holds a NUL");
  }
  if (const std::string_view bare = sdk::trim(text); !bare.empty() && bare.front() != text.front()) {
    if (const Uri meant = parse(bare); !meant.authority.empty()) {
      refuse(" " + meant.text, "it starts with a space; remove that, or put ./ before it for a path");
    }
  }
  Uri uri{.text = std::string(text), .scheme = "file"};
  const std::string head = sdk::lower(text.substr(0, text.find('/')));
  const std::size_t word = head.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+.-");
  if (head.size() == text.size() || !head.ends_with(':') || head.front() < 'a' ||
      head.find_first_not_of(':', word) != std::string::npos) {
    uri.path = text;
    return uri;
  }
  // A doubled colon stays in the scheme, where it meets "did you mean".
  uri.scheme = head.substr(0, head.size() - 1);
  // Hadoop's spellings. They go here so that whoever compares two names sees one object.
  if (uri.scheme == "s3a" || uri.scheme == "s3n") {
    uri.scheme = "s3";
  }
  std::string_view rest = text.substr(head.size());
  if (rest.starts_with("//")) {
    uri.authority = rest.substr(2, std::min(rest.find('/', 2), rest.size()) - 2);
    rest.remove_prefix(2 + uri.authority.size());
  }
  uri.path = rest;
  uri.text = without_secrets(uri);
  if (uri.scheme == "file") {
    if ((!uri.authority.empty() && sdk::lower(uri.authority) != "localhost") || uri.path.empty()) {
      refuse(uri.text, "a file: URI is absolute and has three slashes, as in file:///data/x");
    }
    uri.path = percent_decoded(uri);
  }
  return uri;
}

std::string join(std::string_view directory, std::string_view name) {
  const Uri uri = Uri::parse(directory);
  if (name.empty() || name == "." || name == ".." || name.find_first_of(std::string_view("/\0", 2)) != name.npos) {
    throw Error(Code::invalid_argument,
                fmt::format("{} holds the name {}, which would lead elsewhere as part of a path",
                            sdk::printable(uri.text), sdk::quote(name)));
  }
  const std::string_view start = uri.scheme == "file" ? uri.path : directory;
  const bool would_be_scheme = start.ends_with(':') && start.find('/') == start.npos;
  return fmt::format("{}{}{}{}", would_be_scheme ? "./" : "", start, start.ends_with('/') ? "" : "/", name);
}

}  // namespace tenon::storage
