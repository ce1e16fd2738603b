// Copying cached rows out of one file or many, in the order of the batch.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <tenon/sdk/fork.hpp>
#include <tenon/storage/object.hpp>

#include "frameworks/io/engine.hpp"
#include "frameworks/table/rows/huge_pages.hpp"

namespace tenon::table {

struct Place {
  std::size_t object = 0;
  std::uint64_t offset = 0;
};

struct Piece {
  Place from;
  std::span<std::byte> into;
};

/// Thread-safe. A call returns false, perhaps with a part of its work done, unless the objects are mapped local files
/// that could be read. The caller then reads object by object, which also tells what went wrong.
class MappedFiles {
 public:
  /// Fills `places` with where the rows of `ids` start.
  using Locate = std::function<void(std::span<const std::int64_t> ids, std::span<Place> places)>;

  /// Gives the pieces of the items from `first` up to `last`. None is empty.
  using FindPieces = std::function<std::vector<Piece>(std::size_t first, std::size_t last)>;

  /// `objects` must outlast it.
  MappedFiles(Context context, std::span<const storage::Reader> objects);

  [[nodiscard]] bool is_cached(const RowBatch& batch, const Locate& locate) const;
  /// The same, where `pick` gives a byte of the i-th of `count` items, which have about `bytes` each,
  /// or nothing if that is empty.
  bool sample(std::size_t count, std::size_t bytes,
              const std::function<std::optional<Place>(std::size_t, std::uint64_t)>& pick) const;
  /// For a batch that `is_cached`.
  [[nodiscard]] bool gather(const RowBatch& batch, const Locate& locate) const;
  /// The same for `rows` of the only object.
  [[nodiscard]] bool gather(const RowBatch& batch, const io::Rows& rows) const;
  /// For `batch` in any other layout of the only object. It calls `copy(first, last, start)` for stretches of the
  /// `items`, each of which costs as much as copying `cost` bytes. A fault leaves `copy` by a jump, so it must own
  /// nothing.
  [[nodiscard]] bool gather(const RowBatch& batch, std::size_t items, std::size_t cost,
                            const std::function<void(std::size_t, std::size_t, const std::byte*)>& copy) const;
  /// `count` items that have `bytes` together. It looks at a sample first.
  [[nodiscard]] bool read(std::size_t count, std::size_t bytes, const FindPieces& find) const;

 private:
  struct Mappings {
    Mappings(const Context& context, std::span<const storage::Reader> objects);

    std::vector<std::shared_ptr<const std::byte>> starts;
    std::span<const std::byte> all;  ///< From the first to the last. Empty unless every file is mapped.
    mutable HugePages huge_pages;
  };

  /// Null unless every file is mapped.
  [[nodiscard]] const Mappings* mappings() const;
  void record(const Mappings& mapped, std::size_t rows, std::size_t bytes) const;
  /// Calls `copy(first, last, address_of, guarded)` for stretches of the items. It finds their bytes with
  /// `address_of(place)`, and reads those within `guarded(function)`.
  template <class Copy>
  bool copy_all(std::size_t items, std::size_t bytes, Copy copy) const;

  Context context_;
  std::span<const storage::Reader> objects_;
  io::Engine* engine_;  // Null unless the objects are local.
  Counter* reads_ = &context_.counter("storage.reads");
  Counter* bytes_read_ = &context_.counter("storage.bytes_read");
  mutable std::atomic<bool> was_cached_ = false;
  mutable sdk::PerProcess<Mappings> mappings_;
};

}  // namespace tenon::table
