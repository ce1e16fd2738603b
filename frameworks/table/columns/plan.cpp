#include "frameworks/table/columns/plan.hpp"

#include <algorithm>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {

constexpr std::size_t remote_jobs = 32;

Store::Store(const Context& context, std::span<const std::shared_ptr<const io::Chunk>> chunks) : context_(context) {
  struct Alike {
    std::size_t executor;
    std::uint64_t bytes = 0;
    std::vector<io::PlainRows> runs{};
  };
  std::map<std::pair<const io::Service*, bool>, std::size_t> kinds;
  std::vector<Alike> groups;
  for (const auto& chunk : chunks) {
    const std::size_t kind = kinds.try_emplace({chunk->service(), chunk->allows_caching()}, kinds.size()).first->second;
    Alike& group = kind == groups.size() ? groups.emplace_back(Alike{kind}) : groups[kind];
    if (places_.try_emplace(chunk.get(), Place{kind, group.bytes}).second) {
      group.runs.push_back({chunk, {.bytes = 1, .count = chunk->size()}});
      if (__builtin_add_overflow(group.bytes, chunk->size(), &group.bytes) || group.bytes > INT64_MAX) {
        refuse("its parts together are larger than offsets can name");
      }
    }
    is_local_ &= chunk->file() != nullptr || chunk->service()->is_local;
  }
  for (Alike& group : groups) {
    executors_.emplace_back(context, io::plain_layout(std::move(group.runs), 1));
  }
}

Plan::Plan(const Store& store)
    : store_(&store), next_{decltype(Reads::by_executor)(store.executors_.size())}, last_(next_) {}

void Plan::add(Reads& reads, const StoredBytes& from, std::uint64_t offset, std::span<std::byte> into) {
  if (!sdk::lies_within(from.size, offset, into.size())) {
    refuse("it is damaged: a buffer of a column is too short");
  }
  if (into.empty()) {
    return;
  }
  if (from.reader) {
    reads.by_reader[from.reader.get()].push_back({from.offset + offset, into});
    return;
  }
  if (from.chunk == nullptr) {
    sdk::copy_bytes({from.memory + offset, into.size()}, into);
    return;
  }
  if (chunk_ != from.chunk) {
    place_ = store_->places_.at(from.chunk);
    chunk_ = from.chunk;
  }
  std::vector<io::Read>& list = reads.by_executor[place_.executor];
  const std::uint64_t start = place_.start + from.offset;
  if (from.points.empty()) {
    list.push_back({start + offset, into});
    return;
  }
  for (auto next = std::ranges::upper_bound(from.points, offset, {}, &codec::SeekPoint::decoded); !into.empty();
       ++next) {
    const codec::SeekPoint point = *std::prev(next);
    const std::size_t size = std::min(into.size(), (next == from.points.end() ? from.size : next->decoded) - offset);
    list.push_back({start + point.stored + (offset - point.decoded), into.first(size)});
    offset += size;
    into = into.subspan(size);
  }
}

void Plan::execute(Reads& reads) const {
  for (std::size_t i = 0; i < reads.by_executor.size(); ++i) {
    store_->executors_[i].read(reads.by_executor[i]);
    reads.by_executor[i].clear();
  }
  const std::vector<std::pair<const ReadRanges*, std::vector<io::Read>>> others(
      std::make_move_iterator(reads.by_reader.begin()), std::make_move_iterator(reads.by_reader.end()));
  reads.by_reader.clear();
  if (!others.empty()) {
    sdk::Threads(store_->context_).for_each(others.size(), store_->is_local_ ? 1 : remote_jobs, [&](std::size_t i) {
      (*others[i].first)(others[i].second);
    });
  }
}

void Plan::run() {
  while (!steps_.empty()) {
    if (!jobs_.to_do.empty()) {
      std::vector<std::function<void()>> jobs;
      std::ranges::transform(jobs_.to_do, std::back_inserter(jobs),
                             [](auto& entry) { return std::move(entry.second); });
      jobs_.to_do.clear();
      const std::size_t cpus = store_->context_.state<io::Copiers>().count();
      sdk::Threads(store_->context_)
          .for_each(jobs.size(), std::max(cpus, store_->is_local_ ? 0 : remote_jobs), [&](std::size_t i) {
            sdk::interruption_point();
            jobs[i]();
          });
    }
    execute(next_);
    for (const auto& step : std::exchange(steps_, {})) {
      step();
    }
  }
  execute(last_);
}

}  // namespace tenon::table
