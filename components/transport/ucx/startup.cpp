#include "startup.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include <tenon/sdk/system.hpp>

#include "ports.hpp"

namespace tenon::transport::ucx {

Startup::Startup() {
  if (static const sdk::ForkGuard first; !first.is_here()) {
    throw Error(Code::unavailable, "UCX cannot be used in a child forked after it was started");
  }
}

UcxContext Startup::context_for(const Ports& ports) const {
  ucp_config_t* config = nullptr;
  captured_.check(ucp_config_read(nullptr, nullptr, &config), "UCX cannot read its settings");
  const std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)> owner(config, ucp_config_release);
  const auto prefer = [&](const std::string& name, const char* value) {
    if (sdk::environment(("UCX_" + name).c_str()).empty()) {
      ucp_config_modify(config, name.c_str(), value);
    }
  };
  prefer("TLS", "^tcp");  // That transport would take requests from anybody who can connect.
  // Soft-RoCE fails a datagram that has no route, and UCX then aborts. Keepalives are the only ones once connected.
  if (std::ranges::any_of(ports, is_soft_roce)) {
    prefer("KEEPALIVE_INTERVAL", "inf");
  }

  ucp_params_t wanted{};
  wanted.field_mask = UCP_PARAM_FIELD_FEATURES;
  wanted.features = UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP;
  ucp_context_h context = nullptr;
  captured_.check(ucp_init(&wanted, config, &context), "UCX cannot start");
  return {context, ucp_cleanup};
}

// UCX tells them only in print, where no other word has a slash.
std::vector<std::string> resources_on(const Ports& ports) {
  const Startup startup;
  const UcxContext context = startup.context_for(ports);
  char* text = nullptr;
  std::size_t size = 0;
  std::FILE* const stream = open_memstream(&text, &size);
  if (stream == nullptr) {
    throw std::bad_alloc();
  }
  ucp_context_print_info(context.get(), stream);
  std::fclose(stream);
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  std::istringstream words(std::string(text, size));
  std::vector<std::string> resources;
  for (std::string word; words >> word;) {
    if (word.find('/') != std::string::npos) {
      resources.push_back(word);
    }
  }
  return resources;
}

}  // namespace tenon::transport::ucx
