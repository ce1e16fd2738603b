#include <numeric>

#include <fmt/core.h>

#include "components/table/tar/samples.hpp"
#include "test/fuzz/table_file.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

constexpr std::size_t block = 512;

std::string entry(const std::string& name, char type, std::string contents) {
  std::string header = name;
  header.resize(block);
  header.replace(124, 11, fmt::format("{:011o}", contents.size())).replace(148, 9, std::string("SUM HERE") + type);
  contents.resize(block);
  return header + contents;
}

/// It writes the checksums, which the fuzzer would not find.
bool run(std::string_view input) {
  std::string file(input);
  for (std::size_t start = 0; start + block <= file.size(); start += block) {
    if (file.compare(start + 148, 8, "SUM HERE") == 0) {
      const std::string header = file.replace(start + 148, 8, 8, ' ').substr(start, block);
      const auto add = [](unsigned sum, char byte) { return sum + static_cast<unsigned char>(byte); };
      file.replace(start + 148, 7, fmt::format("{:07o}", std::accumulate(header.begin(), header.end(), 0U, add)));
    }
  }
  return gathers_from(file, table::tar::members_of);
}

}  // namespace

Target tar_file() {
  return {"tar_file",
          run,
          {entry("a/1.jpg", '0', "image") + entry("2.txt", '0', "text") + std::string(block, '\0'),
           entry("pax", 'x', "14 path=1.cls\n10 size=1\n") + entry("", '0', "7"),
           entry("long", 'L', "1.cls") + entry("", '0', "7")}};
}

}  // namespace tenon::fuzz
