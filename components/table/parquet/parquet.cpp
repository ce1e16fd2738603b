// Parquet. Each column is a member. Plain pages and literals are read in place, and other pages are decoded once.
#include "file.hpp"

namespace tenon::table::parquet {
namespace {

class Parquet final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override { return members_of(context(), location); }
};

}  // namespace
}  // namespace tenon::table::parquet

TENON_COMPONENT(tenon::table::parquet::Parquet, {.name = "parquet",
                                                 .priority = 40,
                                                 .summary = "Parquet files",
                                                 .version = TENON_VERSION,
                                                 .keys = "magic:PAR1,magic:PARE,suffix:.parquet"});
