// Local and parallel file systems, through the `io` framework.
#include <atomic>
#include <map>

#include <fmt/core.h>

#include <tenon/io/file.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/component.hpp>

#include "file_names.hpp"
#include "file_output.hpp"

namespace {

using namespace tenon::storage;

// One for all files, since `fork` waits for each.
tenon::sdk::ForkSafeMutex& metadata_mutex = *new tenon::sdk::ForkSafeMutex;

class FileInput final : public Input {
 public:
  explicit FileInput(tenon::io::File file) : file_(std::move(file)), opened_(file_.status()) {}

  [[nodiscard]] std::uint64_t size() const override { return opened_.size; }
  [[nodiscard]] std::string version() const override {
    return fmt::format("{}-{}", opened_.modified.count(), opened_.size);
  }
  /// A write through a mapping may leave the time as it is.
  [[nodiscard]] bool has_strong_version() const override { return false; }
  void read(std::uint64_t offset, std::span<std::byte> into) const override { file_.read(offset, into); }
  [[nodiscard]] const tenon::io::File* file() const override { return &file_; }

  void depend_on(std::uint64_t offset, std::string_view bytes) const override {
    const std::size_t hash = std::hash<std::string_view>()(bytes);
    const std::scoped_lock lock(metadata_mutex);
    metadata_.try_emplace({offset, bytes.size()}, hash);
  }

  /// np.save and cp rewrite a file in place, and what was read before then no longer describes it.
  void require_unchanged() const override {
    if (const auto now = file_.status();
        now.size != opened_.size || now.modified != opened_.modified || was_copied_over(now)) {
      throw tenon::Error(
          tenon::Code::changed,
          fmt::format("{} was modified after it was opened{}; open it again", tenon::sdk::printable(file_.name()),
                      now.size < opened_.size ? ", and has shrunk" : ""),
          0, "storage/file");
    }
  }

 private:
  /// `cp -p` puts the modification time back. It moves the change time, but so do `chmod` and a rename.
  [[nodiscard]] bool was_copied_over(const tenon::io::FileStatus& now) const {
    if (now.changed == verified_.load()) {
      return false;
    }
    std::unique_lock lock(metadata_mutex);
    const auto metadata = metadata_;
    lock.unlock();
    for (const auto& [range, hash] : metadata) {
      std::string bytes(range.second, '\0');
      file_.read(range.first, std::as_writable_bytes(std::span(bytes)));
      if (std::hash<std::string_view>()(bytes) != hash) {
        return true;
      }
    }
    verified_ = now.changed;
    return false;
  }

  tenon::io::File file_;
  tenon::io::FileStatus opened_;
  mutable std::map<std::pair<std::uint64_t, std::size_t>, std::size_t> metadata_;  // By offset and size: a hash.
  mutable std::atomic<std::chrono::nanoseconds> verified_ = opened_.changed;
};

class LocalFiles final : public Component {
 public:
  using Component::Component;

  [[nodiscard]] Capabilities capabilities() const override {
    return {.write = true, .list = true, .rename = true, .atomic_rename = true};
  }

  std::unique_ptr<Input> open(const Uri& uri) override {
    return std::make_unique<FileInput>(tenon::io::File(context(), uri.path));
  }

  std::unique_ptr<Output> create(const Uri& uri, const WriteOptions& options) override {
    return std::make_unique<FileOutput>(context(), uri.path, options);
  }

  Entry stat(const Uri& uri) override { return local::stat(uri.path); }
  Pages list(const Uri& uri) override { return local::list(uri.path); }
  void remove(const Uri& uri) override { local::remove(uri.path); }
  void make_directory(const Uri& uri) override { local::make_directory(uri.path); }
  void rename(const Uri& from, const Uri& to, const RenameOptions& options) override {
    local::rename(from.path, to.path, options.replace);
  }
};

}  // namespace

TENON_COMPONENT(LocalFiles, {.name = "file",
                             .priority = 50,
                             .summary = "local paths and file: URIs",
                             .version = TENON_VERSION,
                             .keys = "file"});
