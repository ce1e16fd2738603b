// The rows of one column, as a part of a plan.
#pragma once

#include "frameworks/table/columns/take.hpp"

namespace tenon::table {

/// It must stay where it is until the plan has run.
class ColumnGather {
 public:
  /// `field` and `arrays` are as in `Column`, and must outlast it. The ids have been checked. `room` is as in `take`.
  ColumnGather(Plan& plan, const Field& field, std::span<const ArrayPointer> arrays, std::span<const std::int64_t> ids,
               std::span<std::byte> room = {});
  ColumnGather(const ColumnGather&) = delete;
  ColumnGather& operator=(const ColumnGather&) = delete;
  ~ColumnGather() = default;

  /// Once the plan has run.
  Array finish();

 private:
  const Field* field_;
  std::vector<Field> leaves_;  // Empty if the column has one array.
  std::vector<Array> taken_;
};

}  // namespace tenon::table
