// Several members of a source, gathered together.
#pragma once

#include <tenon/arrow.h>
#include <tenon/table/field.hpp>
#include <tenon/table/ragged_table.hpp>

namespace tenon {

/// Rows of a dataset, in memory. Copies share it.
class TENON_API Batch {
 public:
  /// It has no members and no rows.
  Batch();

  [[nodiscard]] std::uint64_t rows() const noexcept;
  /// Of the memory that it takes.
  [[nodiscard]] std::uint64_t bytes() const noexcept;

  /// As a struct array with a child for each member, which is how Arrow passes a record batch. The values are not
  /// copied, and last until `array` is released. Offsets have 32 bits if the source's have, unless they need more.
  void export_to(ArrowSchema& schema, ArrowArray& array) const;
  /// As a stream of that one batch.
  void export_to(ArrowArrayStream& stream) const;

 private:
  friend struct table::Internals;

  struct Shared;
  explicit Batch(std::shared_ptr<const Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<const Shared> shared_;
};

struct DatasetOptions {
  /// Names, or patterns with `*`. If there are none, it has all members that can be read and have the usual length.
  std::vector<std::string> members{};
  std::optional<Subset> subset{};
  std::string format{};  ///< As in `OpenOptions`.
};

/// Members with one number of rows, which may have nulls, text and nesting. It is shared and thread-safe as a `Table`
/// is.
class TENON_API Dataset {
 public:
  /// `source` is as for a `Table`. A member that is named, but cannot be read or has another length, throws.
  Dataset(const Context& context, std::string_view source, const DatasetOptions& options = {});
  static Dataset join(const Context& context, const std::vector<std::string>& sources,
                      const DatasetOptions& options = {});
  /// With the table as its one member, which is called "".
  Dataset(const Table& table);
  Dataset(const RaggedTable& table);
  /// Datasets of one member each and of one length, side by side under these names.
  static Dataset zip(const std::vector<std::pair<std::string, Dataset>>& members);
  /// Only these members, in this order. It opens nothing.
  [[nodiscard]] Dataset select(const std::vector<std::string>& members) const;

  /// These are as in `Table`.
  [[nodiscard]] const std::string& source() const noexcept;
  [[nodiscard]] const std::string& version() const noexcept;
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] std::uint64_t rows() const noexcept;
  /// A record, with a child for each member.
  [[nodiscard]] const Field& type() const noexcept;
  /// In the same order, and then those that were left out, each with that `problem`.
  [[nodiscard]] std::vector<MemberInfo> members() const;

  /// The rows in the order asked for. Ids are checked before any data moves.
  [[nodiscard]] Batch gather(std::span<const std::int64_t> ids) const;
  /// The same in the background. `ids` is copied; `out` must stay until the request has completed or is destroyed.
  [[nodiscard]] Request gather_async(std::span<const std::int64_t> ids, Batch& out) const;

 private:
  friend struct table::Internals;

  struct Shared;
  explicit Dataset(std::shared_ptr<const Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<const Shared> shared_;
};

}  // namespace tenon
