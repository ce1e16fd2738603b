// Members that are made of other members, however those are stored.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table {

/// The rows of a member that is not ragged. Throws `Code::bad_format` with its problem, if it has one.
TENON_API std::shared_ptr<const RowSource> source_of(const Context& context, Member member);

/// The same, as the bytes of all rows one after the other.
TENON_API StoredBytes bytes_of(const Context& context, const Member& member);

/// Any number of threads call it at once. It must own nothing while it reads, as in `io::Sink`.
using ConvertRow = std::function<void(std::span<const std::byte> stored, std::span<std::byte> row)>;

/// Rows that are each worked out from the same row of `stored`.
TENON_API std::shared_ptr<const RowSource> converted_rows(const Context& context, const Member& stored,
                                                          ConvertRow convert);

/// The rows of `stored`, whose axis i is the `order[i]`-th of a row there.
TENON_API Member transposed_rows(const Context& context, const Member& stored, std::span<const std::uint64_t> order);

/// A member of text or bytes with that `shape`. `ranges` has a `ValueRange` of `bytes` for each, in C order. `column`
/// has the type of one text, with the member's name.
TENON_API Member texts_of(Column column, std::span<const std::uint64_t> shape, StoredBytes ranges,
                          const StoredBytes& bytes, StoredBytes validity = {});

/// Bytes that stay in memory for as long as an array has them.
TENON_API StoredBytes bytes_in_memory(std::shared_ptr<const std::string> owner, std::string_view bytes);

/// A matrix of that `shape` in compressed rows, as SciPy has it. `file` is where the three arrays are.
TENON_API Member sparse_matrix(const Context& context, const storage::Reader& file,
                               std::span<const std::uint64_t> shape, const Member& data, const Member& indices,
                               const Member& indptr);

/// Why a sparse matrix in another of SciPy's formats, such as "csc", cannot be read.
TENON_API std::string why_not_sparse_rows(std::string_view format);

}  // namespace tenon::table
