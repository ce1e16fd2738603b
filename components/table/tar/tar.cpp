// Tar archives as WebDataset reads them: neighbouring files with one name are a row, and each extension is a member.
#include "samples.hpp"

namespace tenon::table {
namespace {

class Tar final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override { return tar::members_of(location); }
};

}  // namespace
}  // namespace tenon::table

TENON_COMPONENT(tenon::table::Tar, {.name = "tar",
                                    .priority = 40,
                                    .summary = "tar shards, as WebDataset groups them",
                                    .version = TENON_VERSION,
                                    .keys = "magic@257:ustar,suffix:.tar"});
