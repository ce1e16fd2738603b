#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <tenon/base/error.hpp>
#include <tenon/cache/entry.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::cache {
namespace {

constexpr std::uint64_t page = 4096;
constexpr std::uint64_t largest_entry = std::uint64_t{1} << 46U;

/// Count the layout up whenever anything that entries hold changes its form between releases.
std::uint64_t this_release() { return std::hash<std::string_view>()("layout 2 of " TENON_VERSION); }

template <class T>
bool read_at(int file, std::uint64_t offset, std::span<T> into) {
  for (auto rest = std::as_writable_bytes(into); !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(file, rest.data(), rest.size(), static_cast<off_t>(offset)));
    if (count <= 0) {
      return false;
    }
    offset += static_cast<std::uint64_t>(count);
    rest = rest.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

[[noreturn]] void cannot_write(int error, const std::string& path) {
  throw Error::from_errno(error, "cannot write to " + sdk::printable(path));
}

/// Beyond `ulimit -f`, a write would kill the process.
void require_allowed_size(std::uint64_t size, const std::string& path) {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > std::min(limit.rlim_cur, largest_entry)) {
    cannot_write(EFBIG, path);
  }
}

void write_at(int file, std::uint64_t offset, std::span<const std::byte> bytes, const std::string& path) {
  require_allowed_size(offset + bytes.size(), path);
  while (!bytes.empty()) {  // One call takes less than 2 GiB.
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count <= 0) {
      cannot_write(count < 0 ? errno : ENOSPC, path);
    }
    offset += static_cast<std::uint64_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

/// Its size is 0 unless it is this user's.
std::pair<sdk::Descriptor, std::uint64_t> open_own(const std::string& path) {
  sdk::Descriptor file(::open(path.c_str(), O_RDWR | O_NOFOLLOW | O_NOATIME | O_NONBLOCK | O_CLOEXEC));
  if (const int error = errno; !file && error != ENOENT) {
    throw Error::from_errno(error, "cannot open " + sdk::printable(path));
  }
  struct stat status{};
  const bool is_own = file && fstat(file.get(), &status) == 0 && status.st_uid == geteuid();
  return {std::move(file), is_own ? status.st_size : 0};
}

Error lost(const std::string& path) { return {Code::changed, sdk::printable(path) + " was removed or cut short"}; }

bool set_lock(int file, short type, Blocks blocks) {
  struct flock lock{};
  lock.l_type = type;
  lock.l_start = static_cast<off_t>(blocks.first);
  lock.l_len = static_cast<off_t>(blocks.end - blocks.first);
  return fcntl(file, F_OFD_SETLK, &lock) == 0;
}

}  // namespace

Entry::Entry(std::string path, const Seal& seal) : path_(std::move(path)), seal_(seal), known_(all().end / 64 + 1) {}

std::uint64_t Entry::marks_offset(const Seal& seal) { return (seal.size + page - 1) / page * page; }

std::uint64_t Entry::seal_offset(const Seal& seal) {
  return marks_offset(seal) + (seal.size + block_bytes - 1) / block_bytes + seal.label_size;
}

std::unique_ptr<Entry> Entry::find(const std::string& path) {
  const auto [file, size] = open_own(path);
  Seal seal{};
  const bool is_sealed = size >= sizeof seal && read_at(file.get(), size - sizeof seal, std::span(&seal, 1)) &&
                         seal.release == this_release() && seal.size < size && seal.label_size < size &&
                         seal_offset(seal) == size - sizeof seal;
  return std::unique_ptr<Entry>(is_sealed ? new Entry(path, seal) : nullptr);
}

std::unique_ptr<Entry> Entry::create(int file, const std::string& path, std::uint64_t size, const std::string& label) {
  const Seal seal{size, label.size(), std::hash<std::string>()(sdk::random_hex(32)), this_release()};
  const std::string end = label + std::string(reinterpret_cast<const char*>(&seal), sizeof seal);
  write_at(file, seal_offset(seal) - label.size(), std::as_bytes(std::span(end)), path);
  return std::unique_ptr<Entry>(new Entry(path, seal));
}

sdk::Descriptor Entry::open() const {
  auto [file, size] = open_own(path_);
  if (Seal found{}; size != seal_offset(seal_) + sizeof found ||
                    !read_at(file.get(), seal_offset(seal_), std::span(&found, 1)) || found != seal_) {
    throw lost(path_);
  }
  return std::move(file);
}

void Entry::discard() const {
  require_intact();
  unlink(path_.c_str());
  throw lost(path_);
}

std::string Entry::label() const {
  std::string label(seal_.label_size, '\0');
  return read_at(open().get(), seal_offset(seal_) - label.size(), std::span(label)) ? label : throw lost(path_);
}

std::string Entry::read() const {
  std::string bytes(size(), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void Entry::read(std::uint64_t offset, std::span<std::byte> into) const {
  const sdk::Descriptor file = open();
  if (Seal found{}; !read_at(file.get(), offset, into) ||
                    !read_at(file.get(), seal_offset(seal_), std::span(&found, 1)) || found != seal_) {
    throw lost(path_);
  }
}

void Entry::touch() const {
  std::array<timespec, 2> times{{{}, {0, UTIME_OMIT}}};
  clock_gettime(CLOCK_REALTIME, times.data());  // The kernel's own time for files is some milliseconds behind.
  utimensat(AT_FDCWD, path_.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

void Entry::read_marks(int file, Blocks blocks) const {
  std::array<char, page> marks{};
  for (; blocks.first < blocks.end; blocks.first += page) {
    const auto some = std::span(marks).first(std::min(page, blocks.end - blocks.first));
    if (!read_at(file, marks_offset(seal_) + blocks.first, some)) {
      throw lost(path_);
    }
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (some[i] == 1) {
        note(blocks.first + i);
      }
    }
  }
}

void Entry::look(std::span<const Blocks> blocks) const {
  const sdk::Descriptor file = open();
  for (std::uint64_t next = 0; const Blocks& some : blocks) {
    const Blocks pages{std::max(next, some.first / page * page),
                       std::min((some.end + page - 1) / page * page, all().end)};
    read_marks(file.get(), pages);
    next = std::max(next, pages.end);
  }
}

// A claim only saves work, since two writers of a block write the same bytes. So one that is held for long, perhaps by
// a stopped process, is passed over. On a slow link that must not be soon, or all would fetch it, and slow it further.
Entry::Claim::Claim(const Entry& entry, Blocks blocks)
    : Claim(entry, blocks, std::chrono::seconds(5 + std::min<std::uint64_t>((blocks.end - blocks.first) / 4, 30))) {}

Entry::Claim::Claim(const Entry& entry, Blocks blocks, sdk::Seconds patience) : entry_(&entry), file_(entry.open()) {
  const auto deadline = sdk::Clock::now() + patience;
  sdk::Backoff pauses(sdk::Seconds(0.001), sdk::Seconds(0.008));
  while (!set_lock(file_.get(), F_WRLCK, blocks) && errno == EAGAIN && sdk::Clock::now() < deadline) {
    pauses.sleep();
    if (entry.read_marks(file_.get(), blocks); entry.has(blocks)) {
      return;
    }
  }
  entry.read_marks(file_.get(), blocks);
}

// Closing is not enough, since a child that was forked meanwhile has the descriptor too.
Entry::Claim::~Claim() { set_lock(file_.get(), F_UNLCK, {}); }

void Entry::Claim::allocate(std::uint64_t first_block, std::uint64_t bytes) const {
  require_allowed_size(seal_offset(entry_->seal_), entry_->path_);
  if (TEMP_FAILURE_RETRY(fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(first_block * block_bytes),
                                   static_cast<off_t>(bytes))) != 0 &&
      errno != EOPNOTSUPP) {
    cannot_write(errno, entry_->path_);
  }
}

void Entry::Claim::write(std::uint64_t first_block, std::span<const std::byte> bytes) const {
  const std::vector marks((bytes.size() + block_bytes - 1) / block_bytes, std::byte{1});
  write_at(file_.get(), first_block * block_bytes, bytes, entry_->path_);
  write_at(file_.get(), marks_offset(entry_->seal_) + first_block, marks, entry_->path_);
  for (std::size_t i = 0; i < marks.size(); ++i) {
    entry_->note(first_block + i);
  }
}

}  // namespace tenon::cache
