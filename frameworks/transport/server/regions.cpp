#include "frameworks/transport/server/regions.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include <fmt/core.h>

#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/transport/bounds.hpp"

namespace tenon::transport {
namespace {

using sdk::quote;

constexpr std::size_t max_suggestions = 20;

void publish(HostedRegion& region, const ServerTransport& carrier) {
  if (carrier.host && !region.memory.empty()) {
    if (auto made = carrier.host->publish({region.memory, region.fd.get(), region.info.writable})) {
      region.exports.emplace(&carrier, std::move(made));
    }
  }
}

}  // namespace

HostedRegion HostedRegion::shared(RegionInfo info) {
  HostedRegion region{.info = std::move(info)};
  region.info.in_memory = true;
  const std::uint64_t size = region.info.size;
  if (size == 0) {
    return region;
  }
  try {
    if (size > 4 * wire::max_write) {
      sdk::require_memory(size);
    }
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", quote(region.info.name), error.what()));
  }
  region.fd = sdk::Descriptor(memfd_create("tenon-region", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  const int fd = region.fd.get();
  // Without the seal, a client could shrink it and so kill the others with SIGBUS.
  if (region.fd && ftruncate(fd, static_cast<off_t>(size)) == 0 &&
      fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0) {
    region.mapping = std::make_shared<sdk::Mapping>(sdk::Mapping::of_file(fd, 0, size, true));
  }
  if (!region.mapping || !*region.mapping) {
    const int error = errno;
    throw Error::from_errno(error, fmt::format("cannot make {} bytes of shared memory", size));
  }
  region.mapping->advise(MADV_HUGEPAGE);
  region.memory = region.mapping->bytes();
  return region;
}

HostedPtr Regions::add(HostedRegion region, const std::string& part_of) {
  check_name(region.info.name);
  const std::string logged = region.info.name.starts_with(internal_prefix) ? "" : region.info.name;
  region.health = part_of.empty() ? std::make_shared<RegionHealth>(logged, *log_, stall_time_) : named(part_of)->health;
  if (region.info.metadata.size() > wire::max_metadata) {
    throw Error(Code::invalid_argument, fmt::format("the metadata of {} is over the limit of {} bytes",
                                                    quote(region.info.name), wire::max_metadata));
  }
  for (const ServerTransport& carrier : *carriers_) {
    try {
      publish(region, carrier);
    } catch (const Error& error) {
      log_->warn(
          fmt::format("transport/{} cannot give direct access to {}:\n  {}. Continuing with copies through the "
                      "server, which are slower.",
                      carrier.name, quote(region.info.name), error.what()));
    }
  }
  return enter(std::move(region));
}

HostedPtr Regions::add_stage(std::size_t size, const ServerTransport& carrier, sdk::Budget::Claim claim) {
  HostedRegion stage = HostedRegion::shared({.size = size, .writable = true});
  stage.quota = std::move(claim);
  publish(stage, carrier);
  if (stage.exports.empty()) {
    throw Error(Code::unsupported, "it cannot publish shared memory");
  }
  return enter(std::move(stage));
}

HostedPtr Regions::enter(HostedRegion region) {
  const auto entered = std::make_shared<HostedRegion>(std::move(region));
  const std::string& name = entered->info.name;
  const std::scoped_lock lock(mutex_);
  if (!name.empty() && by_name_.size() == wire::max_regions) {
    throw Error(Code::no_space, fmt::format("the server has its limit of {} regions", wire::max_regions));
  }
  if (!name.empty() && !by_name_.emplace(name, entered).second) {
    throw Error(Code::already_exists, "there already is a region called " + quote(name));
  }
  entered->id = ++last_id_;
  return by_id_.find_or_make(entered->id, [&] { return entered; });
}

void Regions::remove_name(const HostedRegion& region) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_name_.find(region.info.name);
  if (found == by_name_.end() || found->second.get() != &region) {
    throw Error(Code::not_found, "it has been freed");
  }
  by_name_.erase(found);
}

HostedPtr Regions::named(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_name_.find(name); found != by_name_.end()) {
    return found->second;
  }
  std::vector<std::string> known;
  for (auto it = by_name_.begin(); it != by_name_.end() && known.size() <= max_suggestions; ++it) {
    if (!it->first.starts_with(internal_prefix)) {
      known.push_back(sdk::printable(it->first));
    }
  }
  known.resize(known.size() <= max_suggestions ? known.size() : 0);
  throw Error(Code::not_found,
              "it has nothing of that name" + (known.empty() ? "" : sdk::suggest_or_list(name, known)));
}

HostedPtr Regions::numbered(std::uint64_t id) const {
  const HostedPtr region = find(id);
  return region ? region : throw Error(Code::not_found, "it has been freed");
}

std::vector<HostedPtr> Regions::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<HostedPtr> regions;
  regions.reserve(by_name_.size());
  for (const auto& [name, region] : by_name_) {
    if (!name.starts_with(internal_prefix)) {
      regions.push_back(region);
    }
  }
  return regions;
}

}  // namespace tenon::transport
