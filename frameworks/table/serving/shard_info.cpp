#include <fmt/format.h>

#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/shard_info.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/table/component.hpp>
#include <tenon/transport/server.hpp>

namespace tenon::table {
namespace {

// Later versions may add fields at the end. Any other change takes another tag.
constexpr std::string_view tag = "tenon table 1\n";

/// A name only where the type string does not tell the type.
const std::string& stated(const DType& dtype) { return DType(dtype.descr()) == dtype ? dtype.descr() : dtype.name(); }

ShardInfo parse(sdk::Fields fields) {
  ShardInfo it{.dtype = fields.text(SIZE_MAX)};
  for (std::uint64_t left = fields.number(); left != 0; --left) {
    it.row_shape.push_back(fields.number());
  }
  it.part = {.index = fields.number(), .count = fields.number()};
  it.rows = fields.number();
  it.version = fields.text();
  it.sample = fields.text();
  it.source = fields.text();
  if (fields.number() != 0) {
    it.slice = {.first_row = fields.number(), .table_rows = fields.number()};
  }
  it.object = fields.rest().empty() ? "" : fields.text();
  it.is_ragged = !fields.rest().empty() && fields.number() != 0;
  it.allows_row_cache = !fields.rest().empty() && fields.number() != 0;
  for (std::uint64_t left = it.allows_row_cache ? fields.number() : 0; left != 0; --left) {
    it.file_starts.push_back(std::min(fields.number(), it.rows));
  }
  return it;
}

}  // namespace

std::string checksum_region(std::string_view table) {
  return fmt::format("{}checksums/{}", transport::internal_prefix, sdk::digest(table));
}

std::string ranges_region(std::string_view table) {
  return fmt::format("{}ranges/{}", transport::internal_prefix, sdk::digest(table));
}

std::string ShardInfo::encode() const {
  std::string text = std::string(tag) + sdk::pack(stated(dtype), row_shape.size());
  for (const std::uint64_t extent : row_shape) {
    sdk::append(text, extent);
  }
  text += sdk::pack(part.index, part.count, rows, version, sample, source, slice.has_value());
  text += slice ? sdk::pack(slice->first_row, slice->table_rows) : "";
  text += sdk::pack(object, is_ragged, allows_row_cache, file_starts.size());
  for (const std::uint64_t start : file_starts) {
    sdk::append(text, start);
  }
  return text;
}

ShardInfo ShardInfo::decode(std::string_view metadata, std::uint64_t size) {
  if (!metadata.starts_with(tag)) {
    throw Error(Code::bad_format, "that is plain memory, or a table of a later version of Tenon");
  }
  try {
    ShardInfo it = parse(sdk::Fields(metadata.substr(tag.size())));
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(it.row_bytes(), it.rows, &bytes) || bytes != size || it.part.index >= it.part.count ||
        it.part.count > max_parts) {
      sdk::malformed();
    }
    return it;
  } catch (const std::runtime_error&) {
    throw Error(Code::bad_format, "what it states about the table makes no sense");
  }
}

std::uint64_t ShardInfo::row_bytes() const { return bytes_in(row_shape, dtype.size()); }

std::string ShardInfo::describe_part() const {
  const std::string held = slice && rows != 0 ? fmt::format("rows {}..{} of {}", slice->first_row,
                                                            slice->first_row + rows - 1, slice->table_rows)
                                              : fmt::format("{} rows", rows);
  return fmt::format("part {} of {} ({})", part.index, part.count, held);
}

std::string ShardInfo::describe_rows() const {
  return fmt::format("{}rows of {} ({})", is_ragged ? "ragged " : "", sdk::printable(stated(dtype)),
                     fmt::join(row_shape, ", "));
}

}  // namespace tenon::table
