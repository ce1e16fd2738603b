// Highway compiles this file once for each instruction set.
#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE __BASE_FILE__
#include <hwy/foreach_target.h>

#include "casts-inl.hpp"
#include "narrow_floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::op::highway::HWY_NAMESPACE {

/// Calls `step(tag, i)` for whole vectors, and then for the rest one by one.
template <class T, class Step>
HWY_INLINE void for_each_vector(std::size_t count, Step step) {
  const std::size_t lanes = hn::Lanes(hn::ScalableTag<T>());
  std::size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    step(hn::ScalableTag<T>(), i);
  }
  for (; i < count; ++i) {
    step(hn::CappedTag<T, 1>(), i);
  }
}

void scale(std::byte* numbers, std::size_t count, const float* factors, std::size_t block) {
  for (std::size_t first = 0; first < count; first += block) {
    float* const some = reinterpret_cast<float*>(numbers) + first;
    for_each_vector<float>(std::min(block, count - first),
                           [some, factor = *factors++](auto tag, std::size_t i) HWY_ATTR {
                             hn::StoreU(hn::Mul(hn::LoadU(tag, some + i), hn::Set(tag, factor)), tag, some + i);
                           });
  }
}

/// Makes each number of `result` `join(tag, kept, next, row)` with that of each row in turn. Four vectors at a time
/// stay in registers throughout the bag.
template <class T, class Join>
HWY_INLINE void pool(const Bag& bag, std::byte* result, Join join) {
  constexpr std::size_t rows_ahead = 32;
  constexpr std::size_t per_line = 64 / sizeof(T);
  const hn::ScalableTag<T> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto* const rows = reinterpret_cast<const T* const*>(bag.rows.data());
  const auto prefetch = [rows, last = bag.rows.size() - 1](std::size_t row, std::size_t first, std::size_t count)
                            __attribute__((always_inline)) {
                              const T* const start = rows[std::min(row + rows_ahead, last)] + first;
                              for (std::size_t i = 0; i < count; i += per_line) {
                                __builtin_prefetch(start + i);
                              }
                              __builtin_prefetch(start + count - 1);
                            };
  auto* const to = reinterpret_cast<T*>(result);
  std::size_t first = 0;
  for (; first + 4 * lanes <= bag.width; first += 4 * lanes) {
    auto a = hn::LoadU(tag, to + first);
    auto b = hn::LoadU(tag, to + first + lanes);
    auto c = hn::LoadU(tag, to + first + 2 * lanes);
    auto d = hn::LoadU(tag, to + first + 3 * lanes);
    for (std::size_t row = 0; row < bag.count; ++row) {
      prefetch(row, first, 4 * lanes);
      const T* const from = rows[row] + first;
      a = join(tag, a, hn::LoadU(tag, from), row);
      b = join(tag, b, hn::LoadU(tag, from + lanes), row);
      c = join(tag, c, hn::LoadU(tag, from + 2 * lanes), row);
      d = join(tag, d, hn::LoadU(tag, from + 3 * lanes), row);
    }
    hn::StoreU(a, tag, to + first);
    hn::StoreU(b, tag, to + first + lanes);
    hn::StoreU(c, tag, to + first + 2 * lanes);
    hn::StoreU(d, tag, to + first + 3 * lanes);
  }
  for (std::size_t row = 0; first < bag.width && row < bag.count; ++row) {
    prefetch(row, first, bag.width - first);
    for_each_vector<T>(
        bag.width - first, [=, from = rows[row] + first, rest = to + first](auto some, std::size_t i) HWY_ATTR {
          hn::StoreU(join(some, hn::LoadU(some, rest + i), hn::LoadU(some, from + i), row), some, rest + i);
        });
  }
}

template <class T>
void add(const Bag& bag, std::byte* sums) {
  pool<T>(bag, sums, [weights = bag.weights](auto tag, auto sum, auto next, std::size_t row) HWY_ATTR {
    return hn::MulAdd(next, hn::Set(tag, weights == nullptr ? 1 : static_cast<T>(weights[row])), sum);
  });
}

template <class T>
void keep_larger(const Bag& bag, std::byte* maxima) {
  pool<T>(bag, maxima, [](auto /*tag*/, auto kept, auto next, std::size_t /*row*/) HWY_ATTR {
    return hn::IfThenElse(hn::Or(hn::Gt(next, kept), hn::IsNaN(next)), next, kept);
  });
}

template <class T>
void set_integer(Kernels& kernels, Number type) {
  kernels.set(type, Number::float32, cast<T, float>);
  kernels.set(type, Number::float64, cast<T, double>);
  kernels.set(Number::float64, type, cast<double, T>);
  kernels.set(type, Number::int64, cast<T, std::int64_t>);
  kernels.set(Number::int64, type, cast<std::int64_t, T>);
}

template <class Format>
void set_narrow_float(Kernels& kernels, Number type) {
  kernels.set(type, Number::float32, convert_floats<Format, Float32>);
  kernels.set(Number::float32, type, convert_floats<Float32, Format>);
}

Kernels make_kernels() {
  Kernels kernels{.target = HWY_TARGET,
                  .scale = scale,
                  .floats = {add<float>, keep_larger<float>},
                  .doubles = {add<double>, keep_larger<double>}};
  kernels.set(Number::float32, Number::float64, cast<float, double>);
  kernels.set(Number::float64, Number::float32, cast<double, float>);
  set_integer<bool>(kernels, Number::boolean);
  set_integer<std::int8_t>(kernels, Number::int8);
  set_integer<std::int16_t>(kernels, Number::int16);
  set_integer<std::int32_t>(kernels, Number::int32);
  set_integer<std::int64_t>(kernels, Number::int64);
  set_integer<std::uint8_t>(kernels, Number::uint8);
  set_integer<std::uint16_t>(kernels, Number::uint16);
  set_integer<std::uint32_t>(kernels, Number::uint32);
  set_integer<std::uint64_t>(kernels, Number::uint64);
  set_narrow_float<Float16>(kernels, Number::float16);
  set_narrow_float<Bfloat16>(kernels, Number::bfloat16);
  set_narrow_float<Minifloat<std::uint8_t, 3, 7, Specials::finite>>(kernels, Number::float8_e4m3fn);
  set_narrow_float<Minifloat<std::uint8_t, 3, 8, Specials::unsigned_zero>>(kernels, Number::float8_e4m3fnuz);
  set_narrow_float<Minifloat<std::uint8_t, 2, 15, Specials::ieee>>(kernels, Number::float8_e5m2);
  set_narrow_float<Minifloat<std::uint8_t, 2, 16, Specials::unsigned_zero>>(kernels, Number::float8_e5m2fnuz);
  set_narrow_float<PowerOfTwo>(kernels, Number::float8_e8m0fnu);
  return kernels;
}

}  // namespace tenon::op::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::op::highway {

HWY_EXPORT(make_kernels);

Kernels best_kernels() { return HWY_DYNAMIC_DISPATCH(make_kernels)(); }

}  // namespace tenon::op::highway
#endif
