#include "frameworks/table/device/stream_work.hpp"

#include <algorithm>
#include <bit>

namespace tenon::table {

StreamWork::StreamWork(accelerator::Device device, void* stream, WorkPool& pool, const Log& log)
    : device_(std::move(device)),
      stream_(device_.borrow_stream(stream)),
      is_captured_(stream_.is_capturing()),
      pool_(&pool),
      log_(&log) {}

Scratch& StreamWork::take(accelerator::Kind kind, std::size_t bytes, bool may_share) {
  constexpr std::size_t least = 4096;
  const std::size_t size = is_captured_ ? bytes : std::bit_ceil(std::max(bytes, least));
  const auto will_do = [&](const std::shared_ptr<Scratch>& it) {
    const bool is_before_this = may_share && it->stream == stream_.native() &&
                                !accelerator::is_per_thread(it->stream) && std::ranges::count(scratch_, it) == 0;
    return it->memory.kind() == kind && it->memory.size() == size && (it.use_count() == 1 || is_before_this);
  };
  if (const auto found = std::ranges::find_if(pool_->scratch, will_do);
      !is_captured_ && found != pool_->scratch.end()) {
    // A stream that was destroyed with work pending may have left its handle to this one.
    if (const auto& last_use = (*found)->last_use; last_use && found->use_count() > 1) {
      stream_.after(*last_use);
    }
    scratch_.push_back(*found);
  } else {
    const auto memory = kind == accelerator::Kind::device ? device_.allocate(size) : device_.allocate_pinned(size);
    scratch_.push_back(std::make_shared<Scratch>(Scratch{memory}));
    if (!is_captured_) {
      pool_->scratch.push_back(scratch_.back());
    }
  }
  return *scratch_.back();
}

accelerator::Event StreamWork::finish() {
  accelerator::Event end = stream_.record();
  for (const auto& it : scratch_) {
    it->stream = stream_.native();
    it->last_use = end;
  }
  return end;
}

// Once the runtime's own queue of them is full, it blocks the launches of all threads.
void StreamWork::limit_pending_calls() {
  constexpr std::ptrdiff_t most = 32;
  auto& calls = pool_->calls;
  const auto is_own = [this](const auto& it) { return it.first == stream_.native(); };
  if (std::ranges::count_if(calls, is_own) >= most) {
    const auto oldest = std::ranges::find_if(calls, is_own);
    oldest->second.wait();  // Half a gather is in the stream, so this is no place to be interrupted.
    calls.erase(oldest);
  }
  while (!calls.empty() && !is_own(calls.front()) && calls.front().second.ready()) {
    calls.pop_front();
  }
}

// A thread that holds the sink's lock, such as Python's GIL, may be waiting for the stream.
void StreamWork::call(std::function<void()> function) {
  const auto kept = std::make_shared<std::function<void()>>([log = log_, function = std::move(function)] {
    const Log::Pause pause(*log);
    function();
  });
  keep(kept);
  if (!is_captured_) {
    limit_pending_calls();
  }
  stream_.call([](void* it) { (*static_cast<std::function<void()>*>(it))(); }, kept.get());
  if (!is_captured_) {
    pool_->calls.emplace_back(stream_.native(), stream_.record());
  }
}

}  // namespace tenon::table
