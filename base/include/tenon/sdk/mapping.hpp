// Owned memory mappings.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace tenon::sdk {

/// Empty if the system refused.
class Mapping {
 public:
  static constexpr std::size_t huge_page = 2U << 20U;
  /// MADV_POPULATE_READ and MADV_COLLAPSE, which older headers lack.
  static constexpr int populate_read = 22;
  static constexpr int collapse = 25;

  Mapping() = default;

  static Mapping of_file(int fd, std::uint64_t offset, std::size_t size, bool writable = false) {
    return {::mmap(aligned_room(size), size, writable ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, fd,
                   static_cast<off_t>(offset)),
            size};
  }

  /// Zero-filled, aligned to a huge page, and not inherited by children: copy-on-write would lose direct reads.
  static Mapping scratch(std::size_t size) {
    std::size_t room = size + huge_page;
    Mapping mapping(::mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), room);
    if (void* start = mapping.owner_.get()) {
      madvise(start, room, MADV_DONTFORK);
      madvise(start, room, MADV_HUGEPAGE);
      mapping.bytes_ = {static_cast<std::byte*>(std::align(huge_page, size, start, room)), size};
    }
    return mapping;
  }

  /// Advice is never needed for the right result, so a refusal is ignored.
  void advise(int advice) const { madvise(bytes_.data(), bytes_.size(), advice); }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  explicit operator bool() const { return owner_ != nullptr; }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(void* start) const { munmap(start, size); }
  };

  /// A hint for mmap, which by itself puts shared memory where its huge pages cannot be mapped whole.
  static void* aligned_room(std::size_t size) {
    if (size < huge_page) {
      return nullptr;
    }
    std::size_t room = size + huge_page;
    const Mapping trial(::mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), room);
    void* start = trial.owner_.get();
    return std::align(huge_page, size, start, room);
  }

  Mapping(void* start, std::size_t size) : owner_(start == MAP_FAILED ? nullptr : start, Unmap{size}) {
    bytes_ = {static_cast<std::byte*>(owner_.get()), owner_ ? size : 0};
  }

  std::unique_ptr<void, Unmap> owner_;
  std::span<std::byte> bytes_;
};

}  // namespace tenon::sdk
