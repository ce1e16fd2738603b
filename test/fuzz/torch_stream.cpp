#include "components/table/torch/files.hpp"
#include "test/fuzz/table_file.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {

Target torch_stream() {
  using namespace std::string_literals;
  const std::string tensor =
      "ctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nByteStorage\nU\1kU\3cpuK\7NtQK\1K\2K\3\x86K\1K\2\x86\x89}"
      "tR.";
  return {"torch_stream",
          [](std::string_view input) { return gathers_from(input, table::torch::tensors_in_stream, false); },
          {"N.N.N." + tensor + "]U\1ka.\7\0\0\0\0\0\0\0tenonic"s}};
}

}  // namespace tenon::fuzz
