// GGUF, the format of llama.cpp. Quantized tensors give float32.
#include "tensors.hpp"

namespace tenon::table::gguf {
namespace {

class Gguf final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override { return members_of(context(), location); }
};

}  // namespace
}  // namespace tenon::table::gguf

TENON_COMPONENT(tenon::table::gguf::Gguf, {.name = "gguf",
                                           .priority = 40,
                                           .summary = "GGUF models, with their quantized tensors",
                                           .version = TENON_VERSION,
                                           .keys = "magic:GGUF,suffix:.gguf"});
