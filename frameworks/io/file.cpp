#include <deque>
#include <limits>

#include <fmt/core.h>

#include <tenon/io/executor.hpp>
#include <tenon/io/file.hpp>
#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/request_queue.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/io/engine.hpp"

namespace tenon::io {
namespace {

using sdk::printable;

Transfer to_transfer(const Read& read) {
  return {.action = Action::read, .offset = read.offset, .data = read.into.data(), .size = read.into.size()};
}

Transfer to_transfer(const Write& write) {
  auto* const data = const_cast<std::byte*>(write.from.data());
  return {.action = Action::write, .offset = write.offset, .data = data, .size = write.from.size()};
}

Transfer to_transfer(Action action) { return {.action = action}; }

template <class Part>
class BatchFeed final : public Feed {
 public:
  explicit BatchFeed(std::span<const Part> batch) : rest_(batch) {}

  std::optional<Transfer> next() override {
    while (!rest_.empty()) {
      if (rest_.size() > 1) {
        sdk::interruption_point();
      }
      const Transfer transfer = to_transfer(rest_.front());
      rest_ = rest_.subspan(1);
      if (transfer.size != 0 || transfer.action == Action::sync) {
        return transfer;
      }
    }
    return std::nullopt;
  }

 private:
  std::span<const Part> rest_;
};

/// A file, up to the size that it had.
class WholeFile final : public Chunk {
 public:
  WholeFile(File file, std::uint64_t size) : file_(std::move(file)), size_(size) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] const File* file() const override { return &file_; }
  void read(std::uint64_t offset, std::span<std::byte> into) const override { file_.read(offset, into); }

 private:
  File file_;
  std::uint64_t size_;
};

}  // namespace

struct File::Shared {
  struct GatherState {
    std::mutex mutex;
    std::shared_ptr<const Chunk> chunk;
    std::deque<std::pair<Rows, std::shared_ptr<const Executor>>> executors;  ///< Of the arrays that were used last.
  };

  Shared(Context owner, std::shared_ptr<const FileHandle> file) : context(std::move(owner)), handle(std::move(file)) {}

  template <class Part>
  std::uint64_t run(std::span<const Part> batch) {
    std::uint64_t bytes = 0;
    for (const Part& part : batch) {
      const Transfer transfer = to_transfer(part);
      // The kernel's offsets are signed, and io_uring takes -1 for the file position.
      if (transfer.offset > std::numeric_limits<std::int64_t>::max() - transfer.size) {
        throw Error(Code::out_of_range,
                    fmt::format("{}: offset {} is beyond the largest file", printable(name), transfer.offset));
      }
      bytes += transfer.size;
    }
    BatchFeed feed(batch);
    engine.with_queue(*handle,
                      [&](QueueContext& queue) { queue.run({.name = name, .fd = handle->descriptor()->get()}, feed); });
    return bytes;
  }

  /// A file that has grown gets a new chunk, while gathers under way finish with the old.
  std::shared_ptr<const Executor> executor_for(const Rows& rows) {
    constexpr std::size_t most_kept = 8;
    GatherState& state = gather_state.get();
    const std::scoped_lock lock(state.mutex);
    for (const auto& [known, executor] : state.executors) {
      if (known == rows) {
        return executor;
      }
    }
    if (!state.chunk || rows.end() > state.chunk->size()) {
      const std::uint64_t size = handle->status().size;
      check_extent(name, size, rows);
      const File unowned({std::shared_ptr<void>(), this});  // The file owns the chunk.
      state.chunk = std::make_shared<WholeFile>(unowned, size);
    }
    if (state.executors.size() == most_kept) {
      state.executors.pop_front();
    }
    const auto layout = plain_layout({{state.chunk, rows}}, rows.bytes);
    return state.executors.emplace_back(rows, std::make_shared<Executor>(context, layout)).second;
  }

  [[nodiscard]] Error shrunk() const {
    return {Code::changed, fmt::format("{} has shrunk, and no longer holds its rows; open it again", printable(name))};
  }

  Context context;
  Engine& engine = context.state<Engine>();
  std::shared_ptr<const FileHandle> handle;
  const std::string& name = handle->name();
  sdk::PerProcess<GatherState> gather_state;
  sdk::RequestQueue requests{context};
};

std::vector<Read> ranges_of(const Rows& rows, const RowBatch& batch) {
  std::vector<Read> ranges(batch.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    ranges[i] = {rows.start(batch.ids()[i]), {batch.target(i), rows.bytes}};
  }
  return ranges;
}

File::File(const Context& context, const std::string& path, Access access) {
  (void)context.state<Engine>();  // A bad parameter must not empty the file.
  shared_ = std::make_shared<Shared>(context, std::make_shared<FileHandle>(path, access));
}

File::File(const Context& context, int fd, std::string name)
    : shared_(std::make_shared<Shared>(context, std::make_shared<FileHandle>(fd, std::move(name)))) {}

const std::string& File::name() const noexcept { return shared_->name; }

FileStatus File::status() const { return shared_->handle->status(); }

std::string File::identity() const { return shared_->handle->identity(); }

const Context& File::context() const { return shared_->context; }

const std::shared_ptr<const FileHandle>& File::handle() const { return shared_->handle; }

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  const Read part{offset, into};
  read({&part, 1});
}

void File::read(std::span<const Read> batch) const {
  shared_->engine.counters.bytes_read += shared_->run(batch);
  shared_->engine.counters.reads += batch.size();
}

void File::write(std::uint64_t offset, std::span<const std::byte> from) const {
  const Write part{offset, from};
  write({&part, 1});
}

void File::write(std::span<const Write> batch) const {
  shared_->engine.counters.bytes_written += shared_->run(batch);
  shared_->engine.counters.writes += batch.size();
}

void File::sync() const {
  const Action action = Action::sync;
  shared_->run(std::span(&action, 1));
}

void File::gather(const Rows& rows, std::span<const std::int64_t> ids, std::span<std::byte> out) const {
  gather(rows, RowBatch(name(), rows.count, rows.bytes, ids, out));
}

void File::gather(const Rows& rows, const RowBatch& batch) const {
  check_match(name(), rows, batch);
  if (batch.bytes() == 0) {
    check_extent(name(), size(), rows);
    return;
  }
  try {
    shared_->executor_for(rows)->gather(batch);
  } catch (const Error& error) {
    if (error.code() == Code::out_of_range) {
      throw shared_->shrunk();
    }
    throw;
  }
  // Afterwards, since a mapping reads as zeros from the file's new end to the end of that page.
  if (rows.end() > size()) {
    throw shared_->shrunk();
  }
}

Request File::read_async(std::vector<Read> batch) const {
  return shared_->requests.start(shared_->context, [file = *this, batch = std::move(batch)] { file.read(batch); });
}

Request File::write_async(std::vector<Write> batch) const {
  return shared_->requests.start(shared_->context, [file = *this, batch = std::move(batch)] { file.write(batch); });
}

Request File::sync_async() const {
  return shared_->requests.start(shared_->context, [file = *this] { file.sync(); });
}

Request File::gather_async(const Rows& rows, std::span<const std::int64_t> ids, std::span<std::byte> out) const {
  return shared_->requests.start(shared_->context, [file = *this, rows, ids = std::vector(ids.begin(), ids.end()),
                                                    out] { file.gather(rows, ids, out); });
}

}  // namespace tenon::io
