// The bytes that rows are stored in.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include <tenon/io/file.hpp>
#include <tenon/sdk/mapping.hpp>
#include <tenon/sdk/threads.hpp>

namespace tenon::io {

/// What a gather's reads are planned by.
struct Costs {
  std::size_t alignment = 1;  ///< Of each read's offset and size. A power of two.
  std::size_t max_gap = 0;    ///< Reading this many unwanted bytes costs as much as one more request.
  std::size_t max_read = 0;   ///< A multiple of `alignment`.

  /// The most that a service sends on average for each small row of a batch, however many requests more would save.
  [[nodiscard]] std::size_t per_row() const { return max_gap / 32 * 7; }
};

/// Where chunks come from that are no local files. All their requests share its limit, whatever table they are for.
struct Service {
  Costs costs;
  sdk::TaskGroup requests;
  bool is_local = false;  ///< It decodes local files, and so waits for CPUs rather than for a network.
};

struct ByteRange {
  std::uint64_t offset;
  std::uint64_t size;
};

class Copy;
class LocalChunk;

/// A local file, or bytes that a `Service` gives on request. Any number of threads use it, and a forked child may too.
class TENON_API Chunk {
 public:
  Chunk();
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;
  virtual ~Chunk();

  /// It never changes.
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// A chunk has exactly one of these two.
  [[nodiscard]] virtual const File* file() const { return nullptr; }
  [[nodiscard]] virtual Service* service() const { return nullptr; }

  /// One request to the service. The range is not empty, and lies within `size()`.
  virtual void read(std::uint64_t offset, std::span<std::byte> into) const = 0;
  /// Called once a batch has been read. Throws `Code::changed` if its bytes may be those of another version.
  virtual void require_unchanged() const {}
  /// Whether every change shows in a read, so that copies of its bytes may be kept.
  [[nodiscard]] virtual bool allows_caching() const { return false; }
  /// Its place in the node's cache, or null. With `creates`, an empty one is made if there is room.
  [[nodiscard]] virtual std::shared_ptr<const Copy> open_copy(bool /*creates*/) const { return nullptr; }

  /// If it `is_observed`, this is told of the bytes that are taken from its `file()`.
  virtual void note_reads(std::span<const ByteRange> /*ranges*/) const {}
  [[nodiscard]] bool is_observed() const { return is_observed_; }

  /// A read-only mapping of a local chunk, which is the caller's own. Empty, with errno set, if the system refuses.
  [[nodiscard]] sdk::Mapping map() const;
  /// Chunks are numbered in the order that they are made.
  [[nodiscard]] std::size_t number() const { return number_; }

 protected:
  void set_observed(bool is_observed) { is_observed_ = is_observed; }

 private:
  friend class LocalChunk;

  std::size_t number_;
  bool is_observed_ = false;
  mutable std::atomic<const LocalChunk*> local_ = nullptr;
};

/// A local file that holds some blocks of a remote chunk, at the same offsets. Other processes add blocks too. Once the
/// file is lost, its calls throw an `Error` that names no component, and it is of no more use.
class TENON_API Copy : public Chunk {
 public:
  static constexpr std::uint64_t block_bytes = 64U << 10U;

  /// As far as this process has seen. It is fast.
  [[nodiscard]] virtual bool has(ByteRange range) const = 0;
  /// Finds out what others have added in and near these ranges, which rise.
  virtual void look(std::span<const ByteRange> ranges) const = 0;
  /// After a look at ranges that are about to be read. Some blocks count only once this has found them to be current.
  virtual void verify(std::span<const ByteRange> ranges) const = 0;
  /// The blocks that can only be fetched together with the one at `offset`. Empty if any range can be fetched.
  [[nodiscard]] virtual ByteRange part_at(std::uint64_t offset) const = 0;
  /// Then it only holds on to the disk's room.
  [[nodiscard]] virtual bool was_evicted() const = 0;
  /// How many bytes the whole cache may hold.
  [[nodiscard]] virtual std::uint64_t capacity() const = 0;
  /// Frees room in the cache for this many blocks of any copies, and returns how many of them fit.
  [[nodiscard]] virtual std::uint64_t make_room(std::uint64_t blocks) const = 0;
  /// Adds the blocks that it lacks from `offset` on, unless another process is already doing so. `scratch` has their
  /// size. It may fail to keep them.
  virtual void fetch(std::uint64_t offset, std::span<std::byte> scratch) const = 0;
};

}  // namespace tenon::io
