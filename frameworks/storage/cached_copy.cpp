#include "frameworks/storage/cached_copy.hpp"

#include <tenon/sdk/wait.hpp>
#include <tenon/trace/account.hpp>

namespace tenon::storage {
namespace {

constexpr std::uint64_t block = io::Copy::block_bytes;
static_assert(block == cache::Entry::block_bytes);

cache::Blocks blocks_of(io::ByteRange range) {
  return {range.offset / block, (range.offset + range.size + block - 1) / block};
}

std::chrono::seconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec);
}

class CachedCopy final : public io::Copy {
 public:
  CachedCopy(const Context& context, std::shared_ptr<const io::Chunk> origin, cache::Subject subject, Filler filler,
             std::unique_ptr<cache::Entry> entry)
      : cache_(&context.state<cache::Cache>()),
        origin_(std::move(origin)),
        subject_(std::move(subject)),
        filler_(std::move(filler)),
        entry_(std::move(entry)),
        file_(context, entry_->path()) {
    set_observed(origin_->is_observed());
    require_unchanged();  // The path may have led to another file by now.
  }

  [[nodiscard]] std::uint64_t size() const override { return entry_->size(); }
  [[nodiscard]] const io::File* file() const override { return &file_; }
  void read(std::uint64_t offset, std::span<std::byte> into) const override { file_.read(offset, into); }
  void note_reads(std::span<const io::ByteRange> ranges) const override { origin_->note_reads(ranges); }

  // The seal is read only once something has happened to the file.
  void require_unchanged() const override {
    if (origin_->service()->is_local) {
      origin_->require_unchanged();
    }
    if (const auto now = coarse_time(); now != touched_.load(std::memory_order_relaxed)) {
      touched_ = now;
      entry_->touch();
    }
    const io::FileStatus status = file_.status();
    if (status.changed != verified_.load() || status.size != file_size_.load() || status.links == 0) {
      entry_->require_intact();
      verified_ = status.changed;
      file_size_ = status.size;
    }
  }

  [[nodiscard]] bool has(io::ByteRange range) const override {
    const cache::Blocks blocks = blocks_of(range);
    for (std::uint64_t next = blocks.first; !current_.empty() && next < blocks.end; ++next) {
      if ((current_[next / 64].load(std::memory_order_acquire) >> next % 64 & 1U) == 0) {
        return false;
      }
    }
    return entry_->has(blocks);
  }

  void verify(std::span<const io::ByteRange> ranges) const override {
    std::vector<io::ByteRange> parts;
    for (std::uint64_t next = 0; const auto& [offset, size] : filler_.verify ? ranges : ranges.first(0)) {
      for (next = std::max(next, offset); next < offset + size;) {
        const io::ByteRange part = part_at(next);
        parts.insert(parts.end(), entry_->has(blocks_of(part)) && !has(part) ? 1 : 0, part);
        next = part.offset + part.size;
      }
    }
    origin_->service()->requests.for_each(parts.size(), [&](std::size_t i) { verify(parts[i]); });
  }

  [[nodiscard]] io::ByteRange part_at(std::uint64_t offset) const override {
    return filler_.part_at ? filler_.part_at(offset) : io::ByteRange{};
  }

  void look(std::span<const io::ByteRange> ranges) const override {
    std::vector<cache::Blocks> blocks;
    std::ranges::transform(ranges, std::back_inserter(blocks), blocks_of);
    entry_->look(blocks);
  }

  [[nodiscard]] bool was_evicted() const override try { return file_.status().links == 0; } catch (const Error&) {
    return true;
  }

  [[nodiscard]] std::uint64_t capacity() const override { return cache_->capacity(); }
  [[nodiscard]] std::uint64_t make_room(std::uint64_t blocks) const override {
    return cache_->make_room(subject_, blocks);
  }

  void fetch(std::uint64_t offset, std::span<std::byte> scratch) const override {
    filler_.fetch(*entry_, offset, scratch);
    if (filler_.verify && entry_->has(blocks_of(part_at(offset)))) {
      verify(part_at(offset));  // Another process may have written it.
    }
  }

 private:
  void verify(io::ByteRange part) const {
    filler_.verify(*entry_, part);
    for (auto [next, end] = blocks_of(part); next < end; ++next) {
      current_[next / 64] |= std::uint64_t{1} << next % 64;
    }
  }

  cache::Cache* cache_;
  std::shared_ptr<const io::Chunk> origin_;
  cache::Subject subject_;
  Filler filler_;
  std::unique_ptr<cache::Entry> entry_;
  io::File file_;
  mutable std::vector<std::atomic<std::uint64_t>> current_ = std::vector<std::atomic<std::uint64_t>>(
      filler_.verify ? entry_->all().end / 64 + 1 : 0);  // A bit for each block.
  mutable std::atomic<std::chrono::seconds> touched_ = coarse_time();
  mutable std::atomic<std::chrono::nanoseconds> verified_{};
  mutable std::atomic<std::uint64_t> file_size_ = 0;
};

}  // namespace

Fetch fetching_with(const Context& context, const io::Chunk& origin, cache::Subject subject, ReadChecked read) {
  return [&cache = context.state<cache::Cache>(), &origin, subject = std::move(subject), read = std::move(read)](
             const cache::Entry& entry, std::uint64_t offset, std::span<std::byte> scratch) {
    const cache::Blocks all = blocks_of({offset, scratch.size()});
    std::optional<trace::Wait> wait(std::in_place, trace::Cause::service);  // For another process's request.
    const cache::Entry::Claim claim(entry, all);
    wait.reset();
    std::vector<cache::Blocks> absent;
    for (std::uint64_t next = all.first; next < all.end; ++next) {
      if (!entry.has({next, next + 1})) {
        absent.insert(absent.end(), absent.empty() || absent.back().end != next ? 1 : 0, {next, next});
        ++absent.back().end;
      }
    }
    origin.service()->requests.for_each(absent.size(), [&](std::size_t i) {
      const auto rest = scratch.subspan((absent[i].first - all.first) * block);
      const auto bytes = rest.first(std::min((absent[i].end - absent[i].first) * block, rest.size()));
      read(absent[i].first * block, bytes);
      const trace::Wait writing(trace::Cause::disk);
      cache.write(subject, claim, absent[i].first, bytes);
    });
  };
}

std::shared_ptr<const io::Copy> open_cached_copy(const Context& context, std::shared_ptr<const io::Chunk> origin,
                                                 cache::Subject subject, Filler filler, bool creates) {
  auto& cache = context.state<cache::Cache>();
  auto entry = creates ? cache.open(subject, origin->size()) : cache.find(subject, origin->size());
  return entry ? std::make_shared<CachedCopy>(context, std::move(origin), std::move(subject), std::move(filler),
                                              std::move(entry))
               : nullptr;
}

}  // namespace tenon::storage
