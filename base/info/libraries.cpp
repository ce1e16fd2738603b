#include "base/info/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <fstream>
#include <map>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

#include "base/loading/elf_file.hpp"

namespace tenon::detail {
namespace {

constexpr std::size_t max_fingerprinted_size = 1U << 30U;

const link_map* loaded(const char* name) {
  void* const handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  link_map* map = nullptr;
  return handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map : nullptr;
}

std::vector<const char*> needed_by(const link_map& library) {
  ElfW(Addr) strings = 0;
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    strings = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : strings;
  }
  strings += strings < library.l_addr ? library.l_addr : 0;  // Some architectures leave the table unrelocated.
  std::vector<const char*> names;
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED) {
      names.push_back(reinterpret_cast<const char*>(strings + entry->d_un.d_val));
    }
  }
  return names;
}

/// Vendor libraries run to gigabytes, so their build id and size stand for their content.
std::string quick_fingerprint(const std::string& path) {
  const auto build_id = inspect_elf(path, ELF_NOTE_GNU, NT_GNU_BUILD_ID).note;
  std::error_code ignored;
  return build_id ? digest(fmt::format("{}{}", *build_id, std::filesystem::file_size(path, ignored)))
                  : content_fingerprint(path);
}

}  // namespace

std::vector<Library> libraries_under(const std::string& path) {
  std::map<std::string, std::string> paths;
  for (std::vector<const link_map*> waiting{loaded(path.c_str())}; !waiting.empty() && waiting.back() != nullptr;) {
    const link_map& user = *waiting.back();
    waiting.pop_back();
    for (const char* name : needed_by(user)) {
      if (const link_map* library = loaded(name); library != nullptr && paths.emplace(name, library->l_name).second) {
        waiting.push_back(library);
      }
    }
  }
  std::vector<Library> libraries;
  for (const auto& [name, found] : paths) {
    static std::map<std::string, Library> known;  // Components that are probed together share many.
    Library& library = known[found];
    if (std::error_code ignored; library.name != name) {
      library = {name, std::filesystem::canonical(found, ignored), quick_fingerprint(found)};
    }
    libraries.push_back(library);
  }
  return libraries;
}

std::string content_fingerprint(const std::string& path) {
  std::error_code unreadable;
  const std::uint64_t size = std::filesystem::file_size(path, unreadable);
  const std::uint64_t loaded_bytes = inspect_elf(path, ELF_NOTE_GNU, NT_GNU_BUILD_ID).loaded_bytes;
  const std::uint64_t wanted = loaded_bytes != 0 ? loaded_bytes : size;
  if (unreadable || wanted > max_fingerprinted_size) {
    return {};
  }
  std::string bytes(wanted, '\0');
  const bool whole = std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).good();
  return whole ? digest(bytes + std::to_string(size)) : "";
}

}  // namespace tenon::detail
