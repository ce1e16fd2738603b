#include "frameworks/transport/group/coordinator.hpp"

#include <openssl/crypto.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <fmt/format.h>

#include "frameworks/transport/publish_file.hpp"
#include "frameworks/transport/wire.hpp"

namespace tenon::transport::group {

Coordinator::Coordinator(const Context& context, Listener listener, std::string file, std::uint64_t size,
                         const Timeouts& timeouts)
    : listener_(std::move(listener)),
      file_(std::move(file)),
      secret_(sdk::random_hex(wire::nonce_size)),
      timeouts_(timeouts),
      stopping_(eventfd(0, EFD_CLOEXEC)),
      has_joined_(size),
      addresses_(size) {
  if (!stopping_) {
    throw Error::from_errno(errno, "cannot make an eventfd");
  }
  listener_->listen();
  publish_file(file_, fmt::format("{}\n{}\n", listener_->address(), secret_), S_IRUSR | S_IWUSR,
               "the file through which the ranks meet,");
  running_ = context.start([this] { work(); });
}

Coordinator::~Coordinator() {
  stopped_ = true;
  eventfd_write(stopping_.get(), 1);
}

void Coordinator::work() {
  try {
    while (!stopped_ && (failure_ ? listener_.has_value() : done_ < has_joined_.size())) {
      wait_for_input();
      accept_newcomers();
      members_.remove_if([this](Member& member) { return !listen_to(member); });
      if (Clock::now() >= next_beat_) {
        beat();
      }
      if (listener_ && Clock::now() >= join_deadline_) {
        fail(fmt::format("after {:g} s (transport_base_timeout), {}", timeouts_.timeout.count(), absent_ranks()));
        stop_listening();
      }
    }
  } catch (const std::exception& error) {
    fail(fmt::format("rank 0 cannot coordinate the launch: {}", error.what()));
  }
  stop_listening();
  members_.clear();
  finished_ = true;
}

void Coordinator::wait_for_input() {
  std::vector<pollfd> watched{{stopping_.get(), POLLIN, 0}, {listener_ ? listener_->fd() : -1, POLLIN, 0}};
  for (const Member& member : members_) {
    watched.push_back({member.channel.fd(), POLLIN, 0});
  }
  const Deadline deadline = listener_ ? std::min(join_deadline_, next_beat_) : next_beat_;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  poll(watched.data(), watched.size(), static_cast<int>(std::max<std::int64_t>(left, 0)));
  for (std::size_t i = watched.size() - members_.size(); Member & member : members_) {
    member.has_input = watched[i++].revents != 0;
  }
}

void Coordinator::beat() {
  next_beat_ = Timeouts{timeouts_.timeout / beats_per_timeout}.deadline();
  members_.remove_if([this](Member& member) { return give_up_on(member); });
  broadcast(Kind::alive);
}

bool Coordinator::give_up_on(Member& member) {
  if (member.rank.value_or(0) == 0 || ++member.silent_beats <= beats_per_timeout + 1) {
    return false;
  }
  const std::string cause =
      fmt::format("rank {} on {} is frozen: it has been silent for {:g} s (transport_base_timeout)",
                  member.rank.value_or(0), member.host, timeouts_.timeout.count());
  if (ready_ < has_joined_.size()) {
    fail(cause);
  } else {
    broadcast(Kind::frozen, cause);
    note_done(member);
  }
  return true;
}

void Coordinator::accept_newcomers() {
  while (listener_) {
    sdk::Descriptor fd(accept4(listener_->fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!fd && (errno == EMFILE || errno == ENFILE)) {
      throw Error::from_errno(errno, "it needs a descriptor for each rank");
    }
    if (!fd) {
      return;
    }
    members_.push_back({.channel = {Socket(std::move(fd), timeouts_), timeouts_}});
  }
}

bool Coordinator::listen_to(Member& member) try {
  const auto next = [&] { return member.channel.try_receive(member.rank ? 2 * wire::max_text : wire::max_greeting); };
  while (const auto message = member.has_input ? next() : std::nullopt) {
    member.silent_beats = 0;
    member.rank ? handle(member, *message) : admit(member, *message);
  }
  return member.rank || listener_;
} catch (const Error& error) {
  if (member.rank && ready_ < has_joined_.size()) {
    fail(fmt::format("rank {} on {} was lost before the launch had started: {}", *member.rank, member.host,
                     error.what()));
  } else if (member.rank) {
    note_done(member);
  }
  return false;
}

void Coordinator::admit(Member& member, const Message& message) {
  wire::Fields fields(message.fields);
  const std::string secret = fields.text();
  if (message.kind != Kind::join || secret.size() != secret_.size() ||
      CRYPTO_memcmp(secret.data(), secret_.data(), secret.size()) != 0) {
    wire::malformed();
  }
  const std::uint64_t rank = fields.number();
  const std::uint64_t size = fields.number();
  if (size != has_joined_.size() || rank >= size || has_joined_[rank]) {
    throw Error(Code::already_exists, "it is a rank of another group");  // And goes on to that one's coordinator.
  }
  member.host = sdk::printable(fields.text());
  member.channel.send(Kind::welcome, wire::pack(static_cast<std::uint64_t>(timeouts_.timeout.count() * 1000)));
  member.rank = rank;
  if (failure_) {
    member.channel.send(Kind::failed, *failure_);
  }
  has_joined_[rank] = true;
  join_deadline_ = timeouts_.deadline();
  if (++joined_ == size) {
    stop_listening();
  }
}

void Coordinator::handle(Member& member, const Message& message) {
  if (failure_ || !member.rank) {
    return;
  }
  if (message.kind == Kind::failed) {
    fail(fmt::format("rank {} on {} could not start: {}", *member.rank, member.host, message.fields));
  } else if (message.kind == Kind::done) {
    note_done(member);
  } else if (message.kind == Kind::ready && !std::exchange(member.is_ready, true)) {
    addresses_[*member.rank] = message.fields;
    if (++ready_ == addresses_.size()) {
      broadcast(Kind::start, sdk::join(addresses_, ","));
    }
  }
}

void Coordinator::note_done(Member& member) {
  if (!std::exchange(member.is_done, true) && ++done_ == has_joined_.size()) {
    broadcast(Kind::finish);
  }
}

void Coordinator::fail(const std::string& cause) {
  if (!failure_) {
    failure_ = cause;
    broadcast(Kind::failed, cause);
  }
}

void Coordinator::broadcast(Kind kind, std::string_view fields) {
  for (Member& member : members_) {
    try {
      if (member.rank) {
        member.channel.send(kind, fields);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reading from it shows that it has gone.
    }
  }
}

void Coordinator::stop_listening() {
  if (listener_) {
    unlink(file_.c_str());
    listener_.reset();
  }
}

std::string Coordinator::absent_ranks() const {
  constexpr std::size_t max_named = 16;
  std::vector<std::uint64_t> absent;
  for (std::uint64_t rank = 0; rank < has_joined_.size() && absent.size() < max_named; ++rank) {
    if (!has_joined_[rank]) {
      absent.push_back(rank);
    }
  }
  return fmt::format("rank{} {}{} of {} had not joined; does every node see {}?", absent.size() == 1 ? "" : "s",
                     fmt::join(absent, ", "), joined_ + absent.size() < has_joined_.size() ? ", ..." : "",
                     has_joined_.size(), sdk::printable(std::filesystem::path(file_).parent_path().native()));
}

}  // namespace tenon::transport::group
