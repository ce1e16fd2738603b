// Between float32 and the floats of 8 and 16 bits. It is included for each instruction set.
#include <hwy/highway.h>

#include <array>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace tenon::op::highway::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Floats>;
using FloatVector = hn::Vec<Floats>;
using IntVector = hn::Vec<Ints>;

inline constexpr int sign_bit = INT32_MIN;
inline constexpr int infinity_bits = 0x7F800000;
inline constexpr int nan_bits = 0x7FC00000;

HWY_INLINE IntVector all(int value) { return hn::Set(Ints(), value); }
HWY_INLINE IntVector magnitude_bits(FloatVector values) { return hn::BitCast(Ints(), hn::Abs(values)); }
HWY_INLINE auto is_nan(FloatVector values) { return hn::Gt(magnitude_bits(values), all(infinity_bits)); }

template <class Bits>
HWY_INLINE IntVector load_bits(const std::byte* from) {
  return hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<Bits, Ints>(), reinterpret_cast<const Bits*>(from)));
}

template <class Bits>
HWY_INLINE void store_bits(IntVector bits, std::byte* to) {
  const hn::Rebind<Bits, Ints> narrow;
  hn::StoreU(hn::DemoteTo(narrow, bits), narrow, reinterpret_cast<Bits*>(to));
}

/// Drops that many bits, and rounds to the nearest, ties to even.
template <int Dropped>
HWY_INLINE IntVector rounded(IntVector bits) {
  const IntVector is_odd = hn::And(hn::ShiftRight<Dropped>(bits), all(1));
  return hn::ShiftRight<Dropped>(hn::Add(hn::Add(bits, all((1 << (Dropped - 1)) - 1)), is_odd));
}

enum class Specials {
  ieee,           ///< The highest exponent is for infinity and NaN.
  finite,         ///< Only the highest magnitude is NaN, and whatever is too large becomes that.
  unsigned_zero,  ///< NaN takes the place of -0.
};

/// A sign, an exponent and a mantissa, with subnormal numbers.
template <class Bits, int Mantissa, int Bias, Specials Kind>
struct Minifloat {
  static constexpr std::size_t size = sizeof(Bits);
  static constexpr int sign_shift = 32 - 8 * static_cast<int>(size);
  static constexpr int sign = 1 << (31 - sign_shift);
  static constexpr int too_large = Kind == Specials::ieee     ? sign - (1 << Mantissa)
                                   : Kind == Specials::finite ? sign - 1
                                                              : sign;
  static constexpr int bias_change = (127 - Bias) << 23;
  static constexpr float subnormal_steps = 1 << (Bias - 1 + Mantissa);

  static HWY_INLINE FloatVector load(const std::byte* from) {
    const IntVector bits = load_bits<Bits>(from);
    const IntVector magnitude = hn::And(bits, all(sign - 1));
    const IntVector normal = hn::Add(hn::ShiftLeft<23 - Mantissa>(magnitude), all(bias_change));
    const FloatVector subnormal = hn::Mul(hn::ConvertTo(Floats(), magnitude), hn::Set(Floats(), 1 / subnormal_steps));
    IntVector wide = hn::IfThenElse(hn::Lt(magnitude, all(1 << Mantissa)), hn::BitCast(Ints(), subnormal), normal);
    if constexpr (Kind == Specials::ieee) {
      wide = hn::IfThenElse(hn::Lt(magnitude, all(too_large)), wide, hn::Or(wide, all(infinity_bits)));
    } else {
      wide = hn::IfThenElse(hn::Eq(Kind == Specials::finite ? magnitude : bits, all(too_large)), all(nan_bits), wide);
    }
    return hn::BitCast(Floats(), hn::Or(wide, hn::And(hn::ShiftLeft<sign_shift>(bits), all(sign_bit))));
  }

