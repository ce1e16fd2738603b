// Ranges for Nsight Systems, in the domain "tenon".
#include <nvtx3/nvToolsExt.h>

#include <array>

#include <tenon/sdk/system.hpp>
#include <tenon/trace/component.hpp>

namespace {

using tenon::trace::Span;

class Nvtx final : public tenon::trace::Component {
 public:
  using Component::Component;

  tenon::Rank query() override {
    if (tenon::sdk::environment("NVTX_INJECTION64_PATH").empty() && !is_requested()) {
      return disqualified("no profiler is attached", "Run the program under: nsys profile");
    }
    domain_ = nvtxDomainCreateA("tenon");
    return qualified();
  }

  void begin(const Span& span) noexcept override {
    std::array<char, 256> text{};
    const std::size_t start = span.name.copy(text.data(), text.size() - 2) + 1;
    text.at(start - 1) = ' ';
    span.subject.copy(&text.at(start), text.size() - 1 - start);
    nvtxEventAttributes_t range{};
    range.version = NVTX_VERSION;
    range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = text.data();
    nvtxDomainRangePushEx(domain_, &range);
  }

  void end(const Span& /*span*/) noexcept override { nvtxDomainRangePop(domain_); }

 private:
  nvtxDomainHandle_t domain_ = nullptr;
};

}  // namespace

TENON_COMPONENT(Nvtx,
                {.name = "nvtx", .priority = 40, .summary = "ranges for Nsight Systems", .version = TENON_VERSION});
