// The members of a dataset, and where each gets its rows.
#pragma once

#include <variant>

#include <tenon/table/dataset.hpp>

#include "frameworks/table/columns/plan.hpp"
#include "frameworks/table/open_member.hpp"

namespace tenon::table {

/// What the columns that were opened together share, so that one plan reads them.
struct OpenColumns {
  Store store;
  std::string name;
  std::optional<Subset> subset;
};

struct DatasetMember {
  struct InColumn {
    std::shared_ptr<const OpenColumns> columns;
    std::vector<ArrayPointer> arrays;
  };

  MemberInfo info;
  Field field;
  std::variant<InColumn, Table, RaggedTable> rows;
  bool is_local = false;
};

struct DatasetMembers {
  Context context;
  std::shared_ptr<const trace::Account> account;
  std::string name;
  std::string version;
  std::vector<std::string> files;
  std::uint64_t rows = 0;
  std::vector<DatasetMember> members{};
  std::vector<MemberInfo> left_out{};
  std::uint64_t file_bytes = 0;  ///< Of all its files, or 0 if that is not known.
  /// Its rows stay as they are while these do. Empty if that cannot be told from files.
  std::vector<storage::Reader> versioned_files{};
};

DatasetMembers open_members(const Context& context, std::span<const std::string> sources,
                            const DatasetOptions& options);
DatasetMembers members_of(const Table& table);
DatasetMembers members_of(const RaggedTable& table);

}  // namespace tenon::table
