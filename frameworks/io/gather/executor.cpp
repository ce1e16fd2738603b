#include <algorithm>
#include <optional>

#include <tenon/io/executor.hpp>
#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/recurrence.hpp>
#include <tenon/sdk/scope_exit.hpp>

#include "frameworks/io/gather/batches.hpp"
#include "frameworks/io/gather/huge_pages.hpp"
#include "frameworks/io/gather/load_policy.hpp"
#include "frameworks/io/gather/mapped_copy.hpp"
#include "frameworks/io/gather/planned_reads.hpp"
#include "frameworks/io/gather/residency.hpp"
#include "frameworks/io/mirror/copies.hpp"
#include "frameworks/io/params.hpp"

namespace tenon::io {
namespace {

constexpr std::size_t batch_samples = 64;
constexpr std::size_t most_samples = 1024;
constexpr std::size_t zone_samples = 16;
constexpr std::size_t misses_of_cold_zone = 5;
constexpr std::size_t least_zone = 256;
constexpr std::size_t most_zones = 1024;
constexpr std::size_t bytes_per_look = 256U << 10U;  // A look at the page cache costs as much as a few kilobytes.
constexpr std::size_t least_scan = 128U << 10U;
constexpr std::size_t least_direct_scan = 4U << 20U;
constexpr std::size_t range_per_thread = 512U << 10U;
constexpr std::size_t rows_per_block = 512;  // Their targets stay in the processor's cache from column to column.
constexpr std::size_t least_block = 8U << 10U;
constexpr std::size_t sink_stretch = 32U << 10U;
constexpr std::size_t prefetch_window = 32U << 20U;

template <class Item>
std::span<const Item> share_of(std::span<const Item> items, std::size_t share, std::size_t shares) {
  return items.first(items.size() * (share + 1) / shares).subspan(items.size() * share / shares);
}

thread_local UsedChunks* checked_later = nullptr;

/// Stores only a change, so that threads which agree do not take the cache line from each other.
void update(std::atomic<bool>& flag, bool value) {
  if (flag.load(std::memory_order_relaxed) != value) {
    flag.store(value, std::memory_order_relaxed);
  }
}

}  // namespace

class Executor::State {
 public:
  State(const Context& context, std::shared_ptr<const Layout> layout)
      : context_(context),
        layout_(std::move(layout)),
        engine_(layout_->traits.is_local ? &context.state<Engine>() : nullptr),
        only_run_(layout_->plain().size() == 1 ? layout_->plain().data() : nullptr) {
    if (engine_ != nullptr) {
      huge_pages_.emplace(context, *engine_, *layout_);
    } else if (layout_->traits.allows_caching) {
      copies_ = std::make_unique<Copies<State>>(context, *layout_);
    }
  }

  [[nodiscard]] const Layout& layout() const { return *layout_; }

  /// Runs `work(used)`, and then checks the chunks that it has used.
  template <class Work>
  void checking_now(std::size_t items, Work work) {
    UsedChunks used(layout_->traits.chunks, items);
    if (engine_ != nullptr) {
      ++engine_->counters.gathers;
    }
    read_one_version([&] { work(used); }, [&] { used.require_unchanged(*copiers_); });
  }

  /// The same, unless `with_one_check` will check them.
  template <class Work>
  void checking(std::size_t items, Work work) {
    if (engine_ == nullptr || checked_later == nullptr) {
      checking_now(items, work);
      return;
    }
    ++engine_->counters.gathers;
    work(*checked_later);
  }

  template <class Batch>
  void run(const Batch& batch, UsedChunks& used) {
    if (engine_ == nullptr) {
      if (!copies_ ||
          !copies_->read(batch, [&](State& reader, bool has_fetched) { reader.run_checked(batch, has_fetched); })) {
        read_all(batch, used, Method::buffered);
      }
      return;
    }
    // What the kernel has read ahead is resident, but only further reads keep it going.
    const bool goes_on = continues_last_batch(batch);
    const bool is_streaming = goes_on && is_streaming_ && batch.bytes() < least_scan;
    const bool is_found = !is_streaming && is_resident(batch);
    update(is_streaming_, !is_found && is_scan(batch, goes_on));
    if (is_found) {
      copy(batch, used);
    } else if (is_scan(batch, goes_on)) {
      read_all(batch, used, Method::ahead);
    } else {
      read_scattered(batch, used);
    }
  }

