// Writes a table and its keys by id, finds rows by key, and pools them.
#include <array>
#include <iostream>
#include <vector>

#include <tenon/tenon.hpp>

int main() try {
  const tenon::Context context;
  const std::vector<std::int64_t> order{1, 0};

  tenon::TableWriter out(context, "vectors.npy", {2, 2}, "float16");
  out.write(order, std::vector<float>{5, 6, 1, 2});
  out.commit();
  tenon::TableWriter keys(context, "keys.npy", {2}, "int64");
  keys.write(order, std::vector{700, 300});
  keys.commit();

  const tenon::Index index(context, "keys.npy");
  std::vector<std::int64_t> ids(2);
  index.find(std::vector{300, 999}, ids);  // 0 and -1

  const tenon::Table table = tenon::Table(context, "vectors.npy").astype("float32");
  std::array<float, 4> rows{};
  table.gather_or(ids, 0, rows);

  std::array<float, 2> mean{};
  table.pool(order, std::vector<std::int64_t>{0, 2}, mean, {.mode = tenon::Pooling::mean});
  std::cout << rows[0] << ' ' << rows[1] << ' ' << rows[2] << ' ' << rows[3] << "; " << mean[0] << ' ' << mean[1]
            << '\n';
} catch (const tenon::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
