// A layer that logs every access to every store. Turn it on with: storage_base_layers = log
#include <tenon/sdk/text.hpp>
#include <tenon/storage/layer.hpp>

namespace {

using namespace tenon::storage;

const Uri& say(const tenon::Log& log, const std::string& action, const Uri& uri) {
  log.write(tenon::Level::error, action + ' ' + tenon::sdk::printable(uri.text));  // That level shows by default.
  return uri;
}

struct LoggedInput final : InputObserver {
  LoggedInput(std::unique_ptr<Input> next, const tenon::Log& to, Uri of)
      : InputObserver(std::move(next)), log(&to), uri(std::move(of)) {}

  void observe(std::span<const tenon::io::ByteRange> ranges) const override {
    for (const auto [offset, size] : ranges) {
      say(*log, "read " + std::to_string(size) + " bytes at " + std::to_string(offset) + " of", uri);
    }
  }

  const tenon::Log* log;
  Uri uri;
};

struct Logged final : Layer {
  using Layer::Layer;

  std::unique_ptr<Input> open(const Uri& uri) override {
    return std::make_unique<LoggedInput>(Layer::open(say(log(), "open", uri)), log(), uri);
  }
  std::unique_ptr<Output> create(const Uri& uri, const WriteOptions& options) override {
    return Layer::create(say(log(), "write", uri), options);
  }
  Entry stat(const Uri& uri) override { return Layer::stat(say(log(), "stat", uri)); }
  Pages list(const Uri& uri) override { return Layer::list(say(log(), "list", uri)); }
  void remove(const Uri& uri) override { Layer::remove(say(log(), "remove", uri)); }
  void make_directory(const Uri& uri) override { Layer::make_directory(say(log(), "make the directory", uri)); }
  void rename(const Uri& from, const Uri& to, const RenameOptions& options) override {
    Layer::rename(say(log(), "rename", from), say(log(), "  to", to), options);
  }
};

}  // namespace

TENON_COMPONENT(Logged, {.name = "log", .summary = "logs every access", .version = TENON_VERSION, .layer = true});
