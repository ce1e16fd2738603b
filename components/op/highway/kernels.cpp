// Highway compiles this file once for each instruction set.
#include "kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE __BASE_FILE__
#include <hwy/foreach_target.h>

#include "casts-inl.hpp"
#include "narrow_floats-inl.hpp"
#include "pooling-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::op::highway::HWY_NAMESPACE {

void scale(std::byte* numbers, std::size_t count, const float* factors, std::size_t block) {
  const hn::ScalableTag<float> vector;
  const hn::CappedTag<float, 1> one;
  auto* const values = reinterpret_cast<float*>(numbers);
  for (std::size_t i = 0; i < count; ++factors) {
    const std::size_t end = i + std::min(block, count - i);
    for (; i + hn::Lanes(vector) <= end; i += hn::Lanes(vector)) {
      hn::StoreU(hn::Mul(hn::LoadU(vector, values + i), hn::Set(vector, *factors)), vector, values + i);
    }
    for (; i < end; ++i) {
      hn::StoreU(hn::Mul(hn::LoadU(one, values + i), hn::Set(one, *factors)), one, values + i);
    }
  }
}

template <class Format>
void set_pooling(Kernels& kernels, Number type) {
  kernels.poolings[static_cast<std::size_t>(type)] = {add<Format>, keep_larger<Format>};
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
  set_pooling<Format>(kernels, type);
}

Kernels make_kernels() {
  Kernels kernels{.target = HWY_TARGET, .scale = scale};
  set_pooling<Float32>(kernels, Number::float32);
  set_pooling<Float64>(kernels, Number::float64);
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
