// An amount, such as bytes or mappings, that threads take from and give back to.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace tenon::sdk {

/// It must outlast its claims.
class Budget {
  struct GiveBack {
    std::uint64_t amount;
    void operator()(Budget* budget) const { budget->taken_ -= amount; }
  };

 public:
  using Claim = std::unique_ptr<Budget, GiveBack>;

  explicit constexpr Budget(std::uint64_t total = UINT64_MAX) : total_(total) {}

  /// Empty if that much is not left.
  Claim claim(std::uint64_t amount) { return claim(amount, total_); }
  /// The same for a total that changes, as free memory does.
  Claim claim(std::uint64_t amount, std::uint64_t total) {
    for (std::uint64_t taken = taken_; taken <= total && amount <= total - taken;) {
      if (taken_.compare_exchange_weak(taken, taken + amount)) {
        return {this, GiveBack{amount}};
      }
    }
    return {};
  }

  [[nodiscard]] std::uint64_t total() const { return total_; }
  [[nodiscard]] std::uint64_t taken() const { return taken_; }
  [[nodiscard]] std::uint64_t left() const { return total_ - taken_; }

 private:
  std::uint64_t total_;
  std::atomic<std::uint64_t> taken_ = 0;
};

}  // namespace tenon::sdk
