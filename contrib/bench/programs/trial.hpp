// What the remote-memory contestants share: the table, the ids, the clock and the check.
//   PROGRAM WAY ROW-BYTES ROWS BATCHES WARM-UPS uniform|skewed SEED     prints the milliseconds for one batch
#pragma once

#include <sys/mman.h>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace bench {

using Word = std::uint32_t;
using Ids = std::vector<std::int64_t>;

inline constexpr std::size_t table_bytes = 1U << 30U;

inline void require(bool sound, const char* otherwise) {
  if (!sound) {
    std::fprintf(stderr, "%s\n", otherwise);
    std::_Exit(1);
  }
}

/// Tenon asks for huge pages by itself, so the peers get them too.
inline void prefer_huge_pages(void* table, std::size_t room = table_bytes) {
  constexpr std::size_t huge_page = 2U << 20U;
  constexpr int collapse = 25;  // MADV_COLLAPSE
  std::align(huge_page, 1, table, room);
  madvise(table, room / huge_page * huge_page, collapse);
}

inline void fill(void* table, std::size_t bytes = table_bytes) {
  auto* const words = static_cast<Word*>(table);
  const std::size_t count = bytes / sizeof(Word);
  std::iota(words, words + count, 0);
  prefer_huge_pages(table, bytes);
}

struct Trial {
  Trial(int argc, char** argv) {
    require(argc == 8, "usage: WAY ROW-BYTES ROWS BATCHES WARM-UPS uniform|skewed SEED");
    way = argv[1];
    row_bytes = std::stoul(argv[2]);
    rows = std::stoul(argv[3]);
    batches = std::stoul(argv[4]);
    warm_ups = std::stoul(argv[5]);
    skewed = std::string(argv[6]) == "skewed";
    seed = std::stoul(argv[7]);
  }

  /// As `Table.ids` in tables.py.
  [[nodiscard]] std::int64_t draw(std::mt19937_64& random) const {
    const std::size_t count = table_bytes / row_bytes;
    const double rank = std::pow(static_cast<double>(count), std::generate_canonical<double, 53>(random));
    return static_cast<std::int64_t>((skewed ? static_cast<std::size_t>(rank) * 2'147'483'647 : random()) % count);
  }

  /// After the untimed batches, mappings have their page tables and connections their windows.
  template <class Gather>
  void time(Gather gather) const {
    const std::size_t words = row_bytes / sizeof(Word);
    std::mt19937_64 random(seed);
    Ids ids(rows);
    std::vector<Word> out(rows * words, 1);
    std::chrono::duration<double, std::milli> elapsed{};
    for (std::size_t batch = 0; batch < warm_ups + batches; ++batch) {
      for (std::int64_t& id : ids) {
        id = draw(random);
      }
      const auto start = std::chrono::steady_clock::now();
      gather(ids, std::as_writable_bytes(std::span(out)));
      elapsed += (std::chrono::steady_clock::now() - start) * (batch < warm_ups ? 0 : 1);
      for (std::size_t row = 0; row < rows; ++row) {
        Word differences = 0;
        for (std::size_t word = 0; word < words; ++word) {
          differences |= out[row * words + word] ^ static_cast<Word>(static_cast<std::size_t>(ids[row]) * words + word);
        }
        require(differences == 0, "wrong rows");
      }
    }
    std::printf("%f\n", elapsed.count() / static_cast<double>(batches));
    std::fflush(stdout);
  }

  std::string way;
  std::size_t row_bytes;
  std::size_t rows;
  std::size_t batches;
  std::size_t warm_ups;
  bool skewed;
  std::size_t seed;
};

}  // namespace bench
