#include <tenon/trace/component.hpp>

namespace tenon::trace {

const Framework& framework() {
  static constexpr Framework trace{.name = Component::framework_name,
                                   .abi = Component::framework_abi,
                                   .summary = "timelines of gathers",
                                   .home = tenon_installation,
                                   .optional = true,
                                   .siblings = tenon_application};
  return trace;
}

}  // namespace tenon::trace
