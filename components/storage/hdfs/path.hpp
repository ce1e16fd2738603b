// A name in HDFS, and what the NameNode can do with it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "answers.hpp"
#include "cluster.hpp"

namespace tenon::storage::hdfs {

/// The parameters that give something new `mode`, less `umask`.
http::Query permission_query(unsigned mode, unsigned umask);

/// Each operation has its own retries. `verb` is for messages.
class Path {
 public:
  /// Throws `Code::invalid_argument` for a name that HDFS does not allow.
  Path(std::shared_ptr<const Cluster> cluster, const Uri& uri);

  /// Messages about it still name this one.
  [[nodiscard]] Path sibling(const std::string& name) const;

  [[nodiscard]] std::string address() const { return cluster_->address() + path_; }
  [[nodiscard]] const http::Client& client() const { return cluster_->client(); }
  [[nodiscard]] http::Attempts attempts(std::string_view verb) const { return client().attempts(verb, uri_); }
  http::Response send(http::Attempts& attempts, const Call& call) const {
    return cluster_->send(attempts, path_, call);
  }

  /// Throws for a name that ends in a slash.
  void require_file_name(std::string_view verb) const;

  [[nodiscard]] Status status(std::string_view verb) const;
  [[nodiscard]] std::optional<Status> status_if_any(std::string_view verb) const;
  [[nodiscard]] Pages list() const;
  void make_directory(unsigned umask) const;
  /// Given its `id`, a repeat leaves alone a new file that has taken the name.
  void remove(http::Attempts& attempts, std::uint64_t id = 0) const;
  /// The target's parent must exist. `id` is this file's, by which it is recognised if the answer is lost.
  void move_to(const Path& target, std::uint64_t id, bool replace, std::string_view verb) const;
  void rename(const Path& target, bool replace, unsigned umask) const;

 private:
  /// False if it is refused without a reason, as HttpFS does when the target exists.
  [[nodiscard]] bool try_move_to(const Path& target, std::uint64_t id, bool replace, std::string_view verb) const;
  /// Whether an attempt that is in doubt has taken this file away from its name.
  bool has_left(http::Attempts& attempts, std::uint64_t id) const;

  std::shared_ptr<const Cluster> cluster_;
  std::string uri_;
  std::string path_;
  bool names_directory_;
};

}  // namespace tenon::storage::hdfs
