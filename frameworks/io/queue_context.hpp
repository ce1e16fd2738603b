// Driving a component's queue until every byte has moved.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/io/component.hpp>
#include <tenon/sdk/mapping.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::io {

/// A byte range to move, of any size.
struct Transfer {
  Action action = Action::read;
  std::uint64_t offset = 0;
  std::byte* data = nullptr;
  std::size_t size = 0;
  std::size_t padding = 0;  ///< The last bytes are only there for alignment, and may lie past the end of the file.
  std::size_t tag = 0;
};

/// Supplies transfers as there is room for them.
class Feed {
 public:
  Feed() = default;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  virtual ~Feed() = default;

  /// Nothing if there is no more, or no more until one in flight is done.
  virtual std::optional<Transfer> next() = 0;
  virtual void done(std::size_t /*tag*/) {}
};

struct Target {
  std::string_view name{};
  int fd = -1;
  int direct_fd = -1;                           ///< Tried first, if there is one.
  std::atomic<bool>* direct_refused = nullptr;  ///< Set when the file system turns a direct read down.
};

/// The error for an operation that gave `result`, which is minus an errno, or 0 where it moved nothing.
Error transfer_error(const Transfer& transfer, int result, std::string_view file, std::string_view component);

/// A queue with what one call needs around it. One thread uses it at a time.
class QueueContext {
 public:
  QueueContext(std::unique_ptr<Queue> queue, std::string component, Counter& retries);

  /// Keeps the queue full from `feed`, and resumes what is cut short or interrupted. After an error it starts
  /// nothing more, and throws once nothing is in flight.
  void run(const Target& target, Feed& feed);

  [[nodiscard]] bool is_broken() const { return queue_->is_broken(); }

  /// Kept from call to call. Throws if there is no memory.
  std::span<std::byte> scratch(std::size_t size);

 private:
  struct Slot {
    Transfer rest;
    bool direct = false;
    unsigned stalls = 0;
  };

  void refill(const Target& target, Feed& feed);
  void stage(const Target& target, std::uint32_t slot);
  /// Whether the transfer is over. Otherwise its slot says what is left to do.
  bool settle(const Target& target, const Completion& completion);

  std::unique_ptr<Queue> queue_;
  std::string component_;
  Counter* retries_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_;
  std::vector<Operation> staged_;
  std::vector<Completion> finished_;
  sdk::Mapping scratch_;
  sdk::Backoff backoff_{std::chrono::milliseconds(1), std::chrono::milliseconds(100)};
};

}  // namespace tenon::io
