// The tensors that the pickle of `torch.save` describes.
#pragma once

#include <map>

#include <tenon/table/component.hpp>

#include "pickle.hpp"

namespace tenon::table::torch {

struct Tensor {
  Member member;             ///< Without its rows.
  std::string storage{};     ///< The key of the storage that it is a view of.
  std::uint64_t offset = 0;  ///< Within that. These three are in bytes.
  std::vector<std::uint64_t> strides{};
  std::uint64_t end = 0;  ///< Of its last element.
};

/// Named by the keys and positions that lead to them, joined with `/`. Throws `Code::bad_format`.
std::vector<Tensor> find_tensors(const pickle::Pickle& pickled);

/// By the key of each storage, the size of its elements.
std::map<std::string, std::uint64_t> element_sizes(const pickle::Pickle& pickled);

}  // namespace tenon::table::torch
