// A server's status for people, for scripts and for Prometheus.
#pragma once

#include <nlohmann/json.hpp>

#include <tenon/sdk/shard_info.hpp>

#include "frameworks/transport/status.hpp"
#include "utils/tenon/metrics.hpp"

namespace tenon::cli {

/// Nothing for plain memory.
std::optional<table::ShardInfo> shard_of(const detail::RegionStatus& region);

std::string server_as_text(const std::string& address, const detail::ServerStatus& status);
nlohmann::ordered_json server_as_json(const std::string& address, const detail::ServerStatus& status);
void add_server(Metrics& metrics, const std::string& address, const detail::ServerStatus& status);

}  // namespace tenon::cli
