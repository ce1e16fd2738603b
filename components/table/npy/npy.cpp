// NumPy's .npy: a header, and then one array.
#include <tenon/sdk/header_reader.hpp>
#include <tenon/sdk/npy.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::table {
namespace {

class Npy final : public Component {
 public:
  using Component::Component;

  std::vector<Member> open(const Location& location) override {
    HeaderReader header(*location.file, location.head);
    const npy::Array array = npy::read_header(location.file->size(), std::bind_front(&HeaderReader::read, &header));
    const Member member = npy::to_member(array, *location.file);
    if (member.layout) {
      log().write(Level::info, sdk::printable(location.uri.text) + " is in Fortran order, which is slower");
    }
    return {member};
  }

  [[nodiscard]] std::string header_for(const Member& member) const override {
    if (!member.name.empty()) {
      throw Error(Code::invalid_argument, "a .npy holds one array, which has no name, so leave the member out");
    }
    if (member.dtype.descr().starts_with("<V")) {
      throw Error(Code::invalid_argument,
                  "a .npy cannot name the type " + member.dtype.name() + "; write a .safetensors");
    }
    return npy::format_header(member.dtype, member.shape);
  }
};

}  // namespace
}  // namespace tenon::table

TENON_COMPONENT(tenon::table::Npy, {.name = "npy",
                                    .priority = 50,
                                    .summary = "NumPy's .npy files",
                                    .version = TENON_VERSION,
                                    .keys = "magic:%93NUMPY,suffix:.npy"});
