// It is built by an external merge sort: runs are sorted in memory and spooled, and then all are merged at once.
#include "frameworks/table/index/hash_table.hpp"

#include <array>
#include <queue>

#include <fmt/core.h>

#include <tenon/sdk/radix_sort.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/table/component.hpp>

#include "frameworks/table/params.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t longest_key = 1U << 20U;

struct Placed {
  std::uint64_t bucket;
  std::uint64_t offset;
};

std::vector<io::ByteRange> spool_runs(const KeyColumn& column, std::uint64_t buckets, std::uint64_t run_bytes,
                                      Spool& spool) {
  std::vector<io::ByteRange> runs;
  std::vector<std::byte> records;
  std::vector<Placed> order;
  const auto end_run = [&] {
    io::radix_sort(order, &Placed::bucket);
    runs.push_back({spool.size(), records.size()});
    for (std::size_t i = 0; i < order.size(); ++i) {
      __builtin_prefetch(&records[order[std::min(i + 16, order.size() - 1)].offset]);
      spool.append(Record(&records[order[i].offset]).bytes());
    }
    records.clear();
    order.clear();
  };
  records.reserve(run_bytes);
  column.scan([&](std::uint64_t row, std::string_view key) {
    if (key.size() > longest_key) {
      refuse(fmt::format("{}: the key of row {} has {} bytes, and the limit is {}",
                         sdk::printable(column.dataset().source()), row, key.size(), longest_key));
    }
    order.push_back({bucket_of(key, buckets), records.size()});
    Record::append(records, row, key);
    if (records.size() + 2 * order.size() * sizeof(Placed) >= run_bytes) {
      end_run();
    }
  });
  end_run();
  spool.flush();
  return runs;
}

/// Reads a run record by record.
class Cursor {
 public:
  Cursor(const io::File& file, io::ByteRange run, std::size_t read_bytes)
      : file_(&file), unread_(run), read_bytes_(read_bytes) {}

  [[nodiscard]] bool is_done() const { return at_ == buffer_.size() && unread_.size == 0; }

  /// It lasts until the next call.
  Record current() {
    hold(Record::head_size);
    hold(Record(&buffer_[at_]).bytes().size());
    return Record(&buffer_[at_]);
  }
  void advance() { at_ += current().bytes().size(); }

 private:
  void hold(std::size_t bytes) {
    if (buffer_.size() - at_ < bytes) {
      buffer_.erase(buffer_.begin(), buffer_.begin() + static_cast<std::ptrdiff_t>(std::exchange(at_, 0)));
      const std::size_t more = std::min(std::max(bytes, read_bytes_), unread_.size);
      buffer_.resize(buffer_.size() + more);
      file_->read(unread_.offset, std::span(buffer_).last(more));
      unread_ = {unread_.offset + more, unread_.size - more};
      sdk::interruption_point();
    }
  }

  const io::File* file_;
  io::ByteRange unread_;
  std::size_t read_bytes_;
  std::vector<std::byte> buffer_;
  std::size_t at_ = 0;
};

std::int64_t row_in(std::span<const std::byte> bucket, std::string_view key) {
  while (bucket.size() >= Record::head_size) {
    const Record record(bucket.data());
    if (record.bytes().size() > bucket.size()) {
      break;
    }
    if (record.key() == key) {
      return static_cast<std::int64_t>(record.row());
    }
    bucket = bucket.subspan(record.bytes().size());
  }
  return -1;
}

void require_new(const KeyColumn& column, std::span<const std::byte> bucket, Record record) {
  if (const std::int64_t other = row_in(bucket, record.key()); other != -1) {
    const auto [first, second] = std::minmax({static_cast<std::uint64_t>(other), record.row()});
    refuse(fmt::format("{}: rows {} and {} both have the key {}, but an index needs each key once",
                       sdk::printable(column.dataset().source()), first, second, column.shown(record.key())));
  }
}

}  // namespace

BuiltTable build_table(const Context& context, const KeyColumn& column) {
  const std::uint64_t buckets = bucket_count(column.dataset().rows());
  const std::uint64_t memory = context.get(Component::framework_name, params::sort_buffer);
  Spool spool(context);
  const std::vector<io::ByteRange> runs = spool_runs(column, buckets, memory, spool);

  using Next = std::pair<std::uint64_t, std::size_t>;  // A bucket, and the run that has it next.
  std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
  std::vector<Cursor> cursors;
  const auto enqueue = [&](std::size_t run) {
    if (!cursors[run].is_done()) {
      queue.emplace(bucket_of(cursors[run].current().key(), buckets), run);
    }
  };
  for (const io::ByteRange& run : runs) {
    cursors.emplace_back(spool.file(), run, std::clamp<std::size_t>(memory / runs.size(), 4096, 256U << 10U));
    enqueue(cursors.size() - 1);
  }

  BuiltTable table{Spool(context), Spool(context)};
  std::vector<std::byte> records;
  for (std::uint64_t bucket = 0; bucket <= buckets; ++bucket) {
    const std::uint64_t start = table.records.size();
    table.starts.append(std::as_bytes(std::span(&start, 1)));
    for (records.clear(); !queue.empty() && queue.top().first == bucket;) {
      const std::size_t run = queue.top().second;
      queue.pop();
      const Record record = cursors[run].current();
      require_new(column, records, record);
      records.insert(records.end(), record.bytes().begin(), record.bytes().end());
      cursors[run].advance();
      enqueue(run);
    }
    table.records.append(records);
  }
  table.starts.flush();
  table.records.flush();
  return table;
}

// A key takes two misses of the processor's cache, so each step is done for several keys before the next.
void look_up(std::span<const std::uint64_t> starts, std::span<const std::byte> records,
             std::span<const std::string_view> keys, std::span<std::int64_t> ids) {
  constexpr std::size_t at_once = 32;
  std::array<std::uint64_t, at_once> buckets{};
  std::array<std::span<const std::byte>, at_once> found;
  for (std::size_t first = 0; first < keys.size(); first += at_once) {
    const std::size_t count = std::min(at_once, keys.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      buckets[i] = bucket_of(keys[first + i], starts.size() - 1);
      __builtin_prefetch(&starts[buckets[i]]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t end = std::min(starts[buckets[i] + 1], records.size());
      found[i] = records.first(end).subspan(std::min(starts[buckets[i]], end));
      __builtin_prefetch(found[i].data());
      __builtin_prefetch(found[i].data() + found[i].size());
    }
    for (std::size_t i = 0; i < count; ++i) {
      ids[first + i] = row_in(found[i], keys[first + i]);
    }
  }
}

}  // namespace tenon::table
