// The Hadoop file system, through WebHDFS, so that no Java is needed.
#include <pwd.h>
#include <unistd.h>

#include <array>

#include <tenon/sdk/http/download.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

#include "hadoop_conf.hpp"
#include "hdfs_output.hpp"
#include "name_nodes.hpp"

namespace {

using namespace tenon;
using namespace tenon::storage;

constexpr Param<std::string> user{
    .name = "user",
    .level = 1,
    .help = "The name given to a cluster without Kerberos. Empty means HADOOP_USER_NAME, or the login name."};
constexpr Param<std::string> token{
    .name = "token", .level = 2, .secret = true, .help = "A delegation token, as the urlString of GETDELEGATIONTOKEN."};
constexpr Param<Path> token_file{
    .name = "token_file", .level = 2, .help = "A file with such a token. It is read for each request."};
constexpr Param<Path> conf_dir{
    .name = "conf_dir",
    .level = 2,
    .help =
        "Holds core-site.xml and hdfs-site.xml. Empty means HADOOP_CONF_DIR, $HADOOP_HOME/etc/hadoop or "
        "/etc/hadoop/conf."};
constexpr Param<Size> part_size{.name = "part_size",
                                .fallback = 64U << 20U,
                                .min = 64U << 10U,
                                .help = "What a writer appends with one request, and keeps until that has succeeded."};

std::string login_name() {
  if (const std::string_view named = sdk::environment("HADOOP_USER_NAME"); !named.empty()) {
    return std::string(named);
  }
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 16384> room{};
  getpwuid_r(geteuid(), &account, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : std::string(sdk::environment("USER"));
}

class HdfsInput final : public Input {
 public:
  explicit HdfsInput(hdfs::Path path)
      : use_(path.client()), path_(std::move(path)), opened_(path_.status("open").entry) {
    if (opened_.kind != Kind::object) {
      throw path_.attempts("open").error(Code::invalid_argument, "it is a directory");
    }
    path_.require_file_name("open");
  }

  [[nodiscard]] std::uint64_t size() const override { return opened_.size; }
  [[nodiscard]] std::string version() const override { return opened_.version; }
  [[nodiscard]] std::string address() const override { return path_.address(); }

  void read(std::uint64_t offset, std::span<std::byte> into) const override {
    http::Attempts attempts = path_.attempts("read");
    http::download(attempts, offset, into, [&](std::uint64_t first, std::size_t count, auto take) {
      path_.send(attempts, {.op = "OPEN",
                            .query = {{"offset", std::to_string(first)}, {"length", std::to_string(count)}},
                            .receiver = {[](const http::Response& /*response*/) { return true; }, std::move(take)}});
    });
  }

  void require_unchanged() const override {
    if (const auto now = path_.status_if_any("read"); !now || now->entry.version != opened_.version) {
      throw http::changed(path_.attempts("read"));
    }
  }

 private:
  http::Client::Use use_;
  hdfs::Path path_;
  Entry opened_;
};

class Hdfs final : public storage::Component {
 public:
  using Component::Component;

  Rank query() override {
    return qualified("WebHDFS, through " + http::Client::describe() +
                     (http::Client::has_spnego() ? " and SPNEGO" : ""));
  }

  [[nodiscard]] Capabilities capabilities() const override {
    return {.write = true, .list = true, .rename = true, .atomic_rename = true};
  }

  std::unique_ptr<Input> open(const Uri& uri) override { return std::make_unique<HdfsInput>(path(uri)); }

  std::unique_ptr<Output> create(const Uri& uri, const WriteOptions& options) override {
    return std::make_unique<hdfs::HdfsOutput>(context(), path(uri), options, get(part_size), umask());
  }

  Entry stat(const Uri& uri) override { return path(uri).status("look up").entry; }
  Pages list(const Uri& uri) override { return path(uri).list(); }
  void make_directory(const Uri& uri) override { path(uri).make_directory(umask()); }

  void remove(const Uri& uri) override {
    const hdfs::Path doomed = path(uri);
    const hdfs::Status present = doomed.status("remove");
    http::Attempts attempts = doomed.attempts("remove");
    doomed.remove(attempts, present.id);
  }

  void rename(const Uri& from, const Uri& to, const RenameOptions& options) override {
    path(from).rename(path(to), options.replace, umask());
  }

 private:
  /// An address in the URI needs no configuration, so a broken one does not stop a write.
  unsigned umask() {
    if (umask_ == unknown) {
      const std::string directory = hdfs::conf_directory(get(conf_dir));
      const bool is_named = !get(conf_dir).empty() || !sdk::environment("HADOOP_CONF_DIR").empty();
      if (is_named && access(directory.c_str(), F_OK) != 0) {
        log().warn("there is no Hadoop configuration in " + sdk::quote(directory) + ", so the umask is 022");
      }
      try {
        umask_ = hdfs::HadoopConf(directory).umask();
      } catch (const Error& error) {
        umask_ = 077;
        log().warn(std::string("new files in HDFS are private, since the site's umask is unknown: ") + error.what());
      }
    }
    return umask_;
  }

  hdfs::Path path(Uri uri) {
    const std::string gateway = hdfs::take_gateway_path(uri);
    const std::string address = uri.scheme + "://" + uri.authority + gateway;
    if (const std::scoped_lock lock(mutex_); clusters_.contains(address)) {
      return {clusters_.at(address), uri};
    }
    const hdfs::Login::Settings login{get(user).empty() ? login_name() : get(user), get(token), get(token_file)};
    const auto fresh =
        std::make_shared<hdfs::Cluster>(client_, hdfs::find_name_nodes(uri, gateway, get(conf_dir)), login);
    const std::scoped_lock lock(mutex_);
    return {clusters_.try_emplace(address, fresh).first->second, uri};
  }

  static constexpr unsigned unknown = ~0U;

  http::Client client_{context(), name()};
  std::atomic<unsigned> umask_ = unknown;
  sdk::ForkSafeMutex mutex_;
  // Kept, since each remembers its active NameNode and its token.
  std::map<std::string, std::shared_ptr<const hdfs::Cluster>> clusters_;
};

}  // namespace

TENON_COMPONENT(Hdfs,
                {.name = "hdfs",
                 .priority = 50,
                 .summary = "HDFS, through WebHDFS",
                 .version = TENON_VERSION,
                 .keys = "hdfs,webhdfs,swebhdfs"},
                user, token, token_file, conf_dir, part_size);
