// The node's RDMA ports, as the kernel lists them.
#pragma once

#include <string>
#include <vector>

namespace tenon::transport::ucx {

/// By UCX's names for them, such as `mlx5_0:1`.
std::vector<std::string> active_ports();

bool is_active(const std::string& port);
bool is_soft_roce(const std::string& port);

}  // namespace tenon::transport::ucx
