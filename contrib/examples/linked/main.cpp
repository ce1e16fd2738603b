// An application with a component of its own, which zeros.cpp defines.
#include <iostream>
#include <vector>

#include <tenon/tenon.hpp>

extern const tenon::LinkedComponent zeros;

int main() {
  tenon::Application application = tenon::tenon_application();
  application.components.push_back(zeros);
  const tenon::Context context(application);

  const tenon::Table table(context, "zeros://4000", {.dtype = "float32", .row_shape = {10}});
  std::vector<float> row(10, 1);
  table.gather(std::vector<std::int64_t>{99}, row);
  std::cout << table.rows() << " rows, and the last ends in " << row.back() << '\n';
}
