// The two forms in which `torch.save` stores a pickle and the storages that it names.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::torch {

/// A zip archive with one folder, in which data.pkl describes views of the files data/KEY.
std::vector<Member> tensors_in_archive(const Context& context, const Location& location);

/// Before PyTorch 1.6: three small pickles, the object's, one with the storages' keys, and then each storage after its
/// number of elements.
std::vector<Member> tensors_in_stream(const Location& location);

}  // namespace tenon::table::torch
