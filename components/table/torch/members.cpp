#include "members.hpp"

#include <fmt/core.h>

#include <tenon/sdk/grid.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table::torch {

void require_within(const Tensor& tensor, std::uint64_t storage_bytes) {
  if (tensor.end > storage_bytes) {
    refuse(fmt::format("it is damaged: {} needs {} bytes of a storage that has {}", sdk::quote(tensor.member.name),
                       tensor.end, storage_bytes));
  }
}

void place(Tensor& tensor, const storage::Reader& file, std::uint64_t offset) {
  if (tensor.member.shape.empty()) {  // It may be a scale.
    tensor.member.segments = {{file, offset + tensor.offset}};
    return;
  }
  auto layout = strided_layout(file.chunk(), offset + tensor.offset, tensor.member, tensor.strides);
  if (layout->plain().empty()) {
    tensor.member.layout = std::move(layout);
  } else {
    const io::Rows& rows = layout->plain().front().rows;
    tensor.member.segments = {{file, rows.offset, {}, rows.stride == rows.bytes ? 0 : rows.stride}};
  }
}

std::vector<Member> members_of(const pickle::Pickle& pickled, const Location& location,
                               const std::function<void(Tensor&)>& place_rows) {
  std::vector<Member> members;
  for (Tensor& tensor : find_tensors(pickled)) {
    if (location.wants(tensor.member.name)) {
      if (tensor.member.problem.empty()) {
        place_rows(tensor);
      }
      members.push_back(std::move(tensor.member));
    }
  }
  return members;
}

}  // namespace tenon::table::torch
