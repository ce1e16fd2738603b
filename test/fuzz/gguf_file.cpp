#include <tenon/sdk/fields.hpp>

#include "components/table/gguf/tensors.hpp"
#include "test/fuzz/table_file.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

std::string four_bytes(std::uint64_t number) { return sdk::pack(number).substr(0, 4); }

/// Two keys, and a tensor of two rows of 256 values.
std::string file_with(std::uint64_t type) {
  std::string file = "GGUF" + four_bytes(3) + sdk::pack(1UL, 2UL, "general.alignment") + four_bytes(4) +
                     four_bytes(64) + sdk::pack("tokens") + four_bytes(9) + four_bytes(8) +
                     sdk::pack(2UL, "a", "b", "w") + four_bytes(2) + sdk::pack(256UL, 2UL) + four_bytes(type) +
                     sdk::pack(0UL);
  file.resize(1280, 'x');
  return file;
}

bool run(std::string_view input) {
  return gathers_from(
      input, [](const table::Location& it) { return table::gguf::members_of(table_context(), it); }, false);
}

}  // namespace

Target gguf_file() {
  return {"gguf_file", run, {file_with(1), file_with(2), file_with(12), file_with(14), file_with(39)}};
}

}  // namespace tenon::fuzz