  void run(const IdBatch& batch, UsedChunks& used, const Sink& sink) {
    const auto from_copy = [&](State& reader, bool has_fetched) {
      IdBatch copied = batch;
      copied.layout = &reader.layout();
      reader.checking_now(batch.size(), [&](UsedChunks& copies) { reader.give(copied, copies, sink, has_fetched); });
    };
    if (!copies_ || !copies_->read(batch, from_copy)) {
      give(batch, used, sink, engine_ == nullptr);
    }
  }

  /// For a batch that was made for the same rows elsewhere. Beside a fetch, mapping the copy would save little time,
  /// and would add all of it to the process's resident memory, perhaps for this one batch.
  template <class Batch>
  void run_checked(Batch batch, bool has_fetched) {
    batch.layout = layout_.get();
    checking_now(batch.size(), [&](UsedChunks& used) { run_or_read(batch, used, has_fetched); });
  }

  std::shared_ptr<const Layout> copy_all() { return copies_ ? copies_->copy_all() : nullptr; }

  /// With `plainly`, it neither maps a file nor uses the node's cache.
  template <class Batch>
  void run_or_read(const Batch& batch, UsedChunks& used, bool plainly) {
    if (plainly) {
      read_all(batch, used, Method::buffered);
    } else {
      run(batch, used);
    }
  }

  /// The batch has no targets.
  void prefetch(IdBatch batch) {
    const std::size_t row_bytes = batch.columns.size;
    const std::size_t step =
        engine_ == nullptr ? 1 : std::clamp<std::size_t>(prefetch_window / row_bytes, 1, batch.size());
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(step * row_bytes);
    batch.layout = layout_.get();
    batch.targets = {buffer.get(), nullptr, engine_ == nullptr ? 0 : row_bytes};
    if (engine_ == nullptr) {
      if (copies_) {
        copies_->read(batch, [&](State& reader, bool /*has_fetched*/) { reader.prefetch(batch); });
      }
      return;
    }
    for (auto rest = batch.ids; !rest.empty(); rest = rest.subspan(batch.size())) {
      sdk::interruption_point();
      batch.ids = rest.first(std::min(step, rest.size()));
      checking_now(batch.size(), [&](UsedChunks& used) { read_all(batch, used, Method::buffered); });
    }
  }

  /// After a resident batch, a small one is looked at only now and then. After any other, a large one is looked at
  /// closely, since the copy would wait for each of its misses in turn.
  template <class Batch>
  bool is_resident(const Batch& batch) {
    if (engine_ == nullptr) {
      return false;
    }
    const std::uint64_t cost = batch.bytes() + batch.size() * Copiers::cost_per_row;
    const std::size_t samples =
        was_resident_
            ? std::min((cost + random_number() % bytes_per_look) / bytes_per_look, batch_samples)
            : std::min(batch.size() + batch.bytes() / 4096, std::clamp(batch.size() / 64, batch_samples, most_samples));
    const bool is_all = samples == 0 || misses_in(batch, batch, samples, 1) == 0;
    update(was_resident_, is_all);
    return is_all;
  }

 private:
  /// `plainly` is as in `run_or_read`.
  void give(const IdBatch& batch, UsedChunks& used, const Sink& sink, bool plainly) {
    const std::size_t row_bytes = batch.columns.size;
    if (plainly || layout_->traits.cuts_rows || is_streaming_ || !is_resident(batch)) {
      sink.feed(batch.size(), row_bytes, [&](std::size_t first, std::span<std::byte> rows) {
        run_or_read(batch.into(first, rows), used, plainly);
      });
      return;
    }
    const MappedCopy mapped(*engine_, threads_, used);
    sink.share(0, batch.size(), [&](std::size_t first, std::size_t last, Sink::Scratch scratch) {
      if (mapped.give_in_place(batch, first, last, sink, scratch)) {
        return;
      }
      const std::size_t step = std::clamp<std::size_t>(sink_stretch / row_bytes, 1, last - first);
      const auto buffer = std::make_unique_for_overwrite<std::byte[]>(step * row_bytes);
      for (; first < last; first += step) {
        const std::span rows(buffer.get(), std::min(step, last - first) * row_bytes);
        copy(batch.into(first, rows), 0, rows.size() / row_bytes, mapped);
        sink.take_all(first, rows, row_bytes, scratch);
      }
    });
    count_copied(batch.size(), batch.bytes());
  }

  /// `items` are the batch, or some of it.
  template <class Batch, class Items>
  [[nodiscard]] std::size_t misses_in(const Batch& batch, const Items& items, std::size_t samples,
                                      std::size_t enough) const {
    return count_misses(*layout_, items.size(), samples, enough, [&](std::size_t i) {
      return batch.offset_of(items[i], random_number() % batch.size_of(items[i]));
    });
  }

