// HDF5: each dataset is a member. libhdf5 says where its bytes are, and reads none of them.
#include <filesystem>

#include <tenon/sdk/anndata.hpp>
#include <tenon/sdk/text.hpp>

#include "attributes.hpp"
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
  std::vector<std::string> names;
  const std::vector<std::string> all_asked = location.names();
  for (std::string asked : all_asked) {
    asked.erase(0, asked.starts_with('/') ? 1 : 0);
    for (const std::string& name : {is_netcdf ? netcdf::name_beside_dimension(asked) : "", asked}) {
      if (!name.empty() && open_object(file, name) >= 0) {
        names.push_back(name);
        break;
      }
    }
  }
  if (!names.empty() && names.size() == all_asked.size()) {
    return names;
  }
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

Member member_named(File& file, const std::string& name, Reading& reading) {
  const Id object = open_object(file, name);
  return object >= 0 && H5Iget_type(object) == H5I_DATASET ? member_of(file, object, name, reading)
                                                           : Member{name, "V0", {}, {}, {}, "it is missing"};
}

/// Before version 0.7, anndata's attributes had other names.
std::optional<Member> member_of_group(File& file, hid_t group, const std::string& name, Reading& reading) {
  const std::string old = text_of(file, group, "h5sparse_format");
  anndata::Group described{name, old.empty() ? text_of(file, group, "encoding-type") : old + "_matrix", {}};
  if (described.encoding.ends_with("_matrix")) {
    described.shape =
        values_of<std::uint64_t>(file, group, old.empty() ? "shape" : "h5sparse_shape", H5T_NATIVE_UINT64);
  }
  return anndata::member_of(file.context(), file.object(), described,
                            [&](const std::string& it) { return member_named(file, it, reading); });
}

/// Version 0.7 of anndata has the codes as the column itself. A table gives those, as h5py does.
Member with_old_categories(File& file, hid_t dataset, const Member& codes, Reading& reading) {
  std::string name = codes.name;
  name.insert(name.rfind('/') + 1, "__categories/");
  return codes.problem.empty() && has(file, dataset, "categories") && open_object(file, name) >= 0
             ? anndata::categorical(file.context(), file.object(), codes, member_named(file, name, reading))
             : codes;
}

std::vector<Member> members_in(const Context& context, const Location& location, Reading& reading) {
  refuse_if_being_written(location);
  File file(context, HeaderReader(*location.file, location.head));
  const bool is_netcdf = reading.is_netcdf = netcdf::is_netcdf(file, location);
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
      const Member member = member_of(file, object, is_netcdf ? netcdf::variable_name(name) : name, reading);
      members.push_back(location.use == Use::dataset ? with_old_categories(file, object, member, reading) : member);
    } else if (auto member =
                   H5Iget_type(object) == H5I_GROUP ? member_of_group(file, object, name, reading) : std::nullopt) {
      members.push_back(std::move(*member));
    }
    file.rethrow_read_error();
  }
  return members;
}

/// As libhdf5 looks for it: by its path from the virtual dataset's file, or from the one that a link leads to. An
/// absolute path that leads nowhere stands for its last name. A file in a store never leads out of its directory.
std::string source_uri(const Location& from, const std::filesystem::path& name) {
  const std::filesystem::path relative = name.is_absolute() ? name.filename() : name;
  if (from.uri.scheme != "file") {
    std::string uri = from.directory();
    for (const std::filesystem::path& part : relative.lexically_normal()) {
      uri = storage::join(uri, part.string());
    }
    return uri;
  }
  std::error_code unknown;
  const std::filesystem::path own = std::filesystem::absolute(from.uri.path);
  const std::array places{own.parent_path() / name, own.parent_path() / relative,
                          std::filesystem::canonical(own, unknown).parent_path() / relative};
  const auto* const found =
      std::ranges::find_if(places, [&](const auto& it) { return std::filesystem::exists(it, unknown); });
  return (found == places.end() ? places.front() : *found).string();
}

std::vector<Member> open_file(const Context& context, const Location& location, std::size_t depth);

Source open_source(const Context& context, const Location& from, std::size_t depth, const std::string& name,
                   const std::string& dataset) {
  constexpr std::size_t deepest = 4;
  if (depth == deepest) {
    refuse("its sources are virtual too, more than 4 deep");
  }
  const std::string given = name == "." ? std::string(from.given) : source_uri(from, name);
  const storage::Reader file = name == "." ? *from.file : storage::Reader(context, given);
  const Location location{.given = given, .uri = storage::Uri::parse(given), .file = &file, .member = dataset};
  std::vector<Member> members = open_file(context, location, depth + 1);
  if (members.size() != 1) {
    refuse(sdk::printable(file.uri()) + " has no dataset " + sdk::quote(dataset));
  }
  return {std::move(members.front()), file.version()};
}

// libhdf5 would give the fill value for a source that is missing.
std::vector<Member> open_file(const Context& context, const Location& location, std::size_t depth) {
  Reading reading{location.use == Use::listing};
  std::vector<Member> members = members_in(context, location, reading);
  for (Member& member : members) {
    try {
      if (const auto found = reading.virtuals.find(member.name); found != reading.virtuals.end()) {
        member.may_change_unseen = true;
        member.source = virtual_rows(context, member, found->second,
                                     std::bind_front(open_source, std::cref(context), std::cref(location), depth));
        member.problem.clear();
      }
    } catch (const Error& error) {
      member.problem =
          error.code() == Code::bad_format || error.code() == Code::not_found || error.code() == Code::invalid_argument
              ? std::string("a source of this virtual dataset cannot be read: ") + error.what()
              : throw;
    }
  }
  return members;
}

class Hdf5 final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    std::vector<Member> members = open_file(context(), location, 0);
    if (location.use == Use::dataset && location.wants_all()) {
      anndata::keep_usual(members);
    }
    return members;
  }
};

}  // namespace
}  // namespace tenon::table::hdf5

TENON_COMPONENT(
    tenon::table::hdf5::Hdf5,
    {.name = "hdf5",
     .priority = 40,
     .summary = "HDF5, with netCDF-4, MATLAB 7.3 and h5ad",
     .version = TENON_VERSION,
     .keys = "magic:%89HDF,magic@512:%89HDF,magic@1024:%89HDF,magic@2048:%89HDF,suffix:.h5,suffix:.hdf5,suffix:.h5ad"});
