// Arrow's IPC files and streams, as Feather and the cache of Hugging Face's datasets are. Each column is a member.
#include "column.hpp"

namespace tenon::table::arrow {
namespace {

class Arrow final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    if (location.head.starts_with("FEA1")) {
      refuse("it has the first version of Feather, from before 2020, which is not Arrow's format");
    }
    const Contents contents = read_contents(*location.file, location.head);
    if (location.must_be_whole && !contents.is_closed) {
      refuse(
          "this Arrow stream has no end marker, so its writer was stopped or has not finished. If it is whole, give "
          "the files as a list, which is taken as it is");
    }
    return members_of(context(), contents, location);
  }
};

}  // namespace
}  // namespace tenon::table::arrow

TENON_COMPONENT(
    tenon::table::arrow::Arrow,
    {.name = "arrow",
     .priority = 40,
     .summary = "Arrow's IPC files and streams, and Feather",
     .version = TENON_VERSION,
     .keys = "magic:ARROW1,magic:%FF%FF%FF%FF,magic:FEA1,suffix:.arrow,suffix:.arrows,suffix:.stream,suffix:.feather"});
