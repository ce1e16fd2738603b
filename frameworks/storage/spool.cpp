#include <fcntl.h>

#include <cerrno>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/storage.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/component.hpp>

#include "frameworks/storage/params.hpp"

namespace tenon::sdk {
namespace {

std::string spool_directory(const Context& context) {
  const std::string directory = context.get(storage::Component::framework_name, storage::params::spool_dir);
  // Not /tmp, which is often memory.
  return !directory.empty() ? directory
                            : std::string(environment("TMPDIR").empty() ? "/var/tmp" : environment("TMPDIR"));
}

}  // namespace

std::pair<Descriptor, std::string> open_spool(const Context& context) {
  const std::string directory = spool_directory(context);
  const std::string name = "a spool file in " + directory + " (storage_base_spool_dir)";
  std::string path = directory + "/.tenon-tmp-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) {
    const int error = errno;
    throw Error::from_errno(error, "cannot make " + printable(name));
  }
  unlink(path.c_str());
  return {std::move(file), name};
}

io::File make_spool(const Context& context) {
  const auto [file, name] = open_spool(context);
  return {context, file.get(), name};
}

}  // namespace tenon::sdk
