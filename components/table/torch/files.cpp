#include "files.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/grid.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/zip.hpp>

#include "tensors.hpp"

namespace tenon::table::torch {
namespace {

void require_within(const Tensor& tensor, std::uint64_t storage_bytes) {
  if (tensor.end > storage_bytes) {
    refuse(fmt::format("it is damaged: {} needs {} bytes of a storage that has {}", sdk::quote(tensor.member.name),
                       tensor.end, storage_bytes));
  }
}

/// Its storage starts at `offset`. Plain rows become a segment, which servers and datasets can do more with.
void place(Tensor& tensor, const storage::Reader& file, std::uint64_t offset) {
  auto layout = strided_layout(file.chunk(), offset + tensor.offset, tensor.member, tensor.strides);
  if (layout->plain().empty()) {
    tensor.member.layout = std::move(layout);
  } else {
    const io::Rows& rows = layout->plain().front().rows;
    tensor.member.segments = {{file, rows.offset, {}, rows.stride == rows.bytes ? 0 : rows.stride}};
  }
}

/// Calls `place_rows` for each wanted tensor that has some.
std::vector<Member> members_of(const pickle::Pickle& pickled, const Location& location,
                               const std::function<void(Tensor&)>& place_rows) {
  std::vector<Member> members;
  for (Tensor& tensor : find_tensors(pickled)) {
    if (location.wants(tensor.member.name)) {
      if (tensor.member.problem.empty() && !tensor.member.shape.empty()) {
        place_rows(tensor);
      }
      members.push_back(std::move(tensor.member));
    }
  }
  return members;
}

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

std::vector<Member> tensors_in_archive(const Context& context, const Location& location) {
  ZipArchive zip(HeaderReader(*location.file, location.head));
  std::string folder = zip.entries().empty() ? "" : zip.entries().front().name;
  folder.resize(folder.find('/') + 1);
  const auto require = [&](const std::string& name) -> const ZipArchive::Entry& {
    const ZipArchive::Entry* const entry = zip.find(folder + name);
    if (entry == nullptr) {
      refuse(fmt::format("it is damaged, or not from torch.save: the archive has no {}", sdk::quote(folder + name)));
    }
    return *entry;
  };
  if (zip.find(folder + "constants.pkl") != nullptr) {
    refuse("it is a TorchScript program; save its state_dict() with torch.save");
  }
  if (const auto* const order = zip.find(folder + "byteorder"); order != nullptr && zip.read(*order, 1) != "l") {
    refuse("it is big-endian");
  }
  const ZipArchive::Entry& pickled = require("data.pkl");
  if (pickled.size > pickle::max_bytes) {
    refuse(fmt::format("its pickle has {} bytes, and the limit is {}; save the tensors apart from the rest",
                       pickled.size, pickle::max_bytes));
  }
  const std::string bytes = zip.read(pickled, pickled.size);
  return members_of(pickle::Pickle(bytes), location, [&](Tensor& tensor) {
    const ZipArchive::Entry& storage = require("data/" + tensor.storage);
    require_within(tensor, storage.size);
    Member& member = tensor.member;
    member.problem = storage.is_stored ? "" : ZipArchive::obstacle(context, storage);
    if (location.use == Use::listing || !member.problem.empty()) {  // Finding a storage takes a read.
      return;
    }
    if (storage.is_stored || storage.size == 0) {
      place(tensor, *location.file, zip.offset_of(storage));
    } else {
      member.layout = strided_layout(zip.unpacked(context, storage), tensor.offset, member, tensor.strides);
    }
  });
}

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
