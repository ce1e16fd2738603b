#include "frameworks/table/device/pinned_table.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <random>

#include <tenon/accelerator/component.hpp>
#include <tenon/accelerator/params.hpp>

namespace tenon::table {
namespace {

namespace kernel = accelerator::kernel;
using accelerator::Device;
using accelerator::Kind;
using accelerator::Memory;

// Unsorted, a GPU finds about 35 million rows a second in host memory. The sort's five more launches pay for
// themselves from this many rows, unless those are wide enough to fill the bus anyway.
constexpr std::size_t least_sorted = 2048;
constexpr std::size_t widest_sorted = 2048;
constexpr std::size_t most_sorted = 1U << 22U;  // At once, which bounds the scratch memory.
constexpr std::uint32_t most_buckets = 1U << 16U;
constexpr std::uint64_t most_threads = 128 * std::uint64_t{kernel::block_threads};
constexpr std::size_t sample_bytes = 1U << 20U;

std::uint64_t whole_blocks(std::uint64_t threads) {
  return (threads + kernel::block_threads - 1) / kernel::block_threads * kernel::block_threads;
}

template <class T>
T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

/// On a stream of its own, so that it does not wait for the application's work.
void upload(const Device& device, std::byte* to, std::span<const std::byte> from) {
  const accelerator::Stream stream = device.make_stream();
  stream.copy(to, from.data(), from.size());
  stream.wait();
}

template <class T>
Memory uploaded(const Device& device, const std::vector<T>& values) {
  Memory memory = device.allocate(values.size() * sizeof(T));
  upload(device, memory.data(), std::as_bytes(std::span(values)));
  return memory;
}

std::vector<std::byte> gathered(const OpenMember& member, std::span<const std::int64_t> ids) {
  std::vector<std::byte> rows(ids.size() * member.row_bytes());
  member.gather(RowBatch(member.name(), member.rows(), member.row_bytes(), ids, rows));
  return rows;
}

}  // namespace

PinnedTable::PinnedTable(const Context& context, const Device& device, const OpenMember& member, HostRows rows,
                         std::vector<std::int64_t> hot)
    : rows_(std::move(rows)),
      bus_threads_(
          whole_blocks(context.get(accelerator::Component::framework_name, accelerator::params::bus_threads))) {
  for (const std::span<std::byte> region : rows_.regions) {
    memory_.push_back(device.map(region.data(), region.size(), !rows_.is_copy));
  }
  std::vector<kernel::Run> runs;
  std::uint64_t low_bits = member.row_bytes();
  for (const HostRows::Run& run : rows_.runs) {
    runs.push_back({run.first_row, as<kernel::Byte>(memory_[run.region].data() + run.offset), run.stride});
    low_bits |= run.offset | run.stride;
  }
  table_.runs = as<kernel::Run>(memory_.emplace_back(uploaded(device, runs)).data());
  table_.run_count = runs.size();
  table_.rows = member.rows();
  table_.row_bytes = member.row_bytes();
  const std::uint64_t slack = low_bits % kernel::piece_bytes == 0 ? 0 : 2 * (kernel::piece_bytes - 1);
  table_.row_pieces = (table_.row_bytes + slack) / kernel::piece_bytes;
  table_.bad_id = new (memory_.emplace_back(device.allocate_pinned(sizeof(std::int64_t))).data()) std::int64_t{0};

  std::mt19937_64 random(table_.rows);
  sample_ = {static_cast<std::int64_t>(table_.rows - 1), 0};
  while (sample_.size() < std::min<std::size_t>(sample_bytes / table_.row_bytes, 1000)) {
    const bool is_hot = !hot.empty() && sample_.size() % 3 == 0;
    sample_.push_back(is_hot ? hot[random() % hot.size()] : static_cast<std::int64_t>(random() % table_.rows));
  }
  if (!hot.empty()) {
    keep_hot(device, member, std::move(hot));
  }
}

void PinnedTable::keep_hot(const Device& device, const OpenMember& member, std::vector<std::int64_t> hot) {
  rows_.watch(member);
  std::ranges::sort(hot);
  hot.erase(std::unique(hot.begin(), hot.end()), hot.end());
  std::byte* const rows =
      memory_.emplace_back(device.allocate(hot.size() * table_.row_bytes + kernel::piece_bytes)).data();
  const std::size_t step = (64U << 20U) / table_.row_bytes + 1;
  for (std::size_t first = 0; first < hot.size(); first += step) {
    const auto some = std::span(hot).subspan(first, std::min(step, hot.size() - first));
    upload(device, rows + first * table_.row_bytes, gathered(member, some));
  }
  std::vector<kernel::HotRow> index(std::bit_ceil(2 * hot.size()));
  table_.hot_mask = index.size() - 1;
  for (std::size_t i = 0; i < hot.size(); ++i) {
    const auto id = static_cast<std::uint64_t>(hot[i]);
    std::uint64_t slot = kernel::hash(id);
    while (index[slot & table_.hot_mask].start != nullptr) {
      ++slot;
    }
    index[slot & table_.hot_mask] = {id, as<kernel::Byte>(rows + i * table_.row_bytes)};
  }
  table_.hot = as<kernel::HotRow>(memory_.emplace_back(uploaded(device, index)).data());
}

void PinnedTable::enqueue(StreamWork& work, std::span<const std::byte> ids, std::size_t width, std::byte* out) const {
  for (std::size_t first = 0; first < ids.size() / width; first += most_sorted) {
    const std::size_t count = std::min(most_sorted, ids.size() / width - first);
    launch(work,
           {table_, &ids[first * width], width, count, as<kernel::Byte>(out + first * table_.row_bytes), {}, 0, {}},
           count >= least_sorted && table_.row_bytes <= widest_sorted);
  }
}

kernel::Sort PinnedTable::place_sort(std::byte* scratch, std::size_t count, std::uint32_t buckets) const {
  auto* const ranks = as<std::uint32_t>(scratch + count * sizeof(kernel::Pick));
  std::uint32_t* const counts = ranks + count;
  std::uint32_t shift = 0;
  while (kernel::group + ((table_.rows - 1) >> shift) >= buckets) {
    ++shift;
  }
  return {as<kernel::Pick>(scratch),         ranks,   counts, counts + buckets,
          counts + 2 * std::size_t{buckets}, buckets, shift,  bus_threads_};
}

void PinnedTable::launch(StreamWork& work, kernel::Job job, bool sorts) const {
  using enum kernel::Step;
  const auto run = [&](kernel::Step step) {
    job.step = step;
    job.threads = std::min(whole_blocks(kernel::items_of(job)), most_threads);
    if (step == copy_sorted) {
      job.threads = bus_threads_ + (table_.hot == nullptr ? kernel::block_threads : job.threads);
    }
    work.stream().launch(job);
  };
  if (!sorts) {
    run(copy);
    return;
  }
  const auto buckets =
      kernel::group + std::clamp(static_cast<std::uint32_t>(std::bit_ceil(job.count / 4)), kernel::group, most_buckets);
  const std::size_t numbers = job.count + 2 * std::size_t{buckets} + buckets / kernel::group;
  const std::size_t bytes = job.count * sizeof(kernel::Pick) + numbers * sizeof(std::uint32_t);
  job.sort = place_sort(work.take(Kind::device, bytes).memory.data(), job.count, buckets);
  work.stream().fill(job.sort.counts, {}, buckets * sizeof(std::uint32_t));
  for (const kernel::Step step : {count, sum, scan, place, copy_sorted}) {
    run(step);
  }
}

void PinnedTable::prove(const Device& device, const OpenMember& member, const Log& log) const {
  std::vector<std::byte> expected = gathered(member, sample_);
  std::vector<std::int64_t> ids = sample_;
  ids.push_back(-1);
  expected.resize(ids.size() * table_.row_bytes);
  const Memory on_device = uploaded(device, ids);
  const Memory out = device.allocate(expected.size());
  for (const bool sorts : {false, true}) {
    std::vector<std::byte> found(expected.size());
    WorkPool pool;
    const accelerator::Stream stream = device.make_stream();
    StreamWork work(device, stream.native(), pool, log);
    stream.fill(out.data(), std::byte{0xA5}, out.size());
    launch(work, {table_, on_device.data(), sizeof ids.front(), ids.size(), as<kernel::Byte>(out.data()), {}, 0, {}},
           sorts);
    stream.copy(found.data(), out.data(), out.size());
    stream.wait();
    if (take_bad_id() != -1 || found != expected) {
      throw Error(Code::io, "its kernel gave wrong rows for a sample");
    }
  }
}

std::int64_t PinnedTable::take_bad_id() const {
  const std::atomic_ref word(*table_.bad_id);
  return word.load(std::memory_order_relaxed) == 0 ? 0 : word.exchange(0);
}

}  // namespace tenon::table