  static HWY_INLINE void store(FloatVector values, std::byte* to) {
    const IntVector magnitude = magnitude_bits(values);
    const IntVector normal = hn::Min(rounded<23 - Mantissa>(hn::Sub(magnitude, all(bias_change))), all(too_large));
    const IntVector subnormal = hn::NearestInt(hn::Mul(hn::Abs(values), hn::Set(Floats(), subnormal_steps)));
    const IntVector bits = hn::IfThenElse(hn::Lt(magnitude, all(bias_change + (1 << 23))), subnormal, normal);
    const IntVector signs = hn::And(hn::ShiftRight<sign_shift>(hn::BitCast(Ints(), values)), all(sign));
    if constexpr (Kind == Specials::unsigned_zero) {
      store_bits<Bits>(hn::IfThenZeroElse(hn::Eq(bits, all(0)), hn::Or(bits, signs)), to);
    } else {
      store_bits<Bits>(hn::Or(hn::IfThenElse(is_nan(values), all(sign - 1), bits), signs), to);
    }
  }
};

// Where the CPU cannot convert float16, Highway's own stand-in neither rounds nor keeps infinities.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || (HWY_ARCH_ARM_A64 && HWY_TARGET <= HWY_NEON)
struct Float16 {
  using Halves = hn::Rebind<hwy::float16_t, Floats>;
  static constexpr std::size_t size = 2;

  static HWY_INLINE FloatVector load(const std::byte* from) {
    return hn::PromoteTo(Floats(), hn::LoadU(Halves(), reinterpret_cast<const hwy::float16_t*>(from)));
  }
  static HWY_INLINE void store(FloatVector values, std::byte* to) {
    hn::StoreU(hn::DemoteTo(Halves(), values), Halves(), reinterpret_cast<hwy::float16_t*>(to));
  }
};
#else
using Float16 = Minifloat<std::uint16_t, 10, 15, Specials::ieee>;
#endif

/// The upper half of a float32.
struct Bfloat16 {
  static constexpr std::size_t size = 2;

  static HWY_INLINE FloatVector load(const std::byte* from) {
    return hn::BitCast(Floats(), hn::ShiftLeft<16>(load_bits<std::uint16_t>(from)));
  }
  static HWY_INLINE void store(FloatVector values, std::byte* to) {
    const IntVector bits = hn::IfThenElse(is_nan(values), all(nan_bits), hn::BitCast(Ints(), values));
    store_bits<std::uint16_t>(hn::And(rounded<16>(bits), all(0xFFFF)), to);
  }
};

/// Only the exponent of a float32. 0 stands for 2^-127, and 255 for NaN.
struct PowerOfTwo {
  static constexpr std::size_t size = 1;
  static constexpr int half = 1 << 22;

  static HWY_INLINE FloatVector load(const std::byte* from) {
    const IntVector bits = load_bits<std::uint8_t>(from);
    const IntVector wide = hn::Max(hn::ShiftLeft<23>(bits), all(half));
    return hn::BitCast(Floats(), hn::IfThenElse(hn::Eq(bits, all(255)), all(nan_bits), wide));
  }
  static HWY_INLINE void store(FloatVector values, std::byte* to) {
    const IntVector magnitude = hn::Min(magnitude_bits(values), all(infinity_bits));
    const IntVector bits = hn::ShiftRight<23>(hn::Add(magnitude, all(half)));
    store_bits<std::uint8_t>(hn::IfThenZeroElse(hn::Eq(magnitude, all(half)), bits), to);
  }
};

struct Float32 {
  static constexpr std::size_t size = 4;

  static HWY_INLINE FloatVector load(const std::byte* from) {
    return hn::LoadU(Floats(), reinterpret_cast<const float*>(from));
  }
  static HWY_INLINE void store(FloatVector values, std::byte* to) {
    hn::StoreU(values, Floats(), reinterpret_cast<float*>(to));
  }
};

template <class From, class To>
bool convert_floats(const std::byte* numbers, std::byte* into, std::size_t count) {
  const std::size_t lanes = hn::Lanes(Floats());
  if (count < lanes) {
    std::array<std::byte, 16 * From::size> padded{};
    std::array<std::byte, 16 * To::size> result{};
    std::memcpy(padded.data(), numbers, count * From::size);
    To::store(From::load(padded.data()), result.data());
    std::memcpy(into, result.data(), count * To::size);
    return true;
  }
  const std::size_t last = count - lanes;  // The last vector may overlap the one before.
  for (std::size_t i = 0; i < last; i += lanes) {
    To::store(From::load(numbers + i * From::size), into + i * To::size);
  }
  To::store(From::load(numbers + last * From::size), into + last * To::size);
  return true;
}

}  // namespace tenon::op::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
