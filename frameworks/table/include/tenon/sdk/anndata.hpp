// The groups in which anndata stores sparse matrices and the columns of data frames, in HDF5 and in Zarr.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::anndata {

struct Group {
  std::string name;
  std::string encoding;              ///< Its attribute "encoding-type".
  std::vector<std::uint64_t> shape;  ///< Its attribute "shape", if it has one.
};

/// Opens an array of the same source by its whole name, with its rows.
using OpenArray = std::function<Member(const std::string& name)>;

/// Nothing unless the group stands for one array.
TENON_API std::optional<Member> member_of(const Context& context, const storage::Reader& file, const Group& group,
                                          const OpenArray& open);

/// `codes` are positions in `categories`, or -1 for a null.
TENON_API Member categorical(const Context& context, const storage::Reader& file, const Member& codes,
                             const Member& categories);

/// For a dataset that names no members: of an AnnData object it keeps those that have a row for each cell, and of any
/// source it drops the arrays that another member is made of.
TENON_API void keep_usual(std::vector<Member>& members);

}  // namespace tenon::table::anndata
