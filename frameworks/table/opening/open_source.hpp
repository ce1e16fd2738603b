// Sources, as their components have described them.
#pragma once

#include <set>

#include <tenon/table/component.hpp>

namespace tenon::table {

struct OpenSource {
  std::string name;                    ///< For messages.
  std::vector<storage::Reader> files;  ///< Each once: the sources' own, and those that segments lie in.
  std::vector<Member> members;
  std::vector<std::string> chosen{};  ///< The names of the members that were joined into the one.
  std::set<std::string> formats{};    ///< The components that opened it, each with its layers.
  bool is_part = false;               ///< As in `SourceFile`.
  bool may_change_unseen = false;     ///< As in `Member`, of any.
};

struct Asked : OpenOptions {
  std::vector<std::string> members{};  ///< As in `Location`.
  bool is_for_scales = false;          ///< Then a member with no dimensions counts as one row.
};

/// A source that is neither a pattern nor a directory.
struct SourceFile {
  std::string name;
  bool must_be_whole = false;  ///< As in `Location`.
  bool is_part = false;        ///< It is one of several, so a member may be absent from it.
};

/// Unless it is for a listing or a dataset, it has exactly one member, which can be read.
OpenSource open_source(const Context& context, const SourceFile& source, const Asked& options, Use use);

/// The same for any sources, whose parts are opened side by side and joined.
OpenSource open_sources(const Context& context, std::span<const std::string> sources, const Asked& options, Use use);

/// Whether that use is of one member.
inline bool is_for_table(Use use) { return use == Use::table || use == Use::ragged; }

/// For messages.
std::string name_of(std::span<const std::string> sources);

/// Whether names can be joined to it. A served table has none, and a URL's query would come before them.
bool may_be_directory(const Context& context, const storage::Uri& uri);

/// For a look on the side. Any failure but an interruption counts as no.
bool is_found(const Context& context, const std::string& uri);

/// Throws again, with `name` before an error that finds fault with a source. A component that signs its error has
/// named the source itself.
[[noreturn]] void rethrow_naming(const std::string& name, const Error& error);

template <class Call>
auto naming(const std::string& name, Call call) try {
  return call();
} catch (const Error& error) {
  rethrow_naming(name, error);
}

}  // namespace tenon::table
