// Random reads of 4 KiB, one at a time. Prints the milliseconds for a thousand.
//   one_read queue|file|liburing direct|cached TABLE SEED
#include <fcntl.h>

#include <array>
#include <filesystem>

#include <liburing.h>

#include <tenon/io/component.hpp>
#include <tenon/tenon.hpp>

#include "trial.hpp"

namespace {

using bench::require;

constexpr std::uint32_t page = 4096;
alignas(page) std::array<bench::Word, page / sizeof(bench::Word)> row;

template <class Read>
void time(std::span<const std::string> words, Read read) {
  const std::size_t rows = std::filesystem::file_size(words[2]) / page - 1;
  const std::size_t reads = words[1] == "direct" ? 10'000 : 500'000;
  std::mt19937_64 random(std::stoul(words[3]));
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < reads; ++i) {
    const std::size_t id = random() % rows;
    read((id + 1) * page);
    require(row.front() == id * row.size() && row.back() == row.front() + row.size() - 1, "a wrong row");
  }
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%f\n", elapsed.count() * 1000 / static_cast<double>(reads));
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 5, "usage: WAY direct|cached TABLE SEED");
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool direct = words[1] == "direct";
  const int fd = open(words[2].c_str(), direct ? O_DIRECT : O_RDONLY);
  const auto into = std::as_writable_bytes(std::span(row));
  const tenon::Context context(tenon::Parameters{{"io", "uring"}});
  if (words[0] == "queue") {
    const auto queue = context.select<tenon::io::Component>().make_queue();
    time(words, [&](std::uint64_t offset) {
      const tenon::io::Operation read{.direct = direct, .fd = fd, .size = page, .offset = offset, .data = into.data()};
      tenon::io::Completion done;
      queue->exchange({&read, 1}, {&done, 1});
    });
  } else if (words[0] == "file") {
    const tenon::io::File file(context, words[2]);
    time(words, [&](std::uint64_t offset) { file.read(offset, into); });
  } else {
    io_uring ring{};
    constexpr unsigned coop_taskrun = 1U << 8;  // as Tenon's ring has
    require(io_uring_queue_init(256, &ring, coop_taskrun) == 0 || io_uring_queue_init(256, &ring, 0) == 0, "no ring");
    time(words, [&](std::uint64_t offset) {
      io_uring_prep_read(io_uring_get_sqe(&ring), fd, into.data(), page, offset);
      io_uring_submit_and_wait(&ring, 1);
      io_uring_cq_advance(&ring, 1);
    });
  }
}
