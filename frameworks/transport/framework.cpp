#include <sys/socket.h>
#include <sys/stat.h>

#include <array>

#include <tenon/io/component.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/transport/component.hpp>

#include "base/info/node_checks.hpp"
#include "frameworks/transport/engine.hpp"
#include "frameworks/transport/net/interfaces.hpp"

namespace tenon::transport {
namespace {

void check_key(const Context& context) {
  const std::string path = value_of(context, params::key_file);
  // Root on NFS, and an account with another's HOME, cannot tell whether there is one.
  const bool may_look = geteuid() != 0 && access(std::string(sdk::environment("HOME")).c_str(), X_OK) == 0;
  if (struct stat status{}; lstat(path.c_str(), &status) == 0 || (errno != ENOENT && (errno != EACCES || may_look))) {
    Key::check(path);
  } else if (context.setting("transport_base_key_file").source != tenon::Source::fallback) {
    detail::require_writable("transport_base_key_file", std::filesystem::absolute(path).parent_path(), true);
  }
}

std::vector<std::string> check(const Context& context) {
  const std::string interface = value_of(context, params::interface);
  const std::string directory = value_of(context, params::rendezvous_dir);
  return detail::failures_of(
      [&] { check_key(context); }, [&] { interface.empty() ? void() : (void)advertised_host(AF_INET6, interface); },
      [&] { directory.empty() ? void() : detail::require_writable("transport_base_rendezvous_dir", directory, true); });
}

}  // namespace

const Framework& framework() {
  static constexpr std::array declared{
      params::timeout.info(),   params::key_file.info(),     params::interface.info(),    params::rendezvous_dir.info(),
      params::job.info(),       params::launch.info(),       params::channels.info(),     params::server_threads.info(),
      params::chunk.info(),     params::batch_memory.info(), params::stage_memory.info(), params::spin_us.info(),
      params::stall_time.info()};
  static constexpr std::array<Dependency, 1> needs{io::framework};
  static constexpr Framework transport{.name = Component::framework_name,
                                       .abi = Component::framework_abi,
                                       .summary = "another process's memory",
                                       .per_use = true,
                                       .params = declared,
                                       .home = tenon_installation,
                                       .needs = needs,
                                       .check = check,
                                       .siblings = tenon_application};
  return transport;
}

}  // namespace tenon::transport
