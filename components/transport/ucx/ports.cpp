#include "ports.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "base/os/descriptor.hpp"
#include "base/os/directory.hpp"

namespace tenon::transport::ucx {
namespace {

constexpr const char* root = "/sys/class/infiniband/";

}  // namespace

std::vector<std::string> active_ports() {
  std::vector<std::string> active;
  for (const std::string& device : detail::list_directory(root).names) {
    for (const std::string& port : detail::list_directory(root + device + "/ports").names) {
      if (detail::read_file(fmt::format("{}{}/ports/{}/state", root, device, port), 64).starts_with("4:")) {
        active.push_back(fmt::format("{}:{}", device, port));
      }
    }
  }
  return active;
}

// Only its driver names a parent, which is the network interface.
bool is_soft_roce(const std::string& port) {
  return access((root + port.substr(0, port.rfind(':')) + "/parent").c_str(), F_OK) == 0;
}

}  // namespace tenon::transport::ucx