  template <class Batch>
  static std::uint64_t end_of(const Batch& batch, std::size_t i) {
    return batch.offset_of(batch[i], batch.size_of(batch[i]) - 1) + 1;
  }

  /// Whether it is one stretch of the table, to judge by its ends.
  template <class Batch>
  static bool is_dense(const Batch& batch) {
    return end_of(batch, batch.size() - 1) - batch.offset_of(batch[0]) == batch.bytes();
  }

  /// It may skip some batches, as each of a loader's workers does.
  template <class Batch>
  bool continues_last_batch(const Batch& batch) {
    constexpr std::uint64_t most_skipped = 16;
    return is_dense(batch) &&
           batch.offset_of(batch[0]) - next_.exchange(end_of(batch, batch.size() - 1), std::memory_order_relaxed) <=
               most_skipped * batch.bytes();
  }

  /// Whether it is to be read through the page cache, as any other reader of a stretch would.
  static bool is_scan(const IdBatch& batch, bool goes_on) { return goes_on && batch.bytes() < least_direct_scan; }
  static bool is_scan(const RangeBatch& batch, bool goes_on) {
    return goes_on || (is_dense(batch) && batch.bytes() >= least_scan);
  }

  [[nodiscard]] std::size_t window() const {
    return engine_ != nullptr ? engine_->tuning.window : params::window.fallback;
  }

  void copy(const IdBatch& batch, std::size_t first, std::size_t last, const MappedCopy& mapped) const {
    if (only_run_ == nullptr || !mapped.copy_rows(*only_run_, batch.columns, batch.ids, batch.targets, first, last)) {
      batch.locate(first, last, std::cref(mapped));
    }
  }

  void copy(const IdBatch& batch, UsedChunks& used) {
    if (layout_->traits.cuts_rows) {
      for_each_window(batch, window(), [&](std::span<const Wanted> items) { copy_sorted(batch, items, used); });
      return;
    }
    const MappedCopy mapped(*engine_, threads_, used);
    copiers_->share(batch.size(), batch.columns.size,
                    [&](std::size_t first, std::size_t last) { copy(batch, first, last, mapped); });
    count_copied(batch.size(), batch.bytes());
  }

  /// Long ranges are cut, where rows end if those are short, so that several threads can copy them.
  void copy(const RangeBatch& batch, UsedChunks& used) {
    std::vector<Read> cut;
    if (batch.bytes() / batch.size() > range_per_thread / 8) {
      const std::uint64_t row_bytes = batch.columns.size;
      const std::uint64_t bytes = std::min(batch.bytes() / (2 * copiers_->count()), range_per_thread);
      const std::uint64_t rows = std::max<std::uint64_t>(bytes / row_bytes, 1);
      const std::uint64_t step = layout_->traits.cuts_rows || row_bytes <= bytes ? rows * row_bytes : bytes;
      for (const auto& [offset, into] : batch.ranges) {
        for (std::size_t done = 0; done < into.size(); done += step) {
          cut.push_back({offset + done, into.subspan(done, std::min(step, into.size() - done))});
        }
      }
    }
    const std::span<const Read> ranges = cut.empty() ? batch.ranges : cut;
    const MappedCopy mapped(*engine_, threads_, used);
    copiers_->share(ranges.size(), batch.bytes() / ranges.size(), [&](std::size_t first, std::size_t last) {
      batch.locate(ranges.subspan(first, last - first), std::cref(mapped));
    });
    count_copied(batch.size(), batch.bytes());
  }

  template <class Batch>
  void copy_sorted(const Batch& batch, std::span<const typename Batch::Item> items, UsedChunks& used) {
    const std::size_t bytes = batch.bytes() / batch.size();
    const bool cuts_rows = layout_->traits.cuts_rows;
    const std::size_t block =
        cuts_rows ? std::min(std::max(items.size() / copiers_->count() / 2, least_block / bytes + 1), rows_per_block)
                  : 1;
    const MappedCopy mapped(*engine_, threads_, used);
    copiers_->share((items.size() + block - 1) / block, cuts_rows ? 4 * block * bytes : bytes,
                    [&](std::size_t first, std::size_t last) {
                      const auto rest = items.subspan(first * block);
                      batch.locate(rest.first(std::min((last - first) * block, rest.size())), std::cref(mapped));
                    });
    count_copied(items.size(), items.size() * bytes);
  }

