// NumPy's .npz: a zip archive with a .npy for each array.
#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/grid.hpp>
#include <tenon/sdk/npy.hpp>
#include <tenon/sdk/zip.hpp>

namespace tenon::table {
namespace {

constexpr std::string_view suffix = ".npy";

class Archive {
 public:
  Archive(const Context& context, const Location& location)
      : context_(context), file_(location.file), zip_(HeaderReader(*location.file, location.head)) {}

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (const ZipArchive::Entry& entry : zip_.entries()) {
      names.insert(names.end(), entry.name.ends_with(suffix) ? 1 : 0,
                   entry.name.substr(0, entry.name.size() - suffix.size()));
    }
    return names;
  }

  /// One that cannot be read, such as one of objects, does not keep the others from being listed.
  Member array(const std::string& name) try {
    const ZipArchive::Entry& entry = entry_of(name);
    npy::Array array = header_of(entry);
    Member member{name, array.dtype, array.shape};
    if (entry.is_stored) {
      array.offset += zip_.offset_of(entry);
      (member = npy::to_member(array, *file_)).name = name;
    } else if (member.problem = ZipArchive::obstacle(context_, entry); member.problem.empty() && !array.shape.empty()) {
      member.layout = strided_layout(zip_.unpacked(context_, entry), array.offset, member, npy::strides_of(array));
    }
    return member;
  } catch (const Error& error) {
    return error.code() == Code::bad_format ? Member{name, "V0", {}, {}, {}, error.what()} : throw;
  }

  /// What `scipy.sparse.save_npz` has written, if it has.
  std::optional<Member> matrix() try {
    std::string format = small_array("format");
    const std::string shape = small_array("shape");
    std::erase(format, '\0');
    if (format.size() != 3 || shape.empty() || shape.size() % sizeof(std::uint64_t) != 0 ||
        zip_.find("data.npy") == nullptr) {
      return std::nullopt;
    }
    if (format != "csr") {
      refuse(why_not_sparse_rows(format));
    }
    std::vector<std::uint64_t> extents(shape.size() / sizeof(std::uint64_t));
    std::memcpy(extents.data(), shape.data(), shape.size());
    return sparse_matrix(context_, *file_, extents, array("data"), array("indices"), array("indptr"));
  } catch (const Error& error) {
    return error.code() == Code::bad_format ? Member{"", "V0", {}, {}, {}, error.what()} : throw;
  }

 private:
  [[nodiscard]] const ZipArchive::Entry& entry_of(const std::string& name) const {
    const ZipArchive::Entry* const entry = zip_.find(name + std::string(suffix));
    if (entry == nullptr) {
      refuse("it is not in the archive");
    }
    return *entry;
  }

  npy::Array header_of(const ZipArchive::Entry& entry) {
    return npy::read_header(entry.size, [&](std::uint64_t offset, std::size_t size) {
      return zip_.read(entry, offset + size).substr(offset);
    });
  }

  /// Its bytes, or nothing if it is absent or large.
  std::string small_array(const std::string& name) {
    constexpr std::uint64_t most_bytes = 1024;
    const ZipArchive::Entry* const entry = zip_.find(name + std::string(suffix));
    return entry == nullptr || entry->size > most_bytes
               ? ""
               : zip_.read(*entry, entry->size).substr(header_of(*entry).offset);
  }

  Context context_;
  const storage::Reader* file_;
  ZipArchive zip_;
};

class Npz final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    Archive archive(context(), location);
    std::vector<Member> members;
    if (std::optional<Member> matrix = location.wants("") ? archive.matrix() : std::nullopt) {
      members.push_back(std::move(*matrix));
    }
    if (members.empty() || location.use == Use::listing || !location.wants_all()) {
      for (const std::string& name : archive.names()) {
        if (location.wants(name)) {
          members.push_back(archive.array(name));
        }
      }
    }
    return members;
  }
};

}  // namespace
}  // namespace tenon::table

TENON_COMPONENT(tenon::table::Npz, {.name = "npz",
                                    .priority = 40,
                                    .summary = "the archives of NumPy and SciPy",
                                    .version = TENON_VERSION,
                                    .keys = "zip:.npy,suffix:.npz"});
