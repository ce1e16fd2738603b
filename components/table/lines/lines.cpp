// JSON Lines and plain text: a row of text for each line.
#include "index.hpp"

namespace tenon::table {
namespace {

class Lines final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override { return {lines::member_of(context(), location)}; }
};

}  // namespace
}  // namespace tenon::table

TENON_COMPONENT(tenon::table::Lines, {.name = "lines",
                                      .priority = 40,
                                      .summary = "JSON Lines, and lines of text",
                                      .version = TENON_VERSION,
                                      .keys = "suffix:.jsonl,suffix:.ndjson,suffix:.txt"});
