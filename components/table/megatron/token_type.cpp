#include "token_type.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

namespace tenon::table::megatron {
namespace {

/// Megatron's meaning comes first. Its older versions swap 6 and 7, and DeepSpeed has unsigned integers from 6 on.
/// fairseq adds 9 and 10.
std::vector<DType> meanings_of(unsigned code) {
  const std::array<std::vector<DType>, 10> meanings{{{"uint8"},
                                                     {"int8"},
                                                     {"int16"},
                                                     {"int32"},
                                                     {"int64"},
                                                     {"float64", "float32", "uint16"},
                                                     {"float32", "float64", "uint32"},
                                                     {"uint16", "uint64"},
                                                     {"uint32"},
                                                     {"uint64"}}};
  if (code < 1 || code > meanings.size()) {
    refuse(fmt::format("its tokens have the type code {}, but only 1 to 10 are known; give their type as the dtype",
                       code));
  }
  return meanings[code - 1];
}

/// Any token below 2^23 would be a subnormal float, and any float of a usual size a token above 500 million.
DType float32_or_uint32(const storage::Reader& tokens) {
  constexpr std::uint64_t most_samples = 1024;
  std::vector<std::uint32_t> values(std::min(tokens.size() / sizeof(float), most_samples));
  tokens.read(0, std::as_writable_bytes(std::span(values)));
  std::erase(values, 0);
  const auto is_token = [](std::uint32_t bits) { return bits < 1U << 23U; };
  const auto is_float = [](std::uint32_t bits) {
    const float magnitude = std::abs(std::bit_cast<float>(bits));
    return magnitude > 1e-18F && magnitude < 1e18F;
  };
  if (std::ranges::all_of(values, is_token) == std::ranges::all_of(values, is_float)) {
    refuse(
        "its type code 7 is float32 in Megatron and uint32 in DeepSpeed, and its values could be either; give their "
        "type as the dtype");
  }
  return is_token(values.front()) ? "uint32" : "float32";
}

}  // namespace

DType token_type(unsigned code, const DType* given, const storage::Reader& tokens, std::uint64_t last_start,
                 std::uint64_t last_length) {
  const std::vector<DType> meanings = given != nullptr ? std::vector{*given} : meanings_of(code);
  const auto end_with = [&](const DType& type) { return last_start + last_length * type.size(); };
  std::vector<DType> fitting;
  std::ranges::copy_if(meanings, std::back_inserter(fitting), [&](const DType& it) {
    return end_with(it) == tokens.size() && std::has_single_bit(it.size());
  });
  if (fitting.empty()) {
    refuse(
        fmt::format("{} is truncated, or belongs to another index{}: it has {} bytes, but the last sequence ends at {}",
                    sdk::printable(tokens.uri()), given != nullptr ? ", or the dtype is wrong" : "", tokens.size(),
                    end_with(meanings.front())));
  }
  const bool is_in_doubt = fitting.size() > 1 && fitting.front() == "float32" && tokens.size() != 0;
  return is_in_doubt ? float32_or_uint32(tokens) : fitting.front();
}

}  // namespace tenon::table::megatron
