// Choosing, batch by batch, the fastest way to a file's rows.
#pragma once

#include <atomic>

#include "frameworks/io/engine.hpp"
#include "frameworks/io/gather/load_policy.hpp"
#include "frameworks/io/gather/planner.hpp"
#include "frameworks/io/gather/recurrence.hpp"
#include "frameworks/io/gather/residency.hpp"

namespace tenon::io {

/// Lives as long as its file, in one process: a fresh mapping costs several times what a gather from it does.
class Gatherer {
 public:
  Gatherer(Engine& engine, const std::shared_ptr<const FileHandle>& file, std::uint64_t size)
      : Gatherer(engine, file, file->descriptor()->get(), size) {}
  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;
  ~Gatherer();

  /// The arguments have been checked, and there is at least one byte to copy. Thread-safe.
  void gather(const Rows& rows, const RowBatch& batch);
  [[nodiscard]] bool is_cached(std::uint64_t offset) const;
  [[nodiscard]] const std::byte* mapped() const { return mapping_.bytes().data(); }

  [[nodiscard]] std::string describe() const;
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  Gatherer(Engine& engine, const std::shared_ptr<const FileHandle>& file, int fd, std::uint64_t size);

  // Both return what their reads cost, as `LoadPolicy` counts it.
  /// Zones that are not cached are read as if they were cached as `misses` says.
  std::uint64_t gather_mixed(const Picks& picks, Cached misses);
  std::uint64_t read_planned(const Picks& picks, PickRange range, Cached cached);

  template <class From, class To>
  void copy_cached(PickRange range, std::size_t row_bytes, From from, To to);
  void read_plainly(int fd, std::uint64_t offset, std::byte* into, std::size_t size) const;
  [[nodiscard]] Cached sample(std::size_t count, std::uint64_t row_bytes, std::size_t samples,
                              const std::function<std::uint64_t(std::size_t)>& offset_of) const;
  [[nodiscard]] std::shared_ptr<const Reopened> reopened() const;

  Engine* engine_;
  std::shared_ptr<const FileHandle> file_;
  std::uint64_t size_;
  std::size_t alignment_;
  std::atomic<bool> direct_refused_ = false;
  std::atomic<bool> was_cached_ = false;
  sdk::Mapping mapping_;
  Residency residency_;
  LoadPolicy load_policy_;
  Recurrence recurrence_;
};

}  // namespace tenon::io
