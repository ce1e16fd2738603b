#include <filesystem>
#include <mutex>
#include <numeric>

#include <fmt/format.h>

#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/converter.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/table/table_writer.hpp>

#include "frameworks/table/numbers/fill.hpp"
#include "frameworks/table/opening/open_source.hpp"
#include "frameworks/table/params.hpp"
#include "frameworks/table/rows/stored_rows.hpp"
#include "frameworks/table/writing/merge.hpp"
#include "frameworks/table/writing/pending_rows.hpp"

namespace tenon {
namespace {

using table::Member;
using table::Merge;
using table::Run;

/// From the component whose `suffix:` key the name has.
std::string header_for(const Context& context, const storage::Uri& uri, const Member& table) {
  if (table.shape.empty() || table.dtype.size() == 0) {
    throw Error(Code::invalid_argument, "a table needs a number of rows, and a type that has a size");
  }
  table::bytes_in(std::span(table.shape).first(1), table::row_bytes_of(table) + sizeof(std::uint64_t));
  const std::string key = "suffix:" + sdk::lower(uri.path.substr(std::min(uri.path.rfind('.'), uri.path.size())));
  try {
    if (std::ranges::count(context.keys(table::Component::framework_name), key) != 0) {
      return context.select<table::Component>(key).header_for(table);
    }
  } catch (const Error& error) {
    if (error.code() != Code::unsupported || error.component().empty()) {
      throw;
    }
  }
  throw Error(Code::invalid_argument, "a table is written as a .npy or a .safetensors, and its name must end so");
}

/// So that a worker which changes its directory still writes the same table.
std::string absolute(std::string_view uri) {
  const storage::Uri parsed = storage::Uri::parse(uri);
  return parsed.scheme == "file" ? std::filesystem::absolute(parsed.path).string() : std::string(uri);
}

}  // namespace

class TableWriter::Session {
 public:
  Session(Context context, std::string_view uri, Member table, const std::string& job)
      : context_(std::move(context)),
        name_(storage::Uri::parse(uri).text),
        uri_(absolute(uri)),
        table_(std::move(table)),
        header_(table::naming(name_, [&] { return header_for(context_, storage::Uri::parse(uri), table_); })),
        has_job_(!job.empty()) {
    {
      const storage::Writer trial(context_, uri_);
    }  // So that hours of work do not end at a name that cannot be written.
    runs_ = has_job_ ? table::job_runs(context_, uri_, job, table_) : table::private_runs(context_, row_bytes_);
    pending_ = std::make_unique<table::PendingRows>(row_bytes_, memory_);
  }

  [[nodiscard]] const Member& table() const { return table_; }

  void write(std::span<const std::int64_t> given, const Values& rows) {
    const auto lock = take_turn();
    const RowBatch checked(name_, table_.shape.front(), 0, given);
    const std::uint64_t width = row_bytes_ / table_.dtype.size();
    const std::uint64_t given_bytes = width * rows.dtype().size();
    io::check_output(name_, given_bytes, given.size(), rows.bytes().size());
    const table::Converter converter(context_, rows.dtype(), table_.dtype);
    const std::byte* from = rows.bytes().data();
    for (std::span<const std::int64_t> ids = checked.ids(); !ids.empty();) {
      if (pending_->room() == 0) {
        pending_->move_to(*runs_);
      }
      const auto some = ids.first(std::min(ids.size(), pending_->room()));
      if (width != 0 && !converter.convert(from, pending_->next_row(), some.size() * width)) {
        converter.refuse(sdk::printable(name_) + ": a row", from, some.size() * width);
      }
      pending_->add(some);
      from += some.size() * given_bytes;
      ids = ids.subspan(some.size());
    }
  }

  void flush() {
    if (const auto lock = take_turn(); has_job_) {
      pending_->move_to(*runs_);
    }
  }

  std::vector<std::int64_t> missing() {
    const auto lock = take_turn();
    std::vector<Run> runs = runs_->list();
    std::ranges::move(pending_->ids_as_runs(), std::back_inserter(runs));
    std::vector<std::int64_t> ids;
    for_each_gap(runs, [&](std::uint64_t first, std::uint64_t end) {
      ids.resize(ids.size() + (end - first));
      std::iota(ids.end() - static_cast<std::ptrdiff_t>(end - first), ids.end(), static_cast<std::int64_t>(first));
    });
    return ids;
  }

  void commit(const std::optional<Values>& fill) {
    const auto lock = take_turn();
    const std::vector<std::byte> element =
        fill ? table::fill_element(context_, *fill, table_.dtype) : std::vector<std::byte>();
    pending_->move_to(*runs_);
    pending_ = std::make_unique<table::PendingRows>(row_bytes_, memory_);  // That frees its memory for the merge.
    const std::vector<Run> runs = runs_->list();
    if (!fill) {
      require_all_rows(runs);
    }
    storage::Writer writer =
        write_table(table::with_few_overlaps(context_, *runs_, runs, row_bytes_, memory_), element);
    if (runs_->list().size() != runs.size()) {
      throw Error(
          Code::changed,
          sdk::printable(name_) +
              " is not committed, since another writer flushed rows meanwhile; commit again once all have flushed");
    }
    writer.commit();
    const std::unique_ptr<table::RunStore> done = std::move(runs_);
    pending_.reset();
    try {
      done->remove_all();
    } catch (const Error& error) {
      context_.log(table::Component::framework_name)
          .warn(fmt::format("{} is committed, but not all of its job's files were removed: {}", sdk::printable(name_),
                            error.what()));
    }
  }

