// A temporary file for what may not fit in memory.
#pragma once

#include <vector>

#include <tenon/sdk/storage.hpp>

namespace tenon::table {

/// It is only appended to, by one thread at a time.
class Spool {
 public:
  explicit Spool(const Context& context)
      : opened_(sdk::open_spool(context)), file_(context, opened_.first.get(), opened_.second) {}

  [[nodiscard]] std::uint64_t size() const { return stored_ + held_.size(); }

  /// If it throws, the size is as it was.
  void append(std::span<const std::byte> bytes) {
    constexpr std::size_t least_write = 256U << 10U;
    if (held_.size() + bytes.size() > least_write) {
      flush();
    }
    if (bytes.size() < least_write) {
      held_.insert(held_.end(), bytes.begin(), bytes.end());
    } else {
      file_.write(stored_, bytes);
      stored_ += bytes.size();
    }
  }

  /// Makes what was appended readable.
  void flush() {
    if (!held_.empty()) {
      file_.write(stored_, held_);
      stored_ += held_.size();
      held_.clear();
    }
  }

  [[nodiscard]] const io::File& file() const { return file_; }
  [[nodiscard]] int descriptor() const { return opened_.first.get(); }

 private:
  std::pair<sdk::Descriptor, std::string> opened_;
  io::File file_;
  std::uint64_t stored_ = 0;
  std::vector<std::byte> held_;
};

}  // namespace tenon::table
