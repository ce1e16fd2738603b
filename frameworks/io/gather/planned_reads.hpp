// Reading pieces that are not copied from a mapping: sorted, with neighbours in one read, and many reads in flight.
#pragma once

#include <deque>
#include <map>

#include <tenon/sdk/threads.hpp>

#include "frameworks/io/gather/planner.hpp"
#include "frameworks/io/gather/used_chunks.hpp"

namespace tenon::io {

/// How a local file is read.
enum class Method {
  direct,    ///< Past the page cache, where the file system allows it.
  buffered,  ///< Through the page cache, and no more than is asked for.
  ahead,     ///< Through the page cache, and the kernel reads ahead.
  resident,  ///< With plain system calls on this thread, since the bytes are in the page cache.
};

/// Calls `request(i, scratch)` for each of 0..count-1, as many at once as the service takes.
void for_each_request(Service& service, std::size_t count, std::size_t scratch_bytes,
                      const std::function<void(std::size_t, std::byte*)>& request);

/// Tells each local chunk that is observed which of its bytes these are.
void tell_observers(std::span<const Piece> pieces, std::span<const Axis> axes);

/// For one thread. Its memory is bounded: it reads whenever it has collected enough pieces.
class PlannedReads {
 public:
  /// The first two must outlast it.
  PlannedReads(const sdk::Threads& threads, UsedChunks& used, Method method)
      : threads_(&threads), used_(&used), method_(method) {}

  /// As a `Visitor`.
  void operator()(std::span<const Piece> pieces, std::span<const Axis> axes);
  /// Reads the rest. Returns what all reads from disks have cost, as `LoadPolicy` counts it.
  std::uint64_t finish();

 private:
  using Picks = std::vector<Pick>;

  /// With `axes[cut]` in stretches of `block` repeats.
  void add_in_blocks(std::span<const Piece> pieces, std::span<const Axis> axes, std::size_t cut, std::uint64_t block);
  const Scatter& scatter_for(std::uint64_t size, std::span<const Axis> axes);
  void read_collected();

  const sdk::Threads* threads_;
  UsedChunks* used_;
  Method method_;
  std::map<const Chunk*, Picks> picks_;
  std::size_t count_ = 0;
  std::deque<Scatter> scatters_;
  std::atomic<std::uint64_t> cost_ = 0;
};

}  // namespace tenon::io
