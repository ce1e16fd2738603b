// What a gather that has been put into a stream needs until the stream has passed it.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include <tenon/accelerator/device.hpp>

namespace tenon::table {

struct Scratch {
  accelerator::Memory memory;
  void* stream = nullptr;                        ///< That used it last.
  std::optional<accelerator::Event> last_use{};  ///< The end of that work.
  std::optional<accelerator::Stream> side{};     ///< For copies out of it that overlap with other work.
};

/// What one table's work on one device shares.
struct WorkPool {
  /// Freeing would wait for the device, so nothing leaves it. What no work holds is idle.
  std::vector<std::shared_ptr<Scratch>> scratch;
  /// The end of each host function that may not have run yet, with its stream.
  std::deque<std::pair<void*, accelerator::Event>> calls;
};

class StreamWork {
 public:
  /// The caller has `pool` to itself until `finish`. `log` must outlast the work.
  StreamWork(accelerator::Device device, void* stream, WorkPool& pool, const Log& log);

  [[nodiscard]] const accelerator::Device& device() const { return device_; }
  [[nodiscard]] const accelerator::Stream& stream() const { return stream_; }
  /// Then it runs whenever its graph is replayed, and its scratch memory is its own.
  [[nodiscard]] bool is_captured() const { return is_captured_; }

  /// For use in the stream's order. Earlier work in the stream may still be using it.
  Scratch& take(accelerator::Kind kind, std::size_t bytes) { return take(kind, bytes, true); }
  /// Pinned memory that the host may write to at once.
  std::byte* take_idle(std::size_t bytes) { return take(accelerator::Kind::pinned, bytes, false).memory.data(); }
  void keep(std::shared_ptr<const void> object) { kept_.push_back(std::move(object)); }

  /// Makes `function` part of the stream's work. It must not throw, or call the GPU's runtime. If many are in the
  /// stream already, this waits for the first.
  void call(std::function<void()> function);

  /// The end of work that is not captured.
  accelerator::Event finish();

 private:
  Scratch& take(accelerator::Kind kind, std::size_t bytes, bool may_share);
  void limit_pending_calls();

  accelerator::Device device_;
  accelerator::Stream stream_;
  bool is_captured_;
  WorkPool* pool_;
  const Log* log_;
  std::vector<std::shared_ptr<Scratch>> scratch_;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace tenon::table
