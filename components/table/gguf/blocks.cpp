// Highway compiles this file once for each instruction set. Each type is its block as the file has it.
#include "blocks.hpp"

#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE __BASE_FILE__
#include <hwy/foreach_target.h>
// It must follow that.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::table::gguf::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Every type has at least 16 values in a row that share a scale and lie in the same bits of consecutive bytes.
constexpr std::size_t group = 16;

using Floats = hn::CappedTag<float, group>;
using Ints = hn::RebindToSigned<Floats>;
using Codes = hn::Vec<Ints>;
using Byte = std::uint8_t;

struct Half {
  std::array<Byte, 2> bytes;

  [[nodiscard]] float in(const float* halves) const { return halves[std::bit_cast<std::uint16_t>(bytes)]; }
};

template <class T>
HWY_INLINE Codes load(const T* bytes) {
  return hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<T, Ints>(), bytes));
}

/// `Count` bits of each byte, from bit `first` on.
template <int Count>
HWY_INLINE Codes bits(const Byte* bytes, std::size_t first) {
  return hn::And(hn::ShiftRightSame(load(bytes), static_cast<int>(first)), hn::Set(Ints(), (1 << Count) - 1));
}

template <int LowBits>
HWY_INLINE Codes joined(Codes high, Codes low) {
  return hn::Or(hn::ShiftLeft<LowBits>(high), low);
}

HWY_INLINE Codes minus(Codes codes, int zero) { return hn::Sub(codes, hn::Set(Ints(), zero)); }

/// Writes a group of `scale * codes(i) + offset`, where `codes(i)` are those from the i-th of the group on. An
/// offset of -0 changes nothing, not even the sign of a zero.
template <class Unpack>
HWY_INLINE void write(float* into, float scale, Unpack codes, float offset = -0.0F) {
  const Floats floats;
  for (std::size_t i = 0; i < group; i += hn::Lanes(floats)) {
    hn::StoreU(hn::MulAdd(hn::ConvertTo(floats, codes(i)), hn::Set(floats, scale), hn::Set(floats, offset)), floats,
               into + i);
  }
}

/// 32 codes of four bits. The first 16 are in the low bits of the bytes.
struct Nibbles {
  std::array<Byte, 16> bytes;

  [[nodiscard]] HWY_INLINE Codes at(std::size_t half, std::size_t i) const { return bits<4>(&bytes[i], 4 * half); }

  /// As the entries of `table` that they stand for.
  void write_entries(const std::array<std::int8_t, 16>& table, float scale, float* into) const {
    std::array<std::int8_t, 32> entries{};
#if HWY_TARGET == HWY_SCALAR
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i] = table[bytes[i % 16] >> i / 16 * 4 & 15];
    }
#else
    const hn::FixedTag<Byte, 16> packed;
    const hn::FixedTag<std::int8_t, 16> values;
    const auto all = hn::LoadU(packed, bytes.data());
    const auto known = hn::LoadU(values, table.data());
    hn::StoreU(hn::TableLookupBytes(known, hn::BitCast(values, hn::And(all, hn::Set(packed, 15)))), values,
               entries.data());
    hn::StoreU(hn::TableLookupBytes(known, hn::BitCast(values, hn::ShiftRight<4>(all))), values, &entries[16]);
#endif
    for (std::size_t half = 0; half < 2; ++half) {
      write(into + half * group, scale, [&](std::size_t i) HWY_ATTR { return load(&entries[half * group + i]); });
    }
  }
};

/// The same with a fifth bit, which for code i is bit i of one number.
struct FiveBits {
  std::array<Byte, 4> high;
  Nibbles low;

  [[nodiscard]] HWY_INLINE Codes at(std::size_t half, std::size_t i) const {
    const Codes all =
        hn::Set(Ints(), static_cast<int>(std::bit_cast<std::uint32_t>(high) >> (half * group + i) & 0xFFFFU));
    return joined<4>(hn::And(hn::Shr(all, hn::Iota(Ints(), 0)), hn::Set(Ints(), 1)), low.at(half, i));
  }
};

