#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/nesting.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/component.hpp>

namespace tenon::storage {
namespace {

struct Named {
  Named(const Context& context, std::string_view text)
      : uri(Uri::parse(text)), component(context.select<Component>(uri.scheme)) {}

  Uri uri;
  Component& component;
  sdk::Nesting nesting{component.name()};
};

}  // namespace

std::string_view to_string(Kind kind) {
  constexpr std::array<std::string_view, 3> names{"object", "directory", "other"};
  return names.at(static_cast<std::size_t>(kind));
}

Capabilities capabilities(const Context& context, std::string_view uri) {
  return Named(context, uri).component.capabilities();
}

Entry stat(const Context& context, std::string_view uri) {
  const Named it(context, uri);
  return it.component.stat(it.uri);
}

std::vector<std::string> snapshot(const Context& context, std::vector<std::string> uris) {
  Component::Snapshots known;
  std::vector<std::string> schemes;
  for (std::string& text : uris) {
    const std::string scheme = Uri::parse(text).scheme;
    if (scheme != "file" && schemes.empty()) {
      schemes = context.keys(Component::framework_name);
    }
    if (scheme != "file" && std::ranges::count(schemes, scheme) != 0) {
      const Named it(context, text);
      if (std::string fixed = it.component.snapshot(it.uri, known); !fixed.empty()) {
        text = std::move(fixed);
      }
    }
  }
  return uris;
}

Pages list(const Context& context, std::string_view directory) {
  // In this order, so that the component outlives its pages.
  struct Listing {
    Context context;
    Pages next;
  };
  const Named it(context, directory);
  return [listing = Listing{context, it.component.list(it.uri)}] { return listing.next(); };
}

void rename(const Context& context, std::string_view from, std::string_view to, const RenameOptions& options) {
  const Named source(context, from);
  const Named target(context, to);
  if (&source.component != &target.component) {
    throw Error(Code::unsupported, fmt::format("cannot rename {} to {}: they are on different services; copy it",
                                               sdk::printable(source.uri.text), sdk::printable(target.uri.text)));
  }
  source.component.rename(source.uri, target.uri, options);
}

void remove(const Context& context, std::string_view uri) {
  const Named it(context, uri);
  it.component.remove(it.uri);
}

void make_directory(const Context& context, std::string_view uri) {
  const Named it(context, uri);
  it.component.make_directory(it.uri);
}

}  // namespace tenon::storage
