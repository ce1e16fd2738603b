#include "frameworks/io/gather/local_chunk.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <bit>
#include <cerrno>

#include <fmt/core.h>

#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/trace/account.hpp>

namespace tenon::io {
namespace {

std::atomic<std::size_t> chunks_made = 0;
// The kernel's limit is for the process, so all contexts share this. The application keeps three quarters.
constinit sdk::Budget mappings;

std::uint64_t page_size() { return static_cast<std::uint64_t>(getpagesize()); }

/// Not st_blksize, which can be megabytes.
std::size_t direct_alignment([[maybe_unused]] int fd, std::size_t least) {
#ifdef STATX_DIOALIGN
  struct statx status{};
  if (statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &status) == 0 && (status.stx_mask & STATX_DIOALIGN) != 0) {
    least = std::max<std::size_t>({least, status.stx_dio_offset_align, status.stx_dio_mem_align});
  }
#endif
  return std::bit_ceil(least);
}

bool is_on_memory_file_system(int fd) {
  struct statfs system{};
  struct stat status{};
  // A block device's node is on a tmpfs too.
  return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && fstatfs(fd, &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

bool is_in_core(std::byte* page) {
  unsigned char state = 0;
  return mincore(page, 1, &state) == 0 && (state & 1U) != 0;
}

/// To a user who neither owns a file nor may write it, mincore calls every page resident, even one past the end.
bool mincore_is_honest(int fd, std::uint64_t size) {
  constexpr std::uint64_t far = 1U << 30U;  // Beyond any large folio that the last bytes are in.
  const sdk::Mapping beyond = sdk::Mapping::of_file(fd, (size / far + 2) * far, page_size());
  return beyond && !is_in_core(beyond.bytes().data());
}

/// Grows when this thread starts a read or sleeps.
long waits_so_far() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_inblock + usage.ru_nvcsw;
}

/// RWF_NOWAIT alone is not enough: a miss starts a read, which a fast disk can finish before the call gives up.
bool reads_without_waiting(int fd, std::uint64_t offset) {
  std::byte byte{};
  const iovec into{&byte, 1};
  const long before = waits_so_far();
  ssize_t count = preadv2(fd, &into, 1, static_cast<off_t>(offset), RWF_NOWAIT);
  if (count < 0 && errno != EAGAIN) {
    count = pread(fd, &byte, 1, static_cast<off_t>(offset));  // Network file systems lack the flag.
  }
  return count == 1 && waits_so_far() == before;
}

}  // namespace

Chunk::Chunk() : number_(chunks_made++) {}

Chunk::~Chunk() { delete local_.load(); }

sdk::Mapping Chunk::map() const {
  note_reads(std::array{ByteRange{0, size()}});
  return sdk::Mapping::of_file(LocalChunk::handle_of(*this)->descriptor()->get(), 0, size());
}

LocalChunk::LocalChunk(const File& file, std::uint64_t size)
    : context_(file.context()), engine_(&context_.state<Engine>()), file_(file.handle()) {
  static const std::uint64_t most_mappings = sdk::mapping_limit() / 4;
  const auto descriptor = file_->descriptor();
  const int fd = descriptor->get();
  alignment_ = direct_alignment(fd, engine_->tuning.alignment);
  claim_ = engine_->tuning.mmap ? mappings.claim(1, most_mappings) : nullptr;
  if (claim_) {
    mapping_ = sdk::Mapping::of_file(fd, 0, size);
    mapping_.advise(MADV_RANDOM);  // A miss that the sample did not see then costs one page, not megabytes around it.
  }
  if (is_on_memory_file_system(fd)) {
    probe_ = Probe::none;
  } else if (mapping_ && mincore_is_honest(fd, size)) {
    probe_ = Probe::mincore;
  }
}

LocalChunk::~LocalChunk() { engine_->reopened.get().forget(this); }

const LocalChunk& LocalChunk::make(const Chunk& chunk) {
  std::unique_ptr<const LocalChunk> fresh(new LocalChunk(*chunk.file(), chunk.size()));
  if (const LocalChunk* other = nullptr; !chunk.local_.compare_exchange_strong(other, fresh.get())) {
    return *other;
  }
  const LocalChunk& made = *fresh.release();
  if (const Log& log = made.engine_->log; log.shows(Level::info)) {
    log.write(Level::info,
              fmt::format("{}: {}, {}", sdk::printable(made.file_->name()), made.mapping_ ? "mapped" : "not mapped",
                          made.reopened()->direct ? fmt::format("direct reads aligned to {}", made.alignment_)
                                                  : "no direct reads"));
  }
  if (!made.mapping_ && chunk.size() != 0) {
    trace::note(made.engine_->log, "not mapped", trace::Cause::copy,
                fmt::format("each resident row costs a system call, since {}.",
                            !made.engine_->tuning.mmap ? "io_base_mmap is off. Turn that on"
                            : made.claim_              ? "the system refuses to map the file"
                                                       : "its files exceed a quarter of vm.max_map_count. Raise that"));
  }
  return made;
}

std::shared_ptr<const Reopened> LocalChunk::reopened() const {
  return engine_->reopened.get().of(this, *file_, engine_->tuning.direct);
}

bool LocalChunk::is_resident(std::uint64_t offset) const {
  if (probe_ == Probe::mincore) {
    return is_in_core(&mapped()[offset & ~(page_size() - 1)]);
  }
  return is_memory() || reads_without_waiting(reopened()->random->get(), offset);
}

}  // namespace tenon::io
