#include <algorithm>
#include <bit>
#include <memory>

#include <fmt/core.h>

#include <tenon/base/error.hpp>
#include <tenon/codec/pipeline.hpp>
#include <tenon/sdk/bytes.hpp>

namespace tenon::codec {

Pipeline::Pipeline(const Context& context, std::vector<Stage> stages) : stages_(std::move(stages)) {
  constexpr std::size_t max_stages = 32;
  if (stages_.size() > max_stages) {
    throw Error(Code::bad_format, fmt::format("its chunks have more than the limit of {} codecs", max_stages));
  }
  for (const Stage& stage : stages_) {
    components_.push_back(&context.select<Component>(stage.codec));
  }
}

Encoded Pipeline::encoded(std::size_t stage, std::span<const std::byte> bytes) const {
  return {stages_[stage].codec, bytes, stages_[stage].parameters, stages_[stage].configuration};
}

void Pipeline::decode(std::span<const std::byte> stored, std::span<std::byte> into, std::uint32_t skipped) const {
  // A checksum, or a codec that has gained nothing, adds a little.
  const std::size_t room = into.size() + into.size() / 4 + 4096;
  const auto first = static_cast<std::size_t>(std::countr_one(skipped));
  std::unique_ptr<std::byte[]> between;
  for (std::size_t stage = stages_.size(); stage-- > first;) {
    if (stage == first) {
      components_[stage]->decode_exactly(encoded(stage, stored), into);
      return;
    }
    if ((skipped >> stage & 1U) == 0) {
      auto next = std::make_unique_for_overwrite<std::byte[]>(room);
      stored = {next.get(), components_[stage]->decode(encoded(stage, stored), {next.get(), room})};
      between = std::move(next);
    }
  }
  if (stored.size() != into.size()) {
    throw Error(Code::bad_format,
                fmt::format("it is damaged: a chunk has {} bytes, and not {}", stored.size(), into.size()));
  }
  sdk::copy_bytes(stored, into);
}

// A codec does not tell damage from a lack of room, so each gets more until the limit. Room that is not used is free.
std::vector<std::byte> Pipeline::decode(std::span<const std::byte> stored) const {
  constexpr std::uint64_t growth = 16;
  std::unique_ptr<std::byte[]> between;
  for (std::size_t stage = stages_.size(); stage-- > 0;) {
    for (std::uint64_t room = stored.size() + 4096;;) {
      room = std::min(room * growth, max_chunk_bytes);
      auto next = std::make_unique_for_overwrite<std::byte[]>(room);
      try {
        stored = {next.get(), components_[stage]->decode(encoded(stage, stored), {next.get(), room})};
        between = std::move(next);
        break;
      } catch (const Error& error) {
        if (error.code() != Code::bad_format || room == max_chunk_bytes) {
          throw;
        }
      }
    }
  }
  return {stored.begin(), stored.end()};
}

}  // namespace tenon::codec
