#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/header_reader.hpp>

#include "files.hpp"
#include "members.hpp"

namespace tenon::table::torch {
namespace {

/// Nothing says how long the pickles are, so it reads more until they all parse.
std::deque<pickle::Pickle> leading_pickles(HeaderReader& header, std::string& bytes) {
  constexpr std::size_t count = 5;
  const std::uint64_t most = std::min(header.file().size(), pickle::max_bytes);
  for (std::uint64_t size = 64U << 10U;; size *= 16) {
    bytes = header.read(0, std::min(size, most));
    try {
      std::deque<pickle::Pickle> pickles;
      for (std::string_view rest = bytes; pickles.size() < count;) {
        rest.remove_prefix(pickles.emplace_back(rest).size());
      }
      return pickles;
    } catch (const Error&) {
      if (size >= most) {
        throw;
      }
    }
  }
}

}  // namespace

std::vector<Member> tensors_in_stream(const Location& location) {
  HeaderReader header(*location.file, location.head);
  std::string bytes;
  const std::deque<pickle::Pickle> pickles = leading_pickles(header, bytes);
  const pickle::Pickle& object = pickles[3];
  std::uint64_t next = 0;
  std::ranges::for_each(pickles, [&](const pickle::Pickle& it) { next += it.size(); });
  const std::map<std::string, std::uint64_t> sizes = element_sizes(object);
  std::map<std::string, io::ByteRange> storages;
  for (const pickle::Value* const key : pickles.back().root().items) {
    const auto size = sizes.find(std::string(key->text));
    if (size == sizes.end()) {
      refuse("it is damaged: it lists a storage that nothing uses");
    }
    const io::ByteRange range{next + sizeof next,
                              bytes_in(std::array{header.number<std::uint64_t>(next)}, size->second)};
    storages[size->first] = range;
    next = range.offset + range.size;
  }
  if (next > location.file->size()) {
    refuse(fmt::format("it is truncated: it has {} bytes, but its storages end at {}", location.file->size(), next));
  }
  return members_of(object, location, [&](Tensor& tensor) {
    require_within(tensor, storages[tensor.storage].size);
    place(tensor, *location.file, storages[tensor.storage].offset);
  });
}

}  // namespace tenon::table::torch
