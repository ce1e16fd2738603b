#include <fcntl.h>

#include <cerrno>
#include <ranges>

#include <fmt/core.h>

#include <tenon/cache/cache.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/cache/directory.hpp"
#include "frameworks/cache/params.hpp"
#include "frameworks/cache/space.hpp"

namespace tenon::cache {
namespace {

constexpr std::uint64_t page = 4096;  // Each write may take one more, for its marks.

}  // namespace

std::shared_ptr<const Time> OpenTimes::add() {
  std::unique_lock lock(mutex_);
  const auto place = times_.insert(times_.end(), std::chrono::system_clock::now());
  lock.unlock();
  return {&*place, [this, place](const Time*) {
            const std::scoped_lock erasing(mutex_);
            times_.erase(place);
          }};
}

Time OpenTimes::earliest() const {
  const std::scoped_lock lock(mutex_);
  return times_.empty() ? Time::max() : times_.front();
}

template <class Step>
auto Cache::attempt(Step step) -> decltype(step()) {
  try {
    if (!component_.empty()) {
      return step();
    }
  } catch (const Error& error) {
    if (error.code() == Code::interrupted) {
      throw;
    }
    if (!has_failed_.exchange(true)) {
      log_->write(Level::info, fmt::format("the node's cache does not keep everything: {}", error.what()));
    }
  }
  return decltype(step())();
}

// The place is found even if the cache is off, so that it can still be cleared.
Cache::Cache(const Context& context)
    : open_times_(&context.state<OpenTimes>()),
      log_(&context.log(Component::framework_name)),
      bytes_written_(&context.counter("cache.bytes_written")) {
  if (const auto* const place = context.select_if_any<Component>()) {
    space_ = std::make_unique<Space>(context, *place);
    component_ = context.get(Component::framework_name, params::size) == 0 ? "" : place->stack();
    attempt([] { boot_prefix(); });  // Here `fork` waits, so no child inherits its static half made.
  }
}

Cache::~Cache() = default;

std::string Cache::path_of(const Subject& subject) const { return space_->directory() + '/' + file_name(subject.key); }

Time Cache::spared_since(const Subject& subject) const { return std::min(subject.opened, open_times_->earliest()); }

std::unique_ptr<Entry> Cache::find(const Subject& subject, std::uint64_t size) {
  return attempt([&] {
    std::unique_ptr<Entry> entry = Entry::find(path_of(subject));
    return entry && entry->size() == size ? std::move(entry) : nullptr;
  });
}

std::unique_ptr<Entry> Cache::create(const Subject& subject, std::uint64_t size, bool replaces) {
  Space::Lock lock(*space_);
  if (auto made_meanwhile = replaces ? nullptr : find(subject, size)) {
    return made_meanwhile;
  }
  lock.take(subject.label.size() + 2 * page, spared_since(subject));
  const std::string name = file_name(subject.key);
  unlinkat(lock.directory(), name.c_str(), 0);
  const sdk::Descriptor file(
      openat(lock.directory(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (const int error = errno; !file) {
    throw Error::from_errno(error, "cannot make a file in " + sdk::printable(space_->directory()));
  }
  std::unique_ptr<Entry> entry = Entry::create(file.get(), path_of(subject), size, subject.label);
  entry->touch();
  return entry;
}

std::unique_ptr<Entry> Cache::open(const Subject& subject, std::uint64_t size) {
  std::unique_ptr<Entry> entry = find(subject, size);
  if (entry) {
    entry->touch();
    return entry;
  }
  return attempt([&] { return create(subject, size, false); });
}

std::uint64_t Cache::capacity() {
  return attempt([&] { return space_->limit(Space::Lock(*space_).used()); });
}

std::uint64_t Cache::make_room(const Subject& subject, std::uint64_t blocks) {
  constexpr std::uint64_t each = Entry::block_bytes + page;
  return attempt([&] { return Space::Lock(*space_).make_room(blocks * each, spared_since(subject)) / each; });
}

// Once it is allocated, whoever counts the files afresh counts it too.
void Cache::write(const Subject& subject, const Entry::Claim& claim, std::uint64_t first_block,
                  std::span<const std::byte> bytes) {
  attempt([&] {
    {
      Space::Lock lock(*space_);
      lock.take(bytes.size() + page, spared_since(subject));
      claim.allocate(first_block, bytes.size());
    }
    claim.write(first_block, bytes);
    *bytes_written_ += bytes.size();
  });
}

void Cache::remember(const Subject& subject, std::string_view value) {
  attempt([&] {
    const std::unique_ptr<Entry> entry = create(subject, value.size(), true);
    if (!value.empty()) {
      write(subject, Entry::Claim(*entry, entry->all()), 0, std::as_bytes(std::span(value)));
    }
  });
}

std::optional<std::string> Cache::recall(const Subject& subject) {
  return attempt([&]() -> std::optional<std::string> {
    const std::unique_ptr<Entry> entry = Entry::find(path_of(subject));
    if (!entry) {
      return std::nullopt;
    }
    entry->look(std::array{entry->all()});
    entry->touch();
    return entry->has(entry->all()) ? std::optional(entry->read()) : std::nullopt;
  });
}

Contents Cache::list() const {
  if (!space_) {
    return {};
  }
  Contents contents{.component = component_, .directory = space_->directory()};
  const std::vector<StoredFile> files = space_->files();
  for (const StoredFile& file : files | std::views::reverse) {
    contents.bytes += file.bytes;
    try {
      if (const auto entry =
              file.name.starts_with(boot_prefix()) ? Entry::find(contents.directory + '/' + file.name) : nullptr) {
        entry->look(std::array{entry->all()});
        std::uint64_t kept = 0;
        for (std::uint64_t block = 0; block < entry->all().end; ++block) {
          kept += entry->has({block, block + 1})
                      ? std::min(Entry::block_bytes, entry->size() - block * Entry::block_bytes)
                      : 0;
        }
        contents.items.push_back({entry->label(), entry->size(), std::min(kept, file.bytes), file.used});
      }
    } catch (const Error& error) {
      if (error.code() != Code::changed) {  // It was evicted meanwhile.
        throw;
      }
    }
  }
  contents.limit = space_->limit(contents.bytes);
  return contents;
}

void Cache::clear() {
  if (space_ && !space_->files().empty()) {
    Space::Lock(*space_).evict(0, Time::max());
  }
}

}  // namespace tenon::cache
