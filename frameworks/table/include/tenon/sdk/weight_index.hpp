// The JSON index of a model in several files, as Hugging Face writes it for safetensors and for PyTorch.
#pragma once

#include <map>

#include <tenon/table/component.hpp>

namespace tenon::table {

/// Whether the file starts as JSON does.
TENON_API bool is_weight_index(const Location& location);

/// By tensor, the name of the file that holds it. Throws `Code::bad_format`.
TENON_API std::map<std::string, std::string> parse_weight_index(std::string_view json);

/// The wanted tensors. `open` gets only the files that hold some, side by side.
TENON_API std::vector<Member> tensors_of_index(const Context& context, const Location& index,
                                               const std::function<std::vector<Member>(const Location& part)>& open);

}  // namespace tenon::table
