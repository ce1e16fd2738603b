#include "rdma.hpp"

#include <optional>

#include <tenon/sdk/fields.hpp>

#include "log_capture.hpp"

namespace tenon::transport::ucx {

class RdmaExporter::Pinned final : public Export {
 public:
  Pinned(RdmaExporter& exporter, sdk::Mapping memory, bool writable)
      : exporter_(&exporter), memory_(std::move(memory)) {
    const unsigned access = UCP_MEM_MAP_PROT_REMOTE_READ | (writable ? unsigned{UCP_MEM_MAP_PROT_REMOTE_WRITE} : 0U);
    const Registration& pinned = registration_.emplace(*exporter.worker_, memory_.bytes(), access);
    key_ = sdk::pack(reinterpret_cast<std::uintptr_t>(memory_.bytes().data()), pinned.remote_key());
  }

  ~Pinned() override {
    registration_.reset();
    exporter_->quarantine(std::move(memory_));
  }

  std::string grant(std::string_view /*client*/) override { return key_; }

 private:
  RdmaExporter* exporter_;
  sdk::Mapping memory_;
  std::optional<Registration> registration_;
  std::string key_;
};

std::unique_ptr<Export> RdmaExporter::publish(sdk::Mapping memory, bool writable) {
  return std::make_unique<Pinned>(*this, std::move(memory), writable);
}

void RdmaExporter::quarantine(sdk::Mapping memory) {
  constexpr std::chrono::minutes stay(30);
  const auto bytes = memory.bytes();
  (void)mmap(bytes.data(), bytes.size(), PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  const Deadline now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  while (!quarantined_.empty() && quarantined_.front().first < now) {
    quarantined_.pop_front();
  }
  quarantined_.emplace_back(now + stay, std::move(memory));
}

RdmaAccess::RdmaAccess(ucp_ep_h endpoint, std::string_view key) {
  sdk::Fields fields(key);
  base_ = fields.number();
  const std::string packed = fields.text();
  const LogCapture captured;
  captured.check(ucp_ep_rkey_unpack(endpoint, packed.data(), &key_), "UCX refuses the remote key");
}

}  // namespace tenon::transport::ucx