/// Q4_0 and Q5_0.
template <class Packed, int Zero>
struct Centered {
  static constexpr std::size_t values = 32;
  Half scale;
  Packed codes;

  HWY_INLINE void decode(const float* halves, float* into) const {
    for (std::size_t half = 0; half < 2; ++half) {
      write(into + half * group, scale.in(halves),
            [&](std::size_t i) HWY_ATTR { return minus(codes.at(half, i), Zero); });
    }
  }
};

/// Q4_1 and Q5_1.
template <class Packed>
struct FromLeast {
  static constexpr std::size_t values = 32;
  Half scale;
  Half least;
  Packed codes;

  HWY_INLINE void decode(const float* halves, float* into) const {
    for (std::size_t half = 0; half < 2; ++half) {
      write(
          into + half * group, scale.in(halves), [&](std::size_t i) HWY_ATTR { return codes.at(half, i); },
          least.in(halves));
    }
  }
};

struct Q8 {
  static constexpr std::size_t values = 32;
  Half scale;
  std::array<std::int8_t, 32> codes;

  HWY_INLINE void decode(const float* halves, float* into) const {
    for (std::size_t first = 0; first < values; first += group) {
      write(into + first, scale.in(halves), [&](std::size_t i) HWY_ATTR { return load(&codes[first + i]); });
    }
  }
};

struct Iq4Nl {
  static constexpr std::size_t values = 32;
  Half scale;
  Nibbles codes;

  HWY_INLINE void decode(const float* halves, float* into) const {
    static constexpr std::array<std::int8_t, 16> levels{-127, -104, -83, -65, -49, -35, -22, -10,
                                                        1,    13,   25,  38,  53,  69,  89,  113};
    codes.write_entries(levels, scale.in(halves), into);
  }
};

/// Floats of four bits, times 2^(exponent - 127).
struct Mxfp4 {
  static constexpr std::size_t values = 32;
  Byte exponent;
  Nibbles codes;

  HWY_INLINE void decode(const float* /*halves*/, float* into) const {
    static constexpr std::array<std::int8_t, 16> doubled{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    const std::uint32_t half_scale = exponent < 2 ? 1U << (21U + exponent) : (exponent - 1U) << 23U;
    codes.write_entries(doubled, std::bit_cast<float>(half_scale), into);
  }
};

/// 256 codes of `Bits` bits. Each `Run` bytes hold `Run` codes in their lowest bits, the next ones above those, and so
/// on.
template <int Bits, std::size_t Run>
struct Planes {
  static constexpr std::size_t per_byte = 8 / Bits;
  std::array<Byte, 256 / per_byte> bytes;

  /// Those from `first` on.
  [[nodiscard]] HWY_INLINE Codes at(std::size_t first) const {
    return bits<Bits>(&bytes[first / (Run * per_byte) * Run + first % Run], first / Run % per_byte * Bits);
  }
};

struct Q2K {
  static constexpr std::size_t values = 256;
  std::array<Byte, 16> factors;  // Of the scale in the low bits, and of the offset in the high ones.
  Planes<2, 32> codes;
  Half scale;
  Half offset;

  HWY_INLINE void decode(const float* halves, float* into) const {
    for (std::size_t first = 0; first < values; first += group) {
      const Byte both = factors[first / group];
      write(
          into + first, scale.in(halves) * static_cast<float>(both & 15),
          [&](std::size_t i) HWY_ATTR { return codes.at(first + i); },
          -offset.in(halves) * static_cast<float>(both >> 4));
    }
  }
};

struct Q3K {
  static constexpr std::size_t values = 256;
  Planes<1, 32> high;
  Planes<2, 32> low;
  std::array<Byte, 8> low_factors;
  std::array<Byte, 4> high_factors;
  Half scale;

