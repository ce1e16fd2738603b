// Megatron's indexed datasets: NAME.idx says where in NAME.bin each document's tokens are.
#include "index.hpp"

namespace tenon::table {
namespace {

class Megatron final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    const std::string name = location.file_name();
    const storage::Reader tokens = location.open_sibling(context(), name.substr(0, name.rfind('.')) + ".bin");
    return megatron::members_of(context(), location, tokens);
  }
};

}  // namespace
}  // namespace tenon::table

TENON_COMPONENT(tenon::table::Megatron, {.name = "megatron",
                                         .priority = 40,
                                         .summary = "Megatron's token corpora, as .idx with .bin",
                                         .version = TENON_VERSION,
                                         .keys = "magic:MMIDIDX%00%00,layout:MMIDIDX%00%00"});
