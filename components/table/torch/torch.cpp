// The files of torch.save: a zip archive with one folder, in which data.pkl describes views of the files data/KEY.
#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>
#include <tenon/sdk/zip.hpp>

#include "pickle.hpp"
#include "tensors.hpp"

namespace tenon::table::torch {
namespace {

/// The line that saves what `expression` gets from the file, under `name` if there is one.
std::string saved_again(const Location& location, bool has_objects, std::string_view expression = {},
                        std::string_view name = {}) {
  const std::string loaded = fmt::format("torch.load({}, 'cpu'{}){}", location.in_python(),
                                         has_objects ? ", weights_only=False" : "", expression);
  return fmt::format("import torch; torch.save({}, 'converted.pt'){}",
                     name.empty() ? loaded : fmt::format("{{{}: {}}}", sdk::python_string(name), loaded),
                     has_objects ? "  # This runs the file's code, so you must trust it." : "");
}

class Archive {
 public:
  explicit Archive(const Location& location) : location_(&location), zip_(HeaderReader(*location.file, location.head)) {
    folder_ = zip_.entries().empty() ? "" : zip_.entries().front().name;
    folder_.resize(folder_.find('/') + 1);
    if (zip_.find(folder_ + "constants.pkl") != nullptr) {
      refuse(needs_converting(
          "it is a TorchScript program",
          fmt::format("import torch; torch.save(torch.jit.load({}, 'cpu').state_dict(), 'converted.pt')",
                      location.in_python())));
    }
    if (const auto* const order = zip_.find(folder_ + "byteorder"); order != nullptr && zip_.read(*order, 1) != "l") {
      refuse(needs_converting("it is big-endian", saved_again(location, false)));
    }
  }

  std::string pickled() {
    const ZipArchive::Entry& entry = require("data.pkl");
    if (entry.size > pickle::max_bytes) {
      refuse(fmt::format("its pickle has {} bytes, and the limit is {}; save the tensors apart from the rest",
                         entry.size, pickle::max_bytes));
    }
    return zip_.read(entry, entry.size);
  }

  Member member_of(Tensor tensor) {
    Member& member = tensor.member;
    if (!member.problem.empty()) {
      member.problem = tensor.python.empty()
                           ? member.problem
                           : needs_converting(member.problem,
                                              saved_again(*location_, tensor.needs_trust, tensor.python, member.name));
      return member;
    }
    const ZipArchive::Entry& storage = require("data/" + tensor.storage);
    if (tensor.rows.end() > storage.size) {
      refuse(fmt::format("it is damaged: {} needs {} bytes of a storage that has {}", sdk::quote(member.name),
                         tensor.rows.end(), storage.size));
    }
    if (!storage.is_stored) {
      member.problem = needs_converting("it is compressed", saved_again(*location_, tensor.needs_trust));
    } else if (location_->use != Use::listing) {  // Finding a storage takes a read.
      member.segments = {{*location_->file, zip_.offset_of(storage) + tensor.rows.offset, {}, tensor.rows.stride}};
    }
    return member;
  }

 private:
  [[nodiscard]] const ZipArchive::Entry& require(const std::string& name) const {
    const ZipArchive::Entry* const entry = zip_.find(folder_ + name);
    if (entry == nullptr) {
      refuse(fmt::format("it is damaged, or not from torch.save: the archive has no {}", sdk::quote(folder_ + name)));
    }
    return *entry;
  }

  const Location* location_;
  ZipArchive zip_;
  std::string folder_;
};

class Torch final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    if (location.head.starts_with('\x80')) {
      refuse(needs_converting("it is a plain pickle, as torch.save wrote before PyTorch 1.6",
                              saved_again(location, true)));
    }
    if (location.file_name().ends_with(".distcp")) {  // Even its only tensor is a piece of one, and has no name.
      refuse(needs_converting("it is a shard of a torch.distributed.checkpoint",
                              "from torch.distributed.checkpoint.format_utils import dcp_to_torch_save; import os; "
                              "dcp_to_torch_save(os.path.dirname(os.path.abspath(" +
                                  location.in_python() + ")), 'converted.pt')"));
    }
    Archive archive(location);
    std::vector<Member> members;
    for (Tensor& tensor : find_tensors(archive.pickled())) {
      if (location.wants(tensor.member.name)) {
        members.push_back(archive.member_of(std::move(tensor)));
      }
    }
    return members;
  }
};

}  // namespace
}  // namespace tenon::table::torch

TENON_COMPONENT(tenon::table::torch::Torch,
                {.name = "torch",
                 .priority = 40,
                 .summary = "the files of torch.save",
                 .version = TENON_VERSION,
                 .keys = "zip:/data.pkl,magic@2:%8A%0A%6C%FC%9C%46,suffix:.pt,suffix:.pth"});
