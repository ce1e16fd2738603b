#include "store.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include <tenon/sdk/zip.hpp>
#include <tenon/storage/names.hpp>

namespace tenon::table::zarr {
namespace {

class Directory final : public Store {
 public:
  Directory(Context context, std::string root) : context_(std::move(context)), root_(std::move(root)) {}

  [[nodiscard]] std::optional<Object> open(const std::string& key) const override try {
    const std::string uri = uri_of(key);
    // Many chunks may be absent, and a fork must not come upon a thread that is throwing: that holds the loader's lock.
    if (uri.starts_with('/') && access(uri.c_str(), F_OK) != 0 && errno == ENOENT) {
      return std::nullopt;
    }
    const storage::Reader file(context_, uri);
    return Object{file, {0, file.size()}};
  } catch (const Error& error) {
    if (error.code() != Code::not_found && error.native_code() != ENOTDIR) {
      throw;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::vector<std::string>> directories(const std::string& prefix) const override {
    if (!storage::capabilities(context_, root_).list) {
      return std::nullopt;
    }
    std::vector<std::string> names;
    const storage::Pages next_page = storage::list(context_, uri_of(prefix));
    for (auto page = next_page(); !page.empty(); page = next_page()) {
      for (const storage::Entry& entry : page) {
        names.insert(names.end(), entry.kind == storage::Kind::directory ? 1 : 0, entry.name);
      }
    }
    return names;
  }

  [[nodiscard]] bool is_one_file() const override { return false; }

 private:
  [[nodiscard]] std::string uri_of(std::string_view key) const {
    std::string uri = root_;
    for (std::size_t end = 0; !key.empty(); key.remove_prefix(std::min(end + 1, key.size()))) {
      end = std::min(key.find('/'), key.size());
      uri = storage::join(uri, key.substr(0, end));
    }
    return uri;
  }

  Context context_;
  std::string root_;
};

class Zip final : public Store {
 public:
  explicit Zip(storage::Reader file) : file_(std::move(file)) {
    const std::vector<ZipArchive::Entry>& entries = local_.get(file_).archive.entries();
    const std::string first = entries.empty() ? "" : entries.front().name.substr(0, entries.front().name.find('/') + 1);
    root_ = std::ranges::all_of(
                entries, [&](const auto& it) { return it.name.starts_with(first) || it.name.starts_with("__MACOSX/"); })
                ? first
                : "";
  }

  [[nodiscard]] std::optional<Object> open(const std::string& key) const override {
    Local& local = local_.get(file_);
    const std::scoped_lock lock(local.mutex);
    const auto found = local.by_name.find(root_ + key);
    if (found == local.by_name.end()) {
      return std::nullopt;
    }
    const ZipArchive::Entry& entry = *found->second;
    if (entry.is_stored) {
      return Object{file_, {local.archive.offset_of(entry), entry.size}, nullptr, entry.crc};
    }
    require_within_limit(entry.size);
    return Object{file_, {0, entry.size}, std::make_shared<const std::string>(local.archive.read(entry, entry.size))};
  }

  [[nodiscard]] std::optional<std::vector<std::string>> directories(const std::string& prefix) const override {
    const auto& by_name = local_.get(file_).by_name;
    const std::string start = root_ + prefix;
    std::vector<std::string> names;
    for (auto next = by_name.lower_bound(start); next != by_name.end() && next->first.starts_with(start);) {
      const std::size_t slash = next->first.find('/', start.size());
      if (slash == std::string_view::npos) {
        ++next;
      } else {
        names.emplace_back(next->first.substr(start.size(), slash - start.size()));
        next = by_name.lower_bound(start + names.back() + static_cast<char>('/' + 1));
      }
    }
    return names;
  }

  [[nodiscard]] bool is_one_file() const override { return true; }

 private:
  struct Local {
    // zarr-python appends what it rewrites, so the last entry of a name counts.
    explicit Local(const storage::Reader& file) : archive(HeaderReader(file)) {
      std::ranges::for_each(archive.entries(), [&](const ZipArchive::Entry& it) { by_name[it.name] = &it; });
    }

    std::mutex mutex;
    ZipArchive archive;
    std::map<std::string_view, const ZipArchive::Entry*> by_name;
  };

  storage::Reader file_;
  mutable sdk::PerProcess<Local> local_;
  std::string root_;
};

}  // namespace

// Chunks are opened later, when the process may have another working directory.
std::shared_ptr<const Store> directory_store(const Context& context, const Location& location) {
  const bool is_local = location.uri.scheme == "file";
  return std::make_shared<Directory>(
      context, is_local ? std::filesystem::absolute(location.uri.path).parent_path().string() : location.directory());
}

std::shared_ptr<const Store> zip_store(const storage::Reader& file) { return std::make_shared<Zip>(file); }

}  // namespace tenon::table::zarr
