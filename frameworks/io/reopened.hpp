// The further descriptors that a file's uncached rows are read through.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

#include "frameworks/io/file_handle.hpp"

namespace tenon::io {

struct Reopened {
  std::shared_ptr<const sdk::Descriptor> random;  ///< Without read-ahead, unless the system refused another descriptor.
  sdk::Descriptor direct;                         ///< Empty if the system refused it.
};

/// A new descriptor gets the lowest free number, which shows whether a quarter of the process's limit is taken.
bool are_descriptors_scarce(int newest);

/// Keeps those of the files that were used last, so that an open table otherwise costs one descriptor. Thread-safe.
class ReopenedFiles {
 public:
  /// `owner` stands for `file`, until it is forgotten.
  std::shared_ptr<const Reopened> of(const void* owner, const FileHandle& file, bool wants_direct);
  void forget(const void* owner);

 private:
  std::mutex mutex_;
  std::list<std::pair<const void*, std::shared_ptr<const Reopened>>> kept_;  // The last used comes first.
};

}  // namespace tenon::io
