// Looking up, listing, renaming and removing, by URI or local path.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/base/error.hpp>
#include <tenon/storage/uri.hpp>

namespace tenon::storage {

/// What a scheme can do. The rest throws `Code::unsupported`.
struct Capabilities {
  bool write = false;  ///< Writers, `remove` and `make_directory`.
  bool list = false;
  bool rename = false;
  /// If not, it is a copy and a removal, of objects only. A failure between them leaves both names.
  bool atomic_rename = false;
};

enum class Kind { object, directory, other };

/// "object", "directory" or "other"
TENON_API std::string_view to_string(Kind kind);

struct Entry {
  std::string name{};  ///< In a listing, the name within the directory. Otherwise empty.
  Kind kind = Kind::object;
  bool link = false;  ///< It is a symbolic link, and the rest describes what that leads to.
  std::uint64_t size = 0;
  std::chrono::nanoseconds modified{};  ///< Since 1970, or 0 if the service does not say.
  std::string version{};                ///< Changes when the object does. Empty if the service cannot tell.
};

/// Each call gives the next page of a directory, and an empty page is the end.
using Pages = std::function<std::vector<Entry>()>;

/// The directory's entries, for one thread at a time. After an exception, the next call tries that page again.
[[nodiscard]] TENON_API Pages list(const Context& context, std::string_view directory);

[[nodiscard]] TENON_API Capabilities capabilities(const Context& context, std::string_view uri);
[[nodiscard]] TENON_API Entry stat(const Context& context, std::string_view uri);

/// The same objects or patterns, but where a store has revisions, all in the one that is current now. A URI whose
/// scheme no component serves stays as it is.
[[nodiscard]] TENON_API std::vector<std::string> snapshot(const Context& context, std::vector<std::string> uris);

struct RenameOptions {
  bool replace = true;  ///< If false, a name that is taken is an error, `Code::already_exists`.
};

/// `to` is the new name, never a directory to move into; its missing parents are created. Between two services or
/// file systems it throws `Code::unsupported`.
TENON_API void rename(const Context& context, std::string_view from, std::string_view to,
                      const RenameOptions& options = {});
/// An object, a link or an empty directory.
TENON_API void remove(const Context& context, std::string_view uri);
/// With its parents. One that exists is no error.
TENON_API void make_directory(const Context& context, std::string_view uri);

}  // namespace tenon::storage
