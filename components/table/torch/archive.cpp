#include <fmt/core.h>

#include <tenon/sdk/grid.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/zip.hpp>

#include "files.hpp"
#include "members.hpp"

namespace tenon::table::torch {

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

}  // namespace tenon::table::torch
