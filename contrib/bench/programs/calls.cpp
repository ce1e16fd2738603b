// One call of the C or C++ API, on the rows that ids.bin names. It prints the median milliseconds, and writes rows.bin.
//   calls c|c++ ids|slice SOURCE
#include <algorithm>
#include <filesystem>
#include <fstream>

#include <tenon/tenon.h>
#include <tenon/tenon.hpp>

#include "trial.hpp"

int main(int argc, char** argv) {
  bench::require(argc == 4, "usage: calls c|c++ ids|slice SOURCE");
  const bool is_c = std::string(argv[1]) == "c";
  const bool is_slice = std::string(argv[2]) == "slice";
  bench::Ids ids(std::filesystem::file_size("ids.bin") / sizeof(std::int64_t));
  std::ifstream("ids.bin").read(reinterpret_cast<char*>(ids.data()), std::ssize(std::as_bytes(std::span(ids))));
  const auto first = static_cast<std::uint64_t>(ids.front());

  const tenon::Table table(tenon::Context(), argv[3]);
  tenon_context* context = nullptr;
  tenon_table* handle = nullptr;
  bench::require(tenon_context_create(nullptr, &context) == nullptr &&
                     tenon_table_open(context, argv[3], nullptr, &handle) == nullptr,
                 "cannot open the table");
  std::string out(ids.size() * table.row_bytes(), '?');
  tenon_buffer buffer{};
  buffer.size = sizeof buffer;
  buffer.data = out.data();
  buffer.bytes = out.size();

  std::vector<double> times(9);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    if (is_c) {
      bench::require((is_slice ? tenon_table_read(handle, first, ids.size(), out.data(), out.size())
                               : tenon_table_gather(handle, ids.data(), ids.size(), &buffer)) == nullptr,
                     "the call failed");
    } else if (is_slice) {
      table.read(first, ids.size(), out);
    } else {
      table.gather(ids, out);
    }
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  std::printf("%f\n", times[times.size() / 2]);
  std::ofstream("rows.bin") << out;
  tenon_table_destroy(handle);
  tenon_context_destroy(context);
}
