// The directories that Spark, pyarrow and their kin write Parquet into.
#pragma once

#include <string>
#include <vector>

#include <tenon/base/context.hpp>

namespace tenon::table {

/// Its Parquet files in natural order, or none if `source` is no such directory. Names that start with `_` or `.` do
/// not count. Of its subdirectories, only partitions such as `year=2024` do.
std::vector<std::string> parquet_files(const Context& context, const std::string& source);

}  // namespace tenon::table
