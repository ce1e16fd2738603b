// Reading from a service, where each request costs a round trip and many must be in flight.
#pragma once

#include <functional>
#include <span>

#include <tenon/io/chunk.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/storage/component.hpp>

namespace tenon::storage {

/// One for each context. Its arguments have been checked.
class Fetcher {
 public:
  explicit Fetcher(const Context& context);

  void read(const io::Chunk& input, std::span<const io::Read> ranges);
  /// What all of the context's remote chunks share.
  io::Service& service() { return service_; }

  struct Pace {
    std::size_t piece;
    std::size_t in_flight;
  };
  /// For reading `size` bytes from end to end.
  [[nodiscard]] Pace pace(std::uint64_t size) const;

  using ReadRange = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;
  /// Calls `read` for the pieces of `size` bytes on other threads, and `take` for each in order on this one.
  void read_ahead(std::uint64_t size, Pace pace, const ReadRange& read,
                  const std::function<void(std::span<const std::byte>)>& take) const;

 private:
  sdk::Threads threads_;
  unsigned parallel_;
  std::size_t memory_;
  std::size_t max_read_;
  io::Service service_;
};

}  // namespace tenon::storage
