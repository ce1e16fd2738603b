// HDF5: each dataset is a member. libhdf5 says where its bytes are, and reads none of them.
#include "dataset.hpp"
#include "netcdf.hpp"
#include "writers.hpp"

namespace tenon::table::hdf5 {
namespace {

Id open_object(File& file, const std::string& name) {
  return file.reading([&] { return Id(H5Oopen(file.id(), name.c_str(), H5P_DEFAULT)); });
}

/// A name that leads somewhere spares the walk through the whole file.
std::vector<std::string> names_in(File& file, const Location& location, bool is_netcdf) {
  const std::string asked(location.member.substr(location.member.starts_with('/') ? 1 : 0));
  for (const std::string& name : {is_netcdf ? netcdf::name_beside_dimension(asked) : "", asked}) {
    if (!name.empty() && open_object(file, name) >= 0) {
      return {name};
    }
  }
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* to) noexcept {
    static_cast<std::vector<std::string>*>(to)->emplace_back(name);
    return 0;
  };
  // In any other order, libhdf5 1.10 makes a table of the links, and crashes as it frees one that damage cut short.
  file.check(file.reading([&] {
    names.clear();
    return H5Lvisit(file.id(), H5_INDEX_NAME, H5_ITER_NATIVE, add, &names);
  }));
  std::erase_if(
      names, [&](const std::string& name) { return !location.wants(is_netcdf ? netcdf::variable_name(name) : name); });
  return names;
}

class Hdf5 final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    refuse_if_being_written(location);
    File file(context(), HeaderReader(*location.file, location.head));
    const bool is_netcdf = netcdf::is_netcdf(file, location);
    std::vector<Member> members;
    for (const std::string& name : names_in(file, location, is_netcdf)) {
      const Id object = open_object(file, name);
      if (object < 0) {
        members.push_back(
            {name,
             "V0",
             {},
             {},
             {},
             "it is damaged, too new, or a link that leads nowhere or to another file; " + File::last_error()});
      } else if (H5Iget_type(object) == H5I_DATASET && !(is_netcdf && netcdf::is_placeholder(file, object))) {
        members.push_back(member_of(file, object, is_netcdf ? netcdf::variable_name(name) : name, location, is_netcdf));
      }
      file.rethrow_read_error();
    }
    return members;
  }
};

}  // namespace
}  // namespace tenon::table::hdf5

TENON_COMPONENT(tenon::table::hdf5::Hdf5,
                {.name = "hdf5",
                 .priority = 40,
                 .summary = "HDF5 datasets and netCDF-4 variables that are not compressed",
                 .version = TENON_VERSION,
                 .keys = "magic:%89HDF,magic@512:%89HDF,magic@1024:%89HDF,magic@2048:%89HDF,suffix:.h5,suffix:.hdf5"});
