// The one list of Tenon's frameworks.
#include <tenon/accelerator/component.hpp>
#include <tenon/cache/component.hpp>
#include <tenon/codec/component.hpp>
#include <tenon/io/component.hpp>
#include <tenon/op/component.hpp>
#include <tenon/storage/component.hpp>
#include <tenon/table/component.hpp>
#include <tenon/trace/component.hpp>
#include <tenon/transport/component.hpp>

namespace tenon {

const Application& tenon_application() {
  // Never destroyed, since threads may still be working while the process exits.
  static const auto* const application =
      new Application{.installation = tenon_installation(),
                      .frameworks = {&accelerator::framework(), &io::framework(), &storage::framework(),
                                     &transport::framework(), &table::framework(), &cache::framework(),
                                     &codec::framework(), &op::framework(), &trace::framework()}};
  return *application;
}

}  // namespace tenon
