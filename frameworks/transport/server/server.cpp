#include <optional>

#include <fmt/core.h>

#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/transport/server.hpp>

#include "frameworks/transport/net/listener.hpp"
#include "frameworks/transport/rendezvous.hpp"
#include "frameworks/transport/server/reactor.hpp"

namespace tenon::transport {
namespace {

class FileSource final : public Source {
 public:
  explicit FileSource(io::File file) : file_(std::move(file)), size_(file_.size()) {}

  void read(std::span<const io::Read> ranges) override { file_.read(ranges); }
  void gather(const io::Rows& rows, const RowBatch& batch) override { file_.gather(rows, batch); }
  void write(std::uint64_t offset, std::span<const std::byte> from) override { file_.write(offset, from); }
  void check() override {
    if (std::byte last{}; size_ != 0) {
      file_.read(size_ - 1, {&last, 1});
    }
  }

 private:
  io::File file_;
  std::uint64_t size_;
};

RegionInfo describe(std::string_view name, std::uint64_t size, const RegionOptions& options, bool in_memory) {
  return {std::string(name), size, options.writable, in_memory, options.metadata};
}

/// For fresh shared memory that is about to be filled. From Linux 6.1 it gets huge pages without `shmem_enabled`.
void take_pages(std::span<std::byte> memory) {
  constexpr std::size_t huge_page = sdk::Mapping::huge_page;
  constexpr std::size_t between_checks = 32 * huge_page;
  for (std::size_t done = 0; done + huge_page <= memory.size(); done += huge_page) {
    if (done != 0 && done % between_checks == 0) {
      sdk::require_memory(memory.size() - done);
    }
    memory[done] = {};  // A range with no page at all is refused.
    if (madvise(&memory[done], huge_page, sdk::Mapping::collapse) != 0) {
      std::ranges::fill(memory.subspan(done, huge_page), std::byte{});
    }
    sdk::interruption_point();
  }
}

}  // namespace

void Source::gather(const io::Rows& rows, const RowBatch& batch) { read(io::ranges_of(rows, batch)); }

void Source::write(std::uint64_t /*offset*/, std::span<const std::byte> /*from*/) {
  throw Error(Code::unsupported, "its source takes no writes");
}

/// The members go in reverse: first the announcement, then the clients, then what they used.
class [[gnu::visibility("hidden")]] Server::State {
 public:
  State(Context owner, const ServerOptions& options)
      : context(std::move(owner)),
        listener(context, HostPort::parse(options.listen), value_of(context, params::interface),
                 Timeouts{Seconds(value_of(context, params::timeout))}.deadline()),
        service(context, options.quota, {.loopback = listener.is_loopback()}),
        directory_(options.announce ? value_of(context, params::rendezvous_dir) : "") {}

  void claim(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    if (started_ || directory_.empty() || service.identity.job.empty() || claims_.contains(name)) {
      return;
    }
    // Its own port refuses connections for now, so another one shows that it is alive.
    if (!liveness_listener_) {
      liveness_listener_.emplace(context, HostPort{HostPort::parse(listener.address()).host, 0}, "",
                                 service.engine.timeouts.deadline());
      liveness_listener_->listen();
    }
    claims_.try_emplace(std::string(name), Stage::starting, directory_, service.identity.job, sdk::random_hex(16),
                        liveness_listener_->address(), std::vector{std::string(name)});
  }

  void start() {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(started_, true)) {
      throw Error(Code::invalid_argument, "a server can be started only once");
    }
    // Only after the announcement, so that a client always sees one or the other.
    const sdk::ScopeExit withdraw_claims([this] {
      claims_.clear();
      liveness_listener_.reset();
    });
    try {
      listener.listen();
      reactor_.emplace(service, listener.fd());
      announce();
    } catch (...) {
      reactor_.reset();
      shutdown(listener.fd(), SHUT_RDWR);
      throw;
    }
  }

  std::span<std::byte> keep(const HostedRegion& allocated) {
    const std::scoped_lock lock(mutex_);
    allocations.push_back(allocated.mapping);
    return allocated.memory;
  }

  std::vector<std::shared_ptr<void>> allocations;
  const sdk::ForkGuard fork_guard;
  const Context context;
  const Listener listener;
  Service service;

 private:
  void announce() {
    if (directory_.empty()) {
      return;
    }
    if (service.identity.job.empty()) {
      service.engine.log.warn(
          fmt::format("this server is not announced, and is reached by its address alone:\n  {}", no_job_cause));
      return;
    }
    std::vector<std::string> names;
    for (const HostedPtr& region : service.regions.all()) {
      names.push_back(region->info.name);
    }
    announcement_.emplace(Stage::serving, directory_, service.identity.job, service.identity.incarnation,
                          listener.address(), names);
  }

  const std::string directory_;
  std::mutex mutex_;
  bool started_ = false;
  std::optional<Reactor> reactor_;
  std::optional<Listener> liveness_listener_;
  std::map<std::string, Announcement, std::less<>> claims_;
  std::optional<Announcement> announcement_;
};

Server::Server(const Context& context, const ServerOptions& options)
    : state_(std::make_unique<State>(context, options)) {}

Server::Server(Server&& other) noexcept = default;

Server& Server::operator=(Server&& other) noexcept {
  Server previous(std::move(other));
  std::swap(state_, previous.state_);
  std::swap(kept_, previous.kept_);
  return *this;
}

Server::~Server() { stop(); }

void Server::stop() {
  if (state_ && !state_->fork_guard.is_here()) {
    [[maybe_unused]] const State* const abandoned = state_.release();
  }
  if (state_) {
    kept_ = std::move(state_->allocations);
    state_.reset();
  }
}

Server::State& Server::state() const {
  if (!state_) {
    throw Error(Code::invalid_argument, "this server has been stopped, or moved from");
  }
  state_->fork_guard.require_here("this server");
  return *state_;
}

std::span<std::byte> Server::allocate(std::string_view name, std::uint64_t size, const RegionOptions& options,
                                      const std::function<void(std::span<std::byte>)>& fill) {
  Regions& regions = state().service.regions;
  HostedRegion region = HostedRegion::shared(describe(name, size, options, true));
  if (fill) {
    take_pages(region.memory);
    fill(region.memory);
  }
  return state().keep(*regions.add(std::move(region), options.part_of));
}

void Server::expose(std::string_view name, std::span<std::byte> memory, const RegionOptions& options) {
  state().service.regions.add({.info = describe(name, memory.size(), options, true), .memory = memory},
                              options.part_of);
}

void Server::expose(std::string_view name, std::uint64_t size, std::shared_ptr<Source> source,
                    const RegionOptions& options) {
  if (!source) {
    throw Error(Code::invalid_argument, "the source is null");
  }
  Service& service = state().service;
  // So a source that stalls holds only so many threads, however many clients wait for it.
  auto threads = std::make_unique<sdk::Budget>(service.workers.half());
  service.regions.add(
      {.info = describe(name, size, options, false), .source = std::move(source), .threads = std::move(threads)},
      options.part_of);
}

void Server::expose_file(std::string_view name, const std::string& path, const RegionOptions& options) {
  const io::File file(context(), path, options.writable ? io::Access::update : io::Access::read);
  expose(name, file.size(), std::make_shared<FileSource>(file), options);
}

void Server::claim(std::string_view name) { state().claim(name); }

void Server::start() { state().start(); }

const std::string& Server::address() const { return state().listener.address(); }

std::vector<Client> Server::clients() const { return state().service.clients.all(); }

const Context& Server::context() const { return state().context; }

}  // namespace tenon::transport
