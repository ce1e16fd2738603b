// Zarr 2 and 3. The framework leads from a store's directory to the file that describes it.
#include "hierarchy.hpp"

namespace tenon::table::zarr {
namespace {

class Zarr final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    const std::string name = location.file_name();
    if (location.head.starts_with("PK")) {
      return members_of(context(), zip_store(*location.file), location);
    }
    if (name != "zarr.json" && name != ".zarray" && name != ".zgroup") {
      refuse("it is no zip archive, nor the zarr.json, .zarray or .zgroup of a Zarr store");
    }
    std::vector<Member> members = members_of(context(), directory_store(context(), location), location);
    for (Member& member : members) {
      member.may_change_unseen = true;
    }
    return members;
  }
};

}  // namespace
}  // namespace tenon::table::zarr

TENON_COMPONENT(tenon::table::zarr::Zarr, {.name = "zarr",
                                           .priority = 40,
                                           .summary = "Zarr 2 and 3, in a directory or a zip archive",
                                           .version = TENON_VERSION,
                                           .keys = "suffix:zarr.json,suffix:.zarray,suffix:.zgroup,zip:zarr.json,zip:."
                                                   "zarray,zip:.zgroup,zip:.zattrs,suffix:.zip"});
