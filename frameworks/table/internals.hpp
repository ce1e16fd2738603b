// What the framework's public classes know of each other.
#pragma once

#include <tenon/table/dataset.hpp>

#include "frameworks/table/columns/array.hpp"
#include "frameworks/table/open_member.hpp"

namespace tenon {

struct Batch::Shared {
  std::shared_ptr<const Field> type;  ///< A record.
  table::Array rows;
};

namespace table {

struct Internals {
  static Table table_of(const Context& context, OpenMember member);
  static const OpenMember& member_of(const Table& table);
  static const Context& context_of(const Table& table);

  static RaggedTable ragged_table_of(const Context& context, OpenMember member, const std::optional<Subset>& subset);
  static const OpenMember& member_of(const RaggedTable& table);
  static const Context& context_of(const RaggedTable& table);

  static const Context& context_of(const Dataset& dataset);
  /// As in `DatasetMembers`.
  static std::uint64_t file_bytes_of(const Dataset& dataset);
  static std::span<const storage::Reader> versioned_files_of(const Dataset& dataset);

  static Batch batch_of(std::shared_ptr<const Field> type, Array rows) {
    return Batch(std::make_shared<const Batch::Shared>(Batch::Shared{std::move(type), std::move(rows)}));
  }
  static const std::shared_ptr<const Field>& type_of(const Batch& batch) { return batch.shared_->type; }
  static const Array& rows_of(const Batch& batch) { return batch.shared_->rows; }
};

}  // namespace table
}  // namespace tenon
