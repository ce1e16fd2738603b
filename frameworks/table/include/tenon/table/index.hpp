// Ids by key.
#pragma once

#include <tenon/table/table.hpp>

namespace tenon {

/// Finds the rows of a member of integers, text or bytes by their values. The first process to open it builds it, in
/// bounded memory, and keeps it in the node's cache, where all others map it. It is that of the source's version at the
/// time. Copies share it, any number of threads may use it, and it works in a forked child.
class TENON_API Index {
 public:
  /// `source` is as for a `Table`. Rows that are null have no key. A key that two rows have throws `Code::bad_format`.
  Index(const Context& context, std::string_view source, const OpenOptions& options = {});
  static Index join(const Context& context, const std::vector<std::string>& sources, const OpenOptions& options = {});

  /// These are as in `Table`.
  [[nodiscard]] const std::string& source() const noexcept;
  [[nodiscard]] const std::string& version() const noexcept;
  [[nodiscard]] std::uint64_t rows() const noexcept;
  /// Otherwise they are text or bytes.
  [[nodiscard]] bool has_integer_keys() const noexcept;

  /// Fills `ids`, which has a place for each key, with their rows, and with -1 for those that are absent. Text is
  /// UTF-8.
  void find(std::span<const std::string_view> keys, std::span<std::int64_t> ids) const;
  /// The same for integers of any type, or for NumPy's strings of a fixed width.
  void find(const Values& keys, std::span<std::int64_t> ids) const;

 private:
  struct Shared;
  explicit Index(std::shared_ptr<const Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<const Shared> shared_;
};

}  // namespace tenon
