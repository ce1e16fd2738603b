#include "frameworks/table/serving/spool.hpp"

#include <algorithm>
#include <array>
#include <condition_variable>

#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/storage.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/table/cache/change_check.hpp"
#include "frameworks/table/params.hpp"
#include "frameworks/table/serving/sources.hpp"

namespace tenon::table {
namespace {

constexpr std::uint64_t block_bytes = 64U << 10U;
constexpr std::uint64_t step_bytes = 32U << 20U;

void explain(const Context& context, const OpenMember& member, const std::string& cause) {
  context.log(Component::framework_name)
      .write(Level::info, sdk::printable(member.name()) + " is not all kept on disk: " + cause);
}

/// Between bytes that one request fetches. The member has a remote file.
std::uint64_t gap_of(const OpenMember& member) {
  return std::ranges::find(member.files(), nullptr, &storage::Reader::file)->chunk()->service()->costs.max_gap;
}

/// The spool is a sparse file. Once it is full, what it lacks is served straight from the source.
class Spooled final : public transport::Source {
 public:
  Spooled(Context context, std::shared_ptr<Source> slice, std::shared_ptr<const OpenMember> member,
          std::uint64_t first_row, std::uint64_t size)
      : context_(std::move(context)),
        slice_(std::move(slice)),
        member_(std::move(member)),
        start_(first_row * member_->row_bytes()),
        size_(size),
        blocks_((size + block_bytes - 1) / block_bytes) {}

  void read(std::span<const io::Read> ranges) override {
    const Held held = hold(ranges);
    std::array<std::vector<io::Read>, 2> by_presence;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      by_presence[held.has[i] ? 1 : 0].push_back(ranges[i]);
    }
    slice_->read(by_presence[0]);
    if (held.file) {
      held.file->read(by_presence[1]);
    }
  }

  void gather(const io::Rows& rows, const RowBatch& batch) override {
    const Held held = hold(io::ranges_of(rows, batch));
    const auto those_with = [&](bool presence) {
      std::vector<std::byte*> places(batch.size());
      for (std::size_t i = 0; i < batch.size(); ++i) {
        places[i] = held.has[i] == presence ? batch.target(i) : nullptr;
      }
      return batch.redirected(places);
    };
    if (const RowBatch absent = those_with(false); absent.size() != 0) {
      slice_->gather(rows, absent);
    }
    if (held.file) {
      held.file->gather(rows, those_with(true));
    }
  }

  void check() override { slice_->check(); }

 private:
  enum class Block : std::uint8_t { absent, coming, present };

  struct Held {
    std::optional<io::File> file;
    std::vector<bool> has;  ///< For each range.
  };

  static std::pair<std::uint64_t, std::uint64_t> blocks_of(const io::Read& range) {
    return {range.offset / block_bytes, (range.offset + range.into.size() + block_bytes - 1) / block_bytes};
  }

  /// Fetches what the spool lacks of `ranges`, as far as there is room, and checks what it had before.
  Held hold(std::span<const io::Read> ranges) {
    std::vector<std::uint64_t> blocks;
    for (const io::Read& range : ranges) {
      for (auto [block, end] = blocks_of(range); block < end; ++block) {
        blocks.push_back(block);
      }
    }
    std::ranges::sort(blocks);
    blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
    std::unique_lock lock(mutex_);
    std::vector<io::Read> old;
    for (const io::Read& range : ranges) {
      const auto [first, end] = blocks_of(range);
      if (!range.into.empty() && !are_all(first, end, Block::absent)) {
        old.push_back({start_ + range.offset, range.into});
      }
    }
    fill(lock, blocks);
    Held held{file_, {}};
    for (const io::Read& range : ranges) {
      const auto [first, end] = blocks_of(range);
      held.has.push_back(file_ && are_all(first, end, Block::present));
    }
    lock.unlock();
    reading(*member_, "", [&] { check_.require_unchanged(old, {}); });
    return held;
  }

  [[nodiscard]] bool are_all(std::uint64_t first, std::uint64_t end, Block state) const {
    return std::ranges::all_of(std::span(blocks_).subspan(first, end - first), [=](Block it) { return it == state; });
  }

