// The loops, as compiled for one instruction set.
#pragma once

#include <tenon/op/component.hpp>

namespace tenon::op::highway {

/// Each is as its method of `op::Component`.
struct Kernels {
  using Convert = bool (*)(const std::byte* numbers, std::byte* into, std::size_t count);
  struct Pooling {
    void (*add)(const Bag& bag, std::byte* sums) = nullptr;
    void (*keep_larger)(const Bag& bag, std::byte* maxima) = nullptr;
  };

  /// Null for two types that have a third between them.
  [[nodiscard]] Convert conversion(Number from, Number to) const {
    return conversions[static_cast<std::size_t>(from)][static_cast<std::size_t>(to)];
  }
  void set(Number from, Number to, Convert convert) {
    conversions[static_cast<std::size_t>(from)][static_cast<std::size_t>(to)] = convert;
  }

  std::int64_t target = 0;  ///< Highway's number for the instruction set.
  std::array<std::array<Convert, number_count>, number_count> conversions{};
  void (*scale)(std::byte* numbers, std::size_t count, const float* factors, std::size_t block) = nullptr;
  std::array<Pooling, number_count> poolings{};  ///< By the type of the rows.
};

/// Those with the widest vectors that this CPU has.
Kernels best_kernels();

}  // namespace tenon::op::highway
