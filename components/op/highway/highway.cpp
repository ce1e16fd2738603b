// Arithmetic in the CPU's widest vectors, through Highway. It is a component since loading Highway takes milliseconds.
#include <hwy/targets.h>

#include <algorithm>

#include "kernels.hpp"

namespace tenon::op::highway {
namespace {

class Highway final : public Component {
 public:
  using Component::Component;

  Rank query() override { return qualified(std::string("it uses ") + hwy::TargetName(kernels_.target)); }

  [[nodiscard]] bool convert(Number from, const std::byte* numbers, Number to, std::byte* into,
                             std::size_t count) const override {
    const Kernels::Convert direct = kernels_.conversion(from, to);
    return direct != nullptr ? direct(numbers, into, count) : convert_in_two_steps(from, numbers, to, into, count);
  }

  void scale(std::byte* numbers, std::size_t count, const float* factors, std::size_t block) const override {
    kernels_.scale(numbers, count, factors, block);
  }

  void add(const Bag& bag, std::byte* sums) const override { pooling(bag.type).add(bag, sums); }
  void keep_larger(const Bag& bag, std::byte* maxima) const override { pooling(bag.type).keep_larger(bag, maxima); }

 private:
  [[nodiscard]] const Kernels::Pooling& pooling(Number type) const {
    return kernels_.poolings[static_cast<std::size_t>(type)];
  }

  bool convert_in_two_steps(Number from, const std::byte* numbers, Number to, std::byte* into,
                            std::size_t count) const {
    constexpr std::size_t step = 512;
    const Number between = is_narrow_float(from) || is_narrow_float(to) ? Number::float32
                           : is_integer(from)                           ? Number::int64
                                                                        : Number::float64;
    alignas(64) std::array<std::byte, step * sizeof(double)> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    bool fits = true;
    for (std::size_t done = 0; fits && done < count; done += step) {
      const std::size_t some = std::min(step, count - done);
      fits = convert(from, numbers + done * size_of(from), between, buffer.data(), some) &&
             convert(between, buffer.data(), to, into + done * size_of(to), some);
    }
    return fits;
  }

  Kernels kernels_ = best_kernels();
};

}  // namespace
}  // namespace tenon::op::highway

TENON_COMPONENT(tenon::op::highway::Highway,
                {.name = "highway", .priority = 40, .summary = "the CPU's widest vectors", .version = TENON_VERSION});