  void count_copied(std::size_t items, std::uint64_t bytes) {
    engine_->counters.cached_rows += items;
    copiers_->note_if_alone(bytes);
    if (huge_pages_) {
      huge_pages_->count(bytes);
    }
  }

  /// Returns what the reads have cost. Planning rows in many pieces takes as long as reading them, so threads share
  /// that.
  template <class Batch>
  std::uint64_t read_sorted(const Batch& batch, std::span<const typename Batch::Item> items, UsedChunks& used,
                            Method method) const {
    const bool is_shared = engine_ != nullptr && layout_->traits.cuts_rows && items.size() >= 8 * rows_per_block;
    const std::size_t shares = is_shared ? std::clamp(copiers_->count(), 2U, 4U) : 1;
    std::atomic<std::uint64_t> cost = 0;
    threads_.for_each(shares, shares, [&](std::size_t share) {
      PlannedReads reads(threads_, used, method);
      batch.locate(share_of(items, share, shares), std::ref(reads));
      cost += reads.finish();
    });
    return cost;
  }

  template <class Batch>
  std::uint64_t read_all(const Batch& batch, UsedChunks& used, Method method) const {
    std::uint64_t cost = 0;
    for_each_window(batch, window(), [&](auto items) { cost += read_sorted(batch, items, used, method); });
    return cost;
  }

  /// For a batch that is not all resident.
  template <class Batch>
  void read_scattered(const Batch& batch, UsedChunks& used) {
    RowRange bytes{UINT64_MAX, 0};
    for (std::size_t i = 0; i < batch.size(); ++i) {
      bytes = {std::min(bytes.first, batch.offset_of(batch[i])), std::max(bytes.last, end_of(batch, i))};
    }
    const std::uint64_t row_bytes = layout_->traits.row_bytes;
    LoadPolicy& policy = load_policy_.get(*engine_, *layout_);
    if (policy.prepare({bytes.first / row_bytes, (bytes.last - 1) / row_bytes + 1}, batch.bytes()) &&
        is_resident(batch)) {
      copy(batch, used);
      return;
    }
    // Direct reads leave nothing in the page cache, which is right only for rows that are not asked for again soon.
    // Rows that lie close together recur by chance, and the load policy serves those better.
    const bool is_sparse =
        bytes.size() - std::min(bytes.size(), batch.bytes()) > batch.size() * engine_->tuning.merge_gap;
    const double recurring =
        recurrence_.get().see(batch.size(), [&](std::size_t i) { return batch.offset_of(batch[i]); });
    if (is_sparse && recurring >= 0.125) {
      policy.charge(read_all(batch, used, Method::buffered), batch.bytes());
      return;
    }
    std::uint64_t cost = 0;
    // A table is mostly resident in long stretches, so it is judged zone by zone.
    for_each_window(batch, window(), [&](auto items) {
      std::vector<typename Batch::Item> resident;
      std::vector<typename Batch::Item> buffered;
      std::vector<typename Batch::Item> direct;
      const std::size_t zones = std::clamp<std::size_t>(items.size() / least_zone, 1, most_zones);
      for (std::size_t i = 0; i < zones; ++i) {
        const auto zone = share_of(items, i, zones);
        const std::size_t misses = misses_in(batch, zone, zone_samples, misses_of_cold_zone);
        auto& alike = misses == 0 ? resident : misses < misses_of_cold_zone ? buffered : direct;
        alike.insert(alike.end(), zone.begin(), zone.end());
      }
      copy_sorted(batch, resident, used);
      cost += read_sorted(batch, buffered, used, Method::buffered) + read_sorted(batch, direct, used, Method::direct);
    });
    policy.charge(cost, batch.bytes());
  }

