// A server and a client in one process, each with a context of its own.
#pragma once

#include <mutex>

#include <tenon/tenon.hpp>
#include <tenon/transport/component.hpp>

#include "test/support/conformance.hpp"
#include "test/support/expect.hpp"
#include "test/support/scratch.hpp"

namespace tenon::test {

/// Those that are installed and can run here. `ucx` needs an RDMA port, which test/rdma.test gives it.
inline std::vector<std::string> usable_transports() {
  std::vector<std::string> names = installed("transport");
  std::erase_if(names, [](const std::string& name) {
    const Context context({{"transport", name}}, [](const Message&) {});
    return static_cast<bool>(fails([&] { (void)context.select<transport::Component>(); }, Code::unavailable));
  });
  return names;
}

class WithKey {
 public:
  /// Small pieces, so that small tests cross their edges.
  [[nodiscard]] Context context_with(Parameters parameters) {
    parameters.merge(Parameters{{"transport_base_key_file", scratch.path("key")},
                                {"transport_base_chunk", "64k"},
                                {"transport_base_server_threads", "4"}});
    return Context(parameters, [this](const Message& message) {
      const std::scoped_lock lock(mutex_);
      said_ += std::string(message.text) + "\n";
    });
  }

  [[nodiscard]] std::string said() {
    const std::scoped_lock lock(mutex_);
    return said_;
  }

  Scratch scratch;
  Random random{1};

 private:
  std::mutex mutex_;
  std::string said_;
};

inline std::string read_of(const transport::Region& region, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '?');
  region.read(offset, writable(bytes));
  return bytes;
}

/// A source whose bytes are a string, and whose reads a test can step into.
class TextSource final : public transport::Source {
 public:
  explicit TextSource(std::string bytes) : text(std::move(bytes)) {}

  void read(std::span<const io::Read> ranges) override {
    before_read(ranges.size());
    for (const auto& [offset, into] : ranges) {
      std::memcpy(into.data(), &text.at(offset), into.size());
    }
  }
  void write(std::uint64_t offset, std::span<const std::byte> from) override {
    std::memcpy(&text.at(offset), from.data(), from.size());
  }

  std::string text;
  std::function<void(std::size_t ranges)> before_read = [](std::size_t) {};
};

}  // namespace tenon::test
