// What an object's compressed parts decode to, as a chunk that rows can lie in.
#pragma once

#include <vector>

#include <tenon/storage/object.hpp>

namespace tenon::storage {

/// Decoded bytes that stay in memory until the context needs their room for later ones. Thread-safe.
class TENON_API RecentParts {
 public:
  using Bytes = std::vector<std::byte>;

  explicit RecentParts(Context context);
  RecentParts(const RecentParts&) = delete;
  RecentParts& operator=(const RecentParts&) = delete;
  ~RecentParts();

  /// What `make` gives, unless that is still there under `key`.
  std::shared_ptr<const Bytes> get(std::uint64_t key, const std::function<Bytes()>& make) const;
  /// Calls `body` for each of 0..count-1, on the threads that decode parts of `file`.
  void for_each(const Reader& file, std::size_t count, const std::function<void(std::size_t)>& body) const;

 private:
  Context context_;
  std::size_t number_;
};

/// Each part has a slot of its own among this chunk's bytes, which it need not fill. A part is decoded when its slot is
/// first read, and kept in the node's cache. Without room there, the context keeps the last few in memory. Make it with
/// `std::make_shared`.
class TENON_API DecodedChunk : public io::Chunk, public std::enable_shared_from_this<DecodedChunk> {
 public:
  using Bytes = std::vector<std::byte>;

  /// Slots start at multiples of this.
  static constexpr std::uint64_t alignment = io::Copy::block_bytes;
  static constexpr std::uint64_t aligned(std::uint64_t size) { return (size + alignment - 1) / alignment * alignment; }

  /// Chunks of one version of `file` that agree on `topic` and `size` must have the same slots and bytes.
  DecodedChunk(const Context& context, Reader file, std::string_view topic, std::uint64_t size);
  ~DecodedChunk() override;

  [[nodiscard]] const Reader& source() const;
  /// For `decode`: the source's own bytes, which the node's cache then does not keep.
  void read_source(std::span<const io::Read> ranges) const;

  /// The first bytes of the slot that starts at `offset`. It is faster than an executor for one small read.
  void read_start(std::uint64_t offset, std::span<std::byte> into) const;
  /// Whether the node's cache is taking its parts, to judge by the last one.
  [[nodiscard]] bool is_kept() const;
  /// What `make` gives, unless the context still has that under `key`. A key is odd, or the offset of a slot.
  std::shared_ptr<const Bytes> in_memory(std::uint64_t key, const std::function<Bytes()>& make) const;

  [[nodiscard]] std::uint64_t size() const final;
  [[nodiscard]] io::Service* service() const final;
  void read(std::uint64_t offset, std::span<std::byte> into) const final;
  void require_unchanged() const final;
  [[nodiscard]] bool allows_caching() const final;
  [[nodiscard]] std::shared_ptr<const io::Copy> open_copy(bool creates) const final;

 protected:
  /// The slot that has this byte. Slots that are read follow each other, or have a gap between them that is not read.
  [[nodiscard]] virtual io::ByteRange slot_at(std::uint64_t offset) const = 0;
  /// At least one byte, and no more than the slot has.
  [[nodiscard]] virtual Bytes decode(io::ByteRange slot) const = 0;

  /// Whether the parts come from other objects than the source, which may change by themselves. The last bytes of each
  /// slot are then not the part's, but hold its `stamp_of`. A process compares that before it first uses a kept part.
  [[nodiscard]] virtual bool has_stamps() const { return false; }
  /// It differs between versions of a part, and never changes for one chunk.
  [[nodiscard]] virtual std::uint64_t stamp_of(io::ByteRange /*slot*/) const { return 0; }

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon::storage
