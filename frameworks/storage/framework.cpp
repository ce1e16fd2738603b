#include <array>

#include <fmt/core.h>

#include <tenon/cache/component.hpp>
#include <tenon/io/component.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/component.hpp>

#include "base/info/node_checks.hpp"
#include "frameworks/storage/params.hpp"

// The one name that points upwards. The manual promises a `Table` to an application that lists `io` and `storage`.
namespace tenon::table {
TENON_API const Framework& framework();
}

namespace tenon::storage {
namespace {

Error lacking(const Component& component, std::string_view action, const Uri& uri) {
  return {Code::unsupported,
          fmt::format("cannot {} {}: {} {}", action, sdk::printable(uri.text), component.name(),
                      component.capabilities().write ? "cannot do that" : "only reads objects"),
          0, component.name()};
}

void check_ca_file(const std::string& path) try {
  constexpr std::size_t largest = 64U << 20U;
  const std::string text = sdk::read_file(path, largest);
  if (text.find("CERTIFICATE-----", text.find("-----END ", text.find("-----BEGIN "))) == std::string::npos) {
    throw Error(Code::bad_format, sdk::printable(path) + " holds no certificate in PEM form");
  }
} catch (const Error& error) {
  throw Error(error.code(), fmt::format("storage_base_ca_file: {}", error.what()));
}

std::vector<std::string> check(const Context& context) {
  const std::string ca_file = context.get(Component::framework_name, params::ca_file);
  const std::string spool = context.get(Component::framework_name, params::spool_dir);
  return detail::failures_of(
      [&] { ca_file.empty() ? void() : check_ca_file(ca_file); },
      [&] { spool.empty() ? void() : detail::require_writable("storage_base_spool_dir", spool, false); });
}

}  // namespace

const Framework& framework() {
  static constexpr std::array declared{
      params::timeout.info(),        params::retries.info(),      params::retry_delay.info(),
      params::ca_file.info(),        params::spool_dir.info(),    params::parallel.info(),
      params::max_read.info(),       params::merge_gap.info(),    params::read_memory.info(),
      params::decoded_memory.info(), params::write_memory.info(), params::rate_limit_wait.info()};
  static constexpr std::array<Dependency, 3> needs{io::framework, cache::framework, table::framework};
  static constexpr Framework storage{.name = Component::framework_name,
                                     .abi = Component::framework_abi,
                                     .summary = "objects by URI",
                                     .per_use = true,
                                     .params = declared,
                                     .home = tenon_installation,
                                     .needs = needs,
                                     .check = check,
                                     .siblings = tenon_application};
  return storage;
}

Entry Component::stat(const Uri& uri) {
  const std::unique_ptr<Input> input = open(uri);
  return {.size = input->size(), .version = input->version()};
}

std::unique_ptr<Output> Component::create(const Uri& uri, const WriteOptions& /*options*/) {
  throw lacking(*this, "write", uri);
}

void Component::remove(const Uri& uri) { throw lacking(*this, "remove", uri); }

void Component::make_directory(const Uri& uri) { throw lacking(*this, "make the directory", uri); }

Pages Component::list(const Uri& directory) { throw lacking(*this, "list", directory); }

void Component::rename(const Uri& from, const Uri& /*to*/, const RenameOptions& /*options*/) {
  throw lacking(*this, "rename", from);
}

}  // namespace tenon::storage
