// NumPy's .npz: a zip archive with a .npy for each array.
#include <fmt/core.h>

#include <tenon/sdk/npy.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/zip.hpp>

namespace tenon::table {
namespace {

constexpr std::string_view suffix = ".npy";

/// An array that cannot be read, such as one of objects, does not keep the others from being listed.
Member member_of(ZipArchive& zip, const ZipArchive::Entry& entry, const std::string& name,
                 const Location& location) try {
  npy::Array array = npy::read_header(entry.size, [&](std::uint64_t offset, std::size_t size) {
    return zip.read(entry, offset + size).substr(offset);
  });
  if (!entry.is_stored) {
    const auto line = fmt::format("import numpy as np; np.savez('converted.npz', **{{{1}: np.load({0})[{1}]}})",
                                  location.in_python(), sdk::python_string(name));
    return {"", array.dtype, array.shape, {}, {}, needs_converting("it is compressed", line)};
  }
  array.offset += zip.offset_of(entry);
  return npy::to_member(array, *location.file);
} catch (const Error& error) {
  return error.code() == Code::bad_format ? Member{"", "V0", {}, {}, {}, error.what()} : throw;
}

class Npz final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    ZipArchive zip(HeaderReader(*location.file, location.head));
    std::vector<Member> members;
    for (const ZipArchive::Entry& entry : zip.entries()) {
      const std::string name = entry.name.substr(0, entry.name.size() - suffix.size());
      if (entry.name.ends_with(suffix) && location.wants(name)) {
        members.emplace_back(member_of(zip, entry, name, location)).name = name;
      }
    }
    return members;
  }
};

}  // namespace
}  // namespace tenon::table

TENON_COMPONENT(tenon::table::Npz, {.name = "npz",
                                    .priority = 40,
                                    .summary = "the archives of np.savez",
                                    .version = TENON_VERSION,
                                    .keys = "zip:.npy,suffix:.npz"});
