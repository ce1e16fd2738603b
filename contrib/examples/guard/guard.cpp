// A layer that refuses to read some files. Turn it on with: storage_base_layers = guard
#include <tenon/storage/layer.hpp>

using namespace tenon::storage;

struct Guard final : Layer {
  using Layer::Layer;

  std::unique_ptr<Input> open(const Uri& uri) override {
    if (uri.path.ends_with(".private")) {
      throw tenon::Error(tenon::Code::permission_denied, uri.text + " may not be read on this cluster");
    }
    return Layer::open(uri);
  }
};

TENON_COMPONENT(Guard, {.name = "guard", .summary = "refuses private files", .layer = true});
