// A value that is worked out when it is first needed.
#pragma once

#include <atomic>
#include <memory>

namespace tenon::sdk {

/// It has no lock, so a forked child may use it. Racing threads may each work the value out, and the first is kept.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  /// Null until a value has been kept. That lasts as long as this does.
  [[nodiscard]] const T* find() const { return value_.load(std::memory_order_acquire); }

  void keep(T value) const { keep(std::make_unique<const T>(std::move(value))); }
  void keep(std::unique_ptr<const T> value) const {
    if (const T* none = nullptr; value_.compare_exchange_strong(none, value.get())) {
      (void)value.release();  // NOLINT(bugprone-unused-return-value): `value_` owns it.
    }
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace tenon::sdk
