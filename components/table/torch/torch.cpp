// The files of torch.save, and the index of a model in several of them.
#include <tenon/sdk/header_reader.hpp>
#include <tenon/sdk/weight_index.hpp>

#include "files.hpp"

namespace tenon::table::torch {
namespace {

class Torch final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    if (location.file_name().ends_with(".distcp")) {  // Even its only tensor is a piece of one, and has no name.
      refuse("it is a shard of a torch.distributed.checkpoint, and holds only pieces of tensors");
    }
    return is_weight_index(location) ? tensors_of_index(context(), location, std::bind_front(&Torch::open_file, this))
                                     : open_file(location);
  }

 private:
  [[nodiscard]] std::vector<Member> open_file(const Location& location) const {
    constexpr std::uint64_t enough = 32;
    const std::string start =
        HeaderReader(*location.file, location.head).read(0, std::min(location.file->size(), enough));
    if (!start.starts_with('\x80')) {
      return tensors_in_archive(context(), location);
    }
    if (start.find("\x8A\x0A\x6C\xFC\x9C\x46") == std::string::npos) {
      refuse("it is a plain pickle, and not from torch.save");
    }
    return tensors_in_stream(location);
  }
};

}  // namespace
}  // namespace tenon::table::torch

TENON_COMPONENT(tenon::table::torch::Torch,
                {.name = "torch",
                 .priority = 40,
                 .summary = "the files of torch.save, and their index",
                 .version = TENON_VERSION,
                 .keys = "zip:/data.pkl,magic@2:%8A%0A%6C%FC%9C%46,suffix:.pt,suffix:.pth,suffix:.bin.index.json,"
                         "suffix:.pt.index.json,suffix:.pth.index.json"});
