// Ranges for Nsight Systems, in the domain "tenon".
#include <nvtx3/nvToolsExt.h>

#include <array>

#include <fmt/core.h>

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
    fmt::format_to_n(text.data(), text.size() - 1, "{} {}", span.name, span.subject);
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
