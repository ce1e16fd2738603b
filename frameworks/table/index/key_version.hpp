// What tells whether a kept index is that of some keys.
#pragma once

#include <tenon/storage/object.hpp>

#include "frameworks/table/index/keys.hpp"

namespace tenon::table {

/// It goes by the files' identities. Where those do not show every change, it reads the keys and takes their digest.
class KeyVersion {
 public:
  /// `column` must outlast it.
  KeyVersion(const KeyColumn& column, const OpenOptions& options);

  /// Columns that agree on it have the same keys.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Makes sure that each write from now on changes a local file's times.
  void watch_for_writes() const;
  /// Whether the keys are still those.
  [[nodiscard]] bool is_current() const { return text_ == work_out(); }

 private:
  [[nodiscard]] std::string work_out() const;

  const KeyColumn* column_;
  std::string format_;
  std::span<const storage::Reader> files_;  // Empty if it goes by the digest.
  std::string text_;
};

}  // namespace tenon::table
