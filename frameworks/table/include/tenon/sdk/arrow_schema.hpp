// Arrow's schemas, as its IPC files have them, and as Parquet files carry them along.
#pragma once

#include <optional>

#include <tenon/table/column.hpp>

namespace tenon::table {

/// Counts the nodes and buffers of a record batch, which come depth first. The texts of views are not among `buffers`.
struct ArrowPlace {
  std::size_t nodes = 0;
  std::size_t buffers = 0;
  std::size_t views = 0;
};

/// A field, and how a record batch stores it.
struct ArrowType {
  Field field;
  StoredArray::Layout layout = StoredArray::Layout::nulls;  ///< `parts` stands for run ends.
  std::uint64_t width = 0;
  ArrowPlace place{};  ///< What comes before it. Within a dictionary's values, that counts from 0 again.
  /// Those of a list or a record, a dictionary's values, or the ends of runs and then their values.
  std::vector<ArrowType> children{};
  std::size_t buffers = 0;                   ///< Its own, without the texts of a view.
  std::int64_t dictionary = 0;               ///< Its id.
  std::string problem{};                     ///< Only the cause.
  std::vector<std::uint64_t> permutation{};  ///< Of tensors whose axes are stored in another order than they have.
};

struct ArrowColumns {
  std::vector<ArrowType> types;
  ArrowPlace end;
};

/// `bytes` are the FlatBuffer of a schema's message, or of a file's footer. Throws `Code::bad_format`.
TENON_API ArrowColumns read_arrow_schema(const std::string& bytes, bool is_footer);

}  // namespace tenon::table
