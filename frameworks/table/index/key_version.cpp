#include "frameworks/table/index/key_version.hpp"

#include <algorithm>

#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/table/internals.hpp"

namespace tenon::table {

KeyVersion::KeyVersion(const KeyColumn& column, const OpenOptions& options)
    : column_(&column), format_(options.format), files_(Internals::versioned_files_of(column.dataset())) {
  const auto shows_changes = [](const storage::Reader& it) {
    return !it.identity().empty() && (it.file() != nullptr || it.allows_caching());
  };
  if (options.subset || !std::ranges::all_of(files_, shows_changes)) {
    files_ = {};
  }
  text_ = work_out();
}

std::string KeyVersion::work_out() const {
  std::string text = sdk::pack(files_.size(), column_->dataset().rows());
  if (files_.empty()) {
    column_->scan([&](std::uint64_t row, std::string_view key) {
      sdk::append(text, row);
      sdk::append(text, key);
      if (text.size() >= 1U << 20U) {
        text = sdk::sha256(text);
      }
    });
  } else {
    text += sdk::pack(column_->field().name, column_->field().type(), format_);
  }
  for (const storage::Reader& file : files_) {
    text += sdk::pack(file.uri().substr(file.uri().rfind('/') + 1), file.store(), file.identity());
  }
  return sdk::sha256(text);
}

// A write through a mapping moves the times only if its page was clean. They move in ticks of some milliseconds.
void KeyVersion::watch_for_writes() const {
  constexpr std::chrono::milliseconds tick(11);
  for (const storage::Reader& reader : files_) {
    if (const io::File* const file = reader.file()) {
      try {
        file->sync();
      } catch (const Error&) {
        continue;  // A file system that cannot be written has no such call.
      }
      const auto age = std::chrono::system_clock::now().time_since_epoch() - file->status().changed;
      if (age > -tick && age < tick) {
        sdk::sleep_unless_interrupted(tick - age);
      }
    }
  }
}

}  // namespace tenon::table
