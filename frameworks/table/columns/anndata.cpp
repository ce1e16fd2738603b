#include <algorithm>
#include <set>

#include <tenon/sdk/anndata.hpp>
#include <tenon/sdk/composition.hpp>

#include "frameworks/table/columns/column_member.hpp"

namespace tenon::table::anndata {
namespace {

using Layout = StoredArray::Layout;

void require_column(const Member& member, std::string_view kinds) {
  if (member.shape.size() != 1 || kinds.find(member.dtype.descr()[1]) == std::string_view::npos ||
      member.dtype.descr()[0] == '>') {
    refuse("it is damaged: the codes or the mask of a column have another shape or type than anndata gives them");
  }
}

/// An item is null if the last byte of its flag has one of the bits in `mask`.
StoredBytes validity_from(const StoredBytes& flags, std::uint64_t width, std::byte mask) {
  const auto read = [flags, width, mask](std::span<const io::Read> ranges) {
    std::vector<std::byte> buffer(io::bytes_of(ranges) * 8 * width);
    std::vector<io::Read> reads;
    for (std::span rest(buffer); const auto& [offset, into] : ranges) {
      const std::uint64_t size = into.size() * 8 * width;
      reads.push_back({offset * 8 * width, rest.first(std::min(size, flags.size - offset * 8 * width))});
      rest = rest.subspan(size);
    }
    (*flags.reader)(reads);
    for (std::size_t end = 0; const io::Read& range : ranges) {
      for (std::byte& bits : range.into) {
        bits = {};
        for (unsigned bit = 0; bit < 8; ++bit) {
          bits |= std::byte{(buffer[(end += width) - 1] & mask) == std::byte{0}} << bit;
        }
      }
    }
  };
  return {.size = (flags.size / width + 7) / 8, .reader = std::make_shared<ReadRanges>(read)};
}

/// Of a member with one dimension.
Column as_column(const Context& context, const storage::Reader& file, const Member& member) {
  if (member.column) {
    return *member.column;
  }
  const StoredBytes bytes = bytes_of(context, member);
  if (member.shape.size() != 1) {
    refuse("it is damaged: the values of a column have several dimensions");
  }
  return {Field::of_rows(member.dtype),
          member.shape.front(),
          false,
          {checked_array({Layout::values, member.shape.front(), member.dtype.size(), {}, bytes})},
          {file.chunk()}};
}

Member nullable(const Context& context, const storage::Reader& file, const Member& values, const Member& mask) {
  const StoredBytes flags = bytes_of(context, mask);
  require_column(mask, "b");
  Column column = as_column(context, file, values);
  if (column.rows != flags.size) {
    refuse("it is damaged: the mask of a column has another length than its values");
  }
  column.has_nulls = true;
  StoredArray array = *column.arrays.front();
  array.validity = validity_from(flags, 1, std::byte{0xFF});
  column.arrays = {checked_array(std::move(array))};
  return table::member_of(std::move(column), Use::dataset);
}

std::optional<Member> open_group(const Context& context, const storage::Reader& file, const Group& group,
                                 const OpenArray& open) {
  const auto child = [&](const char* name) { return open(group.name.empty() ? name : group.name + "/" + name); };
  if (group.encoding == "csr_matrix") {
    return sparse_matrix(context, file, group.shape, child("data"), child("indices"), child("indptr"));
  }
  if (group.encoding == "csc_matrix") {
    refuse(why_not_sparse_rows("csc"));
  }
  if (group.encoding == "categorical") {
    return categorical(context, file, child("codes"), child("categories"));
  }
  return group.encoding.starts_with("nullable-")
             ? std::optional(nullable(context, file, child("values"), child("mask")))
             : std::nullopt;
}

}  // namespace

Member categorical(const Context& context, const storage::Reader& file, const Member& codes, const Member& categories) {
  const StoredBytes positions = bytes_of(context, codes);
  const std::uint64_t width = codes.dtype.size();
  require_column(codes, "iu");
  Column column = as_column(context, file, categories);
  column.field.name = codes.name;
  column.rows = codes.shape.front();
  const StoredBytes validity =
      codes.dtype.descr()[1] == 'i' ? validity_from(positions, width, std::byte{0x80}) : StoredBytes();
  column.arrays = {
      checked_array({Layout::dictionary, column.rows, width, validity, positions, StoredBytes(), column.arrays})};
  return table::member_of(std::move(column), Use::dataset);
}

std::optional<Member> member_of(const Context& context, const storage::Reader& file, const Group& group,
                                const OpenArray& open) try {
  std::optional<Member> member = open_group(context, file, group, open);
  if (member) {
    member->name = column_of(*member).field.name = group.name;
  }
  return member;
} catch (const Error& error) {
  return error.code() == Code::bad_format ? Member{group.name, "V0", group.shape, {}, {}, error.what()} : throw;
}

void keep_usual(std::vector<Member>& members) {
  std::set<std::string> names;
  std::ranges::transform(members, std::inserter(names, names.end()), &Member::name);
  const auto has_group = [&](const std::string& group) {
    const auto next = names.lower_bound(group);
    return next != names.end() && next->starts_with(group);
  };
  const bool is_anndata = has_group("obs/") && has_group("var/");
  std::erase_if(members, [&](const Member& it) {
    const std::size_t slash = it.name.rfind('/');
    const std::string top = it.name.substr(0, it.name.find('/'));
    const bool is_by_cell = top == "X" || top == "obs" || top == "obsm" || top == "layers";
    return (!it.name.empty() && names.contains(it.name.substr(0, slash == std::string::npos ? 0 : slash))) ||
           (is_anndata && (!is_by_cell || it.name.starts_with("obs/__categories/")));
  });
}

}  // namespace tenon::table::anndata
