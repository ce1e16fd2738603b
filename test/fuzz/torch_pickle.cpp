#include "components/table/torch/tensors.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

bool run(std::string_view input) {
  std::vector<table::torch::Tensor> tensors;
  accepts(Code::bad_format, [&] {
    const table::pickle::Pickle pickled(input);
    tensors = table::torch::find_tensors(pickled);
    table::torch::element_sizes(pickled);
  });
  for (const table::torch::Tensor& it : tensors) {
    if (it.member.problem.empty() && !it.member.shape.empty()) {
      require(it.end == 0 || (it.strides.size() == it.member.shape.size() && it.offset < it.end),
              "a tensor does not fit its strides");
    }
  }
  return !tensors.empty();
}

}  // namespace

Target torch_pickle() {
  const std::string view =
      "((U\7storagectorch\nFloatStorage\nU\1"
      "0U\3cpuK\30tQK\4K\5K\4\x86K\4K\1\x86\x89}";
  const std::string tensor = "ctorch._utils\n_rebuild_tensor_v2\n" + view + "tR";
  return {"torch_pickle",
          run,
          {"\x80\2" + tensor + ".",
           "\x80\4ccollections\nOrderedDict\n)Rq\1(\x8c\1x]\x94(h\1" + tensor +
               "eK\7ctorch._utils\n_rebuild_parameter\n" + tensor + "\x85Ru}b.",
           "\x80\2ctorch._utils\n_rebuild_tensor_v3\n" + view + "ctorch\nuint16\ntR."}};
}

}  // namespace tenon::fuzz
