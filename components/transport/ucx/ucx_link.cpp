#include "ucx_link.hpp"

#include <algorithm>
#include <cerrno>
#include <deque>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/wait.hpp>

#include "log_capture.hpp"
#include "rdma.hpp"

namespace tenon::transport::ucx {
namespace {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

constexpr std::size_t buffer_size = 1U << 20U;
// One slice is copied while the next ones travel.
constexpr std::size_t slice_size = 128U << 10U;
constexpr std::size_t few_ranges = 8;
constexpr std::chrono::microseconds spin(100);
constexpr std::chrono::seconds closing_time(1);
constexpr std::chrono::milliseconds last_chance(100);

/// `UCS_INPROGRESS` if the deadline came first.
ucs_status_t await(Worker& worker, Lock& held, const Request& request, Deadline deadline) {
  for (Deadline spin_end = Clock::now() + spin; request.status() == UCS_INPROGRESS;) {
    const Deadline now = Clock::now();
    if (now > deadline) {
      break;
    }
    if (ucp_worker_progress(worker.get()) != 0) {
      spin_end = now + spin;
    } else {
      worker.sleep(held, now < spin_end ? 0 : 1);  // Briefly, since another thread may take this one's event.
    }
  }
  return request.status();
}

/// It cancels what is under way.
void force_close(Worker& worker, Lock& held, ucp_ep_h endpoint) {
  const LogCapture ignored;
  ucp_request_param_t options{};
  options.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
  options.flags = UCP_EP_CLOSE_FLAG_FORCE;
  await(worker, held, Request(ucp_ep_close_nbx(endpoint, &options)), Clock::now() + closing_time);
}

class UcxLink final : public Link {
 public:
  UcxLink(std::shared_ptr<ClientWorker> owner, std::uint64_t least) : client(std::move(owner)), least_direct(least) {}

  ~UcxLink() override {
    Lock held = client->worker.lock();
    if (endpoint_ != nullptr) {
      client->keep_spare(held, std::move(host_), endpoint_);
    }
  }

  std::string address() override { return std::string(client_address); }

  void connect(std::string_view host) override {
    client->worker.require_an_active_port();
    ucp_ep_params_t options{};
    options.field_mask =
        UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    options.address = reinterpret_cast<const ucp_address_t*>(host.data());
    options.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    options.err_handler.arg = client.get();
    options.err_handler.cb = [](void* owner, ucp_ep_h broken, ucs_status_t /*status*/) {
      static_cast<ClientWorker*>(owner)->note_broken(broken);
    };
    const LogCapture captured;
    Lock held = client->worker.lock();
    host_ = host;
    if (endpoint_ = client->take_spare(held, host_); endpoint_ != nullptr) {
      return;
    }
    captured.check(ucp_ep_create(client->worker.get(), &options, &endpoint_), "UCX cannot reach it");
  }

  std::unique_ptr<Window> attach(std::string_view key, std::uint64_t size, bool writable) override;

  /// These two need the worker's lock.
  [[nodiscard]] ucp_ep_h endpoint() const {
    return endpoint_ != nullptr ? endpoint_ : throw Error(Code::io, "the connection through UCX has failed");
  }

  void close(Lock& held) {
    if (endpoint_ != nullptr) {
      client->close(held, std::exchange(endpoint_, nullptr));
    }
  }

  const std::shared_ptr<ClientWorker> client;
  const std::uint64_t least_direct;

 private:
  std::string host_;
  ucp_ep_h endpoint_ = nullptr;
};

/// The requests that one thread has in flight on one buffer. Unless they all succeed, it closes the link.
class InFlight {
 public:
  InFlight(UcxLink& link, bool& in_flight) : link_(&link), worker_(&link.client->worker), in_flight_(&in_flight) {}
  InFlight(const InFlight&) = delete;
  InFlight& operator=(const InFlight&) = delete;

  ~InFlight() {
    if (requests_.empty()) {
      return;
    }
    Lock held = worker_->lock();
    link_->close(held);
    *in_flight_ |=
        std::ranges::any_of(requests_, [](const Request& request) { return request.status() == UCS_INPROGRESS; });
    requests_.clear();
  }

  template <class Start>
  void start(Start call) {
    const Lock held = worker_->lock();
    ucp_ep_h endpoint = link_->endpoint();
    *in_flight_ = true;  // It stays so if memory runs out once the request has started.
    requests_.emplace_back(call(endpoint));
    *in_flight_ = false;
  }

  void finish_oldest(Deadline deadline) {
    // Never for no time at all: after this process has been stopped, the answer may need a few rounds of progress.
    const auto has_ended = [this](std::chrono::milliseconds time) {
      Lock held = worker_->lock();
      return await(*worker_, held, requests_.front(), Clock::now() + (time.count() == 0 ? last_chance : time)) !=
             UCS_INPROGRESS;
    };
    if (!sdk::wait_until(deadline, has_ended)) {
      throw Error(Code::timed_out, "no answer through UCX in time (transport_base_timeout)", ETIMEDOUT,
                  "transport/ucx");
    }
    const Lock held = worker_->lock();
    const ucs_status_t status = requests_.front().status();
    const bool is_lost = status == UCS_ERR_ENDPOINT_TIMEOUT || status == UCS_ERR_CONNECTION_RESET;
    captured_.check(status, is_lost ? "the connection through UCX was lost" : "a transfer through UCX failed");
    requests_.pop_front();
  }

  [[nodiscard]] bool is_empty() const { return requests_.empty(); }

