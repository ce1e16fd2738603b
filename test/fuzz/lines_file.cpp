#include "components/table/lines/index.hpp"
#include "test/fuzz/table_file.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {

Target lines_file() {
  return {"lines_file",
          [](std::string_view input) {
            return gathers_from(input, [](const table::Location& it) {
              return std::vector{table::lines::member_of(table_context(), it)};
            });
          },
          {"\xEF\xBB\xBF{}\r\n\n [1]"}};
}

}  // namespace tenon::fuzz