  Context context_;
  std::shared_ptr<const Layout> layout_;
  Engine* engine_;  // Null unless all chunks are local.
  const PlainRows* only_run_;
  sdk::Threads threads_{context_};
  Copiers* copiers_ = &context_.state<Copiers>();
  std::atomic<bool> was_resident_ = false;
  std::atomic<bool> is_streaming_ = false;
  std::atomic<std::uint64_t> next_ = INT64_MAX;  // Where the last dense batch ended.
  sdk::PerProcess<LoadPolicy> load_policy_;
  sdk::PerProcess<Recurrence> recurrence_;
  std::optional<HugePages> huge_pages_;
  std::unique_ptr<Copies<State>> copies_;  // Null unless the node's cache may keep its chunks.
};

Executor::Executor(const Context& context, std::shared_ptr<const Layout> layout)
    : state_(std::make_unique<State>(context, std::move(layout))) {}

Executor::~Executor() = default;

const Layout& Executor::layout() const { return state_->layout(); }

namespace {

IdBatch id_batch(const Layout& layout, const RowBatch& batch, Columns columns) {
  if (batch.row_count() > layout.traits.rows ||
      !sdk::lies_within(layout.traits.row_bytes, columns.offset, columns.size)) {
    throw Error(Code::invalid_argument, "the batch was made for more rows, or longer ones, than the layout has");
  }
  return {&layout, batch.ids(), batch.targets(), columns};
}

}  // namespace

void Executor::gather(const RowBatch& batch, std::uint64_t offset) const {
  if (const IdBatch rows = id_batch(layout(), batch, {offset, batch.row_bytes()}); rows.bytes() != 0) {
    state_->checking(rows.size(), [&](UsedChunks& used) { state_->run(rows, used); });
  }
}

void Executor::gather(const RowBatch& batch, const Sink& sink) const {
  if (IdBatch rows = id_batch(layout(), batch, {0, layout().traits.row_bytes}); rows.bytes() != 0) {
    // A layout writes a fill value even when it is only asked where rows are.
    const auto unused = std::make_unique_for_overwrite<std::byte[]>(layout().traits.is_local ? 0 : rows.columns.size);
    rows.targets = {unused.get(), nullptr, 0};
    state_->checking(rows.size(), [&](UsedChunks& used) { state_->run(rows, used, sink); });
  }
}

void Executor::read(std::span<const Read> ranges) const { read(ranges, {0, layout().traits.row_bytes}); }

void Executor::read(std::span<const Read> ranges, Columns columns) const {
  if (const RangeBatch batch{&layout(), ranges, columns}; batch.size() != 0) {
    state_->checking(batch.size(), [&](UsedChunks& used) { state_->run(batch, used); });
  }
}

void Executor::prefetch(const RowBatch& batch) const {
  if (const IdBatch rows = id_batch(layout(), batch, {0, layout().traits.row_bytes}); rows.bytes() != 0) {
    state_->prefetch(rows);
  }
}

std::shared_ptr<const Layout> Executor::copy_to_node() const {
  return layout().plain().empty() ? nullptr : state_->copy_all();
}

// A service is asked for one byte of each row.
void Executor::require_unchanged(const RowBatch& batch) const {
  std::vector<std::byte> first_bytes(batch.size());
  IdBatch rows = id_batch(layout(), batch, {0, std::min<std::uint64_t>(layout().traits.row_bytes, 1)});
  rows.targets = {first_bytes.data(), nullptr, 1};
  if (rows.bytes() != 0) {
    state_->checking_now(rows.size(),
                         [&](UsedChunks& used) { state_->run_or_read(rows, used, !layout().traits.is_local); });
  }
}

bool Executor::is_resident(const RowBatch& batch) const {
  IdBatch rows = id_batch(layout(), batch, {0, layout().traits.row_bytes});
  rows.targets = {};  // It may have none.
  return rows.bytes() == 0 || state_->is_resident(rows);
}

void with_one_check(const Context& context, const std::function<void()>& work) {
  constexpr std::size_t usual_files = 128;
  if (checked_later != nullptr) {
    work();
    return;
  }
  UsedChunks used(usual_files, usual_files);
  read_one_version(
      [&] {
        checked_later = &used;
        const sdk::ScopeExit reset([] { checked_later = nullptr; });
        work();
      },
      [&] { used.require_unchanged(context.state<Copiers>()); });
}

double resident_share(const Layout& layout) {
  constexpr std::size_t samples = 500;
  const std::uint64_t bytes = layout.traits.rows * layout.traits.row_bytes;
  const auto offset_of = [bytes](std::size_t i) {
    return bytes / samples * i + random_number() % (bytes / samples + 1);
  };
  const auto within = [&](std::size_t i) { return std::min(offset_of(i), bytes - 1); };
  if (bytes == 0) {
    return 1;
  }
  if (layout.traits.is_local) {
    return 1 - static_cast<double>(count_misses(layout, samples, samples, samples, within)) / samples;
  }
  Mirror mirror(layout);
  std::size_t kept = 0;
  try {
    for (std::size_t i = 0; i < samples; ++i) {
      kept += mirror.has_byte(within(i)) ? 1U : 0U;
    }
  } catch (const Error&) {
    return 0;  // A copy has just been lost.
  }
  return static_cast<double>(kept) / samples;
}

}  // namespace tenon::io
