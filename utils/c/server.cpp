#include "utils/c/boundary.hpp"

using namespace tenon;
using c::guarded;
using c::required;

struct tenon_server {
  transport::Server value;
  std::string address = value.address();
};

namespace {

transport::Server& server_in(tenon_server* server) { return required(server, "server")->value; }

transport::RegionOptions to_options(const tenon_region_options* given) {
  if (given == nullptr) {
    return {};
  }
  const auto options = c::sized(given, TENON_SIZE_THROUGH(tenon_region_options, metadata_bytes), "options");
  const auto metadata = c::array_at(static_cast<const char*>(options.metadata), options.metadata_bytes, "metadata");
  return {.writable = options.writable != 0, .metadata = {metadata.begin(), metadata.end()}};
}

ServeOptions to_options(const tenon_serve_options* given) {
  if (given == nullptr) {
    return {};
  }
  const auto options = c::sized(given, offsetof(tenon_serve_options, layout) + sizeof(void*), "options");
  const auto to_part = [](const char* text) {
    return text == nullptr ? std::nullopt : std::optional(Part::parse(text));
  };
  return {.shard = to_part(options.shard),
          .partition = to_part(options.partition),
          .preload = options.preload != 0,
          .layout = options.layout == nullptr ? std::nullopt : std::optional(c::to_layout(options.layout))};
}

}  // namespace

tenon_error* tenon_server_create(const tenon_context* context, const tenon_server_options* options,
                                 tenon_server** server) {
  return c::create(server, [&] {
    transport::ServerOptions chosen;
    if (options != nullptr) {
      const auto given = c::sized(options, TENON_SIZE_THROUGH(tenon_server_options, quota), "options");
      chosen = {.listen = given.listen == nullptr ? chosen.listen : given.listen, .quota = given.quota};
    }
    return transport::Server(c::owner(context), chosen);
  });
}

void tenon_server_stop(tenon_server* server) {
  if (server != nullptr) {
    server->value.stop();
  }
}

void tenon_server_destroy(tenon_server* server) { delete server; }

tenon_error* tenon_server_start(tenon_server* server) {
  return guarded([&] { server_in(server).start(); });
}

const char* tenon_server_address(const tenon_server* server) {
  return server == nullptr ? "" : server->address.c_str();
}

tenon_error* tenon_server_clients(const tenon_server* server, void (*visit)(void*, const tenon_client*), void* data) {
  return guarded([&] {
    required(visit, "visit");
    for (const transport::Client& it : required(server, "server")->value.clients()) {
      const tenon_client shown{sizeof shown, it.address.c_str(), it.component.c_str(), it.reason.c_str()};
      visit(data, &shown);
    }
  });
}

tenon_error* tenon_server_allocate(tenon_server* server, const char* name, uint64_t bytes,
                                   const tenon_region_options* options, void** memory) {
  return guarded([&] {
    *required(memory, "the place for the result") = nullptr;
    *memory = server_in(server).allocate(required(name, "name"), bytes, to_options(options)).data();
  });
}

tenon_error* tenon_server_expose(tenon_server* server, const char* name, void* memory, size_t bytes,
                                 const tenon_region_options* options) {
  return guarded(
      [&] { server_in(server).expose(required(name, "name"), c::room_at(memory, bytes), to_options(options)); });
}

tenon_error* tenon_server_expose_file(tenon_server* server, const char* name, const char* path,
                                      const tenon_region_options* options) {
  return guarded(
      [&] { server_in(server).expose_file(required(name, "name"), required(path, "path"), to_options(options)); });
}

tenon_error* tenon_server_serve(tenon_server* server, const char* name, const char* source,
                                const tenon_serve_options* options) {
  return guarded(
      [&] { serve(server_in(server), required(name, "name"), required(source, "source"), to_options(options)); });
}

tenon_error* tenon_server_serve_source(tenon_server* server, const char* name, const tenon_source* source,
                                       const tenon_serve_options* options) {
  return guarded([&] {
    const auto [names, opening] = c::to_source(source);
    ServeOptions serving = to_options(options);
    if (serving.layout || !opening.offsets.empty() || !opening.offsets_member.empty()) {
      throw Error(Code::invalid_argument, "give the layout in the source, and serve offsets as a table of their own");
    }
    if (opening.subset) {
      throw Error(Code::unsupported,
                  "a server offers whole sources, and this is a slice, shuffle or filter of one; save it first");
    }
    serving.layout = opening.layout;
    serving.member = opening.member;
    serving.format = opening.format;
    serve_joined(server_in(server), required(name, "name"), names, serving);
  });
}
