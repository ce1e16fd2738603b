#include <tenon/op/component.hpp>

namespace tenon::op {

const Framework& framework() {
  static constexpr Framework op{.name = Component::framework_name,
                                .abi = Component::framework_abi,
                                .summary = "converting and pooling rows",
                                .home = tenon_installation,
                                .optional = true,
                                .siblings = tenon_application};
  return op;
}

}  // namespace tenon::op
