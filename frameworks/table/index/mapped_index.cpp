#include "frameworks/table/index/mapped_index.hpp"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/core.h>

#include <tenon/cache/cache.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/text.hpp>

#include "base/os/bus_errors.hpp"
#include "frameworks/table/index/hash_table.hpp"

namespace tenon::table {
namespace {

using cache::Entry;

/// The index's two entries. Builders take turns by a claim on `starts`, since its size is known beforehand.
class KeptIndex {
 public:
  KeptIndex(const Context& context, const KeyColumn& column, const std::string& identity)
      : cache_(&context.state<cache::Cache>()),
        starts_subject_(subject(column, identity, "buckets")),
        records_subject_(subject(column, identity, "keys")),
        starts_(cache_->open(starts_subject_, (bucket_count(column.dataset().rows()) + 1) * sizeof(std::uint64_t))) {}

  [[nodiscard]] bool is_on() const { return starts_ != nullptr; }

  /// Nothing unless the cache has all of it.
  [[nodiscard]] std::optional<MappedIndex> map() const {
    std::optional<MappedIndex> index;
    attempt([&] {
      std::uint64_t size = 0;
      if (!is_complete(*starts_)) {
        return;
      }
      starts_->read(starts_->size() - sizeof size, std::as_writable_bytes(std::span(&size, 1)));
      if (const auto records = cache_->find(records_subject_, size); records && is_complete(*records)) {
        records->touch();
        MappedIndex mapped{{starts_->open().get(), starts_->size()}, {records->open().get(), size}};
        starts_->require_intact();
        records->require_intact();
        index = std::move(mapped);
      }
    });
    return index;
  }

  /// Waits while another process builds it, and from then on makes others wait.
  void claim() {
    const sdk::Seconds patience(10 +
                                static_cast<double>(starts_ ? starts_->all().end : 0) / 10);  // 10 µs for each key.
    attempt([&] { claim_.emplace(*starts_, starts_->all(), patience); });
  }

  void keep(const BuiltTable& table) {
    attempt([&] {
      const std::uint64_t blocks = (table.starts.size() + table.records.size()) / Entry::block_bytes + 2;
      const bool has_room =
          blocks * Entry::block_bytes <= cache_->capacity() && cache_->make_room(records_subject_, blocks) >= blocks;
      if (const auto records = has_room && claim_ ? cache_->open(records_subject_, table.records.size()) : nullptr) {
        copy(table.records, records_subject_, {*records, records->all()});
        copy(table.starts, starts_subject_, *claim_);
      }
    });
  }

 private:
  static cache::Subject subject(const KeyColumn& column, const std::string& identity, std::string_view part) {
    const std::string& member = column.field().name;
    return {sdk::pack("index", part, identity),
            fmt::format("{} (index{}: {})", column.dataset().source(), member.empty() ? "" : " of " + member, part),
            std::chrono::system_clock::now()};
  }

  static bool is_complete(const Entry& entry) {
    entry.look(std::array{entry.all()});
    return entry.has(entry.all());
  }

  /// The cache only saves work, so its failures are passed over.
  template <class Step>
  void attempt(Step step) const try {
    if (starts_) {
      step();
    }
  } catch (const Error& error) {
    if (error.code() == Code::interrupted) {
      throw;
    }
  }

  void copy(const Spool& spool, const cache::Subject& subject, const Entry::Claim& claim) const {
    std::vector<std::byte> buffer;
    for (std::uint64_t offset = 0; offset < spool.size(); offset += buffer.size()) {
      buffer.resize(std::min(64 * Entry::block_bytes, spool.size() - offset));
      spool.file().read(offset, buffer);
      cache_->write(subject, claim, offset / Entry::block_bytes, buffer);
    }
  }

  cache::Cache* cache_;
  cache::Subject starts_subject_;
  cache::Subject records_subject_;
  std::unique_ptr<Entry> starts_;  // Null if the cache is off.
  std::optional<Entry::Claim> claim_;
};

}  // namespace

MappedFile::MappedFile(int descriptor, std::uint64_t size) : size_(size) {
  struct stat status{};
  const std::size_t whole =
      std::max<std::size_t>(fstat(descriptor, &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0, size);
  const std::size_t last = std::min(whole, end_.size());
  if (whole != 0 && (!(mapping_ = sdk::Mapping::of_file(descriptor, 0, whole)) ||
                     pread(descriptor, end_.data(), last, static_cast<off_t>(whole - last)) < 0)) {
    throw Error::from_errno(errno, "cannot map an index");
  }
}

bool MappedFile::is_intact() const {
  const std::size_t last = std::min(whole().size(), end_.size());
  return std::ranges::equal(whole().last(last), std::span(end_).first(last));
}

bool MappedIndex::find(const Context& context, std::span<const std::string_view> keys,
                       std::span<std::int64_t> ids) const {
  constexpr std::size_t cost_of_key = 256;
  const std::span<const std::byte> one = starts.whole();
  const std::span<const std::byte> other = records.whole().empty() ? one : records.whole();
  const std::span both(std::min(one.data(), other.data(), std::less()),
                       std::max(one.data() + one.size(), other.data() + other.size(), std::less()));
  const std::span offsets(reinterpret_cast<const std::uint64_t*>(one.data()),
                          starts.bytes().size() / sizeof(std::uint64_t));
  const detail::BusErrorGuard guard;
  std::atomic<bool> is_lost = false;
  context.state<io::Copiers>().share(keys.size(), cost_of_key, [&](std::size_t first, std::size_t last) {
    bool is_intact = false;
    const auto read = [&] {
      look_up(offsets, records.bytes(), keys.subspan(first, last - first), ids.subspan(first, last - first));
      is_intact = starts.is_intact() && records.is_intact();
    };
    if (!guard.read(both, read) || !is_intact) {
      is_lost = true;
    }
  });
  return !is_lost;
}

MappedIndex map_index(const Context& context, const KeyColumn& column, const KeyVersion& version) {
  KeptIndex kept(context, column, version.text());
  if (auto index = kept.map()) {
    return std::move(*index);
  }
  kept.claim();
  if (auto index = kept.map()) {
    return std::move(*index);
  }
  if (kept.is_on()) {
    version.watch_for_writes();
  }
  const BuiltTable table = build_table(context, column);
  ++context.counter("table.indexes_built");
  if (kept.is_on() && version.is_current()) {
    kept.keep(table);
  }
  if (auto index = kept.map()) {
    return std::move(*index);
  }
  return {{table.starts.descriptor(), table.starts.size()}, {table.records.descriptor(), table.records.size()}};
}

}  // namespace tenon::table
