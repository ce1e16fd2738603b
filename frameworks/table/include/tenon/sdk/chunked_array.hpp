// An array in cells of one shape that are each decoded as a whole, as the chunks of HDF5 and Zarr are.
#pragma once

#include <tenon/codec/pipeline.hpp>
#include <tenon/sdk/grid.hpp>
#include <tenon/storage/decoded_chunk.hpp>

namespace tenon::table {

/// A cell is decoded when a row first needs it, and is then kept as any `DecodedChunk`'s part is.
class TENON_API ChunkedArray : public storage::DecodedChunk {
 public:
  /// Where the cells come from.
  enum class Origin : std::uint8_t { source, other_objects };

  /// `grid` lists no cells, and its strides are those of a decoded cell, which has no gaps. The rest is as for a
  /// `DecodedChunk`. Throws `Code::bad_format` if the array is empty, or a cell is over `codec::max_chunk_bytes`.
  ChunkedArray(const Context& context, storage::Reader file, std::string_view topic, Grid grid, Origin origin);

  /// It keeps this alive.
  [[nodiscard]] std::shared_ptr<const io::Layout> layout() const;

 protected:
  [[nodiscard]] const Grid& grid() const { return grid_; }

  /// Returns false if the cell is not stored, so that it has the fill value. Cells are numbered in C order.
  virtual bool decode_cell(std::uint64_t number, std::span<std::byte> into) const = 0;
  /// For `Origin::other_objects`, as `stamp_of`.
  [[nodiscard]] virtual std::uint64_t stamp_of_cell(std::uint64_t /*number*/) const { return 0; }

 private:
  struct Slots {
    Slots(const Grid& grid, Origin origin);

    std::uint64_t cell_bytes;
    std::uint64_t cells;  // In all.
    std::uint64_t stamp_bytes;
    Grid::Runs runs;
    std::uint64_t bytes;
  };

  [[nodiscard]] std::uint64_t first_cell(io::ByteRange slot) const;
  [[nodiscard]] io::ByteRange slot_at(std::uint64_t offset) const final;
  [[nodiscard]] Bytes decode(io::ByteRange slot) const final;
  [[nodiscard]] bool has_stamps() const final { return slots_.stamp_bytes != 0; }
  [[nodiscard]] std::uint64_t stamp_of(io::ByteRange slot) const final { return stamp_of_cell(first_cell(slot)); }

  Slots slots_;
  Grid grid_;
};

/// The size of a decoded cell. It throws as a `ChunkedArray` would.
TENON_API std::uint64_t checked_cell_bytes(const Grid& grid, std::uint64_t element_bytes);

/// Repeats `element` throughout `into`.
TENON_API void fill_with(std::span<const std::byte> element, std::span<std::byte> into);

}  // namespace tenon::table