  void fill(std::unique_lock<std::mutex>& lock, std::span<const std::uint64_t> blocks) {
    const auto is_any = [&](Block state) {
      return std::ranges::any_of(blocks, [&](std::uint64_t block) { return blocks_[block] == state; });
    };
    while (!is_full_ && (is_any(Block::absent) || is_any(Block::coming))) {
      const std::vector<std::uint64_t> claimed = claim(blocks);
      Block outcome = Block::absent;
      lock.unlock();
      const sdk::ScopeExit settle([&] {
        lock.lock();
        std::ranges::for_each(claimed, [&](auto block) { blocks_[block] = outcome; });
        arrived_.notify_all();
      });
      if (!claimed.empty()) {
        outcome = keep(claimed) ? Block::present : Block::absent;
        continue;
      }
      sdk::wait_until(sdk::never, [&](auto time) {
        std::unique_lock own(mutex_);
        return arrived_.wait_for(own, time, [&] { return !is_any(Block::coming); });
      });
    }
  }

  /// Some of those that are absent. Blocks in a small gap come along, since a request costs as much as they do.
  std::vector<std::uint64_t> claim(std::span<const std::uint64_t> blocks) {
    std::vector<std::uint64_t> claimed;
    for (const std::uint64_t block : blocks) {
      if (blocks_[block] != Block::absent || claimed.size() >= step_bytes / block_bytes) {
        continue;
      }
      const bool is_near = !claimed.empty() && block - claimed.back() <= gap_blocks_ + 1;
      for (std::uint64_t next = is_near ? claimed.back() + 1 : block; next <= block; ++next) {
        if (blocks_[next] == Block::absent) {
          blocks_[next] = Block::coming;
          claimed.push_back(next);
        }
      }
    }
    return claimed;
  }

  /// Returns false if the spool is full.
  bool keep(std::span<const std::uint64_t> blocks) {
    if (!reserve(blocks.size() * block_bytes)) {
      return false;
    }
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(blocks.size() * block_bytes);
    std::vector<io::Read> ranges;
    std::size_t filled = 0;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (i == 0 || blocks[i] != blocks[i - 1] + 1) {
        ranges.push_back({blocks[i] * block_bytes, {&buffer[filled], 0}});
      }
      const std::size_t size = std::min(block_bytes, size_ - blocks[i] * block_bytes);
      ranges.back().into = {ranges.back().into.data(), ranges.back().into.size() + size};
      filled += size;
    }
    slice_->read(ranges);
    return unless_it_fails([&, file = file_] {
      for (const auto& [offset, bytes] : ranges) {
        file.value().write(offset, bytes);
      }
    });
  }

  bool reserve(std::uint64_t bytes) {
    return unless_it_fails([&] {
      const std::scoped_lock lock(mutex_);
      // It leaves as much as it takes, and so do the node's other servers.
      if (kept_ + bytes > most_ || kept_ + 2 * bytes > sdk::spool_room(context_, size_)) {
        throw Error(Code::no_space, "it has reached table_base_spool, or half of the room in storage_base_spool_dir");
      }
      if (!file_) {
        const io::File made = sdk::make_spool(context_);
        made.write(size_ - 1, std::array<std::byte, 1>());
        file_ = made;
      }
      kept_ += bytes;
    });
  }

  bool unless_it_fails(const std::function<void()>& step) try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.code() == Code::interrupted) {
      throw;
    }
    if (!is_full_.exchange(true)) {
      explain(context_, *member_, error.what());
    }
    return false;
  }

  Context context_;
  std::shared_ptr<Source> slice_;
  std::shared_ptr<const OpenMember> member_;
  ChangeCheck check_{member_->source(), member_->shape_of_rows()};
  std::uint64_t start_;
  std::uint64_t size_;
  std::uint64_t most_ = context_.get(Component::framework_name, params::spool);
  std::uint64_t gap_blocks_ = gap_of(*member_) / block_bytes;
  std::atomic<bool> is_full_ = false;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<Block> blocks_;
  std::uint64_t kept_ = 0;
  std::optional<io::File> file_;  // It is set once.
};

}  // namespace

std::shared_ptr<transport::Source> with_spool(const Context& context, std::shared_ptr<transport::Source> slice,
                                              std::shared_ptr<const OpenMember> member, std::uint64_t first_row,
                                              std::uint64_t size) {
  const bool is_remote = std::ranges::count(member->files(), nullptr, &storage::Reader::file) != 0;
  if (!is_remote || size == 0) {
    return slice;
  }
  if (!member->source()->allows_row_cache()) {
    explain(context, *member, "it has no version that shows every change");
    return slice;
  }
  return std::make_shared<Spooled>(context, std::move(slice), std::move(member), first_row, size);
}

}  // namespace tenon::table
