#include "components/table/megatron/index.hpp"
#include "test/fuzz/table_file.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

template <class... Numbers>
std::string packed(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

/// The file stands for its own tokens too.
std::vector<table::Member> parse(const table::Location& location) {
  return table::megatron::members_of(table_context(), location, *location.file);
}

}  // namespace

Target megatron_index() {
  const std::string header = std::string("MMIDIDX\0\0", 9) + packed(1UL, '\1', 3UL, 3UL);
  return {"megatron_index",
          [](std::string_view input) { return gathers_from(input, parse); },
          {header + packed(10, 20, 64) + packed(0UL, 10UL, 30UL) + packed(0UL, 2UL, 3UL)}};
}

}  // namespace tenon::fuzz
