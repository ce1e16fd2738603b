// The messages between a rank of `tenon run` and the coordinator, as docs/protocol.md describes them.
#pragma once

#include <optional>
#include <string>

#include "frameworks/transport/net/socket.hpp"

namespace tenon::transport::group {

enum class Kind : std::uint32_t {
  join = 1,
  welcome = 2,
  ready = 3,
  start = 4,
  done = 5,
  finish = 6,
  failed = 7,
  alive = 8,
  frozen = 9
};

/// Each side sends `alive` so often within `transport_base_timeout`, and gives the other up after one more of its own
/// beats. Counting beats, not time, forgives a job that was suspended as a whole.
inline constexpr unsigned beats_per_timeout = 4;

struct Message {
  Kind kind{};
  std::string fields{};
};

/// Both calls throw once the connection has ended.
class Channel {
 public:
  Channel(Socket socket, const Timeouts& timeouts) : socket_(std::move(socket)), timeouts_(timeouts) {}

  void send(Kind kind, std::string_view fields = {});
  /// The next message, if all of it has come. Call it until it gives nothing before waiting on `fd`.
  std::optional<Message> try_receive(std::size_t max_size);

  [[nodiscard]] int fd() const { return socket_.fd(); }

 private:
  struct Header {
    Kind kind{};
    std::uint32_t size = 0;
  };

  Socket socket_;
  Timeouts timeouts_;
  std::string frame_ = std::string(sizeof(Header), '\0');
  std::size_t received_ = 0;
};

}  // namespace tenon::transport::group