 private:
  [[nodiscard]] std::unique_lock<std::mutex> take_turn() {
    fork_guard_.require_here("the writer of " + sdk::printable(name_));
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      sdk::require_outside_interrupt_check();
      lock.lock();
    }
    if (!runs_) {
      throw Error(Code::invalid_argument, sdk::printable(name_) + " has already been committed");
    }
    return lock;
  }

  /// Calls `take` with each range of ids that none of `runs` has.
  void for_each_gap(std::span<const Run> runs,
                    const std::function<void(std::uint64_t first, std::uint64_t end)>& take) const {
    std::uint64_t next = 0;
    Merge merge(context_, runs, 0, memory_);
    for (auto ids = merge.next(); !ids.empty(); ids = merge.next()) {
      for (const std::uint64_t id : ids) {
        if (id != next) {
          take(next, id);
        }
        next = id + 1;
      }
    }
    if (next != table_.shape.front()) {
      take(next, table_.shape.front());
    }
  }

  void require_all_rows(std::span<const Run> runs) const {
    constexpr std::size_t most_listed = 5;
    std::uint64_t count = 0;
    std::vector<std::uint64_t> listed;
    for_each_gap(runs, [&](std::uint64_t first, std::uint64_t end) {
      count += end - first;
      while (first < end && listed.size() < most_listed) {
        listed.push_back(first++);
      }
    });
    if (count != 0) {
      throw Error(
          Code::invalid_argument,
          fmt::format("{} lacks {} of its {} rows: {}{}. {}, or commit with a fill value", sdk::printable(name_), count,
                      table_.shape.front(), fmt::join(listed, ", "), count > most_listed ? ", ..." : "",
                      has_job_ ? "Write them, have the other writers flush" : "Write them"));
    }
  }

  /// It is not yet committed.
  [[nodiscard]] storage::Writer write_table(std::span<const Run> runs, std::span<const std::byte> fill) const {
    // The runs already fill the page cache with the table once.
    storage::Writer writer(
        context_, uri_, {.expected_size = header_.size() + table_.shape.front() * row_bytes_, .stays_cached = false});
    writer.write(std::as_bytes(std::span(header_)));
    std::vector<std::byte> filled(fill.empty() ? 0 : ((256U << 10U) / fill.size() + 1) * fill.size());
    table::repeat(fill, filled);
    std::uint64_t next = 0;
    const auto fill_up_to = [&](std::uint64_t id) {
      for (std::uint64_t left = (id - next) * row_bytes_; left != 0; left -= std::min(left, filled.size())) {
        sdk::interruption_point();
        writer.write(std::span(filled).first(std::min(left, filled.size())));
      }
    };
    Merge merge(context_, runs, row_bytes_, memory_);
    for (auto ids = merge.next(); !ids.empty(); ids = merge.next()) {
      for (std::span<const std::byte> rows = merge.read_rows(); !ids.empty();) {
        const auto is_gap = [](std::uint64_t one, std::uint64_t other) { return other != one + 1; };
        const auto count =
            std::min(static_cast<std::size_t>(std::ranges::adjacent_find(ids, is_gap) - ids.begin()) + 1, ids.size());
        fill_up_to(ids.front());
        writer.write(rows.first(count * row_bytes_));
        next = ids[count - 1] + 1;
        ids = ids.subspan(count);
        rows = rows.subspan(count * row_bytes_);
      }
    }
    fill_up_to(table_.shape.front());
    return writer;
  }

  Context context_;
  std::string name_;
  std::string uri_;
  Member table_;
  std::string header_;
  bool has_job_;
  std::uint64_t row_bytes_ = table::row_bytes_of(table_);
  std::uint64_t memory_ = context_.get(table::Component::framework_name, table::params::sort_buffer);
  sdk::ForkGuard fork_guard_;
  std::mutex mutex_;
  std::unique_ptr<table::RunStore> runs_;  // Null once it has been committed.
  std::unique_ptr<table::PendingRows> pending_;
};

TableWriter::TableWriter(const Context& context, std::string_view uri, std::vector<std::uint64_t> shape,
                         const DType& dtype, const CreateOptions& options)
    : session_(std::make_unique<Session>(context, uri, Member{options.member, dtype, std::move(shape)}, options.job)) {}

TableWriter TableWriter::resume(const Context& context, std::string_view uri, const std::string& job) {
  const Member table = table::table_of_job(context, uri, job);
  return {context, uri, table.shape, table.dtype, {job, table.name}};
}

TableWriter::TableWriter(TableWriter&& other) noexcept = default;
TableWriter& TableWriter::operator=(TableWriter&& other) noexcept = default;
TableWriter::~TableWriter() = default;

const DType& TableWriter::dtype() const { return session().table().dtype; }

const std::vector<std::uint64_t>& TableWriter::shape() const { return session().table().shape; }

void TableWriter::write(std::span<const std::int64_t> ids, const Values& rows) { session().write(ids, rows); }

void TableWriter::flush() { session().flush(); }

std::vector<std::int64_t> TableWriter::missing() { return session().missing(); }

void TableWriter::commit(const std::optional<Values>& fill) { session().commit(fill); }

TableWriter::Session& TableWriter::session() const {
  if (!session_) {
    throw Error(Code::invalid_argument, "this writer has been moved from");
  }
  return *session_;
}

}  // namespace tenon
