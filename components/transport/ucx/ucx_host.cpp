#include "ucx_host.hpp"

#include <cerrno>
#include <future>

#include "log_capture.hpp"
#include "rdma.hpp"

namespace tenon::transport::ucx {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds spin(50);

class UcxHost final : public Host {
 public:
  UcxHost(const sdk::Threads& threads, const Ports& ports) : worker_(ports), exporter_(worker_) {
    const auto task = std::make_shared<std::packaged_task<void()>>([this] { work(); });
    ended_ = task->get_future();
    if (!threads.try_start([task] { (*task)(); })) {
      throw Error::from_errno(EAGAIN, "cannot start a thread");
    }
  }

  ~UcxHost() override {
    {
      // Under the lock, or arming could swallow the signal after the flag was looked at.
      const auto held = worker_.lock();
      stopping_ = true;
      ucp_worker_signal(worker_.get());
    }
    ended_.wait();
  }

  std::string admit(std::string_view client) override {
    if (client != client_address) {
      throw Error(Code::unavailable, "UCX has RDMA at one end only");
    }
    worker_.require_an_active_port();
    return worker_.address();
  }

  /// Pinning the application's own memory would take it, and its neighbours in the heap, away from forked children.
  std::unique_ptr<Export> publish(const Memory& memory) override {
    if (memory.fd < 0) {
      return nullptr;
    }
    // A mapping of its own, which can outlast the region for the sake of requests that are late.
    sdk::Mapping alias = sdk::Mapping::of_file(memory.fd, 0, memory.bytes.size(), true);
    if (!alias) {
      throw Error::from_errno(errno, "cannot map shared memory");
    }
    return exporter_.publish(std::move(alias), memory.writable);
  }

 private:
  void work() {
    const LogCapture of_clients_that_left;
    auto held = worker_.lock();
    for (Deadline spin_end; !stopping_;) {
      if (ucp_worker_progress(worker_.get()) != 0) {
        spin_end = Clock::now() + spin;
      }
      worker_.sleep(held, Clock::now() < spin_end ? 0 : -1);
    }
  }

  Worker worker_;
  RdmaExporter exporter_;
  bool stopping_ = false;
  std::future<void> ended_;
};

}  // namespace

std::unique_ptr<Host> make_host(const sdk::Threads& threads, const Ports& ports) {
  return std::make_unique<UcxHost>(threads, ports);
}

}  // namespace tenon::transport::ucx