  HWY_INLINE void decode(const float* halves, float* into) const {
    for (std::size_t n = 0; n < values / group; ++n) {
      const int factor = (low_factors[n % 8] >> n / 8 * 4 & 15) | (high_factors[n % 4] >> n / 4 * 2 & 3) << 4;
      write(into + n * group, scale.in(halves) * static_cast<float>(factor - 32),
            [&](std::size_t i) HWY_ATTR { return minus(joined<2>(high.at(n * group + i), low.at(n * group + i)), 4); });
    }
  }
};

/// The start of Q4_K and Q5_K. For each 32 values, it has factors of six bits for the scale and the offset.
struct SixBitFactors {
  Half scale;
  Half offset;
  std::array<Byte, 12> factors;

  template <class Unpack>
  HWY_INLINE void decode(const float* halves, float* into, Unpack codes) const {
    for (std::size_t n = 0; n < 8; ++n) {
      const int of_scale = n < 4 ? factors[n] & 63 : (factors[n + 4] & 15) | factors[n - 4] >> 6 << 4;
      const int of_offset = n < 4 ? factors[n + 4] & 63 : factors[n + 4] >> 4 | factors[n] >> 6 << 4;
      for (std::size_t first = 32 * n; first < 32 * (n + 1); first += group) {
        write(
            into + first, scale.in(halves) * static_cast<float>(of_scale),
            [&](std::size_t i) HWY_ATTR { return codes(first + i); },
            -offset.in(halves) * static_cast<float>(of_offset));
      }
    }
  }
};

struct Q4K {
  static constexpr std::size_t values = 256;
  SixBitFactors factors;
  Planes<4, 32> codes;

  HWY_INLINE void decode(const float* halves, float* into) const {
    factors.decode(halves, into, [&](std::size_t first) HWY_ATTR { return codes.at(first); });
  }
};

struct Q5K {
  static constexpr std::size_t values = 256;
  SixBitFactors factors;
  Planes<1, 32> high;
  Planes<4, 32> low;

  HWY_INLINE void decode(const float* halves, float* into) const {
    factors.decode(halves, into, [&](std::size_t first) HWY_ATTR { return joined<4>(high.at(first), low.at(first)); });
  }
};

struct Q6K {
  static constexpr std::size_t values = 256;
  Planes<4, 64> low;
  Planes<2, 32> high;
  std::array<std::int8_t, 16> factors;
  Half scale;

  HWY_INLINE void decode(const float* halves, float* into) const {
    for (std::size_t first = 0; first < values; first += group) {
      write(into + first, scale.in(halves) * static_cast<float>(factors[first / group]),
            [&](std::size_t i) HWY_ATTR { return minus(joined<4>(high.at(first + i), low.at(first + i)), 32); });
    }
  }
};

template <class Block>
void decode(const std::byte* blocks, std::size_t count, const float* halves, std::byte* into) {
  for (std::size_t i = 0; i < count; ++i) {
    reinterpret_cast<const Block*>(blocks)[i].decode(halves, reinterpret_cast<float*>(into) + i * Block::values);
  }
}

template <class Block>
constexpr Blocks described{Block::values, sizeof(Block), decode<Block>};

Blocks describe(Type type) {
  switch (type) {
    case Type::q4_0:
      return described<Centered<Nibbles, 8>>;
    case Type::q4_1:
      return described<FromLeast<Nibbles>>;
    case Type::q5_0:
      return described<Centered<FiveBits, 16>>;
    case Type::q5_1:
      return described<FromLeast<FiveBits>>;
    case Type::q8_0:
      return described<Q8>;
    case Type::q2_k:
      return described<Q2K>;
    case Type::q3_k:
      return described<Q3K>;
    case Type::q4_k:
      return described<Q4K>;
    case Type::q5_k:
      return described<Q5K>;
    case Type::q6_k:
      return described<Q6K>;
    case Type::iq4_nl:
      return described<Iq4Nl>;
    case Type::mxfp4:
      return described<Mxfp4>;
  }
  return {};
}

}  // namespace tenon::table::gguf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::table::gguf {

HWY_EXPORT(describe);

Blocks blocks_of(Type type) { return HWY_DYNAMIC_DISPATCH(describe)(type); }

}  // namespace tenon::table::gguf
#endif
