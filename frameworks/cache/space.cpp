#include "frameworks/cache/space.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

#include <fmt/core.h>

#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/cache/directory.hpp"
#include "frameworks/cache/params.hpp"

namespace tenon::cache {
namespace {

using namespace std::chrono_literals;

constexpr auto in_use_for = 10min;

std::string usage_name() { return boot_prefix() + "usage"; }

Time time_of(const timespec& time) { return Time(std::chrono::seconds(time.tv_sec) + time.tv_nsec * 1ns); }

}  // namespace

Space::Space(const Context& context, const Component& place)
    : place_(&place),
      directory_(users_directory(place.directory())),
      setting_(context.get(Component::framework_name, params::size)),
      is_default_(context.setting("cache_base_size").source == Source::fallback),
      evictions_(&context.counter("cache.evictions")) {}

std::uint64_t Space::limit(std::uint64_t used) const {
  const double share = is_default_ ? std::min(0.1, place_->largest_share()) : place_->largest_share();
  return std::min(setting_, static_cast<std::uint64_t>(share * static_cast<double>(place_->room() + used)));
}

std::vector<StoredFile> Space::files() const {
  std::vector<StoredFile> files;
  for (const std::string& name : sdk::list_directory(directory_).names) {
    if (struct stat status{}; name != usage_name() && lstat((directory_ + '/' + name).c_str(), &status) == 0) {
      files.push_back({name, static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE,
                       std::max(time_of(status.st_atim), time_of(status.st_mtim))});
    }
  }
  std::ranges::sort(files, {}, &StoredFile::used);
  return files;
}

Space::Lock::Lock(Space& space)
    : space_(&space),
      turn_(sdk::lock_unless_interrupted(space.mutex_.get())),
      directory_(open_private_directory(space.directory_)),
      usage_(openat(directory(), usage_name().c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  // A stopped process may hold it for good. That costs one wait, and then only the cache's help. While the usage
  // changes, it is only busy.
  auto deadline = sdk::Clock::now() + (sdk::Clock::now() < space.next_wait_.load() ? 0s : 2s);
  for (sdk::Backoff pauses(50us, 2ms); !usage_ || flock(usage_.get(), LOCK_EX | LOCK_NB) != 0; pauses.sleep()) {
    const int error = errno;
    if (const std::uint64_t before = std::exchange(used_, stored_usage()); pauses.count() != 0 && used_ != before) {
      deadline = sdk::Clock::now() + 2s;
    }
    if (error != EWOULDBLOCK || sdk::Clock::now() > deadline) {
      space.next_wait_ = sdk::Clock::now() + 1min;
      throw Error::from_errno(error, "cannot lock " + sdk::printable(space.directory_));
    }
  }
  space.next_wait_ = sdk::Deadline();
  if (used_ = stored_usage(); used_ == 0) {
    evict(UINT64_MAX, {});
  }
}

std::uint64_t Space::Lock::stored_usage() const {
  std::uint64_t bytes = 0;
  return pread(usage_.get(), &bytes, sizeof bytes, 0) == sizeof bytes ? bytes : 0;
}

// Closing is not enough, since a child that was forked meanwhile has the descriptor too.
Space::Lock::~Lock() {
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof used_) {
    [[maybe_unused]] const auto count = pwrite(usage_.get(), &used_, sizeof used_, 0);  // Or the next one counts.
  }
  flock(usage_.get(), LOCK_UN);
}

void Space::Lock::evict(std::uint64_t keep, Time unused_since) {
  std::vector<StoredFile> files = space_->files();
  const auto current = std::ranges::stable_partition(
      files, [](const StoredFile& file) { return !file.name.starts_with(boot_prefix()); });
  used_ =
      std::transform_reduce(files.begin(), files.end(), std::uint64_t{0}, std::plus(), std::mem_fn(&StoredFile::bytes));
  for (auto file = files.begin(); file != files.end(); ++file) {
    if ((file < current.begin() || (used_ > keep && file->used < unused_since) || unused_since == Time::max()) &&
        unlinkat(directory(), file->name.c_str(), 0) == 0) {
      used_ -= file->bytes;
      ++*space_->evictions_;
    }
  }
}

// What was used since the caller opened its source is the caller's own or a neighbour's. If those were evicted, a table
// that is too large would fetch whole blocks for every row, only to drop them.
std::uint64_t Space::Lock::make_room(std::uint64_t bytes, Time opened) {
  std::uint64_t limit = space_->limit(used_);
  const auto start = sdk::Clock::now();
  if (used_ + bytes > limit && start >= space_->next_eviction_.load()) {
    const std::uint64_t spare = bytes + limit / 32;  // So that the next few need no look at the directory.
    evict(limit - std::min(limit, spare), std::max(opened, std::chrono::system_clock::now() - in_use_for));
    limit = space_->limit(used_);
    if (used_ + bytes > limit) {
      space_->next_eviction_ = sdk::Clock::now() + 20 * (sdk::Clock::now() - start);
    }
  }
  return std::min(bytes, limit - std::min(limit, used_));
}

void Space::Lock::take(std::uint64_t bytes, Time opened) {
  if (make_room(bytes, opened) < bytes) {
    throw Error(Code::no_space, fmt::format("{} is full of what is in use", sdk::printable(space_->directory_)));
  }
  used_ += bytes;
}

}  // namespace tenon::cache
