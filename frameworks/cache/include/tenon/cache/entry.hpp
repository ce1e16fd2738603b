// One file of the node's cache: a copy of some blocks of something that never changes.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <tenon/base/api.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::cache {

/// The blocks from `first` up to `end`.
struct Blocks {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

/// The file is sparse, and has the bytes at their own offsets. After them come a mark for each block that has been
/// written whole, a label, and a seal that is unique to the file. Nothing writes the seal again, so whatever cuts the
/// file short breaks it for good. A reader therefore reads first, and then asks `require_intact`.
///
/// It holds no descriptor. Any number of threads use it, and a forked child may too.
class TENON_API Entry {
 public:
  static constexpr std::uint64_t block_bytes = 64U << 10U;

  /// Null unless this user has a sealed file there.
  static std::unique_ptr<Entry> find(const std::string& path);
  /// Seals the empty `file`, which has that path.
  static std::unique_ptr<Entry> create(int file, const std::string& path, std::uint64_t size, const std::string& label);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return seal_.size; }
  [[nodiscard]] Blocks all() const { return {0, (size() + block_bytes - 1) / block_bytes}; }
  [[nodiscard]] std::string label() const;

  /// As far as this process has seen. It makes no system call.
  [[nodiscard]] bool has(Blocks blocks) const {
    for (; blocks.first < blocks.end; ++blocks.first) {
      if ((known_[blocks.first / 64].load(std::memory_order_acquire) >> blocks.first % 64 & 1U) == 0) {
        return false;
      }
    }
    return true;
  }
  /// Finds out which of these blocks, which rise, other processes have added.
  void look(std::span<const Blocks> blocks) const;
  /// Throws `Code::changed` if the file has been removed or cut short, as do `look` and `claim`.
  void require_intact() const { (void)open(); }
  /// The same, and then its file, as for a mapping.
  [[nodiscard]] sdk::Descriptor open() const;
  /// For an entry whose bytes have turned out to be stale. It removes the file, and then throws as `require_intact`
  /// does.
  [[noreturn]] void discard() const;
  /// Marks it as used now.
  void touch() const;
  /// All of it. It must have every block.
  [[nodiscard]] std::string read() const;
  /// It must have those blocks.
  void read(std::uint64_t offset, std::span<std::byte> into) const;

  /// While it lasts, others who claim any of its blocks wait. It ends with its process at the latest.
  class TENON_API Claim {
   public:
    Claim(const Entry& entry, Blocks blocks);
    /// After so long, it goes on without waiting for the other claim.
    Claim(const Entry& entry, Blocks blocks, sdk::Seconds patience);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    /// Takes the disk's room for a later `write`.
    void allocate(std::uint64_t first_block, std::uint64_t bytes) const;
    /// Whole blocks, or all up to the end. They count only once this returns.
    void write(std::uint64_t first_block, std::span<const std::byte> bytes) const;

   private:
    const Entry* entry_;
    sdk::Descriptor file_;
  };

 private:
  struct Seal {
    std::uint64_t size;
    std::uint64_t label_size;
    std::uint64_t serial;
    std::uint64_t release;

    bool operator==(const Seal&) const = default;
  };

  Entry(std::string path, const Seal& seal);
  static std::uint64_t marks_offset(const Seal& seal);
  static std::uint64_t seal_offset(const Seal& seal);
  void read_marks(int file, Blocks blocks) const;
  void note(std::uint64_t block) const { known_[block / 64] |= std::uint64_t{1} << block % 64; }

  std::string path_;
  Seal seal_;
  mutable std::vector<std::atomic<std::uint64_t>> known_;
};

}  // namespace tenon::cache
