// A server's side: exported memory, and a thread for what the adapter does not do alone.
#pragma once

#include <tenon/sdk/threads.hpp>

#include "worker.hpp"

namespace tenon::transport::ucx {

std::unique_ptr<Host> make_host(const sdk::Threads& threads, const Ports& ports);

}  // namespace tenon::transport::ucx
