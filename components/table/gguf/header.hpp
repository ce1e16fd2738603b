// The header of a GGUF file: typed keys, and then where each tensor is.
#pragma once

#include <tenon/sdk/header_reader.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table::gguf {

struct Tensor {
  std::string name;
  std::vector<std::uint64_t> shape{};  ///< In C order, which is the file's reversed.
  std::uint32_t type = 0;
  std::uint64_t offset = 0;  ///< From the start of the file.
};

struct Header {
  std::vector<Tensor> tensors;
  std::uint64_t part = 0;  ///< Which file of a split model it is, from 0.
  std::uint64_t parts = 1;
};

/// Throws `Code::bad_format` with the cause.
Header read_header(HeaderReader reader);

}  // namespace tenon::table::gguf
