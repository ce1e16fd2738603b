// Finding devices: by index, all of them, or the nearest.
#include <algorithm>

#include <fmt/core.h>

#include <tenon/accelerator/component.hpp>
#include <tenon/sdk/system.hpp>

#include "frameworks/accelerator/counters.hpp"

namespace tenon::accelerator {

Error absence(const Context& context, Code code, std::string_view complaint) {
  std::string message = fmt::format("{}:", complaint);
  for (const Candidate& it : context.selection(Component::framework_name).candidates) {
    message += fmt::format("\n  accelerator/{}: {}: {}", it.name, to_string(it.state), it.reason);
  }
  return {code, message};
}

Device::Device(const Context& context, int index)
    : context_(context), component_(&context.select<Component>()), counters_(&context.state<Counters>()) {
  const auto devices = component_->devices();
  const auto found = std::ranges::find(devices, index, &DeviceInfo::index);
  if (found == devices.end()) {
    throw absence(context, Code::unavailable, fmt::format("there is no GPU {} on {}", index, sdk::host_name()));
  }
  info_ = &*found;
}

std::vector<Device> Device::all(const Context& context) {
  std::vector<Device> devices;
  for (const DeviceInfo& info : context.select<Component>().devices()) {
    devices.emplace_back(context, info.index);
  }
  return devices;
}

Device Device::nearest(const Context& context) {
  const std::vector<Device> devices = all(context);
  const std::vector<unsigned> allowed = sdk::usable_cpus();
  return *std::ranges::max_element(devices, {}, [&](const Device& device) {
    return std::ranges::count_if(device.locality().cpus,
                                 [&](unsigned cpu) { return std::ranges::binary_search(allowed, cpu); });
  });
}

Locality Device::locality() const {
  const Topology& topology = context_.topology();
  const auto found = std::ranges::find(topology.devices, info_->pci_address, &PciDevice::address);
  if (found != topology.devices.end()) {
    return {.numa_node = found->numa_node, .cpus = found->cpus};
  }
  return {.numa_node = topology.numa_nodes.size() == 1 ? static_cast<int>(topology.numa_nodes[0].index) : -1,
          .cpus = topology.cpus};
}

Allocation locate(const Context& context, const void* pointer) {
  Component& component = context.select<Component>();
  return pointer == nullptr ? Allocation() : component.locate(pointer);
}

}  // namespace tenon::accelerator