 private:
  UcxLink* link_;
  Worker* worker_;
  bool* in_flight_;
  LogCapture captured_;
  std::deque<Request> requests_;
};

class RemoteWindow final : public Window {
 public:
  RemoteWindow(UcxLink& link, std::string_view key) : link_(&link) {
    const Lock held = link.client->worker.lock();
    access_ = std::make_unique<RdmaAccess>(link.endpoint(), key);
  }

  ~RemoteWindow() override {
    const Lock held = link_->client->worker.lock();
    access_.reset();
  }

  void read(std::span<const io::Read> ranges, Deadline deadline) override {
    link_->client->with_buffer([&](std::span<std::byte> buffer, bool& in_flight) {
      InFlight flight(*link_, in_flight);
      std::vector<std::span<std::byte>> targets;
      std::size_t used = 0;
      const auto land = [&] {
        for (const std::byte* from = buffer.data(); const auto target : std::exchange(targets, {})) {
          flight.finish_oldest(deadline);
          std::copy_n(from, target.size(), target.begin());
          from += target.size();
        }
        used = 0;
      };
      for (const io::Read& range : ranges) {
        for (std::size_t done = 0; done < range.into.size(); done += slice_size) {
          const std::size_t size = std::min(slice_size, range.into.size() - done);
          if (used + size > buffer.size()) {
            land();
          }
          flight.start([&](ucp_ep_h endpoint) {
            return access_->get(endpoint, range.offset + done, buffer.subspan(used, size));
          });
          targets.push_back(range.into.subspan(done, size));
          used += size;
        }
      }
      land();
    });
  }

  void write(std::uint64_t offset, std::span<const std::byte> from, Deadline deadline) override {
    link_->client->with_buffer([&](std::span<std::byte> buffer, bool& in_flight) {
      InFlight flight(*link_, in_flight);
      for (std::size_t done = 0; done < from.size();) {
        const auto slice = from.subspan(done, std::min(slice_size, from.size() - done));
        const auto place = buffer.subspan(done % buffer.size(), slice.size());
        sdk::copy_bytes(slice, place);
        flight.start([&](ucp_ep_h endpoint) { return access_->put(endpoint, offset + done, place); });
        done += slice.size();
        if (done == from.size()) {
          flight.start(RdmaAccess::flush);
        }
        while (!flight.is_empty() && (done == from.size() || done % buffer.size() == 0)) {
          flight.finish_oldest(deadline);
        }
      }
    });
  }

  [[nodiscard]] bool prefers_direct(std::size_t ranges, std::uint64_t bytes) const override {
    return ranges <= few_ranges || bytes / ranges >= link_->least_direct;
  }

 private:
  UcxLink* link_;
  std::unique_ptr<RdmaAccess> access_;
};

std::unique_ptr<Window> UcxLink::attach(std::string_view key, std::uint64_t /*size*/, bool /*writable*/) {
  return std::make_unique<RemoteWindow>(*this, key);
}

sdk::Mapping buffer_memory() {
  sdk::Mapping memory = sdk::Mapping::scratch(buffer_size);
  return memory ? std::move(memory) : throw Error(Code::out_of_memory, "no memory for a buffer");
}

}  // namespace

ClientWorker::Buffer::Buffer(Worker& worker) : memory(buffer_memory()), registration(worker, memory.bytes(), 0) {}

// The first buffer is pinned now, so that a memlock limit shows while another component can still be chosen.
ClientWorker::ClientWorker(const Ports& ports) : worker(ports) {
  with_buffer([](std::span<std::byte> /*buffer*/, bool& /*in_flight*/) {});
}

ClientWorker::~ClientWorker() {
  Lock held = worker.lock();
  for (const auto& [host, endpoint] : spares_) {
    force_close(worker, held, endpoint);
  }
}

void ClientWorker::close(Lock& held, ucp_ep_h endpoint) {
  broken_.erase(endpoint);  // Before the lock is let go, since a new endpoint may get its address.
  force_close(worker, held, endpoint);
}

void ClientWorker::keep_spare(Lock& held, std::string host, ucp_ep_h endpoint) {
  if (broken_.contains(endpoint)) {
    close(held, endpoint);
  } else {
    spares_.emplace(std::move(host), endpoint);
  }
}

ucp_ep_h ClientWorker::take_spare(Lock& held, const std::string& host) {
  // UCX reports that an idle endpoint has broken only when it makes progress.
  while (ucp_worker_progress(worker.get()) != 0) {
  }
  while (const auto spare = spares_.extract(host)) {
    if (!broken_.contains(spare.mapped())) {
      return spare.mapped();
    }
    close(held, spare.mapped());
  }
  return nullptr;
}

void ClientWorker::with_buffer(const std::function<void(std::span<std::byte>, bool&)>& use) {
  auto buffer = buffers_.take([this](bool is_first) {
    try {
      return std::make_unique<Buffer>(worker);
    } catch (const Error&) {
      return is_first ? throw : std::unique_ptr<Buffer>();
    }
  });
  bool in_flight = false;
  const sdk::ScopeExit retire([&] {
    if (in_flight) {
      const std::scoped_lock lock(mutex_);
      retired_.push_back(buffer.remove());
    }
  });
  use(buffer->memory.bytes(), in_flight);
}

std::unique_ptr<Link> make_link(std::shared_ptr<ClientWorker> client, std::uint64_t least_direct) {
  return std::make_unique<UcxLink>(std::move(client), least_direct);
}

}  // namespace tenon::transport::ucx
