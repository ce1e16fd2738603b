// ggml's quantized types. A row is whole blocks, and each block holds its own scales.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::table::gguf {

/// ggml's numbers for the types that are read.
enum class Type : std::uint32_t {
  q4_0 = 2,
  q4_1 = 3,
  q5_0 = 6,
  q5_1 = 7,
  q8_0 = 8,
  q2_k = 10,
  q3_k = 11,
  q4_k = 12,
  q5_k = 13,
  q6_k = 14,
  iq4_nl = 20,
  mxfp4 = 39,
};

struct Blocks {
  std::size_t values = 0;  ///< In each block. It is 0 for a type that is not read.
  std::size_t bytes = 0;
  /// Writes the float32 of `count` blocks. `halves` has the value of each float16, by its bits.
  void (*decode)(const std::byte* blocks, std::size_t count, const float* halves, std::byte* into) = nullptr;
};

/// With the decoder that has the widest vectors for this CPU.
Blocks blocks_of(Type type);

}  // namespace tenon::table::gguf
